// Package typing gives types to text. A [Profile] gathers what the values of
// a column have in common, and settles on the [Format] that reads them all.
// Values that come with a type of their own go the same way, so that 7 from a
// database, 7.0 from a workbook and "7" from a file are one key.
package typing

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Format is a way to read the values of a column. It can be compared with ==.
// Cube files keep it in the fingerprints of their sources.
type Format struct {
	Type     olap.Type `json:"type"`
	Scale    uint8     `json:"scale,omitempty"`
	Mark     byte      `json:"mark,omitempty"`     // the decimal mark, or 0 where no value has needed one
	Order    Order     `json:"order,omitempty"`    // NoOrder where no value has needed one
	Currency string    `json:"currency,omitempty"` // the only one that may appear
	Days     bool      `json:"days,omitempty"`     // dates drop their time of day
	Epoch    int       `json:"epoch,omitempty"`    // 1900 or 1904 where a count of days is a date; else 0
	// Found says that the type was found and not asked for, so that what
	// looks like a code, such as 007, is not a value of it.
	Found bool `json:"found,omitempty"`
}

// Holds reports whether all that a narrower format reads has the same value in f.
func (f *Format) Holds(narrow Format) bool {
	exact := narrow.Type == olap.Integer || narrow.Type == olap.Decimal
	fits := narrow.Type == f.Type && narrow.Scale <= f.Scale ||
		narrow.Type == olap.Integer && f.Type == olap.Decimal || exact && f.Type == olap.Float
	return fits && narrow.Days == f.Days && narrow.Epoch == f.Epoch &&
		(narrow.Mark == 0 || narrow.Mark == f.Mark) &&
		(narrow.Order == NoOrder || narrow.Order == f.Order) &&
		(narrow.Currency == "" || narrow.Currency == f.Currency)
}

// Parse reads trimmed text as any type but Text. A Float comes as its bits.
func (f *Format) Parse(s []byte) (int64, bool) {
	switch f.Type {
	case olap.Date:
		return f.parseDate(s)
	case olap.Boolean:
		return parseBool(s, f.Found)
	}
	n, ok := f.parseNumber(s)
	if !ok {
		return 0, false
	}
	return f.fit(&n)
}

func (f *Format) parseNumber(s []byte) (number, bool) {
	mark := f.Mark
	if mark == 0 {
		mark = '.'
	}
	n, ok := parseNumber(s, mark)
	return n, ok && (f.Mark != 0 || !n.marked) && (!f.Found || !n.code) && (n.currency == "" || n.currency == f.Currency)
}

func (f *Format) fit(n *number) (int64, bool) {
	if f.Type == olap.Float {
		return int64(math.Float64bits(n.float())), true
	}
	return n.scaled(int(f.Scale))
}

func (f *Format) parseDate(s []byte) (int64, bool) {
	micros, ok := isoDate(s)
	if !ok && f.Epoch != 0 && !f.Found {
		micros, ok = f.serialDate(s)
	}
	if !ok {
		d, parsed := parseDate(s)
		if !parsed || f.Found && d.partial() {
			return 0, false
		}
		if micros, ok = d.in(f.Order); !ok && f.Order == NoOrder {
			micros, ok = d.inAnyOrder()
		}
	}
	return f.cut(micros), ok
}

// serialDate reads a spreadsheet's count of days, of five digits, to the second.
func (f *Format) serialDate(s []byte) (int64, bool) {
	days, err := strconv.ParseFloat(strings.Replace(string(s), ",", ".", 1), 64)
	if inRange := days >= 1e4 && days < 1e5; err != nil || !inRange {
		return 0, false
	}
	zero := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC) // it counts a 29 February 1900
	if f.Epoch == 1904 {
		zero = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return zero.UnixMicro() + int64(math.Round(days*24*60*60))*1e6, true
}

// inAnyOrder reads a date such as 01/01/2024, whose order makes no difference.
func (d *date) inAnyOrder() (int64, bool) {
	dmy, ok := d.in(DMY)
	mdy, _ := d.in(MDY)
	ymd, yearFirst := d.in(YMD)
	return dmy, ok && d.usual(DMY) && dmy == mdy && (!yearFirst || !d.usual(YMD) || ymd == dmy)
}

func (f *Format) cut(micros int64) int64 {
	if f.Days {
		return Midnight(micros)
	}
	return micros
}

