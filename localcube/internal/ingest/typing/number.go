package typing

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// number is digits / 10^scale, with no trailing zeros after the point.
type number struct {
	digits   uint64
	scale    int // negative for 1e30
	written  int // the places after the point as spelled, zeros included
	negative bool
	inexact  bool // digits did not fit, so only approx holds the value
	approx   float64
	code     bool   // spelled as identifiers are: 007, 12E3, +4712345678
	marked   bool   // its value depends on which mark is the decimal one
	currency string // "" if there is no sign of one
}

var powers = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// parseNumber reads s with the given decimal mark.
func parseNumber(s []byte, mark byte) (n number, ok bool) {
	if len(s) > 2 && s[0] == 0xef { // full-width digits and signs start so
		s = width.Narrow.Bytes(s)
	}
	if dash := bytes.IndexByte(s, '-'); dash >= 0 && len(s) <= 16 && !isDigit(s[len(s)-1]) && !bytes.ContainsAny(s, "0123456789") {
		sign := bytes.TrimSpace(slices.Concat(s[:dash], s[dash+1:]))
		return n, n.takeCurrency(sign, len(sign)) > 0 // "$ -" is how an accounting format shows 0
	}
	plus := len(s) > 0 && s[0] == '+'
	s, percent, ok := n.stripAffixes(s)
	if !ok {
		return n, false
	}
	var buffer [40]byte
	whole, s, ok := n.wholePart(buffer[:0], s, mark)
	if !ok {
		return n, false
	}
	all := whole
	if len(s) > 0 && s[0] == mark {
		n.marked = true
		n.written = countDigits(s[1:])
		all = append(all, s[1:1+n.written]...)
		s = s[1+n.written:]
	}
	exponent, ok := n.exponent(s)
	if !ok || len(all) == 0 {
		return n, false
	}
	n.code = n.code || len(whole) > 1 && whole[0] == '0' || plus && !n.marked && len(whole) >= 8
	if percent {
		exponent -= 2
	}
	n.written -= exponent
	return n, n.setDigits(all, n.written)
}

// stripAffixes takes signs, parentheses, a currency and a percent sign off both ends.
func (n *number) stripAffixes(s []byte) (rest []byte, percent, ok bool) {
	signs := 0
	open := false
	for len(s) > 0 && !isDigit(s[0]) && s[0] != '.' && s[0] != ',' {
		r, size := utf8.DecodeRune(s)
		switch {
		case r == '(' && !open:
			open = true
			n.negative = true
			signs++
		case isMinus(r) || r == '+':
			n.negative = r != '+'
			signs++
		case unicode.IsSpace(r):
		default:
			if size = n.takeCurrency(s, bytes.IndexFunc(s, notCurrency)); size == 0 {
				return nil, false, false
			}
		}
		s = s[size:]
	}
	for len(s) > 0 && !isDigit(s[len(s)-1]) && s[len(s)-1] != '.' && s[len(s)-1] != ',' {
		r, size := utf8.DecodeLastRune(s)
		switch {
		case r == ')' && open:
			open = false
		case isMinus(r):
			n.negative = true
			signs++
		case r == '%' && !percent:
			percent = true
		case unicode.IsSpace(r):
		default:
			word := s[len(bytes.TrimRightFunc(s, isCurrency)):]
			if size = n.takeCurrency(word, len(word)); size == 0 {
				return nil, false, false
			}
		}
		s = s[:len(s)-size]
	}
	return s, percent, signs <= 1 && !open
}

// takeCurrency notes s[:size] as the currency and returns size, or 0 if it is none.
func (n *number) takeCurrency(s []byte, size int) int {
	if size <= 0 || n.currency != "" {
		return 0
	}
	word := s[:size]
	switch string(word) {
	case "$", "USD", "US$":
		n.currency = "$"
	case "€", "EUR":
		n.currency = "€"
	case "£", "GBP":
		n.currency = "£"
	case "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "BRL", "MXN", "ZAR",
		"SGD", "HKD", "KRW", "kr", "zł", "Kč", "Rs", "R$", "A$", "C$", "AU$", "CA$", "NZ$", "HK$", "S$":
		n.currency = string(word)
	default:
		if r, length := utf8.DecodeRune(word); length != size || !unicode.Is(unicode.Sc, r) {
			return 0
		}
		n.currency = string(word)
	}
	return size
}

