package input

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/frame"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	defaultMaxRowBytes = 16 << 20
	leastUnpackedBytes = 256 << 20
	unpackedRatio      = 1000
	noHeaderRow        = -1 // as the setting "headerRow" spells it
)

// settings are the options of one table, checked.
type settings struct {
	definition.Read
	separator byte
	encoding  encoding.Encoding // nil for UTF-8
	habits    typing.Habits
	warn      func(format string, args ...any)
	frame     frame.Settings
}

func newSettings(own, common definition.Read, warn func(format string, args ...any)) (*settings, error) {
	s := &settings{Read: definition.Read{
		Separator:        cmp.Or(own.Separator, common.Separator),
		Encoding:         cmp.Or(own.Encoding, common.Encoding),
		Decimal:          cmp.Or(own.Decimal, common.Decimal),
		DateOrder:        strings.ToLower(cmp.Or(own.DateOrder, common.DateOrder)),
		SerialDates:      cmp.Or(own.SerialDates, common.SerialDates),
		HeaderRow:        cmp.Or(own.HeaderRow, common.HeaderRow),
		Sheet:            cmp.Or(own.Sheet, common.Sheet),
		Totals:           strings.ToLower(cmp.Or(own.Totals, common.Totals)),
		Copies:           strings.ToLower(cmp.Or(own.Copies, common.Copies)),
		Nulls:            append(append([]string(nil), own.Nulls...), common.Nulls...),
		Types:            map[string]string{},
		MaxRowBytes:      cmp.Or(own.MaxRowBytes, common.MaxRowBytes, defaultMaxRowBytes),
		MaxUnpackedBytes: cmp.Or(own.MaxUnpackedBytes, common.MaxUnpackedBytes),
	}}
	s.warn = warn
	s.frame = frame.Settings{HeaderRow: max(s.HeaderRow, 0), NoHeader: s.HeaderRow == noHeaderRow, Totals: s.Totals, Warn: warn}
	maps.Copy(s.Types, common.Types)
	maps.Copy(s.Types, own.Types)
	return s, cmp.Or(s.parseSeparator(), s.parseEncoding(), s.parseHabits(), s.checkRest())
}

func (s *settings) parseSeparator() error {
	separator := s.Separator
	if strings.EqualFold(separator, "tab") || separator == `\t` {
		separator = "\t"
	}
	if separator == "" {
		return nil
	}
	if len(separator) > 1 || strings.ContainsAny(separator, "\"\r\n.-0123456789") {
		return badSetting("separator", s.Separator, `one character, such as ";", or "tab"`)
	}
	s.separator = separator[0]
	return nil
}

func (s *settings) parseEncoding() error {
	if s.Encoding == "" {
		return nil
	}
	found, err := htmlindex.Get(s.Encoding)
	if err != nil {
		return badSetting("encoding", s.Encoding, "a name such as utf-8, windows-1252, latin1, utf-16le or shift_jis")
	}
	if name, _ := htmlindex.Name(found); name != "utf-8" { // whose decoder would hide bad bytes
		s.encoding = found
	}
	return nil
}

func (s *settings) parseHabits() error {
	switch s.Decimal {
	case "":
	case ".", ",":
		s.habits.Mark = s.Decimal[0]
	default:
		return badSetting("decimal", s.Decimal, `"." or ","`)
	}
	s.habits.Epoch = s.SerialDates
	if s.SerialDates != 0 && s.SerialDates != 1900 && s.SerialDates != 1904 {
		return badSetting("serialDates", strconv.Itoa(s.SerialDates), "1900 or 1904")
	}
	for order := typing.NoOrder; order <= typing.YMD; order++ {
		if s.DateOrder == order.String() {
			s.habits.Order = order
			return nil
		}
	}
	return badSetting("dateOrder", s.DateOrder, "dmy, mdy or ymd")
}

func (s *settings) checkRest() error {
	switch {
	case !slices.Contains([]string{"", frame.KeepTotals, frame.SkipLastTotal, frame.SkipAllTotals}, s.Totals):
		return badSetting("totals", s.Totals, "skip, skipAll or keep")
	case s.Copies != "" && s.Copies != keepCopies:
		return badSetting("copies", s.Copies, "keep, or left out")
	case s.HeaderRow < noHeaderRow:
		return badSetting("headerRow", strconv.Itoa(s.HeaderRow), "a line's number, or -1 for no header")
	case s.MaxRowBytes < 0 || s.MaxUnpackedBytes < 0:
		return badSetting("maxRowBytes or maxUnpackedBytes",
			strconv.FormatInt(min(s.MaxRowBytes, s.MaxUnpackedBytes), 10), "a number of bytes")
	}
	for _, name := range s.Types {
		if _, err := parseType(name); err != nil {
			return err
		}
	}
	return nil
}

// unpackedLimit returns how much a file of that size may unpack to.
func (s *settings) unpackedLimit(size int64) int64 {
	return cmp.Or(s.MaxUnpackedBytes, max(leastUnpackedBytes, size*unpackedRatio))
}

// parseType reads an entry of [definition.Read.Types].
func parseType(name string) (Field, error) {
	plain := strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if inside, ok := strings.CutPrefix(plain, "decimal("); ok {
		places := inside[strings.IndexByte(inside, ',')+1:]
		if scale, err := strconv.ParseUint(strings.TrimSuffix(places, ")"), 10, 8); err == nil && scale <= olap.MaxScale {
			return Field{As: Decimal, Scale: uint8(scale)}, nil
		}
	}
	kind, ok := map[string]Kind{
		"text": Text, "integer": Integer, "number": Number, "decimal": Number,
		"float": Float, "boolean": Boolean, "date": Day, "timestamp": Timestamp,
	}[plain]
	if !ok {
		return Field{}, badSetting("types", name, "text, integer, number, decimal(2), float, boolean, date or timestamp")
	}
	return Field{As: kind}, nil
}

func badSetting(key, value, want string) error {
	return fmt.Errorf("the setting `%s` is %q, but must be %s", key, value, want)
}
