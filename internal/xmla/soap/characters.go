package soap

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

// class is a set of things that a byte can be in XML.
type class uint8

const (
	startsName class = 1 << iota
	inName
	space
	readAsItIs    // in a text or a value
	writtenAsItIs // likewise
)

var classes = func() (all [256]class) {
	for i := range all {
		c := rune(i)
		oneOf := func(choices string) bool { return strings.ContainsRune(choices, c) }
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || oneOf("_:") || c >= utf8.RuneSelf
		printable := ' ' <= c && c <= '~'
		for bit, has := range map[class]bool{
			startsName:    letter,
			inName:        letter || oneOf("0123456789.-"),
			space:         oneOf(" \t\r\n"),
			readAsItIs:    printable && !oneOf("&>") || oneOf("\t\n"),
			writtenAsItIs: printable && !oneOf(`&<>"`),
		} {
			if has {
				all[i] |= bit
			}
		}
	}
	return all
}()

// isPlain reports whether some XML surely is the text that it stands for.
func isPlain(written []byte) bool {
	for _, c := range written {
		if classes[c]&readAsItIs == 0 {
			return false
		}
	}
	return true
}

// isLegal reports whether XML can hold a character.
func isLegal(c rune) bool {
	return c >= ' ' && c <= utf8.MaxRune && c != 0xFFFE && c != 0xFFFF || c == '\t' || c == '\n' || c == '\r'
}

// decode returns the text that some XML stands for, with a line feed for each end of a line.
func (s *scanner) decode(written []byte, hasReferences bool) ([]byte, error) {
	start := len(s.decoded)
	for len(written) > 0 {
		c, size := utf8.DecodeRune(written)
		switch {
		case c == utf8.RuneError && size == 1:
			return nil, s.errorf("invalid UTF-8")
		case c == '\r':
			c = '\n'
			if bytes.HasPrefix(written, []byte("\r\n")) {
				size++
			}
		case c == '&' && hasReferences:
			name, _, ended := bytes.Cut(written[1:], []byte(";"))
			var known bool
			if c, known = referenced(name); !known || !ended {
				return nil, s.errorf("invalid character entity &%.20s", name)
			}
			size += len(name) + len(";")
		}
		if !isLegal(c) {
			return nil, s.errorf("illegal character code %U", c)
		}
		s.decoded = utf8.AppendRune(s.decoded, c)
		written = written[size:]
	}
	return s.decoded[start:], nil
}

// referenced returns the character that a reference such as "lt", "#60" or "#x3C" stands for.
func referenced(name []byte) (c rune, known bool) {
	switch string(name) {
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "amp":
		return '&', true
	case "apos":
		return '\'', true
	case "quot":
		return '"', true
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hexadecimal, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits = hexadecimal
		base = 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	return rune(code), numeric && err == nil
}
