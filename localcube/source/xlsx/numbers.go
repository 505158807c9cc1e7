package xlsx

import (
	"archive/zip"
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// look is what a number format says of a number's meaning.
type look struct {
	date, clock bool
	digits      int // of a code that is padded with zeros
}

// number returns what a cell of numbers stands for, given its text and its style.
func (b *book) number(text []byte, style int) (olap.Value, error) {
	number, notNumber := strconv.ParseFloat(string(text), 64)
	var l look
	switch {
	case notNumber != nil:
		return olap.TextValue(string(text)), nil //nolint:nilerr // it is text, whatever the cell says
	case style < 0 || style > 0 && style >= len(b.looks):
		return olap.Value{}, fmt.Errorf("the workbook is damaged: it has no style %d", style)
	case style > 0:
		l = b.looks[style]
	}
	switch {
	case l.date && number >= 0 && number <= lastSerial:
		return olap.DateValue(b.date(number)), nil
	case l.clock && number >= 0 && number < 1:
		return olap.TextValue(b.date(number).Format(time.TimeOnly)), nil
	case number != math.Trunc(number):
		return olap.FloatValue(number), nil
	}
	switch whole, notWhole := strconv.ParseInt(string(text), 10, 64); {
	case notWhole != nil:
		return olap.FloatValue(number), nil //nolint:nilerr // as for 1E+20
	case len(text) < l.digits && whole >= 0:
		return olap.TextValue(fmt.Sprintf("%0*d", l.digits, whole)), nil
	default:
		return olap.IntValue(whole), nil
	}
}

// lastSerial is the end of the year 9999.
const lastSerial = 2958466

// date keeps milliseconds, which is all that a workbook does.
func (b *book) date(serial float64) time.Time {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if b.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if serial < 60 { // Excel counts a 29 February 1900
		serial++
	}
	return time.UnixMilli(epoch.UnixMilli() + int64(math.Round(serial*24*60*60*1000))).UTC()
}

// readLooks returns the look of each style.
func readLooks(ctx context.Context, part *zip.File) ([]look, error) {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	if err := decodePart(ctx, part, &styles); err != nil {
		return nil, err
	}
	own := map[int]look{}
	for _, f := range styles.Formats {
		own[f.ID] = lookOfCode(f.Code)
	}
	looks := make([]look, len(styles.Cells))
	for i, style := range styles.Cells {
		var isStandard bool
		if looks[i], isStandard = standardLook(style.ID); !isStandard {
			looks[i] = own[style.ID]
		}
	}
	return looks, nil
}

// standardLook knows the formats that ECMA-376 numbers, with those of East Asia and Thailand.
func standardLook(n int) (l look, isStandard bool) {
	l.clock = n >= 18 && n <= 21 || n == 32 || n == 33 || n == 45 || n == 47
	l.date = !l.clock && (n >= 14 && n <= 22 || n >= 27 && n <= 36 || n >= 50 && n <= 58 || n >= 71 && n <= 81)
	return l, n >= 0 && n <= 4 || n >= 9 && n <= 22 || n >= 27 && n <= 62 || n >= 67 && n <= 81
}

// literals matches the parts of a format's code that show no part of the number.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)

func lookOfCode(code string) look {
	code, _, _ = strings.Cut(literals.ReplaceAllString(strings.ToLower(code), ""), ";")
	switch {
	case strings.ContainsAny(code, "yd") || strings.Contains(code, "mmm"):
		return look{date: true}
	case strings.ContainsAny(code, "hs"):
		return look{clock: true}
	case strings.Trim(code, "0") == "":
		return look{digits: len(code)}
	}
	return look{}
}
