package vba

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

func searches() []function {
	return []function{
		{"InStr(text, sought)", "Gives the position of one text in another, counted from 1, or 0 if it is not there.",
			`InStr("Bergen", "e")`, "2", ifFirst, func(c *call) scalar.Value {
				return find(c.text(0), c.text(1), 1, c.eval.Cube.Rules.IgnoreCase)
			}},
		{"InStr(start, text, sought, compare?)", "Searches from a position; compare is 0 to heed letter case and 1 to ignore it.",
			`InStr(3, "Bergen", "e")`, "5", ifSecond, func(c *call) scalar.Value {
				return find(c.text(1), c.text(2), c.atLeast(0, 0, 1), c.ignoresCase(3, c.eval.Cube.Rules.IgnoreCase))
			}},
		{"InStrRev(text, sought, start?, compare?)", "Gives the last position of one text in the first start characters of another, or 0.",
			`InStrRev("Bergen", "e")`, "5", ifFirst, findLast},
		{"Replace(text, sought, replacement, start?, count?, compare?)",
			"Replaces a text wherever it occurs, or count times from a position on; letter case matters unless compare is 1.",
			`Replace("Bergen", "e", "a")`, "Bargan", ifFirst, replace},
		{"StrComp(first, second, compare?)", "Gives -1, 0 or 1 as the first text sorts before, with or after the second.",
			`StrComp("Bergen", "Oslo")`, "-1", ifRequired, compareTexts},
	}
}

// ignoresCase reads a compare argument, in which -1 asks for the usual way.
func (c *call) ignoresCase(i int, usually bool) bool {
	mode := c.between(i, -1, -1, 1)
	return mode == 1 || mode == -1 && usually
}

// folded maps each character to one character, so that positions hold.
func folded(s string, ignoreCase bool) string {
	if !ignoreCase {
		return s
	}
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, s)
}

func find(text, sought string, start int, ignoreCase bool) scalar.Value {
	text = folded(text[offset(text, start-1):], ignoreCase)
	at := strings.Index(text, folded(sought, ignoreCase))
	if at < 0 || text == "" {
		return scalar.Int(0)
	}
	return scalar.Int(start + utf8.RuneCountInString(text[:at]))
}

func findLast(c *call) scalar.Value {
	ignoreCase := c.ignoresCase(3, c.eval.Cube.Rules.IgnoreCase)
	text, sought := folded(c.text(0), ignoreCase), folded(c.text(1), ignoreCase)
	length := utf8.RuneCountInString(text)
	start := c.intOr(2, -1)
	switch {
	case start == -1:
		start = length
	case start < 1:
		c.refuse(2, "1 or more, or -1 for the end")
	case start > length:
		return scalar.Int(0)
	}
	at := strings.LastIndex(text[:offset(text, start)], sought)
	if at < 0 {
		return scalar.Int(0)
	}
	return scalar.Int(min(1+utf8.RuneCountInString(text[:at]), start))
}

func replace(c *call) scalar.Value {
	text, replacement := c.text(0), c.text(2)
	start := offset(text, c.atLeast(3, 1, 1)-1)
	count := c.atLeast(4, -1, -1)
	ignoreCase := c.ignoresCase(5, false)
	var out strings.Builder
	out.WriteString(text[:start])
	text = text[start:]
	searched := folded(text, ignoreCase)
	sought := folded(c.text(1), ignoreCase)
	for ; count != 0 && sought != ""; count-- {
		before, after, found := strings.Cut(searched, sought)
		if !found {
			break
		}
		kept := offset(text, utf8.RuneCountInString(before))
		out.WriteString(text[:kept])
		out.WriteString(replacement)
		c.eval.AdmitText(int64(out.Len()))
		text = text[kept+offset(text[kept:], utf8.RuneCountInString(sought)):]
		searched = after
	}
	c.eval.AdmitText(int64(out.Len() + len(text)))
	return scalar.Text(out.String() + text)
}

func compareTexts(c *call) scalar.Value {
	usual := &c.eval.Comparer
	comparer := usual
	if ignoreCase := c.ignoresCase(2, usual.IgnoreCase); ignoreCase != usual.IgnoreCase {
		comparer = &scalar.Comparer{IgnoreCase: ignoreCase}
	}
	return scalar.Int(cmp.Compare(comparer.Texts(c.text(0), c.text(1)), 0))
}
