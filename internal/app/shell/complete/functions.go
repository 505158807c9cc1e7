package complete

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/olap"
)

// functions offers those written after a dot and a value of a type or, with "", the plain ones.
func (o *offer) functions(receiver string) {
	if o.bracketed {
		return
	}
	for _, f := range o.Functions {
		if !strings.EqualFold(f.Receiver, receiver) || !strings.HasPrefix(suggest.Fold(f.Name), suggest.Fold(o.typed)) {
			continue
		}
		text := o.lead + f.Name
		if strings.Contains(f.Signature, "(") && !strings.HasPrefix(o.text[o.end:], "(") {
			text += "("
		}
		o.add(f.Name, text, f.Signature)
	}
}

// flags offers the words, such as BDESC, that the call around the cursor may take.
func (o *offer) flags() {
	name, method, argument := o.call()
	for _, f := range o.forms(name, method) {
		parts := arguments(f.Signature)
		for _, part := range parts[min(argument, len(parts)):min(argument+1, len(parts))] {
			for word := range strings.FieldsFuncSeq(f.Signature[part.start:part.end], func(r rune) bool { return !isWordRune(r) }) {
				if len(word) > 1 && word == strings.ToUpper(word) {
					o.keywords(word)
				}
			}
		}
	}
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func (c *Completer) forms(name string, method bool) []olap.FunctionInfo {
	var forms []olap.FunctionInfo
	for _, f := range c.Functions {
		if strings.EqualFold(f.Name, name) && (f.Receiver != "") == method && strings.Contains(f.Signature, "(") {
			forms = append(forms, f)
		}
	}
	return forms
}

// part is the place of one argument in a signature.
type part struct{ start, end int }

func arguments(signature string) []part {
	var parts []part
	at := strings.IndexByte(signature, '(') + 1
	for text := range strings.SplitSeq(signature[at:], ",") {
		name := strings.Trim(text, " [])")
		start := at + strings.Index(text, name)
		parts = append(parts, part{start, start + len(name)})
		at += len(text) + 1
	}
	return parts
}

// Signature is how the function around the cursor is called, cut at the argument being typed.
type Signature struct{ Before, Argument, After, Doc string }

// Signature describes the call that is open at the cursor, if there is one.
func (c *Completer) Signature(text string, cursor int) (Signature, bool) {
	s := locate(text, cursor)
	name, method, argument := s.call()
	forms := c.forms(name, method)
	if len(forms) == 0 {
		return Signature{}, false
	}
	f := forms[max(slices.IndexFunc(forms, func(f olap.FunctionInfo) bool { return argument < len(arguments(f.Signature)) }), 0)]
	parts := arguments(f.Signature)
	if argument >= len(parts) {
		return Signature{Before: f.Signature, Doc: f.Doc}, true
	}
	p := parts[argument]
	return Signature{f.Signature[:p.start], f.Signature[p.start:p.end], f.Signature[p.end:], f.Doc}, true
}
