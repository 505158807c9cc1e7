package client

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// The replies here follow Microsoft's documentation; none was recorded from Analysis Services.
const (
	head = `<OlapInfo><CubeInfo><Cube><CubeName>C</CubeName></Cube></CubeInfo><AxesInfo><AxisInfo ` +
		`name="Axis0"><HierarchyInfo name="[Date].[Year]">` +
		`<Day_x0020_Count type="xsd:int"/></HierarchyInfo></AxisInfo></AxesInfo><CellInfo><Value name="VALUE"/>` +
		`</CellInfo></OlapInfo><Axes><Axis name="Axis0"><Tuples>` +
		`<Tuple><Member><UName>[Date].[Year].&amp;[1]</UName><Caption>One</Caption>` +
		`<Day_x0020_Count>365</Day_x0020_Count></Member></Tuple>` +
		`<Tuple><Member><UName>[Date].[Year].&amp;[2]</UName><Caption>Two</Caption></Member></Tuple></Tuples></Axis></Axes>`
	goodCell  = `<Cell CellOrdinal="1"><Value xsi:type="xsd:double">1.5E3</Value></Cell>`
	exception = `<Exception xmlns="` + soap.ExceptionSpace + `"/>`
	messages  = `<Messages><Error ErrorCode="1" Description="Memory error: too much"/></Messages>`
	query     = "SELECT Date.Year.Members ON 0 FROM C"
)

func wrap(body string) string {
	return `<s:Envelope xmlns:s="` + soap.EnvelopeSpace + `" xmlns:xsi="` + soap.InstanceSpace + `"><s:Body>` + body +
		`</s:Body></s:Envelope>`
}

func rooted(space, content string) string {
	return wrap(`<ExecuteResponse><return><root xmlns="` + space + `">` + content + `</root></return></ExecuteResponse>`)
}

func cellData(cells, after string) string {
	return rooted(soap.DatasetSpace, head+"<CellData>"+cells+"</CellData>"+after)
}

// mock is a server of some maker that answers every Execute alike.
type mock struct {
	maker    string
	updated  atomic.Value // LAST_DATA_UPDATE
	execute  http.HandlerFunc
	executed atomic.Int64
}

func (m *mock) dial(t *testing.T, options Options) *Client {
	t.Helper()
	m.updated.Store("2025-01-01T00:00:00")
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("<Execute")) {
			m.executed.Add(1)
			m.execute(w, r)
			return
		}
		updated, _ := m.updated.Load().(string)
		sends(rooted(soap.RowsetSpace, "<row><ProviderName>"+m.maker+"</ProviderName><CATALOG_NAME>D</CATALOG_NAME><LAST_DATA_UPDATE>"+
			updated+"</LAST_DATA_UPDATE></row>"))(w, r)
	}))
	t.Cleanup(listener.Close)
	return connect(t, listener.URL, options)
}

func connect(t *testing.T, url string, options Options) *Client {
	t.Helper()
	c, err := New(url, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	if err := c.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

// statementOf is for a CREATE or a query.
func statementOf(text string, params map[string]olap.Value) Statement {
	s := Statement{Text: text, Params: params}
	tree, err := mdxparse.Parse(text)
	switch {
	case err != nil:
	case strings.HasPrefix(text, "CREATE"):
		s.Tree = tree
		s.Effect = Defines
	default:
		s.Tree = tree
		s.Effect = Reads
	}
	return s
}

func sends(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }
}

// sendsPacked leaves out some bytes at the end.
func sendsPacked(m wire.Message, missing int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		data := wire.Append(nil, m)
		w.Header().Set("Content-Type", wire.MediaType)
		body := wire.NewPackedWriter(w)
		_, _ = body.Write(data[:len(data)-missing])
		_ = body.Close()
	}
}

