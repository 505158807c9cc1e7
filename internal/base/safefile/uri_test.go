package safefile

import "testing"

func TestURIHasAnEmptyAuthority(t *testing.T) {
	for path, want := range map[string]string{
		"/data/a.db":          "file:///data/a.db?mode=ro",
		"//server/share/a.db": "file:////server/share/a.db?mode=ro",
		"C:/data/a.db":        "file:///C:/data/a.db?mode=ro",
		"//?/C:/50% #1.db":    "file:////%3f/C:/50%25 %231.db?mode=ro",
	} {
		if got := uriOf(path, "mode=ro"); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
