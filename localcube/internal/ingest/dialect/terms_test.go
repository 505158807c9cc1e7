package dialect_test

import (
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

func TestCommonTerms(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"ok = 1 AND n < 5", "(n >= 5 and OK=1)", "ok = 1"},
		{"(a AND b) AND c", "b AND (d AND a)", "a; b"},
		{"(a OR b) AND c", "d AND (a OR b)", "a OR b"},
		{"a AND b OR c", "a AND d", ""},
		{"n BETWEEN 1 AND 9", "n BETWEEN 5 AND 9", ""},
		{"CASE WHEN a AND b AND c THEN 1 END = 1", "b AND d", ""},
		{"NOT (a AND b)", "a", ""},
		{"s = 'a' AND b", "s = 'A' AND c", ""},
		{"(SELECT a AND b) AND c", "(SELECT a AND b) AND d", "(SELECT a AND b)"},
		{"a", "", ""},
	} {
		if got := strings.Join(dialect.SQLite.CommonTerms([]string{c.first, c.second}), "; "); got != c.want {
			t.Errorf("%q and %q: got %q, want %q", c.first, c.second, got, c.want)
		}
	}
}
