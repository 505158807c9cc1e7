package numfmt

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-playground/locales"

	"github.com/pivotkit/pivotkit/olap"
)

// dateCodes has each code before those that start it.
var dateCodes = []string{
	"am/pm", "ampm", "a/p", "ttttt", "dddddd", "ddddd", "dddd", "ddd", "dd", "d", "mmmm", "mmm", "mm", "m",
	"yyyy", "yy", "y", "hh", "h", "nn", "n", "ss", "s", "ww", "w", "q", "c",
}

// dateCode returns the code that s starts with, in lower case, or "".
func dateCode(s section) string {
	for _, code := range dateCodes {
		i := 0
		for i < len(code) && i < len(s) && !s[i].literal && unicode.ToLower(s[i].char) == rune(code[i]) {
			i++
		}
		if i == len(code) {
			return code
		}
	}
	return ""
}

// isDateFormat tells yyyy-mm from a word such as Yes, which has letters that are no code.
func isDateFormat(s section) bool {
	found := false
	for i := 0; i < len(s); i++ {
		if code := dateCode(s[i:]); code != "" {
			found = true
			i += len(code) - 1
		} else if s[i].in("abefgijkloprtuvxzABEFGIJKLOPRUVX") { // T and Z are let in for ISO 8601
			return false
		}
	}
	return found
}

type dateFormat struct {
	parts      []datePart
	twelveHour bool
	locale     *locale
	names      locales.Translator
}

// datePart is a code, or without one a literal.
type datePart struct {
	code, text string
	inner      []*dateFormat // the locale's own formats, for the codes that stand for them
}

func compileDate(s section, l *locale) *dateFormat {
	f := &dateFormat{locale: l}
	for i := 0; i < len(s); i++ {
		p := datePart{code: dateCode(s[i:]), text: string(s[i].char)}
		if s[i].in("/") {
			p.text = l.dateSeparator()
		}
		if p.code != "" {
			i += len(p.code) - 1
			f.resolve(&p)
		}
		f.parts = append(f.parts, p)
	}
	return f
}

// lastCode returns the last part that is no plain text, or nil.
func (f *dateFormat) lastCode() *datePart {
	for i, part := range slices.Backward(f.parts) {
		if part.code != "" {
			return &f.parts[i]
		}
	}
	return nil
}

// resolve settles what a code means after the parts so far.
func (f *dateFormat) resolve(p *datePart) {
	previous := f.lastCode()
	own := func(layout string) *dateFormat { return compileDate(split(layout)[0], f.locale) }
	switch p.code {
	case "m", "mm":
		if previous != nil && previous.code[0] == 'h' {
			p.code = "nn"[:len(p.code)]
		}
	case "s", "ss": // nobody means the month by mm:ss
		if previous != nil && strings.HasPrefix("mm", previous.code) && f.parts[len(f.parts)-1].text == ":" {
			previous.code = "nn"[:len(previous.code)]
		}
	case "am/pm", "ampm", "a/p":
		f.twelveHour = true
	case "ddd", "dddd", "mmm", "mmmm":
		if f.names == nil {
			f.names = f.locale.names()
		}
	case "ddddd":
		p.inner = []*dateFormat{own(f.locale.shortDate)}
	case "dddddd":
		p.inner = []*dateFormat{own(f.locale.longDate)}
	case "ttttt":
		p.inner = []*dateFormat{own(f.locale.longTime)}
	case "c":
		p.inner = []*dateFormat{own(f.locale.shortDate), own(f.locale.longTime)}
	}
}

func (f *dateFormat) show(t time.Time) string {
	var out strings.Builder
	for _, p := range f.parts {
		out.WriteString(f.showPart(p, t))
	}
	return out.String()
}

func (f *dateFormat) showPart(p datePart, t time.Time) string {
	switch p.code {
	case "":
		return p.text
	case "ddd":
		return f.names.WeekdayAbbreviated(t.Weekday())
	case "dddd":
		return f.names.WeekdayWide(t.Weekday())
	case "mmm":
		return f.names.MonthAbbreviated(t.Month())
	case "mmmm":
		return f.names.MonthWide(t.Month())
	case "ddddd", "dddddd", "ttttt":
		return p.inner[0].show(t)
	case "c":
		return showGeneral(p.inner[0], p.inner[1], t)
	case "am/pm", "ampm", "a/p":
		return halfOfDay(p, t)
	case "ww":
		first := time.Date(t.Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
		return strconv.Itoa((t.YearDay()-1+int(first.Weekday()))/7 + 1)
	case "yy":
		return fmt.Sprintf("%02d", t.Year()%100)
	case "yyyy":
		return strconv.Itoa(t.Year())
	}
	return fmt.Sprintf("%0*d", len(p.code), f.field(p.code[0], t))
}

func (f *dateFormat) field(code byte, t time.Time) int {
	switch code {
	case 'd':
		return t.Day()
	case 'm':
		return int(t.Month())
	case 'y':
		return t.YearDay()
	case 'w':
		return int(t.Weekday()) + 1
	case 'q':
		return (int(t.Month()) + 2) / 3
	case 'n':
		return t.Minute()
	case 's':
		return t.Second()
	}
	if f.twelveHour {
		return (t.Hour()+11)%12 + 1
	}
	return t.Hour()
}

func halfOfDay(p datePart, t time.Time) string {
	half := t.Format("PM")
	if p.code == "a/p" {
		half = half[:1]
	}
	if p.text == "a" && p.code != "ampm" {
		return strings.ToLower(half)
	}
	return half
}

// showGeneral leaves out midnight, and the date of a bare time.
func showGeneral(date, clock *dateFormat, t time.Time) string {
	switch serial := serialOf(t); {
	case serial >= 0 && serial < 1:
		return clock.show(t)
	case serial == math.Floor(serial):
		return date.show(t)
	}
	return date.show(t) + " " + clock.show(t)
}

// As a number, a date counts days from 30 December 1899.
const (
	unixEpochSerial = 25569
	firstSerial     = -657434 // the year 100
	lastSerial      = 2958465 // the year 9999
	secondsPerDay   = 24 * 60 * 60
)

func serialOf(t time.Time) float64 { return float64(t.Unix())/secondsPerDay + unixEpochSerial }

func timeOf(v olap.Value) (time.Time, bool) {
	if v.Type() == olap.Date {
		return v.Time(), true
	}
	if !v.IsNumber() || v.Float() < firstSerial || v.Float() >= lastSerial+1 {
		return time.Time{}, false
	}
	// Before the first day, the fraction still counts forward from midnight.
	days, fraction := math.Modf(v.Float())
	seconds := (days-unixEpochSerial)*secondsPerDay + math.Round(math.Abs(fraction)*secondsPerDay)
	return time.Unix(int64(seconds), 0).UTC(), true
}
