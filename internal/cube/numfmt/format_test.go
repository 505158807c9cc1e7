package numfmt

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pivotkit/pivotkit/olap"
)

var (
	number = olap.FloatValue
	text   = olap.TextValue
	// The moment that Microsoft's page on FORMATTED_VALUE uses, a Thursday.
	morning = olap.DateValue(time.Date(1959, 3, 12, 6, 30, 0, 0, time.UTC))
	evening = olap.DateValue(time.Date(2024, 12, 31, 21, 5, 9, 0, time.UTC))
)

var cases = []struct {
	format   string
	language int
	value    olap.Value
	want     string
}{
	{"", 0, number(0.30000000000000004), "0.3"},
	{"General Number", 1031, olap.DecimalValue(123450, 2), "1234,5"},
	{"Standard", 0, number(1234.5), "1,234.50"},
	{"yyyymm01", 0, evening, "20241201"},
	{"yyyy-MM-ddT00:00:00", 0, evening, "2024-12-31T00:00:00"},
	{"Q0", 0, number(3), "Q3"},
	{"m:ss", 0, evening, "5:09"},
	{"fixed", 0, number(0.5), "0.50"},
	{"Currency", 0, number(-1234.5), "($1,234.50)"},
	{"Currency", 1034, number(5040), "€5.040,00"},
	{"Currency", 1036, number(-5040), "-5\u00a0040,00\u00a0€"},
	{"Currency", 1041, number(5040.5), "¥5,041"},
	{"Currency", 16393, number(123456789), "₹12,34,56,789.00"},
	{"Currency", 7, number(1), "1,00\u00a0€"},
	{"Currency", 13322, number(1000), "¤1.000,00"}, // Chile is not in the table, and pays in no euros
	{"Currency", 1054, number(1000), "¤1,000.00"},
	{"$#,##0.00", 1034, number(5040), "$5.040,00"},
	{"Scientific", 1034, number(5040), "5,04E+03"},
	{"Percent", 1034, number(0.504), "50,40%"},
	{"ON/OFF", 1034, number(-312), "Activado"},
	{"Yes/No", 0, olap.BoolValue(false), "No"},
	{"Yes/No", 0, number(0.001), "Yes"},
	{"Yes/No", 0, olap.Value{}, ""},
	{"Up;Down;Flat;n/a", 0, number(-0.2), "Down"},
	{"Up;Down;Flat;n/a", 0, olap.Value{}, "n/a"},

	{"0", 0, number(2.5), "3"},
	{"0", 0, number(-0.5), "-1"},
	{"0.00", 0, number(1.005), "1.01"},
	{"0.00", 0, number(99.999), "100.00"},
	{"0.00", 0, number(12345678901234.56), "12345678901234.56"},
	{"0.00", 0, number(-0.001), "0.00"},
	{"0.00;(0.00)", 0, number(-0.001), "0.00"},
	{"#,##0", 0, olap.IntValue(math.MinInt64), "-9,223,372,036,854,775,808"},
	{"#,##0", 0, number(1e21), "1,000,000,000,000,000,000,000"},
	{"#", 0, number(0), ""},
	{"#.##", 0, number(5), "5."},
	{"#.##", 0, number(0.37), ".37"},
	{".00", 0, number(12.3), "12.30"},
	{"0,000", 0, number(5), "0,005"},
	{"0.0##", 0, number(3.1), "3.1"},
	{"000-0000", 0, number(5551234), "555-1234"},
	{"(###) 000", 0, number(1234567), "(1234) 567"},
	{"##0,,", 0, number(100e6), "100"},
	{"#,##0,.0", 0, number(1234567), "1,234.6"},
	{`0.0,, "M"`, 0, number(1250000), "1.3 M"},
	{"0.0%", 0, olap.DecimalValue(2855, 4), "28.6%"},
	{`0\%`, 0, number(37), "37%"},
	{"0 units", 0, number(5), "5 units"},
	{"$0.00", 0, number(-5), "-$5.00"},
	{"0.00E+00", 0, number(9.996), "1.00E+01"},
	{"0.0e-0", 0, number(-0.00123), "-1.2e-3"},
	{"00.0E-00", 0, number(12345), "12.3E03"},
	{"0.0E+00", 0, number(0), "0.0E+00"},
	{`$#,##0;;\Z\e\r\o`, 0, number(-5), "-$5"},
	{`$#,##0;;\Z\e\r\o`, 0, number(0), "Zero"},
	{`0;-0;""`, 0, number(0), ""},
	{`0;-0;0;0.0`, 0, olap.Value{}, "0.0"},
	{`0";"`, 0, number(1), "1;"},
	{"|#,##0|style=red", 0, number(-5), "|-5|style=red"},
	{"0.00", 0, number(math.Inf(-1)), "-Infinity"},
	{"0.00", 0, text("Oslo"), "Oslo"},
	{"0.00", 0, olap.BoolValue(true), "true"},

	{">", 0, text("Zürich"), "ZÜRICH"},
	{"@@@@", 0, text("é"), "   é"},
	{"!@@@@", 0, text("ab"), "ab  "},
	{"<&&&-&&", 0, text("ABC"), "a-bc"},
	{"@-@", 0, text("abcd"), "a-bcd"},
	{`@;"none"`, 0, text(""), "none"},
	{`@;"none"`, 0, olap.Value{}, "none"},

	{"General Date", 0, morning, "3/12/1959 6:30:00 AM"},
	{"General Date", 1034, morning, "12/03/1959 6:30:00"},
	{"General Date", 1041, morning, "1959/03/12 6:30:00"},
	{"General Date", 0, number(45000), "3/15/2023"},
	{"General Date", 0, number(0.75), "6:00:00 PM"},
	{"Long Date", 0, morning, "Thursday, March 12, 1959"},
	{"Long Date", 1034, morning, "jueves, 12 de marzo de 1959"},
	{"Long Date", 1041, morning, "1959年3月12日"},
	{"Medium Date", 0, morning, "12-Mar-59"},
	{"Medium Time", 0, evening, "09:05 PM"},
	{"Short Time", 1034, morning, "06:30"},
	{"YYYY-MM-DDThh:mm:ss", 0, evening, "2024-12-31T21:05:09"},
	{"mm:ss", 0, evening, "05:09"},
	{"dd/mm", 1031, evening, "31.12"},
	{`\Qq w ww y ddd h a/p`, 0, evening, "Q4 3 53 366 Tue 9 p"},
	{"yyyy-mm-dd hh", 0, number(-1.25), "1899-12-29 06"},
	{"yyyy", 0, number(1e9), "1000000000"},
	{"0.00", 0, olap.DateValue(time.Date(2023, 3, 15, 6, 0, 0, 0, time.UTC)), "45000.25"},
}