func TestFailuresAreErrorsAndAreNotCached(t *testing.T) {
	whole := cellData(goodCell, "")
	oneCell := &wire.Result{Cells: make([]olap.Cell, 1)}
	for name, c := range map[string]struct {
		execute http.HandlerFunc
		kind    error
	}{
		"fault": {
			sends(wrap(`<s:Fault><detail><Error ErrorCode="3238658121" Description="The cube does not exist"/></detail></s:Fault>`)),
			olap.ErrUnknownName,
		},
		"messages":           {sends(cellData(goodCell, messages)), olap.ErrLimit},
		"exception":          {sends(cellData(goodCell+exception, "")), olap.ErrEvaluation},
		"cut off":            {sends(whole[:len(whole)-5]), olap.ErrOffline},
		"no cells":           {sends(rooted(soap.DatasetSpace, head)), olap.ErrOffline},
		"cell out of range":  {sends(cellData(`<Cell CellOrdinal="2"/>`, "")), olap.ErrOffline},
		"bad number":         {sends(strings.Replace(whole, "1.5E3", "1,5", 1)), olap.ErrOffline},
		"a login page":       {sends("<html><body>Sign in</body></html>"), olap.ErrBadRequest},
		"too deep":           {sends(cellData(strings.Repeat("<a>", 100), "")), olap.ErrLimit},
		"too many elements":  {sends(cellData(`<Cell CellOrdinal="0">`+strings.Repeat("<a/>", maxTreeElements), "")), olap.ErrLimit},
		"packed and cut off": {sendsPacked(oneCell, 1), olap.ErrOffline},
		"packed, no axis":    {sendsPacked(&wire.Result{Cells: make([]olap.Cell, 2)}, 0), olap.ErrOffline},
		"packed, too large":  {sendsPacked(&wire.Result{Cells: make([]olap.Cell, 101)}, 0), olap.ErrLimit},
		"status with no XML": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }, olap.ErrBusy},
		"too long unzipped": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zip := gzip.NewWriter(w)
			_, _ = io.WriteString(zip, cellData(strings.Repeat(" ", 3<<20), ""))
			_ = zip.Close()
		}, olap.ErrLimit},
	} {
		m := &mock{execute: c.execute}
		client := m.dial(t, Options{MaxReplyBytes: 2 << 20, MaxCells: 100})
		for range 2 {
			if _, err := client.Execute(t.Context(), statementOf(query, nil)); !errors.Is(err, c.kind) {
				t.Errorf("%s: %v, want %v", name, err, c.kind)
			}
		}
		if n := m.executed.Load(); n != 2 {
			t.Errorf("%s: the server was asked %d times", name, n)
		}
	}
}

func TestFailedCellIsNotCached(t *testing.T) {
	m := &mock{execute: sends(cellData(`<Cell CellOrdinal="0"><Value><Error><ErrorCode>1</ErrorCode>`+
		`<Description>Read access is denied</Description></Error></Value></Cell>`+goodCell, ""))}
	c := m.dial(t, Options{})
	for range 2 {
		result, err := c.Execute(t.Context(), statementOf(query, nil))
		if err != nil {
			t.Fatal(err)
		}
		member := result.Axes[0].Tuples[0][0]
		if !errors.Is(result.Cells[0].Err, olap.ErrDenied) || result.Cells[1].Value.Float() != 1500 ||
			member.Properties["Day Count"] != olap.IntValue(365) {
			t.Errorf("the cells are %+v, and the member %+v", result.Cells, member)
		}
	}
	if n := m.executed.Load(); n != 2 {
		t.Errorf("the server was asked %d times", n)
	}
}

func TestNamesakesKeepTheirOwnProperties(t *testing.T) {
	twins := strings.NewReplacer("[2]", "[1]", "Two</Caption>",
		"One</Caption><Day_x0020_Count>366</Day_x0020_Count>").Replace(cellData("", ""))
	answer, err := readReply(strings.NewReader(twins), 10)
	if err != nil {
		t.Fatal(err)
	}
	if second := answer.result.Axes[0].Tuples[1][0]; second.Properties["Day Count"] != olap.IntValue(366) {
		t.Errorf("the second is %+v", second)
	}
}

