package editor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func open(t *testing.T, path string) *History {
	t.Helper()
	h, err := OpenHistory(path)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestTwoShellsShareAHistory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "history")
	shells := []*History{open(t, path), open(t, path)}
	for i, entry := range []string{"one", "SELECT\n  two;", "three", "one"} {
		if err := shells[i%2].Add(entry); err != nil {
			t.Fatal(err)
		}
	}
	h := open(t, path)
	if got := h.Find(""); !slices.Equal(got, []string{"SELECT\n  two;", "three", "one"}) || len(h.Find("TWO select")) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestLongHistoryIsCutToItsLatest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	var content strings.Builder
	for i := range 3 * keptEntries {
		fmt.Fprintf(&content, "\"%d\"\n", i)
	}
	if err := os.WriteFile(path, []byte(content.String()+`"cut sho`), 0o600); err != nil {
		t.Fatal(err)
	}
	open(t, path)
	if kept, err := os.ReadFile(path); err != nil || !strings.HasPrefix(string(kept), "\"4000\"\n") ||
		!strings.HasSuffix(string(kept), "\"5999\"\n") {
		t.Errorf("the file has %d bytes: %v", len(kept), err)
	}
}
