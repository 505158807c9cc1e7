package input

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// dateColumn reads the dates of one column of SQLite, which has no type for them.
// They are text, perhaps with an offset from UTC, or numbers in some unit.
//
// The unit is that of the first number that can mean only one thing: 1705312800 is
// in seconds, but 2024011512 may be noon on 15 January, and 727000000 may count from
// 2001 as Apple's do. A number that does not fit the column's unit is a bad value.
type dateColumn struct {
	sql   string
	unit  dateUnit
	order typing.Order // of text such as 01/02/2024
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

// learnDates finds out how an output's dates are kept, if the table leaves that open.
func (t *sqlTable) learnDates(ctx context.Context, o output) (err error) {
	if c := t.datesOf(o); o.format.Type != olap.Date || c != nil && c.order == o.format.Order {
		return nil
	}
	c := &dateColumn{sql: t.expression(o.pick), order: o.format.Order}
	if c.unit, err = t.findUnit(ctx, c.sql); err == nil {
		t.dates.Store(o.pick, c)
	}
	return err
}

// datesOf returns nil unless an output of a plan is dates of SQLite.
func (t *sqlTable) datesOf(o output) *dateColumn {
	if c, ok := t.dates.Load(o.pick); ok && o.format.Type == olap.Date {
		return c.(*dateColumn)
	}
	return nil
}

// findUnit looks at the first values. If their numbers tell nothing, the greatest may.
func (t *sqlTable) findUnit(ctx context.Context, column string) (dateUnit, error) {
	first := t.dialect.Select([]string{t.dialect.Raw(column)}, t.source()+" WHERE "+column+" IS NOT NULL", sampleRows)
	greatest := t.dialect.Select([]string{"MAX(CAST(" + column + " AS NUMERIC))"}, t.source(), 0)
	for _, statement := range []string{first, greatest} {
		open := false
		for row, err := range t.query(ctx, statement) {
			if err != nil {
				return 0, fmt.Errorf("table %s: %w", t.name, err)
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

// read turns what only SQLite's conventions explain into a date in UTC, and leaves
// any other value to the format. It reports false for a number of another unit.
func (c *dateColumn) read(v olap.Value) (olap.Value, bool) {
	if c.unit != calendarDigits {
		if n, ok := numberIn(v); ok {
			micros, ok := c.unit.micros(n)
			return valueOf(olap.Date, micros, 0), ok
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
	format := typing.Format{Type: olap.Date, Order: c.order}
	if clock, ok := format.Parse([]byte(text)); ok {
		return valueOf(olap.Date, clock-offset.Microseconds(), 0), true
	}
	return v, true
}

// micros does the arithmetic of [dateColumn.micros].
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
	} else if u == unixNanos {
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
		hours, minutes = zone[:len(zone)-2], zone[len(zone)-2:]
	}
	h, _ := strconv.Atoi(hours)
	m, _ := strconv.Atoi(minutes) // there may be none
	offset := time.Duration(h)*time.Hour + time.Duration(m)*time.Minute
	return choose(rest[sign] == '-', -offset, offset)
}

// micros writes the date in Unix microseconds. It is null for a spelling that SQLite cannot read.
func (c *dateColumn) micros() string {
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
func (c *dateColumn) day() string {
	return fmt.Sprintf(`(CASE WHEN %[1]s GLOB '????-*' THEN date(%[1]s) WHEN typeof(%[1]s) = 'integer' `+
		`THEN printf('%%04d-%%02d-%%02d', %[1]s / 10000, %[1]s / 100 %% 100, %[1]s %% 100) END)`, c.sql)
}

// dateFunction is [readDate] in SQL.
const dateFunction = "pivot_date"

// exactMicros is micros for all the spellings that a read takes, where the connection has [dateFunction].
func (c *dateColumn) exactMicros(hasFunction bool) string {
	if !hasFunction {
		return c.micros()
	}
	return fmt.Sprintf("COALESCE(%s, %s(%s, %d, %d))", c.micros(), dateFunction, c.sql, c.unit, c.order)
}

// readDate returns Unix microseconds, or nil.
func readDate(stored any, unit, order int) any {
	v, err := goValue(stored)
	if err != nil || unit < 0 || unit > int(unixNanos) {
		return nil
	}
	c := dateColumn{unit: dateUnit(unit), order: typing.Order(order)}
	v, ok := c.read(v)
	if !ok {
		return nil
	}
	if v, ok = convert(v, typing.Format{Type: olap.Date, Order: c.order}); !ok || v.IsEmpty() {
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

// addDates prepares a plan on a database for the dates that it reads or is bounded by.
func (p *plan) addDates(ctx context.Context) error {
	t, ok := p.table.relation.(*sqlTable)
	if !ok || t.dialect != dialect.SQLite {
		return nil
	}
	for _, o := range p.outputs {
		if err := t.learnDates(ctx, o); err != nil {
			return err
		}
	}
	for _, b := range p.query.Bounds {
		if b.Value.Type() != olap.Date {
			continue
		}
		outputs, err := p.table.outputs(ctx, []Field{{Column: b.Column, As: Timestamp}})
		if err != nil {
			return err
		}
		if err := t.learnDates(ctx, outputs[0]); err != nil {
			return err
		}
	}
	a, err := t.access(ctx)
	t.hasDateFunction.Store(a.transaction != nil && a.hasDateFunction)
	return t.fail(err)
}

// comparableDate writes a pick so that it compares as the date that it is read as.
// It returns "" if the pick does so as it is.
func (t *sqlTable) comparableDate(p pick) string {
	if c, ok := t.dates.Load(p); ok {
		return c.(*dateColumn).exactMicros(t.hasDateFunction.Load())
	}
	return ""
}