func TestCellsShowWhatTheServerFormatted(t *testing.T) {
	cell := func(ordinal int, text string) string {
		return fmt.Sprintf(`<Cell CellOrdinal="%d"><Value xsi:type="xsd:int">5</Value><FmtValue>%s</FmtValue></Cell>`, ordinal, text)
	}
	for _, want := range [][2]string{{"5", "5"}, {"5", "five"}, {"five", "5"}, {"five", "V"}, {"", "V"}} {
		answer, err := readReply(strings.NewReader(cellData(cell(0, want[0])+cell(1, want[1]), "")), 10)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]string{answer.result.Cells[0].Formatted(), answer.result.Cells[1].Formatted()}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCacheFollowsTimestampsOrExpires(t *testing.T) {
	for name, c := range map[string]struct {
		maker  string
		expiry time.Duration
		want   int64 // requests for three queries, with a new timestamp before the last
	}{
		"by timestamp": {"Microsoft", time.Hour, 2},
		"by default":   {"Microsoft", 0, 3}, // its timestamps may miss a change
		"kept":         {"Mondrian", time.Hour, 1},
		"expired":      {"Mondrian", time.Nanosecond, 3},
	} {
		m := &mock{maker: c.maker, execute: sends(cellData(goodCell, ""))}
		client := m.dial(t, Options{Expiry: c.expiry})
		for _, updated := range []string{"2025-01-01T00:00:00", "2025-01-01T00:00:00", "2024-12-31T00:00:00"} {
			m.updated.Store(updated)
			time.Sleep(time.Millisecond)
			if _, err := client.Execute(t.Context(), statementOf(query, nil)); err != nil {
				t.Fatal(err)
			}
		}
		if n := m.executed.Load(); n != c.want {
			t.Errorf("%s: the server was asked %d times, want %d", name, n, c.want)
		}
	}
}

func TestStalledReplyEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m := &mock{execute: func(w http.ResponseWriter, r *http.Request) {
		sends(cellData(goodCell, "")[:300])(w, r)
		_ = http.NewResponseController(w).Flush()
		cancel()
		<-r.Context().Done()
	}}
	if _, err := m.dial(t, Options{}).Execute(ctx, statementOf(query, nil)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzReply(f *testing.F) {
	f.Add(cellData(goodCell+`<Cell CellOrdinal="0"><FmtValue>#ERR: x</FmtValue><BackColor>3</BackColor></Cell>`, ""))
	f.Add(cellData(goodCell+exception, messages))
	f.Add(wrap(`<s:Fault><faultstring>x</faultstring><detail><error><desc>not found</desc></error></detail></s:Fault>`))
	f.Add(rooted(soap.RowsetSpace,
		`<schema><complexType name="row"><sequence><element name="a" type="xsd:dateTime"/></sequence></complexType></schema>`+
			`<row><a>2024-01-01</a></row><row><b_x0020_c xsi:type="xsd:decimal">1.50</b_x0020_c></row>`))
	f.Fuzz(func(t *testing.T, content string) {
		answer, err := readReply(strings.NewReader(content), 1000)
		if err != nil {
			return
		}
		result := answer.result
		cells := 1
		for _, axis := range result.Axes {
			cells *= len(axis.Tuples)
			for _, tuple := range axis.Tuples {
				if len(tuple) != len(axis.Hierarchies) {
					t.Fatal("a tuple does not fit its axis")
				}
			}
		}
		if (result.Cells != nil || result.Axes != nil) && len(result.Cells) != cells {
			t.Fatalf("%d cells, for axes of %d", len(result.Cells), cells)
		}
		for _, cell := range result.Cells {
			cell.Formatted()
		}
		for i := 0; result.Table != nil && i < len(result.Table.Rows); i++ {
			if len(result.Table.Rows[i]) != len(result.Table.Columns) {
				t.Fatal("a row does not fit its columns")
			}
		}
	})
}

func TestASessionThatReadsTheClockIsNotCached(t *testing.T) {
	m := &mock{
		maker:   "Microsoft",
		execute: sends(strings.Replace(cellData(goodCell, ""), "<s:Body>", `<s:Header><Session SessionId="1"/></s:Header><s:Body>`, 1)),
	}
	client := m.dial(t, Options{})
	for _, statement := range []string{"CREATE MEMBER C.Measures.Age AS Now() - 1", query, query} {
		before := m.executed.Load()
		if _, err := client.Execute(t.Context(), statementOf(statement, nil)); err != nil || m.executed.Load() == before {
			t.Errorf("%s was not sent, or failed: %v", statement, err)
		}
	}
}
