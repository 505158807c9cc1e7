package numfmt

import (
	"cmp"
	"strconv"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/olap"
)

// numberFormat has a pattern for each sign. The last two may be nil.
type numberFormat struct{ positive, negative, zero *pattern }

func compileNumbers(sections []section) *numberFormat {
	f := &numberFormat{positive: compileNumber(sections[0])}
	if len(sections) > 1 && sections[1] != nil {
		f.negative = compileNumber(sections[1])
	}
	if len(sections) > 2 && sections[2] != nil {
		f.zero = compileNumber(sections[2])
	}
	return f
}

func (f *numberFormat) show(v olap.Value, l *locale) string {
	var room [48]byte
	out := room[:0]
	size := decimalOf(v)
	p := f.positive
	negative := v.Float() < 0
	switch {
	case size.count == 0 && f.zero != nil:
		p = f.zero
	case negative && f.negative != nil:
		p = f.negative
	}
	p.fit(&size)
	switch {
	case negative && size.count == 0 && p.hasDigits() && f.positive.hasDigits():
		p = cmp.Or(f.zero, f.positive) // what rounds to zero has no sign
	case negative && f.negative == nil:
		out = append(out, '-')
	}
	return string(p.append(out, &size, l))
}

// pattern is one section of a number format.
type pattern struct {
	parts              []part
	whole, fraction    int // the placeholders before and after the point
	minWhole, minAfter int // how many of them always show a digit
	shift              int // the power of ten that % and scaling commas multiply by
	grouped            bool
	scientific         bool
	optionalPoint      bool // the point shows only before a digit
	exponentDigits     int
}

type part struct {
	kind partKind
	char rune
}

type partKind uint8

const (
	literalPart partKind = iota
	wholePart
	pointPart
	fractionPart
	exponentPart // char is + to show that sign too
)

func (p *pattern) hasDigits() bool { return p.whole+p.fraction > 0 }

func compileNumber(s section) *pattern {
	p := &pattern{}
	numeric := s.has("0#")
	afterPoint := false
	commas := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case !numeric:
			p.add(literalPart, c.char)
		case c.in("0#") && !p.scientific:
			p.grouped = p.grouped || commas > 0 && !afterPoint
			p.addDigit(c.char, afterPoint)
			commas = 0
		case c.in(",") && i > 0 && s[i-1].in("0#,") && p.hasDigits():
			commas++
		case c.in(".") && !afterPoint && !p.scientific:
			p.add(pointPart, 0)
			p.shift -= 3 * commas
			commas = 0
			afterPoint = true
		case c.in("Ee") && !p.scientific && p.hasDigits() && i+2 < len(s) && s[i+1].in("+-") && s[i+2].in("0#"):
			i += p.addExponent(s[i:]) - 1
		case c.in("%"):
			p.shift += 2
			fallthrough
		default:
			p.add(literalPart, c.char)
		}
	}
	p.shift -= 3 * commas
	return p
}

func (p *pattern) add(kind partKind, char rune) { p.parts = append(p.parts, part{kind, char}) }

func (p *pattern) addDigit(placeholder rune, afterPoint bool) {
	if afterPoint {
		p.add(fractionPart, 0)
		p.fraction++
		if placeholder == '0' {
			p.minAfter = p.fraction
		}
		return
	}
	p.add(wholePart, 0)
	p.whole++
	if placeholder == '0' || p.minWhole > 0 {
		p.minWhole++
	}
}

// addExponent takes E+00 from the start of s, and returns its length.
func (p *pattern) addExponent(s section) int {
	p.scientific = true
	p.add(literalPart, s[0].char)
	p.add(exponentPart, s[1].char)
	size := 2
	for ; size < len(s) && s[size].in("0#"); size++ {
		if s[size].char == '0' {
			p.exponentDigits++
		}
	}
	return size
}

// fit scales d and rounds it to the digits that p shows.
func (p *pattern) fit(d *decimal) {
	d.point += p.shift
	switch {
	case p.scientific:
		d.round(p.whole + p.fraction - d.point)
	case p.hasDigits():
		d.round(p.fraction)
	}
}

// append writes a number that has been fitted.
func (p *pattern) append(out []byte, d *decimal, l *locale) []byte {
	exponent := 0
	if p.scientific && d.count > 0 {
		exponent = d.point - p.whole
		d.point = p.whole
	}
	whole, fraction := d.size()
	whole = max(whole, p.minWhole)
	fraction = max(fraction, p.minAfter)
	slot := p.whole
	place := 0
	for _, part := range p.parts {
		switch part.kind {
		case literalPart:
			out = utf8.AppendRune(out, part.char)
		case wholePart: // the first placeholder takes all the digits that have none
			slot--
			out = p.appendWhole(out, d, whole, slot, l)
			whole = min(whole, slot)
		case pointPart:
			out = p.appendWhole(out, d, whole, 0, l)
			if fraction > 0 || !p.optionalPoint {
				out = append(out, l.point...)
			}
		case fractionPart:
			if place++; place <= fraction {
				out = append(out, d.digit(-place))
			}
		case exponentPart:
			out = p.appendExponent(out, exponent, part.char == '+')
		}
	}
	return out
}

// appendWhole writes the digits worth 10^(from-1) down to 10^to.
func (p *pattern) appendWhole(out []byte, d *decimal, from, to int, l *locale) []byte {
	for power := from - 1; power >= to; power-- {
		out = append(out, d.digit(power))
		if p.grouped && l.groupsAt(power) {
			out = append(out, l.group...)
		}
	}
	return out
}

func (p *pattern) appendExponent(out []byte, exponent int, plus bool) []byte {
	if exponent < 0 {
		out = append(out, '-')
		exponent = -exponent
	} else if plus {
		out = append(out, '+')
	}
	digits := strconv.Itoa(exponent)
	for range p.exponentDigits - len(digits) {
		out = append(out, '0')
	}
	return append(out, digits...)
}
