package xmlatest

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
)

// peer writes XMLA by hand, as another maker's client would.
type peer struct {
	t          testing.TB
	url        string
	header     string // the content of the SOAP header
	properties string
	http       http.Header
	replies    [][]byte
}

func envelope(header, body string) string {
	return `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" ` +
		`xmlns:xsd="http://www.w3.org/2001/XMLSchema"><Header>` + header + `</Header><Body>` + body + `</Body></Envelope>`
}

func (p *peer) post(content string) *soap.Element {
	p.t.Helper()
	request, err := http.NewRequest(http.MethodPost, p.url, strings.NewReader(content))
	check(p.t, err)
	if p.http != nil {
		request.Header = p.http
	}
	response, err := http.DefaultClient.Do(request)
	check(p.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(p.t, err)
	if flags := response.Header.Get("X-Transport-Caps-Negotiation-Flags"); response.StatusCode != http.StatusOK || flags != "0,0,0,0,0" {
		p.t.Fatalf("status %d, flags %q: %s", response.StatusCode, flags, reply)
	}
	p.replies = append(p.replies, reply)
	root, err := soap.Parse(bytes.NewReader(reply), 1<<20)
	check(p.t, err)
	return root
}

func (p *peer) call(method, content string) *soap.Element {
	p.t.Helper()
	return p.post(envelope(p.header, fmt.Sprintf(`<%s xmlns="%s">%s<Properties><PropertyList>%s</PropertyList></Properties></%[1]s>`,
		method, soap.AnalysisSpace, content, p.properties)))
}

func (p *peer) execute(mdx string) *soap.Element {
	p.t.Helper()
	return p.call("Execute", "<Command><Statement>"+html.EscapeString(mdx)+"</Statement></Command>")
}

// discover takes restrictions as name, value, name, value.
func (p *peer) discover(rowset string, restrictions ...string) *soap.Element {
	p.t.Helper()
	list := ""
	for i := 0; i < len(restrictions); i += 2 {
		list += fmt.Sprintf("<%s>%s</%[1]s>", restrictions[i], restrictions[i+1])
	}
	return p.call("Discover",
		"<RequestType>"+rowset+"</RequestType><Restrictions><RestrictionList>"+list+"</RestrictionList></Restrictions>")
}

func (p *peer) beginSession() string {
	p.t.Helper()
	p.header = `<BeginSession xmlns="` + soap.AnalysisSpace +
		`" mustUnderstand="1"/><Version Sequence="920" xmlns="http://schemas.microsoft.com/analysisservices/2003/engine/2"/>`
	reply := p.execute("")
	p.root(reply)
	id := reply.Child("Header", "Session").Attr("SessionId")
	p.header = `<Session xmlns="` + soap.AnalysisSpace + `" SessionId="` + id + `"/>`
	return id
}

func faultOf(reply *soap.Element) string { return reply.Value("Body", "Fault", "faultstring") }

// root returns the result of a reply, which must not be a fault.
func (p *peer) root(reply *soap.Element) *soap.Element {
	p.t.Helper()
	if fault := faultOf(reply); fault != "" {
		p.t.Fatal(fault)
	}
	return reply.Child("Body").Children[0].Child("return").Children[0]
}

func (p *peer) wantFault(reply *soap.Element, words string) {
	p.t.Helper()
	if fault := faultOf(reply); !strings.Contains(fault, words) {
		p.t.Errorf("the fault is %q, want one with %q", fault, words)
	}
}

// column returns one column of a rowset, with commas between.
func (p *peer) column(reply *soap.Element, name string) string {
	p.t.Helper()
	var values []string
	for _, row := range p.root(reply).Children {
		if row.Name == "row" {
			values = append(values, row.Value(name))
		}
	}
	return strings.Join(values, ",")
}

// cells returns the tuples of a result's first axis, each with the values that
// lie along the others: "FR/Tea=12 FR/Wine=".
func (p *peer) cells(reply *soap.Element) string {
	p.t.Helper()
	root := p.root(reply)
	tuples := []*soap.Element{nil}
	if axis := root.Child("Axes", "Axis"); axis.Attr("name") == "Axis0" {
		tuples = axis.Child("Tuples").All()
	}
	values := map[string]string{}
	for _, cell := range root.Child("CellData").All() {
		values[cell.Attr("CellOrdinal")] = cell.Value("Value")
	}
	entries := make([]string, len(tuples))
	for i, tuple := range tuples {
		var captions []string
		for _, member := range tuple.All() {
			captions = append(captions, member.Value("Caption"))
		}
		entries[i] = strings.Join(captions, "/") + "=" + values[fmt.Sprint(i)]
	}
	return strings.Join(entries, " ")
}

// validate has xmllint check each reply so far against its own inline schema.
func (p *peer) validate() {
	p.t.Helper()
	if _, err := exec.LookPath("xmllint"); err != nil {
		p.t.Log("xmllint is not installed, so the replies are not validated")
		return
	}
	root := regexp.MustCompile(`(?s)<root .*</root>`)
	schema := regexp.MustCompile(`(?s)<xsd:schema .*</xsd:schema>`)
	path := filepath.Join(p.t.TempDir(), "inline.xsd")
	validated := 0
	for _, reply := range p.replies {
		inline := schema.Find(reply)
		if inline == nil {
			continue
		}
		check(p.t, os.WriteFile(path, inline, 0o600))
		lint := exec.Command("xmllint", "--noout", "--nonet", "--schema", path, "-")
		lint.Stdin = bytes.NewReader(bytes.Replace(root.Find(reply), inline, nil, 1))
		if out, err := lint.CombinedOutput(); err != nil {
			p.t.Errorf("xmllint: %v\n%.1000s\n%.3000s", err, out, reply)
		}
		validated++
	}
	if validated == 0 {
		p.t.Error("no reply has a schema")
	}
}
