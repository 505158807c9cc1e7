package yaml

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/localcube/definition"
)

type decoder struct {
	file    string
	anchors map[string]ast.Node
	budget  int // nodes that may still be visited
}

func (d *decoder) errorf(n ast.Node, format string, args ...any) error {
	return &definition.Error{At: definition.Place{File: d.file, Line: lineOf(n)}, Message: fmt.Sprintf(format, args...)}
}

// content looks through anchors, aliases and tags.
func (d *decoder) content(n ast.Node, depth int) (ast.Node, error) {
	if d.budget--; d.budget < 0 || depth > maxDepth {
		return nil, d.errorf(n, "aliases repeat this part of the file too often")
	}
	switch n := n.(type) {
	case *ast.AnchorNode:
		d.anchors[n.Name.GetToken().Value] = n.Value
		return d.content(n.Value, depth+1)
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if d.anchors[name] == nil {
			return nil, d.errorf(n, "there is no anchor &%s above; if *%s is text, put it in double quotes", name, name)
		}
		return d.content(d.anchors[name], depth+1)
	case *ast.TagNode:
		if !strings.HasPrefix(n.Start.Value, "!!") || n.Value == nil {
			return nil, d.errorf(n, "%s is a YAML tag, which a definition does not use; if it is text, put it in double quotes",
				n.Start.Value)
		}
		return d.content(n.Value, depth+1)
	}
	return n, nil
}

// decode stores n in to. What is how a message names it.
func (d *decoder) decode(n ast.Node, to reflect.Value, what string, depth int) error {
	n, err := d.content(n, depth)
	if err != nil {
		return err
	}
	if n.Type() == ast.NullType && to.Kind() != reflect.String && !isWord(n) {
		return nil
	}
	switch to.Kind() {
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return d.decode(n, to.Elem(), what, depth)
	case reflect.Struct:
		return d.object(n, to, what, depth)
	case reflect.Map:
		return d.dictionary(n, to, what, depth)
	case reflect.Slice:
		return d.list(n, to, what, depth)
	default:
		return d.scalar(n, to, what)
	}
}

// isWord reports whether a null is spelt NULL or Null, which in a definition
// is more likely meant as text.
func isWord(n ast.Node) bool {
	return n.GetToken().Value == "NULL" || n.GetToken().Value == "Null"
}

// textOf returns a scalar as it was typed.
func textOf(n ast.Node) (string, bool) {
	switch n := n.(type) {
	case *ast.StringNode:
		return n.Value, true
	case *ast.LiteralNode:
		return n.Value.Value, true
	case *ast.NullNode:
		return n.GetToken().Value, isWord(n)
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func (d *decoder) scalar(n ast.Node, to reflect.Value, what string) error {
	text, ok := textOf(n)
	switch {
	case !ok && n.Type() == ast.NullType:
		return d.errorf(n, "%s has no value; one that starts with # needs double quotes", what)
	case !ok:
		return d.errorf(n, "%s takes one value; one that starts with [ or { needs double quotes", what)
	}
	switch to.Kind() {
	case reflect.Bool:
		i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(text))
		if i < 0 {
			return d.errorf(n, "%s is true or false, not %q", what, text)
		}
		to.SetBool(i < 3)
	case reflect.Int, reflect.Int64:
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, to.Type().Bits())
		if err != nil {
			return d.errorf(n, "%s is a whole number, not %q", what, text)
		}
		to.SetInt(number)
	default:
		to.SetString(text)
	}
	return nil
}

// list takes a lone item for a list of one.
func (d *decoder) list(n ast.Node, to reflect.Value, what string, depth int) error {
	items := []ast.Node{n}
	if sequence, ok := n.(*ast.SequenceNode); ok {
		items = sequence.Values
		what = "an entry of " + what
	}
	for _, item := range items {
		to.Set(reflect.Append(to, reflect.Zero(to.Type().Elem())))
		if item.Type() == ast.NullType && !isWord(item) {
			return d.errorf(item, "%s is empty", what)
		}
		if err := d.decode(item, to.Index(to.Len()-1), what, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// entries calls each for the keys of a mapping: first those that "<<" merges
// in, the weakest first, and then its own. Keys that are alike after normal are one key.
func (d *decoder) entries(
	n ast.Node, what string, depth int, normal func(string) string, each func(key string, entry *ast.MappingValueNode) error,
) error {
	n, err := d.content(n, depth)
	if err != nil {
		return err
	}
	mapping, ok := n.(*ast.MappingNode)
	if !ok {
		return d.errorf(n, "%s must be keys with values, as in {name: ...}", what)
	}
	for _, entry := range mapping.Values {
		if !entry.Key.IsMergeKey() {
			continue
		}
		merged := []ast.Node{entry.Value}
		if sequence, ok := entry.Value.(*ast.SequenceNode); ok {
			merged = sequence.Values
		}
		for _, other := range slices.Backward(merged) {
			if err := d.entries(other, what, depth+1, normal, each); err != nil {
				return err
			}
		}
	}
	lines := map[string]int{}
	for _, entry := range mapping.Values {
		key, ok := textOf(entry.Key)
		switch {
		case entry.Key.IsMergeKey():
			continue
		case !ok:
			return d.errorf(entry.Key, "a key of %s is not text", what)
		case lines[normal(key)] > 0:
			return d.errorf(entry.Key, "%q is given twice, here and on line %d", key, lines[normal(key)])
		}
		lines[normal(key)] = lineOf(entry.Key)
		if err := each(key, entry); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) dictionary(n ast.Node, to reflect.Value, what string, depth int) error {
	to.Set(reflect.MakeMap(to.Type()))
	return d.entries(n, what, depth, strings.ToLower, func(key string, entry *ast.MappingValueNode) error {
		value := reflect.New(to.Type().Elem()).Elem()
		err := d.decode(entry.Value, value, strconv.Quote(key), depth+1)
		to.SetMapIndex(reflect.ValueOf(key), value)
		return err
	})
}

func (d *decoder) object(n ast.Node, to reflect.Value, what string, depth int) error {
	if at := to.FieldByName("At"); at.IsValid() {
		at.Set(reflect.ValueOf(definition.Place{File: d.file, Line: lineOf(n)}))
	}
	if text, ok := textOf(n); ok && hasShortForm(to.Type()) {
		to.Field(0).SetString(text)
		return nil
	}
	fields := fieldsOf(to.Type())
	return d.entries(n, what, depth, fold, func(key string, entry *ast.MappingValueNode) error {
		i := slices.IndexFunc(fields, func(f field) bool { return fold(f.key) == fold(key) })
		if i < 0 {
			return d.errorf(entry.Key, "%s", unknownKey(to.Type(), key))
		}
		value := to.Field(fields[i].index)
		value.SetZero()
		return d.decode(entry.Value, value, strconv.Quote(fields[i].key), depth+1)
	})
}

func unknownKey(t reflect.Type, key string) string {
	var keys []string
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	message := fmt.Sprintf("%s has no key %q", describe(t), key)
	if before, _, found := strings.Cut(key, ":"); found && slices.Contains(keys, before) {
		return message + "; put a space after the colon"
	}
	if near := suggest.Nearest(key, slices.Values(keys)); near != "" {
		return fmt.Sprintf("%s; did you mean %q?", message, near)
	}
	return message + "; its keys are " + strings.Join(keys, ", ")
}
