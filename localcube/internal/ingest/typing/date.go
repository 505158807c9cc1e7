package typing

import (
	"bytes"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Order is the order of the parts of a date that is all digits.
type Order uint8

// The orders.
const (
	NoOrder Order = iota
	DMY
	MDY
	YMD
)

// Day is the length of a day in microseconds.
const Day = 24 * 60 * 60 * 1_000_000

// Midnight drops the time of day from a date in Unix microseconds.
func Midnight(micros int64) int64 { return micros - (micros%Day+Day)%Day }

// date is a spelling taken apart, before its order is known.
type date struct {
	parts     [3]int
	widths    [3]int
	count     int
	month     int  // if it was a word
	separator byte // the first
	clock     int64
}

// parseDate takes s apart. A zone is dropped: dates are what the clock showed.
func parseDate(s []byte) (d date, ok bool) {
	if len(s) < 6 || len(s) > 64 {
		return d, false
	}
	if colon := bytes.IndexByte(s, ':'); colon > 0 {
		start := len(bytes.TrimRight(s[:colon], "0123456789"))
		if d.clock, ok = parseClock(s[start:]); !ok {
			return d, false
		}
		s = bytes.TrimRight(bytes.TrimSuffix(s[:start], []byte(" at ")), "T ,")
	}
	for len(s) > 0 {
		size := countDigits(s)
		switch {
		case size > 8 || size > 0 && d.count == len(d.parts):
			return d, false
		case size > 0:
			d.parts[d.count] = atoi(s[:size])
			d.widths[d.count] = size
			d.count++
		case strings.IndexByte("-/., ", s[0]) >= 0:
			size = 1
			if d.count == 1 && d.separator == 0 {
				d.separator = s[0]
			}
		default:
			size = len(s) - len(bytes.TrimLeftFunc(s, unicode.IsLetter))
			if size == 0 || !d.takeWord(s[:size]) {
				return d, false
			}
		}
		s = s[size:]
	}
	return d, d.count > 0
}

// takeWord accepts a month's name, and words that add nothing.
func (d *date) takeWord(word []byte) bool {
	name := strings.ToLower(string(word))
	switch name {
	case "st", "nd", "rd", "th", "of", "de", "年", "月", "日",
		"mon", "tue", "tues", "wed", "thu", "thur", "thurs", "fri", "sat", "sun",
		"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday":
		return true
	}
	if d.month != 0 || utf8.RuneCountInString(name) < 3 {
		return false
	}
	for i, names := range monthNames {
		if strings.Contains(names, " "+name+" ") {
			d.month = i + 1
		}
	}
	return d.month != 0
}

// monthNames has English, German, French and Spanish names.
var monthNames = [12]string{
	" jan january januar janv janvier ene enero ",
	" feb february februar févr février febrero ",
	" mar march mär mrz märz mars marzo ",
	" apr april avr avril abr abril ",
	" may mai mayo ",
	" jun june juni juin junio ",
	" jul july juli juil juillet julio ",
	" aug august août ago agosto ",
	" sep sept september septembre septiembre ",
	" oct october okt oktober octobre octubre ",
	" nov november novembre noviembre ",
	" dec december dez dezember déc décembre dic diciembre ",
}

// partial reports whether d is a date only where one is asked for: 20240110,
// 2024-01 and Jan 2024 may as well be a key or a label.
func (d *date) partial() bool {
	return d.count == 1 || d.count == 2 && d.month == 0
}

// needsOrder reports whether d is three numbers that do not start with a whole year.
func (d *date) needsOrder() bool { return d.month == 0 && d.count == 3 && d.widths[0] != 4 }

// usual reports whether people write d in that order without being told to.
func (d *date) usual(order Order) bool {
	switch {
	case !d.needsOrder():
		return true
	case d.separator == ' ' || d.separator == ',':
		return false
	case d.separator == '.' && d.widths[2] == 2 && d.widths[0]+d.widths[1] < 4:
		return false // 1.2.10 is a version
	}
	return order != YMD || d.separator == '-'
}

// in returns d in Unix microseconds, if it is a date in that order.
func (d *date) in(order Order) (int64, bool) {
	p := d.parts
	var year, month, day, width int
	switch yearFirst := d.widths[0] == 4; {
	case d.month != 0 && d.count == 1 && yearFirst:
		year = p[0]
		month = d.month
		day = 1
		width = 4
	case d.month != 0 && d.count == 2 && (yearFirst || order == YMD && d.widths[1] == 2 && d.separator == '-'):
		year = p[0]
		month = d.month
		day = p[1]
		width = d.widths[0]
	case d.month != 0 && d.count == 2:
		year = p[1]
		month = d.month
		day = p[0]
		width = d.widths[1]
	case d.month != 0:
		return 0, false
	case d.count == 1 && d.widths[0] == 8:
		year = p[0] / 10000
		month = p[0] / 100 % 100
		day = p[0] % 100
		width = 4
	case d.count == 2 && yearFirst && d.separator != '.':
		year = p[0]
		month = p[1]
		day = 1
		width = 4
	case d.count != 3 || d.widths[1] > 2:
		return 0, false
	case (yearFirst || order == YMD) && d.widths[2] <= 2:
		year = p[0]
		month = p[1]
		day = p[2]
		width = d.widths[0]
	case order == DMY && d.widths[0] <= 2:
		year = p[2]
		month = p[1]
		day = p[0]
		width = d.widths[2]
	case order == MDY && d.widths[0] <= 2:
		year = p[2]
		month = p[0]
		day = p[1]
		width = d.widths[2]
	}
	if width == 2 { // as POSIX has it
		year = 1969 + (year+31)%100
		width = 4
	}
	midnight, ok := civil(year, month, day)
	return midnight + d.clock, ok && width == 4
}

func civil(year, month, day int) (int64, bool) {
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.UnixMicro(), day <= 28 || t.Day() == day
}

// isoDate is the quick way for the commonest spelling.
func isoDate(s []byte) (int64, bool) {
	if len(s) < 10 || s[4] != '-' || s[7] != '-' || countDigits(s)+countDigits(s[5:])+countDigits(s[8:]) != 8 {
		return 0, false
	}
	midnight, ok := civil(atoi(s[:4]), atoi(s[5:7]), atoi(s[8:10]))
	if len(s) == 10 || !ok {
		return midnight, ok
	}
	clock, ok := parseClock(s[11:])
	return midnight + clock, ok && (s[10] == ' ' || s[10] == 'T')
}

// parseClock reads 8:30, 08:30:15.25, 8:30 PM and the like, with any zone.
func parseClock(s []byte) (int64, bool) {
	var parts [3]int
	count := 0
	for ; count < len(parts) && (count == 0 || len(s) > 0 && s[0] == ':'); count++ {
		s = s[min(count, 1):]
		size := countDigits(s)
		if size == 0 || size > 2 {
			return 0, false
		}
		parts[count] = atoi(s[:size])
		s = s[size:]
	}
	micros := 0
	if count == 3 && len(s) > 1 && (s[0] == '.' || s[0] == ',') {
		size := countDigits(s[1:])
		kept := min(size, 6)
		micros = atoi(s[1:1+kept]) * int(powers[6-kept])
		s = s[1+size:]
	}
	hour := parts[0]
	if s = bytes.TrimSpace(s); len(s) >= 2 && s[1]|0x20 == 'm' && hour <= 12 && (s[0]|0x20 == 'a' || s[0]|0x20 == 'p') {
		hour %= 12
		if s[0]|0x20 == 'p' {
			hour += 12
		}
		s = bytes.TrimSpace(s[2:])
	}
	ok := count >= 2 && hour < 24 && parts[1] < 60 && parts[2] < 60 && isZone(s)
	return int64((hour*60+parts[1])*60+parts[2])*1e6 + int64(micros), ok
}

func isZone(s []byte) bool {
	if len(s) == 0 {
		return true
	}
	name := bytes.Trim(s, "+-:0123456789 ")
	return !isDigit(s[0]) && (len(name) == 0 || string(name) == "Z" || string(name) == "UTC" ||
		len(name) >= 3 && len(name) <= 4 && name[len(name)-1] == 'T')
}

func atoi(digits []byte) int {
	n := 0
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}
