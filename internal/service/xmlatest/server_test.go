package xmlatest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
)

func TestEveryReplyValidates(t *testing.T) {
	p := &peer{t: t, url: serveShop(t, xmlaserver.Options{})}
	for _, name := range discover.Names() {
		rows := len(p.root(p.discover(name)).Children) - 1
		if none := name == "MDSCHEMA_ACTIONS"; none != (rows == 0) {
			t.Errorf("%s has %d rows", name, rows)
		}
	}
	const mixed = `WITH MEMBER Measures.Text AS "<a>&" MEMBER Measures.Huge AS 1/0 MEMBER Measures.Day AS DateSerial(2024, 2, 29)
		MEMBER Measures.Yes AS 1 = 1, BACK_COLOR = RGB(255, 0, 0), FONT_NAME = "Arial", FONT_SIZE = 12
		SELECT {Measures.Amount, Measures.Mean, Measures.Text, Measures.Huge, Measures.Day, Measures.Yes} ON 0,
		Geo.Geo.Members DIMENSION PROPERTIES MEMBER_KEY, Geo.Geo.City.[Floor Area] ON 1 FROM Sales
		CELL PROPERTIES VALUE, FORMATTED_VALUE, BACK_COLOR, FONT_NAME, FONT_SIZE, CELL_ORDINAL`
	for _, mdx := range []string{
		mixed, "SELECT {} ON 0 FROM Sales", `WITH MEMBER Measures.Bad AS Error("no") SELECT Measures.Bad ON 0 FROM Sales`,
		"SELECT FROM Sales WHERE {Product.Food, Product.Drink.Tea}", "DRILLTHROUGH MAXROWS 3 SELECT FROM Sales",
		"SELECT * FROM $SYSTEM.MDSCHEMA_MEASURES",
	} {
		p.root(p.execute(mdx))
	}
	p.properties = "<Format>Tabular</Format>"
	p.root(p.execute(mixed))
	p.validate()
}

func TestRestrictions(t *testing.T) {
	p := &peer{t: t, url: serveShop(t, xmlaserver.Options{})}
	for want, restrictions := range map[string][]string{
		"Drink,Food":      {"LEVEL_UNIQUE_NAME", "[Product].[Family]", "SCHEMA_NAME", ""},
		"Tea,Rice":        {"MEMBER_UNIQUE_NAME", "[Product].[Drink].[Tea]", "MEMBER_UNIQUE_NAME", "[Product].[Food].[Rice]"},
		"Wine,Soup":       {"MEMBER_UNIQUE_NAME", "<Value>[Product].[Drink].[Wine]</Value><Value>[Product].[Food].[Soup]</Value>"},
		"Juice,Wine":      {"MEMBER_UNIQUE_NAME", "[Product].[Drink].[Tea]", "TREE_OP", "2"},
		"All,Drink":       {"MEMBER_UNIQUE_NAME", "[Product].[Drink].[Tea]", "TREE_OP", "32"},
		"Bread,Rice,Soup": {"MEMBER_UNIQUE_NAME", "[Product].[Food]", "TREE_OP", "16"},
		"Price":           {"MEMBER_UNIQUE_NAME", "[Measures].[Price]", "TREE_OP", "8", "MEMBER_TYPE", "4"},
		`R&D <"Lab">]`:    {"DIMENSION_UNIQUE_NAME", "[Zone]", "MEMBER_NAME", `r&amp;d &lt;"lab">]`},
		"":                {"MEMBER_UNIQUE_NAME", "[Product].[Nothing]"},
	} {
		if got := p.column(p.discover("MDSCHEMA_MEMBERS", restrictions...), "MEMBER_NAME"); got != want {
			t.Errorf("%q gives %s, want %s", restrictions, got, want)
		}
	}
	if got := p.column(p.discover("MDSCHEMA_MEASURES", "MEASURE_IS_VISIBLE", "0"), "MEASURE_NAME"); got != "Growth Goal" {
		t.Errorf("the hidden measures are %s", got)
	}
	p.wantFault(p.discover("MDSCHEMA_CUBS"), "did you mean MDSCHEMA_CUBES")
	p.wantFault(p.discover("MDSCHEMA_CUBES", "CUBE_NAM", "Sales"), "did you mean CUBE_NAME")
}

