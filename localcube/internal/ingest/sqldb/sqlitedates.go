package sqldb

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// DateColumn reads the dates of one column of SQLite, which has no type for them.
// They are text, perhaps with an offset from UTC, or numbers in some unit.
//
// The unit is that of the first number that can mean only one thing: 1705312800 is
// in seconds, but 2024011512 may be noon on 15 January, and 727000000 may count from
// 2001 as Apple's do. A number that does not fit the column's unit is a bad value.
type DateColumn struct {
	sql   string
	unit  dateUnit
	Order typing.Order // of text such as 01/02/2024
}

// dateUnit is what the numbers in a column of dates count.
type dateUnit uint8

const (
	calendarDigits dateUnit = iota // nothing: 20240115 is 15 January
	julianDays
	unixSeconds
	unixMillis
	unixMicros
	unixNanos
)

// perSecond is how many of each Unix unit make a second.
var perSecond = [...]float64{unixSeconds: 1, unixMillis: 1e3, unixMicros: 1e6, unixNanos: 1e9}

const (
	julianEpoch = 2440587.5 // 1 January 1970
	// Only Julian days from 1900 and Unix times from September 2001, up to 2100, tell a unit.
	firstTellingDay, lastTellingDay       = 2415020, 2488070
	firstTellingSecond, lastTellingSecond = 1e9, 4102444800
	// The years 1 to 9999.
	firstSecond, lastSecond = -62135596800, 253402300800
)

// unitOf returns the unit that a number tells, if any.
func unitOf(n float64) dateUnit {
	if n >= firstTellingDay && n < lastTellingDay {
		return julianDays
	}
	for unit := unixSeconds; unit <= unixNanos; unit++ {
		if seconds := n / perSecond[unit]; seconds >= firstTellingSecond && seconds < lastTellingSecond &&
			!spellsDate(n, "2006010215", "0601021504") {
			return unit
		}
	}
	return calendarDigits
}

// spellsDate reports whether a number's digits fit one of some layouts.
func spellsDate(n float64, layouts ...string) bool {
	digits := strconv.FormatFloat(n, 'f', -1, 64)
	return slices.ContainsFunc(layouts, func(layout string) bool {
		t, err := time.Parse(layout, digits)
		return err == nil && t.Year() >= 1900 && t.Year() < 2100
	})
}

// numberIn returns a value as a number, if it is one or is text of plain digits.
func numberIn(v olap.Value) (olap.Value, bool) {
	if v.Type() != olap.Text {
		return v, v.IsNumber()
	}
	text := v.String()
	if len(text) > 4 && text[4] == '-' || strings.Trim(text, "0123456789.-") != "" {
		return v, false
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return olap.IntValue(n), true
	}
	n, err := strconv.ParseFloat(text, 64)
	return olap.FloatValue(n), err == nil
}

// FindDates finds out how a column's dates are kept. From is the FROM clause of its table.
func (d *DB) FindDates(ctx context.Context, column, from string, order typing.Order) (*DateColumn, error) {
	unit, err := d.findUnit(ctx, column, from)
	if err != nil {
		return nil, err
	}
	return &DateColumn{sql: column, unit: unit, Order: order}, nil
}

// sampledDates is how many values the unit of a column is looked for in.
const sampledDates = 4096

// findUnit looks at the first values. If their numbers tell nothing, the greatest may.
func (d *DB) findUnit(ctx context.Context, column, from string) (dateUnit, error) {
	first := d.Dialect.Select([]string{d.Dialect.Raw(column)}, from+" WHERE "+column+" IS NOT NULL", sampledDates)
	greatest := d.Dialect.Select([]string{"MAX(CAST(" + column + " AS NUMERIC))"}, from, 0)
	for _, statement := range []string{first, greatest} {
		open := false
		for row, err := range d.Query(ctx, statement) {
			if err != nil {
				return 0, err
			}
			if n, ok := numberIn(row[0]); ok {
				if unit := unitOf(n.Float()); unit != calendarDigits {
					return unit, nil
				}
				open = open || !spellsDate(n.Float(), "20060102")
			}
		}
		if !open {
			break
		}
	}
	return calendarDigits, nil
}

// Read turns what only SQLite's conventions explain into a date in UTC, and leaves
// any other value to the format. It reports false for a number of another unit.
func (c *DateColumn) Read(v olap.Value) (olap.Value, bool) {
	if c.unit != calendarDigits {
		if n, ok := numberIn(v); ok {
			micros, ok := c.unit.micros(n)
			return typing.Date(micros), ok
		}
	}
	if v.Type() != olap.Text {
		return v, true
	}
	text := strings.TrimSpace(v.String())
	offset := offsetOf(text)
	if offset == 0 {
		return v, true
	}
	format := typing.Format{Type: olap.Date, Order: c.Order}
	if clock, ok := format.Parse([]byte(text)); ok {
		return typing.Date(clock - offset.Microseconds()), true
	}
	return v, true
}

// micros does the arithmetic of [DateColumn.micros].
func (u dateUnit) micros(v olap.Value) (int64, bool) {
	n := v.Float()
	if u == julianDays {
		seconds := (n - julianEpoch) * 86400
		return int64(math.Round((n-julianEpoch)*86400000)) * 1000, seconds >= firstSecond && seconds < lastSecond
	}
	seconds := n / perSecond[u]
	coarser := u > unixSeconds && n != 0 && math.Abs(seconds)*1000 < lastTellingSecond
	if !(seconds >= firstSecond && seconds < lastSecond) || coarser || unitOf(n) == julianDays || n < 1e8 && spellsDate(n, "20060102") {
		return 0, false
	}
	whole, _ := v.Decimal()
	if u == unixNanos && v.Type() == olap.Integer {
		return whole / 1000, true
	}
	if u == unixNanos {
		return int64(n) / 1000, true
	}
	return int64(math.Round(n * (1e6 / perSecond[u]))), true
}

