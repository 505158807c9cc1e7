package infer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// use is what a column is good for.
type use uint8

const (
	blank    use = iota // has no values
	category            // sorts rows into groups
	code                // a category whose values mean nothing by themselves
	amount              // adds up
	reading             // a number that does not add up
	day
	remark // says something of one row only
)

func classify(c *column) use {
	switch {
	case c.distinct() == 0:
		return blank
	case c.kind == olap.Date || c.kind == olap.Text && !c.isCode() && c.share(looksLikeDate) > 0.8, c.isNumberedDay():
		return day
	case c.period() != "":
		return category
	case c.isCode():
		return code
	case c.isNumeric() || c.kind == olap.Text && c.isSpoiltNumber():
		return classifyNumber(c)
	case c.kind == olap.Text && (endsIn(remarkWords, c.words) || c.share(func(v olap.Value) bool { return len(v.String()) > 100 }) > 0.5):
		return remark
	}
	return category
}

func classifyNumber(c *column) use {
	switch named := anyIn(amountWords, c.words); {
	case len(c.words) <= 2 && endsIn(placeWords, c.words) && c.within(-360, 360):
		return remark
	case anyIn("per % percent percentage pct avg average mean median rate ratio", c.words),
		len(c.words) > 1 && c.words[0] == "unit" && anyIn("cost price", c.words),
		anyIn("discount margin share", c.words) && c.kind != olap.Integer && c.within(-1, 1),
		anyIn(averageWords, c.words) && !anyIn("total extended sum amount", c.words):
		return reading
	case named || c.kind != olap.Integer:
		return amount
	case endsIn(thingWords, c.words) || c.isSerial():
		return code
	case len(c.words) > 1 && anyIn("is has", c.words[:1]) && c.within(0, 1):
		return category
	}
	return amount
}

// isNumberedDay reports whether a column is called a date and holds numbers such
// as 20240115, or a spreadsheet's counts of days, which the build then names.
func (c *column) isNumberedDay() bool {
	return endsIn(dateWords, c.words) && (c.kind == olap.Integer && c.within(19000101, 22001231) || c.within(20000, 80000))
}

// isCode goes by the name: order_no, but not no_of_orders or number_sold.
func (c *column) isCode() bool {
	if c.kind == olap.Float || c.kind == olap.Decimal && c.share(isWhole) < 1 {
		return false
	}
	if len(c.words) > 1 && anyIn("id cod código codigo", c.words[:1]) {
		return true
	}
	if len(c.words) == 1 { // customerid, Kundennummer
		for _, ending := range []string{"id", "key", "code", "nr", "nummer"} {
			if stem, ok := strings.CutSuffix(c.words[0], ending); ok &&
				(len(ending) > 3 || ending == "nr" || anyIn(thingWords, []string{stem})) {
				return true
			}
		}
	}
	return endsIn(codeWords, c.words)
}

func isWhole(v olap.Value) bool { return !strings.Contains(v.String(), ".") }

// isSerial reports whether the column numbers the rows, or holds long numbers
// that all have the same length and the same start.
func (c *column) isSerial() bool {
	if c.nulls > 0 || len(c.ids) < 5 {
		return false
	}
	counts := c.isUnique()
	first := c.values[0].String()
	for i, v := range c.values {
		counts = counts && v.Float() == c.values[0].Float()+float64(i)
	}
	return counts || len(first) >= 8 && c.share(func(v olap.Value) bool {
		return len(v.String()) == len(first) && v.String()[:3] == first[:3]
	}) == 1
}

// isSpoiltNumber reports whether a few bad values made text of a column of
// numbers. It stays a measure, so that the build names them.
func (c *column) isSpoiltNumber() bool {
	padded := func(v olap.Value) bool {
		s := v.String()
		return len(s) > 1 && s[0] == '0' && unicode.IsDigit(rune(s[1]))
	}
	if c.share(padded) > 0 || endsIn(thingWords, c.words) {
		return false
	}
	share := c.share(looksLikeNumber)
	if share == 1 { // in several currencies, or with both decimal marks
		return endsIn(amountWords, c.words) || c.share(hasCurrency) > 0.5
	}
	return share >= 0.9 || share >= 0.5 && anyIn(amountWords+" "+averageWords, c.words)
}

func hasCurrency(v olap.Value) bool {
	return strings.ContainsFunc(v.String(), func(r rune) bool { return unicode.Is(unicode.Sc, r) })
}

func looksLikeNumber(v olap.Value) bool {
	digits := strings.TrimFunc(v.String(), func(r rune) bool { return strings.ContainsRune("+-()% ", r) || unicode.Is(unicode.Sc, r) })
	return strings.ContainsAny(digits, "0123456789") && strings.Trim(digits, "0123456789.,' \u00a0") == ""
}

// looksLikeDate reports whether a value is three numbers, of which one is a year.
func looksLikeDate(v olap.Value) bool {
	parts := strings.FieldsFunc(v.String(), func(r rune) bool { return strings.ContainsRune("-/.", r) })
	if len(parts) != 3 || strings.Trim(strings.Join(parts, ""), "0123456789") != "" {
		return false
	}
	isYear := func(s string) bool { return len(s) == 4 && (s[:2] == "19" || s[:2] == "20") }
	return len(parts[1]) <= 2 && (isYear(parts[0]) && len(parts[2]) <= 2 || isYear(parts[2]) && len(parts[0]) <= 2)
}

// period returns the span of time that a column such as Year or Month names, or "".
func (c *column) period() definition.Period {
	name := slices.DeleteFunc(slices.Clone(c.words), func(w string) bool { return anyIn("name number num no id", []string{w}) })
	if i := slices.Index(name, "of"); i > 0 { // month_of_year, but not day_of_week
		if endsIn("week", name) {
			return ""
		}
		name = name[:i]
	}
	if anyIn("per "+amountWords, name) {
		return ""
	}
	for _, p := range []struct {
		period definition.Period
		words  string
		most   float64
	}{
		{definition.Year, "year yr fy jahr année annee año", 2200}, {definition.Quarter, "quarter qtr quartal trimestre", 4},
		{definition.Month, "month monat mois mes", 12}, {definition.Week, "week woche semaine", 54}, {definition.Day, "day", 366},
	} {
		if endsIn(p.words, name) && (c.kind == olap.Text || c.kind == olap.Integer && (c.within(0, p.most) || c.within(19000, 22001231))) {
			return p.period
		}
	}
	return ""
}

// naturalOrder returns the names of the months or of the days of the week, if
// that is what the column holds, each cut to three letters.
func (c *column) naturalOrder() []string {
	for _, list := range []string{
		"january february march april may june july august september october november december",
		"monday tuesday wednesday thursday friday saturday sunday",
	} {
		all := strings.Fields(list)
		if c.kind == olap.Text && c.distinct() > 1 && c.share(func(v olap.Value) bool {
			text := strings.ToLower(v.String())
			return len(text) >= 3 && slices.ContainsFunc(all, func(name string) bool { return strings.HasPrefix(name, text) })
		}) == 1 {
			for i := range all {
				all[i] = all[i][:3]
			}
			return all
		}
	}
	return nil
}

// spansCenturies reports whether a calendar over the dates would be mostly empty.
func (c *column) spansCenturies() bool {
	return c.kind == olap.Date && c.share(func(v olap.Value) bool { return v.Time().Year() < 1800 || v.Time().Year() > 2200 }) > 0
}
