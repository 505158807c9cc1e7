package yaml

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube/definition"
)

// width is the longest line that an object is put on as a whole.
const width = 110

// Write returns a definition as a person would type it: defaults left out,
// small objects on one line, and its warnings as comments at the top. It
// leaves out passwords.
func Write(def *definition.Definition) []byte {
	var out strings.Builder
	for _, warning := range def.Warnings {
		out.WriteString("# " + strings.Join(strings.FieldsFunc(warning, func(r rune) bool { return !unicode.IsPrint(r) }), " ") + "\n")
	}
	for _, line := range block(reflect.ValueOf(*def), 0) {
		out.WriteString(line + "\n")
	}
	return []byte(out.String())
}

type entry struct {
	key   string
	value reflect.Value
}

// entriesOf lists what there is to write of a struct or a map.
func entriesOf(v reflect.Value) []entry {
	var entries []entry
	if v.Kind() == reflect.Map {
		m, _ := v.Interface().(map[string]string)
		for _, key := range slices.Sorted(maps.Keys(m)) {
			entries = append(entries, entry{quote(key), reflect.ValueOf(m[key])})
		}
		return entries
	}
	for _, f := range fieldsOf(v.Type()) {
		value := reflect.Indirect(v.Field(f.index))
		switch {
		case !value.IsValid():
		case value.Kind() == reflect.Bool && v.Field(f.index).Kind() == reflect.Pointer: // false is a choice too
			entries = append(entries, entry{f.key, value})
		case value.IsZero():
		case value.Kind() == reflect.Slice && value.Len() == 0:
		case (value.Kind() == reflect.Struct || value.Kind() == reflect.Map) && len(entriesOf(value)) == 0:
		case f.key == "source":
			entries = append(entries, entry{f.key, reflect.ValueOf(connstring.Redact(value.String()))})
		default:
			entries = append(entries, entry{f.key, value})
		}
	}
	return entries
}

// block returns the lines of an object or a list, for a place that is indented so far.
func block(v reflect.Value, indent int) []string {
	var lines []string
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			if line, ok := oneLine(v.Index(i), indent+2); ok {
				lines = append(lines, "- "+line)
			} else {
				lines = append(lines, prefixed("- ", block(v.Index(i), indent+2))...)
			}
		}
		return lines
	}
	for _, e := range entriesOf(v) {
		if e.value.Kind() == reflect.String && fitsLiteral(e.value.String()) {
			lines = append(lines, literal(e.key, e.value.String())...)
		} else if line, ok := oneLine(e.value, indent+len(e.key)+2); ok {
			lines = append(lines, e.key+": "+line)
		} else {
			lines = append(append(lines, e.key+":"), prefixed("  ", block(e.value, indent+2))...)
		}
	}
	return lines
}

func prefixed(first string, lines []string) []string {
	for i, line := range lines {
		if line != "" {
			lines[i] = first + line
		}
		first = "  "
	}
	return lines
}

// oneLine returns v in flow style, and whether that is the way to write it.
func oneLine(v reflect.Value, indent int) (string, bool) {
	var parts []string
	ok := true
	switch v.Kind() {
	case reflect.String:
		return quote(v.String()), true
	case reflect.Bool:
		return strconv.FormatBool(v.Bool()), true
	case reflect.Slice:
		for i := range v.Len() {
			part, fits := oneLine(v.Index(i), indent)
			parts = append(parts, part)
			ok = ok && fits && !strings.HasPrefix(part, "{")
		}
		if len(parts) == 1 && v.Index(0).Kind() == reflect.String {
			return parts[0], true
		}
		line := "[" + strings.Join(parts, ", ") + "]"
		return line, len(parts) == 0 || ok && indent+len(line) <= width
	case reflect.Struct, reflect.Map:
		entries := entriesOf(v)
		if len(entries) == 1 && hasShortForm(v.Type()) && !v.Field(0).IsZero() {
			return quote(v.Field(0).String()), true
		}
		for _, e := range entries {
			part, fits := oneLine(e.value, indent)
			parts = append(parts, e.key+": "+part)
			ok = ok && fits && !strings.Contains(part, `\n`)
		}
		line := "{" + strings.Join(parts, ", ") + "}"
		return line, len(parts) == 0 || ok && indent+len(line) <= width
	default:
		return strconv.FormatInt(v.Int(), 10), true
	}
}

// quote leaves text bare only where every YAML reader takes it for that text.
func quote(text string) string {
	bare := text != "" && text == strings.TrimSpace(text) && !strings.HasPrefix(text, "..") &&
		!slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "y", "n", "null", ".inf", ".nan"}, strings.ToLower(text))
	for i, r := range text {
		start := unicode.IsLetter(r) || strings.ContainsRune("_./", r)
		bare = bare && (start || i > 0 && (unicode.IsDigit(r) || strings.ContainsRune(" -()", r)))
	}
	if bare && !strings.Contains(text, " -") {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}

// fitsLiteral reports whether text has several lines that a literal block keeps as they are.
func fitsLiteral(text string) bool {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if len(lines) < 2 || lines[0] == "" || lines[0][0] == ' ' || lines[len(lines)-1] == "" {
		return false
	}
	return !slices.ContainsFunc(lines, func(line string) bool {
		return strings.HasSuffix(line, " ") || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) })
	})
}

func literal(key, text string) []string {
	header := key + ": |"
	if !strings.HasSuffix(text, "\n") {
		header += "-"
	}
	return append([]string{header}, prefixed("  ", strings.Split(strings.TrimSuffix(text, "\n"), "\n"))...)
}
