package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// words cuts a command's argument at spaces. Quotes keep a word together and are
// removed; square brackets and braces keep it together and stay. A backslash is
// an ordinary character, as in a Windows path.
func words(text string) []string {
	var list []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if quote := text[:1]; (quote == `"` || quote == "'") && strings.Contains(text[1:], quote) {
			word, rest, _ := strings.Cut(text[1:], quote)
			list = append(list, word)
			text = rest
			continue
		}
		end := wordEnd(text)
		list = append(list, text[:end])
		text = text[end:]
	}
	return slices.Clip(list)
}

func wordEnd(text string) int {
	bracketed := false
	depth := 0
	for i, r := range text {
		switch {
		case r == '[', r == ']':
			bracketed = r == '[' || !bracketed && i > 0 && text[i-1] == ']' // ]] closes and opens again
		case bracketed:
		case r == '{', r == '(':
			depth++
		case r == '}', r == ')':
			depth--
		case unicode.IsSpace(r) && depth <= 0:
			return i
		}
	}
	return len(text)
}

// unquote returns an argument that is one word, with or without quotes around it.
func unquote(text string) string {
	if list := words(text); len(list) == 1 {
		return list[0]
	}
	return text
}

// expandHome replaces a leading ~, as a system shell would have.
func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if err != nil || len(path) < 2 || path[0] != '~' || !os.IsPathSeparator(path[1]) {
		return path
	}
	return filepath.Join(home, path[2:])
}
