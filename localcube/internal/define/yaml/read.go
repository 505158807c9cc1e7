// Package yaml reads and writes definitions as YAML.
//
// The keys are the JSON names of the definition's fields. The reader walks the
// syntax tree itself, because a definition needs what a general decoder does
// not give: the line of every object, the nearest valid key, and text as it was
// typed, so that the format 0.00 is not the number 0.
package yaml

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

// maxDepth is far beyond the deepest object of a definition.
const maxDepth = 64

// Read decodes a definition. Errors and places name the given file.
func Read(file string, data []byte) (def *definition.Definition, err error) {
	text, err := decodeText(file, data)
	if err != nil {
		return nil, err
	}
	root, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	// Aliases may repeat parts of a file, but not blow it up without bound.
	d := &decoder{file: file, anchors: map[string]ast.Node{}, budget: 100_000 + 10*len(text)}
	def = &definition.Definition{}
	if err := d.decode(root, reflect.ValueOf(def).Elem(), "the definition", 0); err != nil {
		return nil, err
	}
	return def, nil
}

func decodeText(file string, data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", &definition.Error{At: definition.Place{File: file}, Message: err.Error()}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range bytes.Split([]byte(text), []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", &definition.Error{
				At: definition.Place{File: file, Line: i + 1}, Message: "this is not UTF-8 text: save the file as UTF-8",
			}
		}
	}
	return text, nil
}

func parse(file, text string) (root ast.Node, err error) {
	defer func() {
		if raised := recover(); raised != nil {
			root = nil
			err = &definition.Error{At: definition.Place{File: file}, Message: fmt.Sprint("this is not valid YAML: ", raised)}
		}
	}()
	tokens := lexer.Tokenize(text)
	if deep := tooDeep(tokens); deep != nil {
		return nil, &definition.Error{At: definition.Place{File: file, Line: deep.Position.Line}, Message: "lists are nested too deeply"}
	}
	tree, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(file, text, err)
	}
	for _, doc := range tree.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType || doc.Body.Type() == ast.NullType:
		case root != nil:
			return nil, &definition.Error{
				At: definition.Place{File: file, Line: lineOf(doc.Body)}, Message: `a second document starts here: remove the "---" above`,
			}
		default:
			root = doc.Body
		}
	}
	if root == nil {
		return nil, &definition.Error{
			At: definition.Place{File: file}, Message: `the file is empty: "pivot init" writes a definition to start from`,
		}
	}
	return root, nil
}

// tooDeep finds nesting that would cost the parser quadratic time.
func tooDeep(tokens token.Tokens) *token.Token {
	flow := 0
	dashes := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.SequenceEntryType:
			if t.Prev == nil || t.Prev.Position.Line != t.Position.Line {
				dashes = 0
			}
			dashes++
		default:
		}
		if flow+dashes > maxDepth {
			return t
		}
	}
	return nil
}

func syntaxError(file, text string, err error) error {
	out := &definition.Error{At: definition.Place{File: file}, Message: "this is not valid YAML: " + err.Error()}
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return out
	}
	out.At.Line = syntax.GetToken().Position.Line
	out.Message = "this is not valid YAML: " + syntax.GetMessage()
	lines := strings.Split(text, "\n")
	if out.At.Line < 1 || out.At.Line > len(lines) {
		return out
	}
	line := lines[out.At.Line-1]
	switch indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; {
	case strings.Contains(indent, "\t"):
		out.Message += "; indent with spaces, not tabs"
	case strings.Contains(line, "].[") || strings.Contains(line, ": #"):
		out.Message += "; put MDX and format strings in double quotes"
	}
	return out
}

func lineOf(n ast.Node) int {
	if m, ok := n.(*ast.MappingNode); ok && !m.IsFlowStyle && len(m.Values) > 0 {
		n = m.Values[0].Key
	}
	if t := n.GetToken(); t != nil {
		return t.Position.Line
	}
	return 0
}
