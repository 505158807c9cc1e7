package vba

import (
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

func intervals() []function {
	return []function{
		{"DateAdd(interval, number, date)",
			"Moves a date by years (yyyy), quarters (q), months (m), weeks (ww), days (d, y or w), hours (h), minutes (n) or seconds (s).",
			`DateAdd("m", 1, "2024-01-31")`, "2024-02-29", ifRequired, dateAdd},
		{"DateDiff(interval, from, to, firstDay?, firstWeek?)",
			"Counts the starts of an interval that are passed between two dates; w counts whole weeks.",
			`DateDiff("yyyy", "2023-12-31", "2024-01-01")`, "1", ifRequired, dateDiff},
		{
			"DatePart(interval, date, firstDay?, firstWeek?)",
			"Gives a part of a date, with y the day of the year and w of the week; " +
				"week 1 holds 1 January, or four days of the year if firstWeek is 2, or seven if 3.",
			`DatePart("q", "2024-08-15")`,
			"3",
			ifRequired,
			datePart,
		},
	}
}

// interval is a unit of time: so many months, or else so many seconds.
type interval struct {
	code            string
	months, seconds int64
}

func (c *call) interval() interval {
	units := [...]interval{
		{"yyyy", 12, 0}, {"q", 3, 0}, {"m", 1, 0}, {"ww", 0, 7 * secondsPerDay},
		{"d", 0, secondsPerDay}, {"y", 0, secondsPerDay}, {"w", 0, secondsPerDay},
		{"h", 0, 3600}, {"n", 0, 60}, {"s", 0, 1},
	}
	for _, unit := range units {
		if strings.EqualFold(unit.code, c.text(0)) {
			return unit
		}
	}
	c.refuse(0, "yyyy, q, m, ww, d, y, w, h, n or s")
	return interval{}
}

func dateAdd(c *call) scalar.Value {
	unit := c.interval()
	n := c.count(1)
	return c.date(addSeconds(addMonths(c.args[2].Time(), n*unit.months), n*unit.seconds))
}

func dateDiff(c *call) scalar.Value {
	unit := c.interval()
	from := c.args[1].Time()
	to := c.args[2].Time()
	if unit.code == "w" {
		return scalar.Int(daysBetween(from, to) / 7)
	}
	// ordinal numbers the intervals since the year 1, so it never divides a negative.
	start := weekStart(civil(1, 1, 1), c.firstDay(3)).Unix()
	ordinal := func(t time.Time) int64 {
		if unit.months > 0 {
			return int64(t.Year()*12+monthOf(t)-1) / unit.months
		}
		return (t.Unix() - start) / unit.seconds
	}
	return scalar.Int(ordinal(to) - ordinal(from))
}

func datePart(c *call) scalar.Value {
	t := c.args[1].Time()
	switch c.interval().code {
	case "yyyy":
		return scalar.Int(t.Year())
	case "q":
		return scalar.Int((monthOf(t) + 2) / 3)
	case "m":
		return scalar.Int(monthOf(t))
	case "ww":
		daysNeeded := [...]int{1, 1, 4, 7}
		return scalar.Int(weekOfYear(t, c.firstDay(2), daysNeeded[c.between(3, 1, 0, 3)]))
	case "d":
		return scalar.Int(t.Day())
	case "y":
		return scalar.Int(t.YearDay())
	case "w":
		return scalar.Int(1 + daysIntoWeek(t, c.firstDay(2)))
	case "h":
		return scalar.Int(t.Hour())
	case "n":
		return scalar.Int(t.Minute())
	default:
		return scalar.Int(t.Second())
	}
}

func daysBetween(from, to time.Time) int64 {
	return (dayOf(to).Unix() - dayOf(from).Unix()) / secondsPerDay
}

func weekStart(t time.Time, first time.Weekday) time.Time {
	return dayOf(t).AddDate(0, 0, -daysIntoWeek(t, first))
}

// weekOfYear counts from the first week that has so many days in the year.
// If one day is enough, the week is split at the new year; otherwise it goes
// whole to one year, as in ISO 8601.
func weekOfYear(t time.Time, first time.Weekday, daysNeeded int) int64 {
	year := t.Year()
	if daysNeeded > 1 {
		year = weekStart(t, first).AddDate(0, 0, 7-daysNeeded).Year()
	}
	return 1 + daysBetween(weekStart(civil(year, 1, daysNeeded), first), t)/7
}
