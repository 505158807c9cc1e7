package shell

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/render"
)

func TestEnterRunsOnlyWhatIsFinished(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "-- a note": true, "quit": true, `\d [a`: true, "SELECT FROM c; -- done": true, "SELECT\n\\e": true,
		"SELECT FROM c\nGO\n": true,
		"SELECT":              false, "SELECT [a;": false, `SELECT "a\;`: false, "SELECT -- ;": false, "/* ;": false,
		"SELECT FROM c; SELECT": false, "SCOPE(a); THIS = 1;": false, "\\d\nSELECT": false,
	} {
		if got := (language{}).Finished(text); got != want {
			t.Errorf("Finished(%q) = %v", text, got)
		}
	}
}

func TestWords(t *testing.T) {
	got := words(` C:\a.cub "my file" [New York].[a]] b] {[a], [b]} O'Hara`)
	if want := []string{`C:\a.cub`, "my file", "[New York].[a]] b]", "{[a], [b]}", "O'Hara"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFindCell(t *testing.T) {
	heads := func(list ...[]string) (all []render.Heads) {
		for _, texts := range list {
			var h render.Heads
			for _, text := range texts {
				h = append(h, &render.Head{Text: text})
			}
			all = append(all, h)
		}
		return all
	}
	grid := &render.Grid{
		Rows: heads([]string{"New York"}, []string{"York"}, []string{"Zürich"}, []string{"1"},
			[]string{"Lee, Ann"}, []string{"Lee Ann"}),
		Columns: heads([]string{"2024", "Units"}, []string{"2024", "Unit Cost"}, []string{"2025", "Units"}),
	}
	for argument, want := range map[string]int{
		"2 3": 5, "york 2025": 5, "2025 new york": 2, "zur cost": 7, "[1] 2024 units": 9, `"unit cost" [Geo].[York]`: 4,
		`[Lee, Ann], 2025`: 14, `"Lee, Ann", 2025`: 14, "Lee, Ann 2025": 14, "Lee Ann, 2025": 17, "york, 2025": 5, "2, 3": 5,
		"": -1, "york": -1, "york units": -1, "5 9": -1, "paris 2025": -1,
	} {
		if got, err := findCell(t.Context(), grid, argument); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q gives cell %d, %v; want %d", argument, got, err, want)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := findCell(cancelled, grid, "york 2025"); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
}

func FuzzNextEntry(f *testing.F) {
	for _, seed := range []string{"a;b", "a \\e\n;", "-- x\n\\d [a\n", "'\\';"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words(text)
		commandAt(text, len(text))
		if _, length := nextEntry(text, true); text != "" && (length == 0 || length > len(text)) {
			t.Errorf("the first entry of %q has length %d", text, length)
		}
	})
}
