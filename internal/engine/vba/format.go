package vba

import (
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

func formats() []function {
	const options = "(number, digits?, leadingZero?, parentheses?, grouping?)"
	return []function{
		{"Format(value, format?)", "Writes a value as a FORMAT_STRING would, in the connection's language.",
			`Format(1234.5, "#,##0.00")`, "1,234.50", never, func(c *call) scalar.Value { return c.format(c.args[0], c.text(1)) }},
		{"FormatNumber" + options, "Writes a number with groups of thousands, and two digits after the point unless told " +
			"otherwise (in Mondrian's dialect, up to three).", "FormatNumber(1234.567, 2)", "1,234.57", ifFirst, plainNumber},
		{"FormatPercent" + options,
			"Writes a fraction as a percentage, with two digits after the point unless told otherwise (in Mondrian's dialect, none).",
			"FormatPercent(0.1234, 1)", "12.3%", ifFirst, percentage},
		{"FormatCurrency" + options, "Writes an amount in the currency of the connection's language.",
			"FormatCurrency(1234.5)", "$1,234.50", ifFirst,
			func(c *call) scalar.Value { return c.formatNumber(numfmt.Currency(c.eval.Language)) }},
		{"FormatDateTime(date, style?)", "Writes a date in a style: 0 general, 1 long date, 2 short date, 3 long time or 4 short time.",
			`FormatDateTime("2024-03-05", 1)`, "Tuesday, March 5, 2024", ifFirst, formatDate},
		{"MonthName(month, abbreviate?)", "Names a month, from 1 to 12, in the connection's language.",
			"MonthName(3)", "March", ifFirst, monthName},
		{"WeekdayName(weekday, abbreviate?, firstDay?)", "Names a day of the week, from 1 to 7, in the connection's language.",
			"WeekdayName(2)", "Monday", ifFirst, weekdayName},
	}
}

func (c *call) format(v scalar.Value, pattern string) scalar.Value {
	const kept = 64
	compiled := c.formats[pattern]
	switch {
	case compiled != nil:
		return scalar.Text(compiled.Format(v.Export()))
	case pattern == "" && !c.eval.Cube.Rules.GeneralFormat:
		compiled = numfmt.Grouped(c.eval.Language)
	default:
		compiled = numfmt.Compile(pattern, c.eval.Language)
	}
	if c.formats == nil || len(c.formats) == kept {
		c.formats = map[string]*numfmt.Format{}
	}
	c.formats[pattern] = compiled
	return scalar.Text(compiled.Format(v.Export()))
}

// option reads an argument that is true, false or -2 for the usual.
func (c *call) option(i int, usually bool) bool {
	const usual = -2
	if c.args[i].IsEmpty() || c.args[i].IsNumber() && c.args[i].Int() == usual {
		return usually
	}
	return c.args[i].Bool()
}

func plainNumber(c *call) scalar.Value {
	if !c.eval.Cube.Rules.GeneralFormat && c.intOr(1, -1) == -1 && c.option(2, true) && !c.option(3, false) && c.option(4, true) {
		return c.format(c.args[0].Number(), "")
	}
	return c.formatNumber("#,##0.00")
}

func percentage(c *call) scalar.Value {
	if c.eval.Cube.Rules.GeneralFormat {
		return c.formatNumber("#,##0.00%")
	}
	return c.formatNumber("#,##0%")
}

// formatNumber applies the options of FormatNumber and its kin to a pattern
// that contains "#,##0".
func (c *call) formatNumber(pattern string) scalar.Value {
	pattern, _, _ = strings.Cut(pattern, ";")
	start := strings.Index(pattern, "#")
	end := strings.LastIndex(pattern, "0") + 1
	whole, fraction, _ := strings.Cut(pattern[start:end], ".")
	if digits := c.between(1, -1, -1, 99); digits >= 0 {
		fraction = strings.Repeat("0", digits)
	}
	if !c.option(4, true) {
		whole = "0"
	}
	if fraction != "" {
		if !c.option(2, true) {
			whole = strings.ReplaceAll(whole, "0", "#")
		}
		fraction = "." + fraction
	}
	pattern = pattern[:start] + whole + fraction + pattern[end:]
	if c.option(3, false) {
		pattern += ";(" + pattern + ")"
	}
	return c.format(c.args[0].Number(), pattern)
}

func formatDate(c *call) scalar.Value {
	styles := [...]string{"General Date", "Long Date", "Short Date", "Long Time", "Short Time"}
	return c.format(scalar.Date(c.args[0].Time()), styles[c.between(1, 0, 0, len(styles)-1)])
}

func (c *call) name(day time.Time, pattern string) scalar.Value {
	if c.args[1].Bool() {
		pattern = pattern[1:]
	}
	return c.format(scalar.Date(day), pattern)
}

func monthName(c *call) scalar.Value {
	return c.name(civil(2000, c.between(0, 0, 1, 12), 1), "mmmm")
}

func weekdayName(c *call) scalar.Value {
	// 1 January 2006 was a Sunday.
	return c.name(civil(2006, 1, c.between(0, 0, 1, 7)+int(c.firstDay(2))), "dddd")
}
