package mdxparse

import (
	"errors"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"": "1:1: expected a statement, such as SELECT ... FROM [cube], but found the end of the text",
		"SELEC (a) ON 0 FROM c": "1:1: expected a statement, such as SELECT ... " +
			"FROM [cube], but found SELEC; did you mean SELECT?",
		"SELECT a ON 0\n\n":           "1:14: expected FROM, but found the end of the text",
		"SELECT a ON 0 FORM c":        "1:15: expected FROM, but found FORM; did you mean FROM?",
		"SELECT a FROM c":             "1:10: expected ON and an axis, as in ON COLUMNS, but found FROM",
		"SELECT a ON 0 b ON 1 FROM c": "1:15: expected a comma before the next axis, but found b",
		"SELECT a ON 0, FROM c":       "1:16: expected a set for the next axis, but found FROM",
		"SELECT a ON colums FROM c": "1:13: expected COLUMNS, ROWS, PAGES, SECTIONS, " +
			"CHAPTERS or an axis number, but found colums; did you mean COLUMNS?",
		"SELECT a ON 1.5 FROM c":             "1:13: expected an axis number from 0 to 127, but found 1.5",
		"SELECT NON a ON 0 FROM c":           "1:12: expected EMPTY, but found a",
		"SELECT NON EMPTY ON 0 FROM c":       "1:18: expected an expression, but found ON",
		"SELECT {a, b ON 0 FROM c":           "1:14: expected a comma or the } that closes the { at 1:8, but found ON",
		"SELECT {a,} ON 0 FROM c":            `1:11: expected an expression after ",", but found "}"`,
		"SELECT {(a) (b)} ON 0 FROM c":       `1:13: expected a comma or the } that closes the { at 1:8, but found "("`,
		"SELECT [é].1997 ON 0 FROM c":        "1:12: a name that starts with a digit needs brackets; did you mean [1997]?",
		"SELECT Time.1997 ON 0 FROM c":       "1:13: a name that starts with a digit needs brackets; did you mean [1997]?",
		"SELECT [a ON 0 FROM c":              "1:8: this name has no closing ]",
		"SELECT /* a ON 0":                   "1:8: this comment has no closing */",
		"SELECT “a” ON 0":                    `1:8: “ is a typographic quote; write " or '`,
		"SELECT \xe9 ON 0":                   "1:8: the text is not UTF-8; save it in that encoding",
		"SELECT FROM":                        "1:12: expected a cube's name, or a subselect in parentheses, but found the end of the text",
		"SELECT FROM (c)":                    "1:14: expected SELECT, but found c",
		"SELECT FROM (SELECT FROM c":         `1:27: expected ")", but found the end of the text`,
		"SELECT FROM c WHERE":                "1:20: expected an expression, but found the end of the text",
		"SELECT FROM c WERE x":               "1:15: expected the end of the statement, but found WERE; did you mean WHERE?",
		"SELECT FROM c WHERE a != b":         "1:23: MDX has no !=; write <>",
		"SELECT FROM c WHERE a IS NOT NULL":  "1:26: MDX has no IS NOT; write NOT (a IS b)",
		"SELECT FROM c; SELECT FROM d":       "1:16: a second statement starts here; send one at a time",
		"WITH x AS 1 SELECT FROM c":          "1:6: expected MEMBER, SET, CELL CALCULATION or CACHE, but found x",
		"WITH MEMBER m 1 SELECT FROM c":      "1:15: expected AS, but found 1",
		"WITH MEMBER m AS 1 * SELECT":        `1:22: expected an expression after "*", but found SELECT`,
		"WITH MEMBER m AS 1 2 SELECT":        "1:20: expected SELECT, but found 2",
		"WITH MEMBER m AS 1, MEMBER n":       `1:21: expected a property, as in FORMAT_STRING = "0.0", but found MEMBER`,
		"WITH MEMBER m AS '[O''H] +\n  )'":   `2:3: expected an expression after "+", but found ")"`,
		"WITH MEMBER m AS '''a'' b'":         "1:25: expected an operator or the quote that ends the formula, but found b",
		"WITH MEMBER m AS 'a":                "1:18: this formula has no closing '",
		"WITH SET s AS CASE WHEN 1 THEN 2 x": "1:34: expected the END of the CASE at 1:15, but found x",
		"WITH SET s AS Cast(1 AS blob)":      "1:25: expected STRING, NUMERIC, INTEGER, BOOLEAN or DATE, but found blob",
		"CREATE TABLE t": "1:8: expected MEMBER, SET, SUBCUBE, CELL CALCULATION, CACHE, " +
			"CUBE or GLOBAL CUBE, but found TABLE",
		"DROP CUBE c":                         "1:6: expected MEMBER, SET, SUBCUBE or CELL CALCULATION, but found CUBE",
		"DRILLTHROUGH MAXROWS x":              "1:22: expected a whole number, but found x",
		"EXPLAIN x":                           "1:9: expected SELECT, but found x",
		"SCOPE(a); THIS = 1;":                 "1:20: expected END, but found the end of the text",
		"SCOPE(a); THIS = 1 END SCOPE":        "1:20: expected a semicolon, but found END",
		"CREATE CUBE c (LEVEL l)":             "1:16: a DIMENSION must come before its hierarchies and levels",
		"CREATE CUBE c (MEASURE m)":           `1:25: expected FUNCTION, but found ")"`,
		"CREATE GLOBAL CUBE c FROM d":         "1:22: expected STORAGE, but found FROM",
		"INSERT INTO c (a) VALUES (1)":        "1:19: expected the SELECT that gives the rows, but found VALUES",
		"SELECT a + 1 FROM $SYSTEM.t":         "1:8: a query of $SYSTEM selects columns by name, or *",
		"SELECT * FROM $SYSTEM.t ORDER BY 1 ": "1:34: expected a name, but found 1",
	} {
		if _, err := Parse(text); !errors.Is(err, olap.ErrSyntax) || err.Error() != want {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestWhatIsUnsupportedIsNamed(t *testing.T) {
	const global = "CREATE GLOBAL CUBE w STORAGE 'w.cub' FROM c (DIMENSION c.d "
	for text, want := range map[string]string{
		"UPDATE CUBE c SET (a) = 1":                     "UPDATE",
		"CREATE SESSION CUBE s FROM a, b (MEASURE a.m)": "SESSION CUBE",
		"INSERT INTO c (a) BIND (a) SELECT 1":           "BIND",
		global + "NOT_RELATED_TO_FACTS HIDDEN)":         "NOT_RELATED_TO_FACTS",
		global + "AS e FROM d)":                         "FROM",
		global + "(LEVEL a GROUPING))":                  "groups",
		global + "(LEVEL a, GROUP a.x (MEMBER d.u)))":   "groups",
	} {
		if _, err := Parse(text); !errors.Is(err, olap.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// shapes gives statements that grow with n, by the limit that stops them.
var shapes = []struct {
	name, limit string
	text        func(n int) string
}{
	{"parentheses", "Nesting", func(n int) string { return "THIS = " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n) }},
	{"case", "Nesting", func(n int) string {
		return "THIS = " + strings.Repeat("CASE WHEN a THEN ", n) + "1" + strings.Repeat(" END", n)
	}},
	{"subselects", "Nesting", func(n int) string {
		return strings.Repeat("SELECT FROM (", n) + "SELECT FROM c" + strings.Repeat(")", n)
	}},
	{"scopes", "Nesting", func(n int) string {
		return strings.Repeat("SCOPE a; IF a THEN b = 1 END IF;", n) + strings.Repeat("END SCOPE;", n)
	}},
	{"sum", "Terms", func(n int) string { return "CREATE MEMBER m AS '1" + strings.Repeat(" + [O''H]", n) + "'" }},
	{"not", "Terms", func(n int) string { return "THIS = " + strings.Repeat("NOT ", n) + "1" }},
	{"methods", "Terms", func(n int) string { return "THIS = f()" + strings.Repeat(".Parent", n) }},
	{"list", "Tokens", func(n int) string { return "SELECT {a" + strings.Repeat(", [Geo].[Oslo]", 4*n) + "} ON 0 FROM c" }},
	{"members", "Statement Size", func(n int) string {
		return "WITH" + strings.Repeat(" MEMBER m AS 1 /*"+strings.Repeat(" ", 200)+"*/", n) + "SELECT FROM c"
	}},
}

func TestLimits(t *testing.T) {
	small := Limits{Size: 20_000, Tokens: 3_000, Nesting: 100, Terms: 150}
	for _, shape := range shapes {
		if _, err := Parse(shape.text(5000)); err != nil {
			t.Errorf("%s within the defaults: %v", shape.name, err)
		}
		if _, err := small.Parse(shape.text(200)); !errors.Is(err, olap.ErrLimit) ||
			!strings.Contains(err.Error(), "raise Max "+shape.limit) {
			t.Errorf("%s: got %v, want the %s limit", shape.name, err, shape.limit)
		}
	}
}

func BenchmarkLarge(b *testing.B) {
	for _, shape := range shapes {
		for name, text := range map[string]string{"/500": shape.text(500), "/5000": shape.text(5000)} {
			b.Run(shape.name+name, func(b *testing.B) {
				for b.Loop() {
					if _, err := Parse(text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range statements {
		f.Add(c[0])
	}
	for text := range groupings {
		f.Add("THIS = " + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := Parse(text)
		if err != nil {
			var failure *olap.Error
			if !errors.As(err, &failure) || failure.Span.End.Offset > len(text) || failure.Span.Start.Line == 0 {
				t.Fatalf("%q: the error has no place in the text: %#v", text, err)
			}
			return
		}
		printed := syntax.Print(tree)
		if again, err := Parse(printed); err != nil || syntax.Print(again) != printed {
			t.Fatalf("%q prints as %q, which gives %q, %v", text, printed, syntax.Print(again), err)
		}
	})
}