// wholePart appends the digits before the decimal mark, checking that they are
// grouped as 1,234,567 or as 12,34,567 if at all.
func (n *number) wholePart(digits, s []byte, mark byte) (whole, rest []byte, ok bool) {
	first := countDigits(s)
	digits = append(digits, s[:first]...)
	s = s[first:]
	separator := rune(0)
	last := 3
	for len(s) > 0 {
		r, size := utf8.DecodeRune(s)
		if r == rune(mark) || !isGroupMark(r) {
			break
		}
		last = countDigits(s[size:])
		if first == 0 || first > 3 || digits[0] == '0' || separator != 0 && r != separator ||
			last != 3 && (last != 2 || r != ',') {
			return nil, nil, false
		}
		separator = r
		n.marked = n.marked || r == '.' || r == ','
		digits = append(digits, s[size:size+last]...)
		s = s[size+last:]
	}
	return digits, s, last == 3
}

func (n *number) exponent(s []byte) (int, bool) {
	if len(s) == 0 {
		return 0, true
	}
	if len(s) < 2 || len(s) > 5 || s[0]|0x20 != 'e' {
		return 0, false
	}
	n.code = !n.marked && isDigit(s[1])
	e, err := strconv.Atoi(string(s[1:]))
	return e, err == nil
}

// setDigits reports whether the number is finite.
func (n *number) setDigits(all []byte, scale int) bool {
	for scale > 0 && len(all) > 0 && all[len(all)-1] == '0' {
		all = all[:len(all)-1]
		scale--
	}
	for len(all) > 0 && all[0] == '0' {
		all = all[1:]
	}
	if len(all) == 0 {
		return true
	}
	n.scale = scale
	n.inexact = len(all) > 19
	if !n.inexact {
		for _, c := range all {
			n.digits = n.digits*10 + uint64(c-'0')
		}
	}
	if n.digits < 1<<53 && !n.inexact && scale >= 0 && scale <= 22 {
		n.approx = float64(n.digits) / math.Pow10(scale)
		return true
	}
	var err error
	n.approx, err = strconv.ParseFloat(string(all)+"e"+strconv.Itoa(-scale), 64)
	return err == nil
}

// scaled returns n times 10^scale, if that is an int64.
func (n *number) scaled(scale int) (int64, bool) {
	shift := scale - n.scale
	if n.inexact || shift < 0 || shift >= len(powers) {
		return 0, false
	}
	high, low := bits.Mul64(n.digits, powers[shift])
	if n.negative {
		return -int64(low), high == 0 && low <= 1<<63
	}
	return int64(low), high == 0 && low < 1<<63
}

func (n *number) float() float64 {
	if n.negative {
		return -n.approx
	}
	return n.approx
}

func fromScaled(unscaled int64, scale int) number {
	n := number{digits: uint64(unscaled), scale: scale, written: scale, negative: unscaled < 0}
	if n.negative {
		n.digits = -n.digits
	}
	for n.scale > 0 && n.digits%10 == 0 {
		n.digits /= 10
		n.scale--
	}
	n.approx = float64(n.digits) / math.Pow10(n.scale)
	return n
}

// fromFloat finds the decimal that a float stands for. Spreadsheets and SQLite
// keep 12.34 as a float, and 0.1+0.2 is 0.3 to the 15 digits that they show.
func fromFloat(f float64) number {
	size := math.Abs(f)
	for scale := 0; scale <= finestScale; scale++ {
		power := float64(powers[scale])
		digits := math.Round(size * power)
		if digits >= 1<<53 {
			break
		}
		if miss := math.Abs(digits/power - size); miss == 0 || digits < 1e13 && miss <= size*2e-15 {
			return number{digits: uint64(digits), scale: scale, written: scale, negative: f < 0, approx: size}
		}
	}
	return number{inexact: true, scale: finestScale + 1, written: finestScale + 1, negative: f < 0, approx: size}
}

func countDigits(s []byte) int {
	for i, c := range s {
		if !isDigit(c) {
			return i
		}
	}
	return len(s)
}

func isDigit(c byte) bool     { return c-'0' <= 9 }
func isMinus(r rune) bool     { return r == '-' || r == '−' || r == '–' }
func isCurrency(r rune) bool  { return unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) }
func notCurrency(r rune) bool { return !isCurrency(r) }

func isGroupMark(r rune) bool {
	return r == ',' || r == '.' || r == '\'' || r == '’' || r == ' ' || r == '\u00a0' || r == '\u202f' || r == '\u2009'
}