// offsetOf returns the offset after a time of day, as in 08:30-05:00, 08:30+0530 or 08:30 +01 CET.
func offsetOf(text string) time.Duration {
	_, rest, _ := strings.Cut(text, ":")
	sign := strings.IndexAny(rest, "+-")
	if sign < 0 {
		return 0
	}
	zone, _, _ := strings.Cut(rest[sign+1:], " ")
	hours, minutes, parted := strings.Cut(zone, ":")
	if !parted && len(zone) > 2 {
		hours = zone[:len(zone)-2]
		minutes = zone[len(zone)-2:]
	}
	h, _ := strconv.Atoi(hours)
	m, _ := strconv.Atoi(minutes) // there may be none
	offset := time.Duration(h)*time.Hour + time.Duration(m)*time.Minute
	if rest[sign] == '-' {
		return -offset
	}
	return offset
}

// HasUnit reports whether the column's numbers count days or parts of a second.
func (c *DateColumn) HasUnit() bool { return c.unit != calendarDigits }

// Comparable writes the date so that dates compare rightly: in Unix microseconds if the column
// has a unit, and otherwise as 2024-01-15. It is null for a spelling that SQLite cannot read.
func (c *DateColumn) Comparable() string {
	if c.HasUnit() {
		return c.micros()
	}
	return c.day()
}

// micros writes the date in Unix microseconds. It is null for a spelling that SQLite cannot read.
func (c *DateColumn) micros() string {
	// SQLite keeps only milliseconds, so the fraction is cut out of the text and added again.
	const text = `strftime('%%s', substr(%[1]s, 1, 19) || ltrim(substr(%[1]s, 20), '.0123456789')) * 1000000 + ` +
		`CASE substr(%[1]s, 20, 1) WHEN '.' THEN CAST(CAST(substr(%[1]s, 20, 7) AS REAL) * 1e6 + 0.5 AS INTEGER) ELSE 0 END`
	number := [...]string{
		calendarDigits: `strftime('%%s', printf('%%04d-%%02d-%%02d', %[1]s / 10000, %[1]s / 100 %% 100, %[1]s %% 100)) * 1000000`,
		julianDays:     `CAST(round((%[1]s - 2440587.5) * 86400000) AS INTEGER) * 1000`,
		unixSeconds:    `CAST(round(%[1]s * 1e6) AS INTEGER)`,
		unixMillis:     `CAST(round(%[1]s * 1e3) AS INTEGER)`,
		unixMicros:     `CAST(round(%[1]s) AS INTEGER)`,
		unixNanos:      `CAST(%[1]s AS INTEGER) / 1000`,
	}[c.unit]
	return fmt.Sprintf(`(CASE WHEN typeof(%[1]s) IN ('integer', 'real') THEN `+number+` WHEN substr(%[1]s, 5, 1) = '-' THEN `+text+` END)`,
		c.sql)
}

// day writes the day as 2024-01-15, for a column with no unit. It is null where micros is, and quicker.
func (c *DateColumn) day() string {
	return fmt.Sprintf(`(CASE WHEN %[1]s GLOB '????-*' THEN date(%[1]s) WHEN typeof(%[1]s) = 'integer' `+
		`THEN printf('%%04d-%%02d-%%02d', %[1]s / 10000, %[1]s / 100 %% 100, %[1]s %% 100) END)`, c.sql)
}

// dateFunction is [readDate] in SQL.
const dateFunction = "pivot_date"

// ExactMicros is micros for all the spellings that a read takes, where the connection has [dateFunction].
func (c *DateColumn) ExactMicros(hasFunction bool) string {
	if !hasFunction {
		return c.micros()
	}
	return fmt.Sprintf("COALESCE(%s, %s(%s, %d, %d))", c.micros(), dateFunction, c.sql, c.unit, c.Order)
}

// readDate returns Unix microseconds, or nil.
func readDate(stored any, unit, order int) any {
	v, err := typing.GoValue(stored)
	if err != nil || unit < 0 || unit > int(unixNanos) {
		return nil
	}
	c := DateColumn{unit: dateUnit(unit), Order: typing.Order(order)}
	v, ok := c.Read(v)
	if !ok {
		return nil
	}
	format := typing.Format{Type: olap.Date, Order: c.Order}
	if v, ok = format.Apply(v); !ok || v.IsEmpty() {
		return nil
	}
	return v.Time().UnixMicro()
}

// addDateFunction reports whether the session has [dateFunction]. An application may use a driver that takes none.
func (s *session) addDateFunction(ctx context.Context) bool {
	if s.conn.QueryRowContext(ctx, "SELECT "+dateFunction+"(NULL, 0, 0)").Scan(new(any)) == nil {
		return true
	}
	added := false
	_ = s.conn.Raw(func(conn any) error { // its failure leaves added false
		if sqlite, ok := conn.(interface{ RegisterFunc(string, any, bool) error }); ok {
			added = sqlite.RegisterFunc(dateFunction, readDate, true) == nil
		}
		return nil
	})
	return added
}

// HasDateFunction reports whether the queries of ctx can call [dateFunction]: see [DateColumn.ExactMicros].
func (d *DB) HasDateFunction(ctx context.Context) (bool, error) {
	a, err := d.access(ctx)
	return a.transaction != nil && a.hasDateFunction, err
}
