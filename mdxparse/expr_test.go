package mdxparse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

// grouping shows the shape of x's operators, whatever parentheses gave it.
func grouping(x Expr) string {
	switch x := x.(type) {
	case *syntax.Binary:
		return fmt.Sprintf("(%s %s %s)", grouping(x.Left), x.Op, grouping(x.Right))
	case *syntax.Unary:
		return fmt.Sprintf("(%s %s)", x.Op, grouping(x.X))
	case *syntax.Alias:
		return fmt.Sprintf("(%s AS %s)", grouping(x.X), x.Name.Text)
	case *syntax.Access:
		return fmt.Sprintf("(%s dot %s)", grouping(x.X), x.Segment.Text)
	case *syntax.Cast:
		return fmt.Sprintf("(%s to %s)", grouping(x.X), x.Type)
	case *syntax.Tuple:
		return strings.Join(each(x.Items, grouping), ", ")
	case *syntax.Name:
		return x.Last().Text
	case *syntax.String:
		return fmt.Sprintf("%q", x.Value)
	case *syntax.Parameter:
		return "@" + x.Name
	}
	return syntax.Print(x)
}

var groupings = map[string]string{
	"a or b xor c and not d = e":   "(a OR (b XOR (c AND (NOT (d = e)))))",
	"a - b - c * d / e":            "((a - b) - ((c * d) / e))",
	"-2 ^ -.5 ^ 1e3":               "(- (2 ^ (- (.5 ^ 1e3))))",
	"2 ^ 3 ^ 4":                    "((2 ^ 3) ^ 4)",
	"-{a} * b":                     "((- {a}) * b)",
	"EXISTING a * b : c":           "(EXISTING (a * (b : c)))",
	"a * b : c AS s":               "(a * ((b : c) AS s))",
	"NOT a IS NULL AND b IS c":     "((NOT (a IS NULL)) AND (b IS c))",
	"a / b IS EMPTY":               "(IS EMPTY (a / b))",
	"a NOT IN b OR c MATCHES d||e": "((a NOT IN b) OR (c MATCHES (d || e)))",
	"DISTINCT a * b":               "((DISTINCT a) * b)",
	"Cast(a + 1 AS string)":        "((a + 1) to STRING)",
	"VBA!Left(a, 1).End":           "(Left(a, 1) dot End)",
	"[s](0)(1)":                    "[s].Item(0).Item(1)",
	"@[a b] + @c":                  "(@a b + @c)",
}

func TestPrecedence(t *testing.T) {
	for text, want := range groupings {
		if x, err := ParseExpr(text); err != nil || grouping(x) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", text, grouping(x), err, want)
		}
	}
}

func drawExpr(t *rapid.T, depth int) Expr {
	text := rapid.OneOf(rapid.SampledFrom([]string{"a", "select", "string", "go", "]", "'", `"`, "--", "1"}), rapid.String())
	switch rapid.IntRange(0, min(7, 3+4*depth)).Draw(t, "kind") {
	case 0:
		return &syntax.Name{Segments: []syntax.Segment{{Text: text.Draw(t, "name")}}}
	case 1:
		return &syntax.String{Value: text.Draw(t, "string")}
	case 2:
		return &syntax.Parameter{Name: text.Draw(t, "parameter")}
	case 3:
		return &syntax.Number{Text: "1"}
	case 4:
		return &syntax.Unary{
			Op: rapid.SampledFrom([]syntax.Operator{syntax.Minus, syntax.Plus, syntax.Not, syntax.Existing, syntax.IsEmpty}).Draw(t, "op"),
			X:  drawExpr(t, depth-1),
		}
	case 5:
		return &syntax.Alias{X: drawExpr(t, depth-1), Name: syntax.Segment{Text: text.Draw(t, "alias")}}
	}
	op := rapid.SampledFrom([]syntax.Operator{syntax.Or, syntax.Xor, syntax.And, syntax.Equal, syntax.NotIn,
		syntax.Minus, syntax.Concat, syntax.Times, syntax.Power, syntax.Range, syntax.Is}).Draw(t, "op")
	return &syntax.Binary{Op: op, Left: drawExpr(t, depth-1), Right: drawExpr(t, depth-1)}
}

func TestTreesBuiltByHandKeepTheirMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := drawExpr(t, 4)
		if again, err := ParseExpr(syntax.Print(x)); err != nil || grouping(again) != grouping(x) {
			t.Fatalf("%s prints as %s, which is %s, %v", grouping(x), syntax.Print(x), grouping(again), err)
		}
	})
}

func TestANegationAfterIsPrintsInParentheses(t *testing.T) {
	x := &syntax.Binary{Op: syntax.Is, Left: &syntax.Number{Text: "1"}, Right: &syntax.Unary{Op: syntax.Not, X: &syntax.Number{Text: "2"}}}
	if got := syntax.Print(x); got != "1 IS (NOT 2)" {
		t.Errorf("got %s", got)
	}
}

func TestSpansCoverTheirText(t *testing.T) {
	const text = "WITH MEMBER é AS '[O''H].Lag(1) +\n ''ü''', P = 1\nSELECT NON EMPTY {a.&[1]} ON 0 FROM c WHERE -x ;"
	tree, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	syntax.Walk(tree, func(n syntax.Node) bool {
		at := n.Pos()
		got = append(got, at.Start.String()+" "+text[at.Start.Offset:at.End.Offset])
		return true
	})
	want := []string{
		"1:1 " + strings.TrimSuffix(text, " ;"), "1:6 MEMBER é AS '[O''H].Lag(1) +\n ''ü''', P = 1", "1:19 [O''H].Lag(1) +\n ''ü''",
		"1:19 [O''H].Lag(1)", "1:19 [O''H]", "1:30 1", "2:2 ''ü''", "2:10 P = 1", "2:14 1",
		"3:8 NON EMPTY {a.&[1]} ON 0", "3:18 {a.&[1]}", "3:19 a.&[1]", "3:45 -x", "3:46 x",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
