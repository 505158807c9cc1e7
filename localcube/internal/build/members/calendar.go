package members

import (
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// DayKind is the kind of a calendar's key.
func DayKind() rowset.Kind { return rowset.Kind{Type: olap.Date} }

// Calendar returns a table with a row for each of some days. Its Dimension is a
// copy of the calendar's in which the attributes have columns.
func Calendar(calendar *resolve.DimensionTable, dialect olap.Dialect, days *rowset.Column) *Table {
	dimension := *calendar
	dimension.Key = []resolve.Column{{Name: "date"}}
	dimension.Attributes = slices.Clone(calendar.Attributes)
	rows := rowset.Rows{days}
	for i := range dimension.Attributes {
		a := &dimension.Attributes[i]
		a.Key = []resolve.Column{{Name: fmt.Sprint("key", i)}}
		a.Label = resolve.Column{Name: fmt.Sprint("name", i)}
		a.Sort = a.Key
		keys := &rowset.Column{Kind: rowset.Kind{Type: olap.Integer}}
		names := &rowset.Column{Kind: rowset.Kind{Type: olap.Text}}
		var name []byte
		for row, micros := range days.Ints {
			day := time.UnixMicro(micros).UTC()
			keys.AddInt(periodKey(a.Period, day))
			if row == 0 || keys.Ints[row] != keys.Ints[row-1] {
				name = appendPeriodName(name[:0], a.Period, day)
			}
			names.AddText(name)
		}
		rows = append(rows, keys, names)
	}
	return NewTable(&dimension, dialect, spill.InMemory(rows))
}

// WholeYears returns every day from the start of one year to the end of another.
func WholeYears(first, last int) *rowset.Column {
	days := &rowset.Column{Kind: DayKind()}
	end := time.Date(last+1, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	for day := time.Date(first, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro(); day < end; day += (24 * time.Hour).Microseconds() {
		days.AddInt(day)
	}
	return days
}

// periodKey returns a key such as 2024, 20241 for a quarter, 202401 or 20240110.
func periodKey(period olap.Period, day time.Time) int64 {
	y, m, d := day.Date()
	year := int64(y)
	month := int64(m)
	switch period {
	case olap.Years:
		return year
	case olap.HalfYears:
		return year*10 + (month+5)/6
	case olap.Quarters:
		return year*10 + (month+2)/3
	case olap.Months:
		return year*100 + month
	case olap.Weeks:
		year, week := day.ISOWeek()
		return int64(year*100 + week)
	default:
		return (year*100+month)*100 + int64(d)
	}
}

func appendPeriodName(to []byte, period olap.Period, day time.Time) []byte {
	key := periodKey(period, day)
	switch period {
	case olap.Years:
		return fmt.Append(to, key)
	case olap.HalfYears:
		return fmt.Appendf(to, "H%d %d", key%10, key/10)
	case olap.Quarters:
		return fmt.Appendf(to, "Q%d %d", key%10, key/10)
	case olap.Months:
		return day.AppendFormat(to, "Jan 2006")
	case olap.Weeks:
		return fmt.Appendf(to, "W%02d %d", key%100, key/100)
	default:
		return day.AppendFormat(to, time.DateOnly)
	}
}
