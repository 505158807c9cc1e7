package input

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// findName returns the place of a name among some, or else of the only one
// that differs from it in no more than case, spaces and underscores.
func findName(name string, names []string) (index int, ok bool) {
	for _, same := range []func(string) bool{
		func(n string) bool { return n == name },
		func(n string) bool { return strings.EqualFold(n, name) },
		func(n string) bool { return squeeze(n) == squeeze(name) },
	} {
		count := 0
		for i, n := range names {
			if same(n) {
				index = i
				count++
			}
		}
		if count == 1 {
			return index, true
		}
	}
	return 0, false
}

func hasName(name string, names []string) bool {
	_, ok := findName(name, names)
	return ok
}

func squeeze(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// findTable is findName with an error, where "" stands for the only table.
func findTable(name string, names []string, where string) (string, error) {
	switch i, found := findName(name, names); {
	case found:
		return names[i], nil
	case len(names) == 0:
		return "", fmt.Errorf("%s has no tables", where)
	case name != "":
		return "", notFound(where, "table", name, names)
	case len(names) > 1:
		return "", fmt.Errorf("%s has several tables; name one of %s", where, list(names))
	}
	return names[0], nil
}

func notFound(where, kind, name string, names []string) error {
	if near := suggest.Nearest(name, slices.Values(names)); near != "" {
		return fmt.Errorf("%s has no %s %q; did you mean %q?", where, kind, name, near)
	}
	return fmt.Errorf("%s has no %s %q; it has %s", where, kind, name, list(names))
}

func list(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, typing.Quote(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

func namesOf(columns []source.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Has reports whether a [Field] of that name would find one of the columns.
func Has(columns []source.Column, name string) bool { return hasName(name, namesOf(columns)) }