func TestExecuteProperties(t *testing.T) {
	p := &peer{t: t, url: serveShop(t, xmlaserver.Options{})}
	const mdx = "SELECT Measures.Units ON 0, Product.Family.Members ON 1 FROM Sales"
	p.properties = "<Format>Tabular</Format>"
	if got, want := p.column(p.execute(mdx),
		"_x005B_Measures_x005D_._x005B_Units_x005D_"), fmt.Sprint(units("Drink"), ",", units("Food")); got != want {
		t.Errorf("the flattened result is %s, want %s", got, want)
	}
	p.properties = "<Content>Data</Content><BeginRange>1</BeginRange>"
	if root := p.root(p.execute(mdx)); root.Child("schema") != nil || len(root.Child("CellData").Children) != 1 {
		t.Errorf("Content and BeginRange are not honoured: %s", p.replies[len(p.replies)-1])
	}
	p.properties = "<Catalog>Shp</Catalog>"
	p.wantFault(p.execute(mdx), "did you mean Shop")
	p.properties = ""
	reply := p.call("Execute", `<Command><Statement>SELECT StrToMember(@who) ON 0 FROM Sales WHERE Measures.Units</Statement></Command>
		<Parameters><Parameter><Name>who</Name><Value xsi:type="xsd:string">[Product].[Food]</Value></Parameter></Parameters>`)
	if got, want := p.cells(reply), expect(nil, "Food"); got != want {
		t.Errorf("with a parameter: %s, want %s", got, want)
	}
	fault := p.execute("SELECT Product.Fod ON 0 FROM Sales").Child("Body", "Fault")
	if e := fault.Child("detail", "Error"); e.Attr("ErrorCode") != "2689597442" || e.Value("Location", "Start", "Line") != "1" ||
		fault.Value("faultactor") == "" {
		t.Errorf("the fault is %s", p.replies[len(p.replies)-1])
	}
}

func asUser(r *http.Request) (xmlaserver.Caller, error) {
	user := r.Header.Get("User")
	return xmlaserver.Caller{User: user, Admin: user == "admin" || user == "dba", Bindings: user == "dba"}, nil
}

func TestSessions(t *testing.T) {
	url := serveShop(t, xmlaserver.Options{Identify: asUser, MaxSessions: 2})
	ann := &peer{t: t, url: url, http: http.Header{"User": {"ann"}}}
	other := &peer{t: t, url: url, http: http.Header{"User": {"ann"}}}
	const create, use = "CREATE MEMBER Sales.Measures.Twice AS Measures.Units * 2", "SELECT Mine ON 0 FROM Sales WHERE Measures.Twice"
	ann.wantFault(ann.execute(create), "BeginSession")
	ann.beginSession()
	other.beginSession()
	ann.root(ann.execute(create))
	ann.root(ann.execute("CREATE SET Sales.Mine AS {Product.Food}"))
	if got, want := ann.cells(ann.execute(use)), fmt.Sprint("Food=", 2*units("Food")); got != want {
		t.Errorf("in the session: %s, want %s", got, want)
	}
	if got := ann.column(ann.discover("MDSCHEMA_SETS"), "SET_NAME"); got != "Best Items,Mine" {
		t.Errorf("the session's sets are %s", got)
	}
	if faultOf(other.execute(use)) == "" {
		t.Error("another session sees the member")
	}
	bob := &peer{t: t, url: url, http: http.Header{"User": {"bob"}}, header: ann.header}
	bob.wantFault(bob.execute(use), "session ID cannot be found")
	bob.header = "<BeginSession/>"
	bob.root(bob.execute(""))
	ann.wantFault(ann.execute(""), "session ID cannot be found") // she had two, and this was the staler
	bob.wantFault(bob.execute(""), "limit of 2 sessions")
}

func TestSessionsExpire(t *testing.T) {
	p := &peer{t: t, url: serveShop(t, xmlaserver.Options{SessionIdle: time.Millisecond})}
	p.beginSession()
	time.Sleep(5 * time.Millisecond)
	p.wantFault(p.execute(""), "expired")
}

// shutGate has no worker, and tells of each request that waits for one.
type shutGate struct {
	remote.OpenGate
	waiting chan struct{}
}

func (g shutGate) Admit(ctx context.Context, _ remote.Shape, _ context.CancelCauseFunc) (context.Context, remote.Ticket, error) {
	g.waiting <- struct{}{}
	<-ctx.Done()
	return nil, nil, ctx.Err()
}

func TestCancelAndTimeout(t *testing.T) {
	waiting := make(chan struct{}, 1)
	path := buildShop(t)
	p := &peer{t: t, url: listen(t, handlerFor(t, path, xmlaserver.Options{Gate: shutGate{waiting: waiting}}))}
	id := p.beginSession()
	done := make(chan struct{})
	go func() {
		defer close(done)
		<-waiting
		canceller := &peer{t: t, url: p.url}
		canceller.wantFault(canceller.call("Execute", "<Command><Cancel><SessionID>"+id+"</SessionID></Cancel></Command>"), "")
	}()
	p.wantFault(p.execute("SELECT FROM Sales"), "cancelled")
	<-done

	p = &peer{t: t, url: listen(t, handlerFor(t, path, xmlaserver.Options{Gate: shutGate{waiting: waiting}, Timeout: time.Millisecond}))}
	p.wantFault(p.execute("SELECT FROM Sales"), "time limit of 1ms")
}

