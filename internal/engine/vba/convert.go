package vba

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

func conversions() []function {
	return []function{
		{"CBool(value)", "Converts to true or false; any number but 0 is true.",
			"CBool(2)", "true", ifFirst, func(c *call) scalar.Value { return scalar.Bool(c.args[0].Bool()) }},
		{"CDate(value)", "Converts a text, or a number of days since 30 December 1899, to a date.",
			`CDate("March 5, 2024")`, "2024-03-05", ifFirst, func(c *call) scalar.Value { return c.date(c.args[0].Time()) }},
		{"CDbl(value)", "Converts to a floating-point number.", `CDbl("2.5")`, "2.5", ifFirst, unary(func(x float64) float64 { return x })},
		{"CSng(value)", "Converts to a floating-point number of single precision.",
			`CSng("2.5")`, "2.5", ifFirst, unary(func(x float64) float64 { return float64(float32(x)) })},
		{"CCur(value)", "Converts to an exact number with up to four digits after the point.",
			"CCur(2.71828)", "2.7183", ifFirst, func(c *call) scalar.Value { return scalar.Round(c.args[0], 4, scalar.HalfEven) }},
		{"CInt(value)", "Converts to the nearest whole number; a half goes to the even neighbour.", "CInt(2.5)", "2", ifFirst, toInteger},
		{"CLng(value)", "Converts to the nearest whole number, as CInt does.", `CLng("3.5")`, "4", ifFirst, toInteger},
		{"CStr(value)", "Converts to text.", "CStr(12.5)", "12.5", never, edit(func(s string) string { return s })},
		{"Str(number)", "Converts a number to text, with a space in place of a plus sign.", "Len(Str(12.5))", "5", ifFirst, str},
		{"Val(text)", "Reads the number that a text starts with, or gives 0.", `Val("12.5 kg")`, "12.5", never, val},
		{"Hex(number)", "Writes a whole number in base 16.", "Hex(255)", "FF", ifFirst, inBase(16)},
		{"Oct(number)", "Writes a whole number in base 8.", "Oct(8)", "10", ifFirst, inBase(8)},
		{"IsNull(value)", "Tells whether a value is empty.",
			"IsNull(0)", "false", never, func(c *call) scalar.Value { return scalar.Bool(c.args[0].IsEmpty()) }},
		{"IsNumeric(value)", "Tells whether a value is a number, or a text that reads as one.",
			`IsNumeric("1e3")`, "true", never, isNumeric},
		{"IsDate(value)", "Tells whether a value is a date, or a text that reads as one.", `IsDate("2023-02-29")`, "false", never, isDate},
	}
}

// integer rounds the first argument to a number that fits 64 bits.
func integer(c *call) int64 {
	n := scalar.Round(c.args[0], 0, scalar.HalfEven)
	if n.Kind() == scalar.KindExact {
		unscaled, _ := n.Export().Decimal()
		return unscaled
	}
	if x := n.Float(); math.IsNaN(x) || math.Abs(x) >= 1<<63 {
		c.refuse(0, "a number that fits 64 bits")
	}
	return int64(n.Float())
}

func toInteger(c *call) scalar.Value { return scalar.Int(integer(c)) }

func inBase(base int) func(*call) scalar.Value {
	return func(c *call) scalar.Value {
		n := integer(c)
		bits := uint64(n)
		if n < 0 && n >= math.MinInt32 {
			bits &= math.MaxUint32
		}
		return scalar.Text(strings.ToUpper(strconv.FormatUint(bits, base)))
	}
}

func str(c *call) scalar.Value {
	text := c.args[0].Number().String()
	if !strings.HasPrefix(text, "-") {
		text = " " + text
	}
	return scalar.Text(text)
}

var leadingNumber = regexp.MustCompile(`^(?:&H[0-9A-F]+|&O[0-7]+|[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:E[-+]?\d+)?)`)

func val(c *call) scalar.Value {
	if c.args[0].IsNumber() {
		return c.args[0]
	}
	text := leadingNumber.FindString(strings.ToUpper(strings.Join(strings.Fields(c.text(0)), "")))
	if text == "" {
		return scalar.Int(0)
	}
	n, ok := scalar.ParseNumber(text)
	if text[0] == '&' {
		bits, err := strconv.ParseInt(strings.NewReplacer("&H", "0x", "&O", "0o").Replace(text), 0, 64)
		n = scalar.Int(bits)
		ok = err == nil
	}
	if !ok {
		c.refuse(0, "a number that fits 64 bits")
	}
	return n
}

func isNumeric(c *call) scalar.Value {
	if c.args[0].Kind() != scalar.KindText {
		return scalar.Bool(c.args[0].IsNumber() || c.args[0].Kind() == scalar.KindBool)
	}
	_, ok := scalar.ParseNumber(strings.TrimSpace(c.text(0)))
	return scalar.Bool(ok)
}

func isDate(c *call) scalar.Value {
	if c.args[0].Kind() != scalar.KindText {
		return scalar.Bool(c.args[0].Kind() == scalar.KindDate)
	}
	_, ok := scalar.ParseDate(c.text(0))
	return scalar.Bool(ok)
}