func TestFormat(t *testing.T) {
	for _, c := range cases {
		if got := Compile(c.format, c.language).Format(c.value); got != c.want {
			t.Errorf("%v as %q in %d = %q, want %q", c.value, c.format, c.language, got, c.want)
		}
	}
}

func TestDecimalsRoundAsRationalsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := olap.DecimalValue(rapid.Int64().Draw(t, "unscaled"), rapid.Uint8Range(0, olap.MaxScale).Draw(t, "scale"))
		places := rapid.IntRange(1, 20).Draw(t, "places")
		exact, _ := new(big.Rat).SetString(v.String())
		want := exact.FloatString(places)
		if strings.Trim(want, "-0.") == "" {
			want = strings.TrimPrefix(want, "-")
		}
		if got := Compile("0."+strings.Repeat("0", places), 0).Format(v); got != want {
			t.Fatalf("%v to %d places = %s, want %s", v, places, got, want)
		}
	})
}

func TestEveryLocaleShowsDatesAndMoney(t *testing.T) {
	for _, l := range knownLocales {
		for _, format := range []string{"Long Date", "Short Date", "General Date"} {
			if got := Compile(format, l.id).Format(evening); !strings.Contains(got, "31") || !strings.Contains(got, "24") {
				t.Errorf("%s in %s = %q", format, l.tag, got)
			}
		}
		if got := Compile("Currency", l.id).Format(number(1234)); !strings.Contains(got, "1"+l.group+"234") {
			t.Errorf("Currency in %s = %q", l.tag, got)
		}
	}
}

func TestLanguageID(t *testing.T) {
	for name, want := range map[string]int{"en": 1033, "de-ch": 2055, "pt_BR": 1046, "es-ES": 3082, "1054": 1054, "tlh": 0, "": 0} {
		if got, ok := LanguageID(name); got != want || ok != (want != 0) {
			t.Errorf("LanguageID(%q) = %d, %v; want %d", name, got, ok, want)
		}
	}
}

func FuzzFormat(f *testing.F) {
	for _, c := range cases {
		f.Add(c.format, c.language, c.value.Float())
	}
	f.Fuzz(func(t *testing.T, format string, language int, x float64) {
		compiled := Compile(format, language)
		for _, v := range []olap.Value{{}, number(x), olap.DecimalValue(int64(x), 4), text("é"), olap.BoolValue(true), evening} {
			if got := compiled.Format(v); utf8.ValidString(format) && !utf8.ValidString(got) {
				t.Errorf("%v as %q = %q, which is not UTF-8", v, format, got)
			}
		}
	})
}

func BenchmarkFormat(b *testing.B) {
	f := Compile("#,##0.00", 0)
	for name, v := range map[string]olap.Value{"decimal": olap.DecimalValue(5652381300, 4), "float": number(565238.13)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				f.Format(v)
			}
		})
	}
}
