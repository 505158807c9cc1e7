package vba

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

var library = Functions()

func newEval(t *testing.T, rules space.Rules) *eval.Eval {
	t.Helper()
	now := time.Date(2024, 3, 5, 23, 30, 15, 0, time.UTC)
	return eval.New(new(fault.Watcher), nil, &space.Cube{Cube: &olap.Cube{}, Rules: rules, Schema: &olap.Schema{}}, eval.Settings{
		Now: now, Language: 1033, MaxMemory: 16 << 20,
	})
}

var microsoft = space.Rules{RoundHalfEven: true, IgnoreCase: true, GeneralFormat: true}

// bind compiles calls of the library on literals.
func bind(t *testing.T, expr syntax.Expr) *eval.Node {
	t.Helper()
	switch x := expr.(type) {
	case nil:
		return nil
	case *syntax.Null:
		return eval.Literal(scalar.Empty(), "")
	case *syntax.String:
		return eval.Literal(scalar.Text(x.Value), "")
	case *syntax.Number, *syntax.Unary:
		n, _ := scalar.ParseNumber(syntax.Print(x))
		return eval.Literal(n, "")
	case *syntax.Call:
		args := &eval.Args{}
		for _, arg := range x.Args {
			args.Nodes = append(args.Nodes, bind(t, arg))
		}
		for _, f := range library {
			if strings.HasPrefix(syntax.Print(x), f.Name+"(") && len(x.Args) <= len(f.Params) {
				return &eval.Node{Expr: f.Compile(args)}
			}
		}
	}
	t.Fatalf("cannot bind %s", syntax.Print(expr))
	return nil
}

func answer(t *testing.T, e *eval.Eval, text string) string {
	t.Helper()
	expr, err := mdxparse.ParseExpr(text)
	if err != nil {
		t.Fatal(err)
	}
	var v scalar.Value
	func() {
		defer fault.Recover(&err)
		v = bind(t, expr).Expr.(eval.ScalarExpr)(e)
	}()
	if err != nil {
		return "error: " + err.Error()
	}
	if v.IsEmpty() {
		return "empty"
	}
	return v.String()
}

// check runs lines of the form "expression => answer". An error need only contain its answer.
func check(t *testing.T, e *eval.Eval, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		text, want, _ := strings.Cut(strings.Trim(line, "\t\n"), " =>")
		want = strings.TrimPrefix(want, " ")
		got := answer(t, e, text)
		if cause, failure := strings.CutPrefix(want, "error: "); got != want && (!failure || !strings.Contains(got, cause)) {
			t.Errorf("%s = %q, want %q", text, got, want)
		}
	}
}

func TestExamples(t *testing.T) {
	for _, rules := range []space.Rules{microsoft, {}} {
		for _, f := range library {
			check(t, newEval(t, rules), f.Example.MDX+" => "+f.Example.Want)
		}
	}
}

func TestNumbers(t *testing.T) {
	check(t, newEval(t, microsoft), `
		Abs(NULL) => empty
		Abs(-9007199254740993) => 9007199254740993
		Round(2.5) => 2
		Round(2.345, 2) => 2.34
		Round(1250, -2) => 1200
Round(250000, -5) => 200000
Round(7, -400) => 0
		Round(1.5, 9999999999) => 1.5
		Sgn(NULL) => empty
		Sqr(-1) => NaN
		Int(Log10(1e15)) => 15
		Mod(7, -3) => -2
		Mod(0.7, 0.2) => 0.1
		Mod(5.5e0, -2) => -0.5
		Mod(9007199254740993, 2) => 1
		Mod(5, 0) => error: Mod: divisor is 0, and must be other than 0
		Round(InverseNormal(1e-20), 6) => -9.26234
		Round(InverseNormal(0.001), 9) => -3.090232306
		InverseNormal(2) => error: from 0 to 1
		RGB(300, NULL, 1) => 65791
		CInt(-3.5) => -4
		CLng(1e30) => error: fits 64 bits
		CDbl("x") => error: not a number
		Hex(-1) => FFFFFFFF
		Val(" 1 615 198th Street") => 1615198
		Val("&HFF") => 255
		Val("-.5e1x") => -5
		Val("x1") => 0
		IsNumeric("NaN") => false
		IsNull(NULL) => true`)
	check(t, newEval(t, space.Rules{}), `
		Round(2.5) => 3
		Round(-2.5) => -2
		InStr("abc", "B") => 0
		StrComp("a", "B") => 1
		StrComp("a", "B", 1) => -1`)
}

func TestTexts(t *testing.T) {
	check(t, newEval(t, microsoft), `
		Len(NULL) => 0
		Left(NULL, 2) => empty
		Left("Tromsø", 99) => Tromsø
		Right("Tromsø", 2) => sø
		Right("Tromsø", 99) => Tromsø
		Mid("Ålesund", 2) => lesund
		Mid("Ålesund", 9, 2) =>
		Mid("abc", 0) => error: Mid: start is 0, and must be 1 or more
		InStr("ÅLESUND", "sund") => 4
		InStr(1, "abc", "B", 0) => 0
		InStr(9, "abc", "") => 0
		InStr("abc", "") => 1
		InStrRev("abab", "ab", 3) => 1
		Replace("aBb", "b", "x") => aBx
		Replace("ȺxȺx", "ⱥ", "-", , , 1) => -x-x
		Replace("ababab", "b", NULL, 3, 1) => abaab
		Replace("abc", "", "x") => abc
		Replace(Space(2000), " ", Space(2000)) => error: raise Max Query Memory
		Space(1e18) => error: raise Max Query Memory
		String(1e300, 128512) => error: raise Max Query Memory
		StrComp("a", "A") => 0
		Chr(128) => €
		Asc("€") => 128
		Asc("") => error: at least one character
		ChrW(55296) => error: surrogate
		Format(NULL, "0.00") =>
		Format(NULL, "0;0;0;nil") => nil
		FormatNumber(-1234.5, 0, , -1) => (1,235)
		FormatNumber(0.5, 2, 0) => .50
		FormatNumber(1234.5, 1, -2, -2, 0) => 1234.5
		WeekdayName(1, 1, 2) => Mon
		MonthName(13) => error: from 1 to 12`)
}