func TestBadRequests(t *testing.T) {
	p := &peer{t: t, url: serveShop(t, xmlaserver.Options{MaxRequestBytes: 4096})}
	for words, content := range map[string]string{
		"no XML element":      "",
		"not valid XML":       "<Envelope><Body>",
		"Discover or Execute": envelope("", "<Other/>"),
		"limit of 4096 bytes": envelope("", strings.Repeat(" ", 5000)),
		"more than 64 deep":   strings.Repeat("<a>", 100),
		"more than 128 elem":  envelope("", strings.Repeat("<a/>", 300)),
		"and attributes":      envelope("", "<a "+strings.Repeat(`b="" `, 300)+"/>"),
		"document type":       `<!DOCTYPE a [<!ENTITY e SYSTEM "testdata/rent.csv">]>` + envelope("", "&e;"),
		"Alter is not":        envelope("", "<Execute><Command><Alter/></Command></Execute>"),
	} {
		p.wantFault(p.post(content), words)
	}
	p.wantFault(p.execute("CREATE GLOBAL CUBE c STORAGE 'c.cub' FROM Sales (MEASURE Sales.Units, DIMENSION Sales.Geo)"),
		"does not make cube files")
	p.root(p.post("\uFEFF" + envelope("", "<Execute><Command><Statement/></Command></Execute>")))
}

func TestOrigins(t *testing.T) {
	handler := handlerFor(t, buildShop(t), xmlaserver.Options{Origins: []string{"https://app.example"}})
	for origin, want := range map[string]int{"https://app.example": http.StatusNoContent, "https://other.example": http.StatusForbidden} {
		request := httptest.NewRequest(http.MethodOptions, "/xmla", nil)
		response := httptest.NewRecorder()
		request.Header.Set("Origin", origin)
		handler.ServeHTTP(response, request)
		if allowed := response.Header().Get("Access-Control-Allow-Origin") == origin; response.Code != want ||
			allowed != (want == http.StatusNoContent) {
			t.Errorf("%s: status %d, headers %v", origin, response.Code, response.Header())
		}
	}
}

func FuzzRequest(f *testing.F) {
	for _, body := range []string{
		`<Discover><RequestType>MDSCHEMA_MEMBERS</RequestType><Restrictions><RestrictionList>` +
			`<MEMBER_UNIQUE_NAME>[Product].[Food]</MEMBER_UNIQUE_NAME><TREE_OP>63</TREE_OP></RestrictionList></Restrictions></Discover>`,
		`<Execute><Command><Statement>SELECT Geo.Size.Members DIMENSION PROPERTIES MEMBER_KEY ON 0 ` +
			`FROM Sales CELL PROPERTIES LANGUAGE</Statement>` +
			`</Command><Properties><PropertyList><Format>Tabular</Format><EndRange>2</EndRange></PropertyList></Properties></Execute>`,
		`<Execute><Command><Statement>SELECT DISTINCT TOP 2 CUBE_NAME FROM $SYSTEM.MDSCHEMA_LEVELS ` +
			`WHERE LEVEL_NUMBER > @n OR NOT LEVEL_IS_VISIBLE ORDER BY ` +
			`LEVEL_NAME DESC</Statement></Command><Parameters><Parameter><Name>n</Name><Value ` +
			`xsi:type="xsd:int">1</Value></Parameter></Parameters></Execute>`,
		`<Execute><Command><Cancel><SessionID>x</SessionID></Cancel></Command></Execute>`,
		`<Execute><Command><Batch Transaction="false"><Parallel MaxParallel="2">` +
			processCommand("ProcessAdd", salesGroup, queryBinding("SELECT 1")) + `</Parallel></Batch></Command></Execute>`,
		`<Execute>` + pushedChunk(true, 1) + `</Execute>`,
	} {
		f.Add(envelope("", body))
		f.Add(envelope("<BeginSession/>", body))
	}
	handler := handlerFor(f, buildShop(f), xmlaserver.Options{
		Timeout: time.Second, SessionIdle: time.Millisecond, Process: recording(new(recorded)),
		Identify: func(*http.Request) (xmlaserver.Caller, error) {
			return xmlaserver.Caller{Admin: true, Bindings: true}, nil
		},
	})
	f.Fuzz(func(t *testing.T, content string) {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/xmla", strings.NewReader(content)))
		reply, err := soap.Parse(response.Body, 1<<24)
		if err != nil || len(reply.Child("Body").All()) != 1 || strings.Contains(faultOf(reply), "internal error") {
			t.Fatalf("%v: %s", err, faultOf(reply))
		}
	})
}

func TestDefinitionsPastTheLimitsAreRefused(t *testing.T) {
	url := serveShop(t, xmlaserver.Options{MaxRequestBytes: 4096, MaxDefinedBytes: 10_000})
	define := func(p *peer) *soap.Element {
		return p.execute("CREATE SET Sales.Mine AS {Product.Food}" + strings.Repeat(" ", 3000))
	}
	peers := make([]*peer, 4)
	for i := range peers {
		peers[i] = &peer{t: t, url: url}
		peers[i].beginSession()
	}
	for _, p := range peers[:3] {
		p.root(define(p))
	}
	peers[0].wantFault(define(peers[0]), "this session's definitions would pass the limit of 4096 bytes")
	peers[3].wantFault(define(peers[3]), "all sessions would pass the server's limit of 10000 bytes")
}
