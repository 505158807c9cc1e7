package complete

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
)

// site is what surrounds the cursor, within its statement.
type site struct {
	text       string
	start, end int         // the name being typed, with its path
	path       []lex.Token // its finished parts
	lead       string      // their text, through the last dot
	typed      string      // its last part, without brackets
	bracketed  bool        // the last part starts with [
	parameter  bool        // the last part starts with @
	before     []lex.Token // up to start
	after      []lex.Token
	quoted     bool // in a formula in quotes, where ' is doubled
	literal    bool // in a string or a comment
}

func locate(text string, cursor int) *site {
	s := &site{text: text, start: cursor, end: cursor}
	s.read(text[:cursor], 0)
	if last := s.back(0); last.End() == cursor && !s.literal {
		s.takeLastPart(last)
	}
	s.takePath()
	rest := text[s.end:]
	if s.quoted {
		_, rest, _ = strings.Cut(strings.ReplaceAll(rest, "''", ""), "'")
	}
	for t := range lex.Tokens(rest) {
		if t.Kind == lex.Terminator {
			break
		}
		s.after = append(s.after, t)
	}
	return s
}

// read takes in the tokens of text, which lies at offset and ends at the cursor.
func (s *site) read(text string, offset int) {
	for t := range lex.Tokens(text) {
		open := t.End() == len(text) && (t.Unclosed || t.Kind == lex.Comment && !strings.HasPrefix(t.Text, "/*"))
		t.Start += offset
		switch {
		case t.Kind == lex.Terminator:
			s.before = nil
		case t.Kind == lex.Formula && open && !s.quoted:
			s.quoted = true
			s.read(t.Text[1:], t.Start+1)
		case open && t.Kind != lex.Bracketed && t.Kind != lex.Parameter:
			s.literal = true
		case t.Kind != lex.Comment:
			s.before = append(s.before, t)
		}
	}
}

// back returns the token n before the last, or the zero token.
func (s *site) back(n int) lex.Token {
	if n >= len(s.before) {
		return lex.Token{}
	}
	return s.before[len(s.before)-1-n]
}

func (s *site) pop() {
	s.start = s.back(0).Start
	s.before = s.before[:len(s.before)-1]
}

func (s *site) takeLastPart(last lex.Token) {
	rest := s.text[s.end:]
	switch {
	case last.Kind == lex.Bracketed && last.Unclosed:
		s.typed = s.unescape(lex.Unquote(last.Text + "]"))
		s.bracketed = true
		if i := strings.IndexAny(rest, "[]\n"); i >= 0 && rest[i] == ']' {
			s.end += i + 1
		}
	case last.Kind == lex.Bracketed:
		s.typed = s.unescape(lex.Unquote(last.Text))
		s.bracketed = true
	case last.Kind == lex.Word, last.Kind == lex.Keyword:
		s.typed = last.Text
	case strings.HasPrefix(last.Text, "@"):
		s.typed = last.Text[1:]
		s.parameter = true
	default:
		return
	}
	s.pop()
}

// takePath takes the names and dots before the last part. After a call, as in
// "Head(s).It", the path is empty and the lead is a dot.
func (s *site) takePath() {
	partStart := s.start
	for s.back(0).Text == "." {
		s.pop()
		if !isName(s.back(0)) {
			break
		}
		s.path = append(s.path, s.back(0))
		s.pop()
		for s.back(0).Text == "&" {
			s.pop()
			if s.back(0).Kind == lex.Bracketed && s.back(1).Text == "&" {
				s.pop()
			}
		}
	}
	slices.Reverse(s.path)
	s.lead = s.unescape(s.text[s.start:partStart])
}

func (s *site) unescape(text string) string {
	if s.quoted {
		return strings.ReplaceAll(text, "''", "'")
	}
	return text
}

func isName(t lex.Token) bool {
	return t.Kind == lex.Word || t.Kind == lex.Bracketed && !t.Unclosed
}

func nameOf(t lex.Token) string {
	if t.Kind == lex.Bracketed {
		return lex.Unquote(t.Text)
	}
	return t.Text
}

// cube returns the name after the statement's FROM, or "".
func (s *site) cube() string {
	tokens := slices.Concat(s.before, []lex.Token{{}}, s.after)
	for i, t := range tokens[1:] {
		if tokens[i].Is("FROM") && isName(t) {
			return nameOf(t)
		}
	}
	return ""
}

// enclosing finds the parenthesis or brace that is open after tokens. It returns
// its index, or -1, and the number of commas since.
func enclosing(tokens []lex.Token) (open, commas int) {
	depth := 0
	for i, t := range slices.Backward(tokens) {
		switch t.Text {
		case ")", "}":
			depth++
		case "(", "{":
			depth--
			if depth < 0 {
				return i, commas
			}
		case ",":
			if depth == 0 {
				commas++
			}
		}
	}
	return -1, commas
}

// call returns the innermost call that is open at the cursor.
func (s *site) call() (name string, method bool, argument int) {
	for tokens := s.before; ; {
		open, commas := enclosing(tokens)
		if open < 1 {
			return "", false, 0
		}
		if tokens[open].Text == "(" && tokens[open-1].Kind == lex.Word {
			return tokens[open-1].Text, open > 1 && tokens[open-2].Text == ".", commas
		}
		tokens = tokens[:open]
	}
}

// clause returns the last of these words that stands at the cursor's depth, or "".
func (s *site) clause(words ...string) string {
	depth := 0
	for i, t := range slices.Backward(s.before) {
		switch t.Text {
		case ")", "}":
			depth++
		case "(", "{":
			depth--
			if depth < 0 {
				return ""
			}
		}
		if w := slices.IndexFunc(words, t.Is); w >= 0 && depth == 0 && (i == 0 || s.before[i-1].Text != ".") {
			return words[w]
		}
	}
	return ""
}

// defined returns the members and sets that the statement's WITH names, as they are written.
func (s *site) defined() (names [][]lex.Token) {
	for i, t := range s.before {
		if t.Kind != lex.Keyword || !t.Is("MEMBER") && !t.Is("SET") {
			continue
		}
		rest := s.before[i+1:]
		if end := slices.IndexFunc(rest, func(t lex.Token) bool { return !isName(t) && t.Text != "." }); end > 0 && rest[end].Is("AS") {
			names = append(names, rest[:end])
		}
	}
	return names
}
