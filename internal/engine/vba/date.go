package vba

import (
	"time"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

const secondsPerDay = 86400

// clocks names the functions that tell the time.
var clocks = []string{"Now", "Date", "Time", "Timer"}

func dates() []function {
	return []function{
		{"Now()", "Gives the date and time at which the statement started.",
			"IsDate(Now())", "true", never, func(c *call) scalar.Value { return scalar.Date(c.eval.Clock()) }},
		{"Date()", "Gives today's date.",
			"Hour(Date())", "0", never, func(c *call) scalar.Value { return scalar.Date(dayOf(c.eval.Clock())) }},
		{"Time()", "Gives the time of day.",
			"Year(Time())", "1899", never, func(c *call) scalar.Value { return scalar.Date(clockOf(c.eval.Clock())) }},
		{"Timer()", "Gives the seconds since midnight.",
			"IsNumeric(Timer())", "true", never, func(c *call) scalar.Value { return scalar.Int(secondOfDay(c.eval.Clock())) }},
		{"DateSerial(year, month, day)", "Makes a date; a month or day out of range carries over, and years 0 to 99 mean 1930 to 2029.",
			"DateSerial(2024, 3, 0)", "2024-02-29", ifRequired, dateSerial},
		{"TimeSerial(hour, minute, second)", "Makes a time of day.", "Hour(TimeSerial(9, 75, 0))", "10", ifRequired, timeSerial},
		{"DateValue(date)", "Drops the time of day from a date.",
			`DateValue("2024-03-05 14:30")`, "2024-03-05", ifFirst,
			func(c *call) scalar.Value { return scalar.Date(dayOf(c.args[0].Time())) }},
		{"TimeValue(date)", "Keeps only the time of day of a date.",
			`Format(TimeValue("2024-03-05 14:30"), "hh:nn")`, "14:30", ifFirst,
			func(c *call) scalar.Value { return scalar.Date(clockOf(c.args[0].Time())) }},
		{"Year(date)", "Gives the year of a date.", `Year("2024-03-05")`, "2024", ifFirst, field(time.Time.Year)},
		{"Month(date)", "Gives the month of a date, from 1 to 12.", `Month("2024-03-05")`, "3", ifFirst, field(monthOf)},
		{"Day(date)", "Gives the day of the month.", `Day("2024-03-05")`, "5", ifFirst, field(time.Time.Day)},
		{"Hour(date)", "Gives the hour, from 0 to 23.", `Hour("2:30:15 PM")`, "14", ifFirst, field(time.Time.Hour)},
		{"Minute(date)", "Gives the minute of the hour.", `Minute("14:30:15")`, "30", ifFirst, field(time.Time.Minute)},
		{"Second(date)", "Gives the second of the minute.", `Second("14:30:15")`, "15", ifFirst, field(time.Time.Second)},
		{"Weekday(date, firstDay?)", "Gives the day of the week from 1 to 7; the week starts on Sunday, or on Monday if firstDay is 2.",
			`Weekday("2024-03-05")`, "3", ifFirst, func(c *call) scalar.Value {
				return scalar.Int(1 + daysIntoWeek(c.args[0].Time(), c.firstDay(1)))
			}},
	}
}

// date returns t as a value, if it is in the range of dates.
func (c *call) date(t time.Time) scalar.Value {
	if t.Year() < 1 || t.Year() > 9999 {
		fault.Raise("%s: the date is outside the years 1 to 9999", c.fn.Name)
	}
	return scalar.Date(t)
}

// count returns a number of units of time, cut down to one that cannot overflow
// a date and yet leaves the range of dates.
func (c *call) count(i int) int64 {
	const most = 1 << 39
	if x := c.float(i); x > -most && x < most {
		return int64(x)
	}
	return most
}

// firstDay reads an argument that starts the week: 1 for Sunday to 7 for Saturday.
func (c *call) firstDay(i int) time.Weekday { return time.Weekday(max(c.between(i, 1, 0, 7), 1) - 1) }

func civil(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
}

func addSeconds(t time.Time, seconds int64) time.Time {
	return time.Unix(t.Unix()+seconds, int64(t.Nanosecond())).UTC()
}

// addMonths keeps the day of the month, or takes the last of a shorter month.
func addMonths(t time.Time, months int64) time.Time {
	const most = 1 << 24
	month := monthOf(t) + int(max(-most, min(months, most)))
	day := min(t.Day(), civil(t.Year(), month+1, 0).Day())
	return civil(t.Year(), month, day).Add(t.Sub(dayOf(t)))
}

func dayZero() time.Time            { return civil(1899, 12, 30) }
func monthOf(t time.Time) int       { return int(t.Month()) }
func dayOf(t time.Time) time.Time   { return civil(t.Year(), monthOf(t), t.Day()) }
func clockOf(t time.Time) time.Time { return dayZero().Add(t.Sub(dayOf(t))) }
func secondOfDay(t time.Time) int64 { return t.Unix() - dayOf(t).Unix() }

func daysIntoWeek(t time.Time, first time.Weekday) int { return int(t.Weekday()-first+7) % 7 }

func field(of func(time.Time) int) func(*call) scalar.Value {
	return func(c *call) scalar.Value { return scalar.Int(of(c.args[0].Time())) }
}

func dateSerial(c *call) scalar.Value {
	year := c.between(0, 0, 0, 9999)
	if year < 30 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	return c.date(addSeconds(addMonths(civil(year, 1, 1), c.count(1)-1), (c.count(2)-1)*secondsPerDay))
}

func timeSerial(c *call) scalar.Value {
	return c.date(addSeconds(dayZero(), c.count(0)*3600+c.count(1)*60+c.count(2)))
}