func TestDates(t *testing.T) {
	check(t, newEval(t, microsoft), `
		Now() => 2024-03-05 23:30:15
		Date() => 2024-03-05
		Timer() => 84615
		Year(NULL) => empty
		Hour("March 5, 2024 2:30pm") => 14
		Year("soon") => error: not a date
		CDate(45356.5) => 2024-03-05 12:00:00
		DateSerial(97, 14, -1) => 1998-01-30
		DateSerial(2024, 1e18, 1) => error: outside the years
		DateAdd("yyyy", 1, "2024-02-29 08:00") => 2025-02-28 08:00:00
		DateAdd("Q", -1, "2024-05-31") => 2024-02-29
		DateAdd("d", 146097, "1800-01-01") => 2200-01-01
		DateAdd("ww", 1e30, "2024-01-01") => error: outside the years
		DateAdd("month", 1, "2024-01-01") => error: interval is "month", and must be yyyy, q
		DateDiff("m", "2020-01-31", "2020-02-01") => 1
		DateDiff("q", "2020-04-01", "2020-03-31") => -1
		DateDiff("d", "1969-12-30 23:59", "1969-12-31 00:01") => 1
		DateDiff("h", "2020-01-01 10:59", "2020-01-01 11:00") => 1
		DateDiff("w", "2020-01-03", "2020-01-12") => 1
		DateDiff("ww", "2020-01-03", "2020-01-12") => 2
		DateDiff("ww", "2020-01-03", "2020-01-12", 2) => 1
		DatePart("ww", "2020-12-31") => 53
		DatePart("ww", "2020-01-04", 1, 3) => 52
		DatePart("ww", "2020-01-05", 1, 3) => 1
		DatePart("y", "2020-12-31") => 366
		Weekday("2024-03-03", 2) => 7`)
}

func TestWeeksAgreeWithISO(t *testing.T) {
	for day := civil(1995, 1, 1); day.Year() < 2030; day = day.AddDate(0, 0, 1) {
		if _, want := day.ISOWeek(); weekOfYear(day, time.Monday, 4) != int64(want) {
			t.Fatalf("%v is in week %d, want %d", day, weekOfYear(day, time.Monday, 4), want)
		}
	}
}

func TestLoansBalance(t *testing.T) {
	e := newEval(t, microsoft)
	for _, rate := range []string{"0", "0.005", "0.08", "-0.01"} {
		for due := range 2 {
			payment := fmt.Sprintf("Pmt(%s, 360, 200000, -500, %d)", rate, due)
			check(t, e, fmt.Sprintf(`
				Round(PV(%[1]s, 360, %[2]s, -500, %[3]d)) => 200000
				Round(Rate(360, %[2]s, 200000, -500, %[3]d), 8) => %[1]s
				Round(NPer(%[1]s, %[2]s, 200000, -500, %[3]d)) => 360`, rate, payment, due))
		}
	}
	// With payments in advance, the second pays 10% on the 1000 - 523.81 left by the first.
	check(t, e, `
		IPmt(0.1, 1, 2, 1000, 0, 1) => 0
		Round(IPmt(0.1, 2, 2, 1000, 0, 1), 2) => -47.62
		Rate(12, 100, 1000) => error: no rate was found
		NPer(0.5, -1, 1000) => error: no number of such payments
		DDB(1000, 100, 4, 4) => 25`)
}

// Whatever the arguments, a call gives a value or fails its cell, and it waits
// if one is pending.
func TestAnyArguments(t *testing.T) {
	values := []scalar.Value{
		scalar.Empty(), scalar.Pending(), scalar.Int(0), scalar.Int(1), scalar.Int(-1), scalar.Int(3), scalar.Int(int64(-1 << 63)),
		scalar.Decimal(15, 18), scalar.Float(1e300),
		scalar.Divide(scalar.Int(0), scalar.Int(0)), scalar.Divide(scalar.Int(1), scalar.Int(0)),
		scalar.Text(""), scalar.Text("ww"), scalar.Text("\xffȺ"), scalar.Bool(true), scalar.Date(civil(1, 1, 1)),
	}
	random := rand.New(rand.NewPCG(1, 2))
	e := newEval(t, microsoft)
	for _, f := range library {
		for range 300 {
			args := &eval.Args{}
			pending := false
			var given []string
			for range f.Params {
				v := values[random.IntN(len(values))]
				args.Nodes = append(args.Nodes, eval.Literal(v, ""))
				given = append(given, v.String())
				pending = pending || v.IsPending()
			}
			var got scalar.Value
			var crash error
			func() {
				defer fault.Recover(&crash)
				_ = fault.Try(func() { got = f.Compile(args).(eval.ScalarExpr)(e) })
			}()
			if crash != nil && !errors.Is(crash, olap.ErrLimit) || got.IsPending() != pending {
				t.Fatalf("%s%q = %v (pending: %v), %v", f.Name, given, got, got.IsPending(), crash)
			}
		}
	}
}
