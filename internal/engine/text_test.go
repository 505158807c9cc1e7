package engine_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// fixture builds the cube of a folder in testdata.
func fixture(t testing.TB, name string, dialect definition.Dialect) olap.Snapshot {
	t.Helper()
	return built(t, filepath.Join("testdata", name), dialect)
}

func built(t testing.TB, dir string, dialect definition.Dialect) olap.Snapshot {
	t.Helper()
	def, err := localcube.ReadDefinition(filepath.Join(dir, "cube.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	def.Dialect = cmp.Or(dialect, def.Dialect)
	path := filepath.Join(t.TempDir(), "test.cub")
	if _, err := localcube.Build(t.Context(), def, path, localcube.BuildOptions{}); err != nil {
		t.Fatal(err)
	}
	file, err := localcube.Open(path, localcube.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return olaptest.Pin(t, file)
}

func names(tuple olap.Tuple) string {
	var all []string
	for _, m := range tuple {
		all = append(all, m.Name)
	}
	if len(all) == 1 {
		return all[0]
	}
	return "(" + strings.Join(all, ", ") + ")"
}

func showAxis(axis olap.Axis) string {
	var all []string
	for _, tuple := range axis.Tuples {
		all = append(all, names(tuple))
	}
	return strings.Join(all, ", ")
}

func showCell(cell olap.Cell, formatted bool) string {
	switch {
	case cell.Err != nil:
		return "#" + cell.Err.Message
	case formatted:
		return cmp.Or(cell.Formatted(), "-")
	case cell.Value.IsEmpty():
		return "-"
	}
	return cell.Value.String()
}

// show writes a result as testdata/README.md describes.
func show(result *olap.Cellset, err error) string {
	var located *olap.Error
	if errors.As(err, &located) {
		return "error: " + located.Error()
	} else if err != nil {
		return "failure: " + err.Error()
	}
	var lines []string
	width := 1
	if len(result.Axes) > 0 {
		width = len(result.Axes[0].Tuples)
		lines = append(lines, "{"+showAxis(result.Axes[0])+"}")
	}
	for row := 0; row*width < len(result.Cells); row++ {
		var cells []string
		for _, cell := range result.Cells[row*width : (row+1)*width] {
			cells = append(cells, showCell(cell, slices.Contains(result.CellProperties, "FORMATTED_VALUE")))
		}
		lines = append(lines, strings.Join(cells, " | "))
		if len(result.Axes) > 1 {
			lines[row+1] = names(result.Axes[1].Tuples[row%len(result.Axes[1].Tuples)]) + ": " + lines[row+1]
		}
	}
	if result.Table != nil {
		for _, row := range result.Table.Rows {
			var cells []string
			for _, v := range row {
				cells = append(cells, showCell(olap.Cell{Value: v}, false))
			}
			lines = append(lines, strings.Join(cells, " | "))
		}
	}
	for _, warning := range result.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return cmp.Or(strings.Join(lines, "\n"), "ok")
}

// readings returns what an expression shows as, for each type that it can be taken as.
func readings(t testing.TB, s *engine.Session, snap olap.Snapshot, expr string) (shown []string) {
	from := " FROM " + syntax.Quote(snap.Schema().Cubes[0].Name)
	value := func(expr string) (*olap.Cellset, error) {
		return execute(t, s, snap, "WITH MEMBER [Measures].[It] AS "+expr+" SELECT [Measures].[It] ON 0"+from)
	}
	if result, err := value(expr); err != nil {
		shown = append(shown, show(nil, err))
	} else {
		shown = append(shown, showCell(result.Cells[0], false))
	}
	if result, err := value("(" + expr + ").UniqueName"); err == nil {
		shown = append(shown, showCell(result.Cells[0], false))
	}
	result, err := execute(t, s, snap, "SELECT "+expr+" ON 0"+from)
	if err != nil {
		return append(shown, show(nil, err))
	}
	shown = append(shown, "{"+showAxis(result.Axes[0])+"}")
	if len(result.Axes[0].Tuples) == 1 {
		shown = append(shown, showAxis(result.Axes[0]))
	}
	return shown
}

// fits reports whether a text is what a pattern says, where "..." stands for anything.
func fits(text, pattern string) bool {
	head, rest, open := strings.Cut(pattern, "...")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !open {
		return ok && text == ""
	}
	for i := range len(text) + 1 {
		if fits(text[i:], rest) {
			return true
		}
	}
	return false
}

func TestTextFiles(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/*/*.mdx")
	if paths == nil {
		t.Fatal("there are no text files")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".mdx"), func(t *testing.T) {
			t.Parallel()
			var dialect definition.Dialect
			if strings.HasPrefix(filepath.Base(path), "mondrian") {
				dialect = "mondrian"
			}
			snap := fixture(t, filepath.Base(filepath.Dir(path)), dialect)
			options := engine.Options{User: "guest"}
			replay(t, path, snap, engine.NewSession(options))
			if !t.Failed() {
				replay(t, path, snap, engine.NewExhaustiveSession(options))
			}
			if !t.Failed() {
				replay(t, path, snap, engine.NewEagerSession(options))
			}
		})
	}
}

func replay(t *testing.T, path string, snap olap.Snapshot, s *engine.Session) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for block := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
		lines := slices.DeleteFunc(strings.Split(block, "\n"), func(line string) bool { return strings.HasPrefix(line, "--") })
		if mdx, want, ok := strings.Cut(strings.Join(lines, "\n"), "\n==>\n"); ok {
			if got := show(execute(t, s, snap, mdx)); !fits(got, want) {
				t.Errorf("%s\n got:\n%s\nwant:\n%s", mdx, got, want)
			}
			continue
		}
		for _, line := range lines {
			expr, want, ok := strings.Cut(line, " ==> ")
			if !ok {
				t.Fatalf("no result is given for %s", line)
			}
			if got := readings(t, s, snap, expr); !slices.ContainsFunc(got, func(text string) bool { return fits(text, want) }) {
				t.Errorf("%s\n got: %q\nwant: %s", expr, got, want)
			}
		}
	}
}
