package vba

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

func texts() []function {
	return []function{
		{"Len(text)", "Counts the characters of a text.",
			`Len("Tromsø")`, "6", never, func(c *call) scalar.Value { return scalar.Int(utf8.RuneCountInString(c.text(0))) }},
		{"Left(text, length)", "Keeps the first characters of a text.", `Left("Bergen", 3)`, "Ber", ifFirst, left},
		{"Right(text, length)", "Keeps the last characters of a text.", `Right("Bergen", 3)`, "gen", ifFirst, right},
		{"Mid(text, start, length?)", "Keeps the characters from a position, counted from 1.", `Mid("Bergen", 2, 3)`, "erg", ifFirst, mid},
		{"LCase(text)", "Converts to lower case.", `LCase("Oslo")`, "oslo", ifFirst, edit(strings.ToLower)},
		{"UCase(text)", "Converts to upper case.", `UCase("Oslo")`, "OSLO", ifFirst, edit(strings.ToUpper)},
		{"Trim(text)", "Drops white space at both ends.", `Trim("  Oslo ")`, "Oslo", ifFirst, edit(strings.TrimSpace)},
		{"LTrim(text)", "Drops white space at the start.",
			`LTrim("  Oslo")`, "Oslo", ifFirst, edit(func(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) })},
		{"RTrim(text)", "Drops white space at the end.",
			`RTrim("Oslo  ")`, "Oslo", ifFirst, edit(func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) })},
		{"StrReverse(text)", "Reverses the characters of a text.", `StrReverse("Oslo")`, "olsO", ifFirst, edit(reverse)},
		{"Space(count)", "Makes a text of so many spaces.",
			"Len(Space(3))", "3", ifFirst, func(c *call) scalar.Value { return repeat(c, ' ') }},
		{"String(count, character)", "Repeats a character, given as a text or a code.",
			`String(3, "*")`, "***", ifRequired, repeatCharacter},
		{"Asc(text)", "Gives the code of the first character: in Windows-1252 if it has one, or else in Unicode.",
			`Asc("A")`, "65", ifFirst, asc},
		{"AscW(text)", "Gives the Unicode number of the first character.",
			`AscW("€")`, "8364", ifFirst, func(c *call) scalar.Value { return scalar.Int(int(firstRune(c, 0))) }},
		{"Chr(code)", "Gives the character with a code: in Windows-1252 up to 255, and in Unicode above.",
			"Chr(65)", "A", ifFirst, func(c *call) scalar.Value { return scalar.Text(string(ansiRune(c, 0))) }},
		{"ChrW(code)", "Gives the character with a Unicode number.",
			"ChrW(8364)", "€", ifFirst, func(c *call) scalar.Value { return scalar.Text(string(unicodeRune(c, 0))) }},
	}
}

func edit(f func(string) string) func(*call) scalar.Value {
	return func(c *call) scalar.Value { return scalar.Text(f(c.text(0))) }
}

// offset returns where in s the character after the first n starts.
func offset(s string, n int) int {
	for i := range s {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(s)
}

func left(c *call) scalar.Value {
	s := c.text(0)
	return scalar.Text(s[:offset(s, c.atLeast(1, 0, 0))])
}

func right(c *call) scalar.Value {
	s := c.text(0)
	return scalar.Text(s[offset(s, utf8.RuneCountInString(s)-c.atLeast(1, 0, 0)):])
}

func mid(c *call) scalar.Value {
	s := c.text(0)
	s = s[offset(s, c.atLeast(1, 0, 1)-1):]
	return scalar.Text(s[:offset(s, c.atLeast(2, len(s), 0))])
}

func reverse(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

func repeat(c *call, r rune) scalar.Value {
	count := c.atLeast(0, 0, 0)
	c.eval.AdmitText(min(int64(count), math.MaxInt64/utf8.UTFMax) * int64(utf8.RuneLen(r)))
	return scalar.Text(strings.Repeat(string(r), count))
}

func repeatCharacter(c *call) scalar.Value {
	if c.args[1].IsNumber() {
		return repeat(c, ansiRune(c, 1))
	}
	return repeat(c, firstRune(c, 1))
}

func firstRune(c *call, i int) rune {
	r, size := utf8.DecodeRuneInString(c.text(i))
	if size == 0 {
		c.refuse(i, "at least one character long")
	}
	return r
}

func asc(c *call) scalar.Value {
	r := firstRune(c, 0)
	if code, ok := charmap.Windows1252.EncodeRune(r); ok {
		return scalar.Int(int(code))
	}
	return scalar.Int(int(r))
}

func unicodeRune(c *call, i int) rune {
	r := rune(c.between(i, 0, 0, unicode.MaxRune))
	if !utf8.ValidRune(r) {
		c.refuse(i, "the number of a character, not of half a surrogate pair")
	}
	return r
}

func ansiRune(c *call, i int) rune {
	r := unicodeRune(c, i)
	if r <= unicode.MaxLatin1 {
		if ansi := charmap.Windows1252.DecodeByte(byte(r)); ansi != utf8.RuneError {
			return ansi
		}
	}
	return r
}
