package soap

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/pivotkit/pivotkit/olap"
)

// outline writes out a tree. It leaves out the namespaces but for those that start with "urn:",
// since encoding/xml makes one up for a prefix that is not declared.
func outline(e *Element) string {
	namespace := e.Space
	if !strings.HasPrefix(namespace, "urn:") {
		namespace = ""
	}
	text := fmt.Sprintf("%q %q %q %q [", e.Name, namespace, e.Attrs, e.Text)
	for _, child := range e.Children {
		text += outline(child)
	}
	return text + "]"
}

// standard reads a document's root with encoding/xml.
func standard(document string) (*Element, error) {
	decoder := xml.NewDecoder(strings.NewReader(document))
	open := []*Element{{}}
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			e := &Element{Name: token.Name.Local, Space: token.Name.Space}
			for _, a := range token.Attr {
				if a.Name.Space != "xmlns" && a.Name != (xml.Name{Local: "xmlns"}) {
					e.Attrs = append(e.Attrs, Attr{a.Name.Local, a.Value})
				}
			}
			parent.Children = append(parent.Children, e)
			open = append(open, e)
		case xml.EndElement:
			if open = open[:len(open)-1]; len(open) == 1 {
				return parent, nil
			}
		case xml.CharData:
			parent.Text += string(token)
		case xml.Directive:
			return nil, errors.New("a document type")
		}
	}
}

// harmless reports whether encoding/xml has refused what we pass over or take for a name.
func harmless(err error) bool {
	for _, words := range []string{
		"invalid XML name", "expected element name", "expected attribute name", "expected target name", `invalid sequence "--"`,
		"unsupported version", "declared but",
	} {
		if strings.Contains(err.Error(), words) {
			return true
		}
	}
	return false
}

func FuzzReaderAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`<?xml version="1.0" encoding="UTF-8"?>` + "\r\n<!-- <a> --><a b='1 > \"2\"' c = \"&lt;&#x41;&#66;\r\n\">x\ry<b/>z</a >",
		`<s:a xmlns:s="urn:1" xmlns="urn:2"><b xmlns="urn:3" s:c="1"><s:d xmlns:s="urn:4"/></b><e/><s:f/><g xmlns=""/></s:a>`,
		"<a><![CDATA[<b>&amp;]]]]><![CDATA[>\r\n]]><?pi <a> ?>é&#xD800;&#x1F600;&#13;\n&apos;&quot;&gt;&amp;lt;</a>",
		"<é>" + strings.Repeat("long ", 2000) + "</é>", "<a><!--->--></a>", "<a>]]&gt;</a>",
		"", "text", "<", "<a", "<a>", "</a>", "<a></b>", "<a><b></a></b>", "<a b></a>", "<a b=1/>", `<a b="<"/>`, `<a b="1/>`, "<a/ >",
		"<a>&</a>", "<a>&nbsp;</a>", "<a>&#;</a>", "<a>&#1;</a>", "<a>&#x110000;</a>", "<a>&lt</a>", "<a>\x00</a>", "<a>\xff</a>",
		"<a>\uffff</a>", "<a>]]></a>", "<a><![CDATA[</a>", "<a><!--</a>", "<!DOCTYPE a><a/>", `<?xml encoding="latin1"?><a/>`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, document string) {
		if strings.HasPrefix(document, "\xfe") || strings.HasPrefix(document, "\xff") || strings.HasPrefix(document, "\xef") ||
			strings.Contains(document, `"xmlns"`) || strings.Contains(document, `'xmlns'`) {
			t.Skip("encoding/xml knows no byte-order mark, and takes a namespace of that name for a declaration")
		}
		want, wantErr := standard(document)
		for _, input := range []io.Reader{strings.NewReader(document), iotest.OneByteReader(strings.NewReader(document))} {
			got, err := Parse(input, 1000)
			switch {
			case errors.Is(err, olap.ErrLimit), err != nil && strings.Contains(err.Error(), "send UTF-8"):
			case err != nil && wantErr == nil, err == nil && wantErr != nil && !harmless(wantErr):
				t.Fatalf("the error is %v, want %v", err, wantErr)
			case err == nil && wantErr == nil && outline(got) != outline(want):
				t.Fatalf("\n got %s\nwant %s", outline(got), outline(want))
			}
		}
	})
}

func TestEncodings(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?><a>é</a>`)
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range []string{wide, "\ufeff<a>é</a>"} {
		if root, err := Parse(strings.NewReader(document), 10); err != nil || root.Text != "é" {
			t.Errorf("%q gives %+v, %v", document, root, err)
		}
	}
	if _, err := Parse(strings.NewReader(`<?xml version="1.0" encoding='latin1'?><a/>`), 10); !strings.Contains(fmt.Sprint(err), "UTF-8") {
		t.Errorf("another encoding: %v", err)
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"", `</a><b c="d">&amp;`, "]]> <!-- ' \t\r\n é 😀", "\x00\xff\uffff", strings.Repeat("<long>", 20_000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var document strings.Builder
		w := NewWriter(&document)
		w.Leaf("a", text, "b", text)
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		want := strings.Map(func(c rune) rune {
			if c < ' ' && !strings.ContainsRune("\t\r\n", c) || c == 0xFFFE || c == 0xFFFF {
				return utf8.RuneError
			}
			return c
		}, text)
		root, err := standard(document.String())
		if err != nil || root.Text != want || root.Attr("b") != want || len(root.Attrs) != 1 || root.Children != nil {
			t.Fatalf("%q gives %+v, %v", document.String(), root, err)
		}
	})
}