// Convert is Parse for a value that is neither empty nor Text.
func (f *Format) Convert(v olap.Value) (int64, bool) {
	switch from := v.Type(); {
	case from == olap.Date:
		return f.cut(v.Time().UnixMicro()), f.Type == olap.Date
	case f.Type == olap.Date || f.Type == olap.Boolean:
		return f.Parse([]byte(v.String()))
	case from == olap.Boolean:
		n := fromScaled(bit(v.Bool()), 0)
		bits, ok := f.fit(&n)
		return bits, ok && !f.Found
	case from == olap.Float:
		if bits, ok := f.TakeFloat(v.Float()); ok || f.Type == olap.Float {
			return bits, ok
		}
	}
	if unscaled, scale := v.Decimal(); scale == f.Scale && v.Type() != olap.Float && f.Type != olap.Float {
		return unscaled, true
	}
	n := numberOf(v)
	return f.fit(&n)
}

// TakeFloat is a quick [Format.Convert] for a float that needs no judgement: the nearest one to a short number
// of the format's scale, or any finite one for a Float. If it reports false, Convert may still take the float.
func (f *Format) TakeFloat(x float64) (int64, bool) {
	if f.Type == olap.Float {
		return int64(math.Float64bits(x)), finite(x)
	}
	if f.Type != olap.Decimal && f.Type != olap.Integer || f.Scale > finestScale {
		return 0, false
	}
	power := math.Pow10(int(f.Scale))
	digits := math.RoundToEven(x * power)
	return int64(digits), digits/power == x && math.Abs(digits) < 1e13
}

func numberOf(v olap.Value) number {
	if v.Type() == olap.Float {
		return fromFloat(v.Float())
	}
	unscaled, scale := v.Decimal()
	return fromScaled(unscaled, int(scale))
}

// Exact reads a number as a database prints it. One with too many digits for a
// decimal stays Text, and so loses nothing yet.
func Exact(s string) olap.Value {
	if n, ok := parseNumber([]byte(s), '.'); ok {
		for _, scale := range [...]int{n.written, n.scale} {
			if unscaled, ok := n.scaled(scale); ok && scale >= 0 && scale <= olap.MaxScale {
				return olap.DecimalValue(unscaled, uint8(scale))
			}
		}
	}
	return olap.TextValue(s)
}

// String returns the order as the setting spells it.
func (o Order) String() string { return [...]string{"", "dmy", "mdy", "ymd"}[o] }

// IsMissing reports whether s is a usual way to say that a number or a date is missing.
func IsMissing(s []byte) bool {
	if len(s) > 4 || len(s) > 0 && isDigit(s[0]) {
		return false
	}
	switch strings.ToLower(string(s)) {
	case "na", "n/a", "#n/a", "n.a.", "null", `\n`, "nan", "nat", "none", "<na>", "-", "--", "–", "—":
		return true
	}
	return false
}

// IsValue reports whether s could be a number or a date, and so is hardly a name.
func IsValue(s string) bool {
	var p Profile
	p.Add([]byte(s))
	return p.numbers[0].count+p.numbers[1].count > 0 || p.mostDates() > 0
}

// IsNumber reports whether s is a number, with either decimal mark.
func IsNumber(s string) bool {
	_, ok := Approximate([]byte(s))
	return ok
}

func parseBool(s []byte, strict bool) (int64, bool) {
	if yes := bytes.EqualFold(s, []byte("true")); yes || bytes.EqualFold(s, []byte("false")) {
		return bit(yes), true
	}
	if strict {
		return 0, false
	}
	switch strings.ToLower(string(s)) {
	case "1", "t", "y", "yes":
		return 1, true
	case "0", "f", "n", "no":
		return 0, true
	}
	return 0, false
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

// Approximate reads a number with a decimal point, and with a decimal comma. A
// reading that fails is 0. It reports whether there is any.
func Approximate(s []byte) (readings [2]float64, ok bool) {
	whole := countDigits(s) // plain digits, and cents, are most of a large file
	switch rest := s[whole:]; {
	case whole == 0 || whole > 9:
	case len(rest) == 0:
		return [2]float64{float64(atoi(s)), float64(atoi(s))}, true
	case len(rest) <= 3 && rest[0] == '.' && countDigits(rest[1:]) == len(rest)-1:
		return [2]float64{float64(atoi(s[:whole])) + float64(atoi(rest[1:]))/float64(powers[len(rest)-1])}, true
	}
	point, pointOK := parseNumber(s, '.')
	comma := point
	commaOK := pointOK
	if point.marked || !pointOK && bytes.ContainsAny(s, ".,") {
		comma, commaOK = parseNumber(s, ',')
	}
	if pointOK {
		readings[0] = point.float()
	}
	if commaOK {
		readings[1] = comma.float()
	}
	return readings, pointOK || commaOK
}
