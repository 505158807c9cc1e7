package xmlatest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/xmlaprocess"
	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/localcube"
)

const (
	salesGroup = "<DatabaseID>Shop</DatabaseID><CubeID>Sales</CubeID><MeasureGroupID>Sales</MeasureGroupID>"
	totalUnits = "SELECT FROM Sales WHERE Measures.Units"
)

func processCommand(kind, object, more string) string {
	return `<Process xmlns="http://schemas.microsoft.com/analysisservices/2003/engine"><Object>` + object + "</Object><Type>" + kind +
		"</Type>" + more + "</Process>"
}

func queryBinding(sql string) string {
	return "<Bindings><Binding>" + salesGroup + `<Source xsi:type="QueryBinding"><DataSourceID>Shop</DataSourceID><QueryDefinition>` +
		sql + "</QueryDefinition></Source></Binding></Bindings>"
}

// pushedChunk is the content of an Execute that pushes one sale.
func pushedChunk(last bool, units any) string {
	const source = `<DataSource xsi:type="PushedDataSource"><root Parameter="InputRowset"/><EndOfData ` +
		`Parameter="EndOfInputRowset"/></DataSource>`
	return fmt.Sprintf(`<Command>%s</Command><Parameters>
		<Parameter><Name>EndOfInputRowset</Name><Value xsi:type="xsd:boolean">%t</Value></Parameter>
		<Parameter><Name>InputRowset</Name><Value xmlns="urn:schemas-microsoft-com:xml-analysis:rowset">
			<xsd:schema><xsd:complexType name="row"><xsd:sequence>
				<xsd:element name="date" type="xsd:dateTime"/><xsd:element name="units" type="xsd:int"/>
					<xsd:element name="amount" type="xsd:decimal"/>
			</xsd:sequence></xsd:complexType></xsd:schema>
			<row><date>2024-05-01T00:00:00</date><store>1</store><clerk>2</clerk><family>Food</family>
				<item>Rice</item><units>%v</units><amount>1.5</amount><buyer>1</buyer></row>
		</Value></Parameter></Parameters>`, processCommand("ProcessAdd", salesGroup, source), last, units)
}

// recorded is the last batch that a processor was given.
type recorded struct {
	commands []localcube.Command
	options  localcube.ProcessOptions
}

func recording(r *recorded) xmlaserver.Processor {
	return xmlaprocess.New(
		func(_ context.Context, _ string, commands []localcube.Command, options localcube.ProcessOptions) (*localcube.Report, error) {
			*r = recorded{commands, options}
			return &localcube.Report{}, nil
		})
}

func TestBatchIsMapped(t *testing.T) {
	var got recorded
	p := &peer{t: t, url: serveShop(t, xmlaserver.Options{Identify: asUser, Process: recording(&got)}), http: http.Header{"User": {"dba"}}}
	run := func(command string) string { return faultOf(p.call("Execute", "<Command>"+command+"</Command>")) }
	batch := `<Batch Transaction="false" ProcessAffectedObjects="true"><Parallel MaxParallel="3">` +
		processCommand("ProcessUpdate", "<DatabaseID>shop</DatabaseID><DimensionID>Geo</DimensionID>", "") +
		processCommand("ProcessData", salesGroup+"<PartitionID>Jan</PartitionID>", "") + "</Parallel>" +
		processCommand("ProcessAdd", salesGroup, "") + processCommand("ProcessDefault", "<DatabaseID>Shop</DatabaseID>", "") +
		queryBinding("SELECT 1") + "</Batch>"
	if fault := run(batch); fault != "" {
		t.Fatal(fault)
	}
	var words []string
	for _, c := range got.commands {
		words = append(words, strings.TrimSpace(fmt.Sprint(c.Type, " ", c.Object, " ", c.Table.SQL)))
	}
	if want := "update dimension:Geo, data Sales/Jan, add group:Sales SELECT 1, default"; strings.Join(words, ", ") != want {
		t.Errorf("the commands are %q, want %s", words, want)
	}
	if o := got.options; !o.Separately || !o.Affected || o.MaxParallel != 3 || o.DryRun {
		t.Errorf("the options are %+v", o)
	}
	for words, command := range map[string]string{
		"must be ProcessFull":  processCommand("ProcessDrop", salesGroup, ""),
		"PartitionID is empty": processCommand("ProcessClear", salesGroup+"<PartitionID/>", ""),
		"PartitionId is not":   processCommand("ProcessClear", salesGroup+"<PartitionId>Jan</PartitionId>", ""),
		"no database":          processCommand("ProcessFull", "<DatabaseID>Other</DatabaseID>", ""),
		"there is none for":    processCommand("ProcessFull", salesGroup, queryBinding("SELECT 1")),
		"lies outside it": processCommand("ProcessAdd", salesGroup,
			strings.NewReplacer("QueryBinding", "TableBinding", "QueryDefinition", "DbTableName").Replace(queryBinding("../other.csv"))),
		"holds no Process": "<Parallel/>",
		"Delete is not":    "<Batch><Delete/></Batch>",
		"true or false":    `<Batch Transaction="maybe"/>`,
	} {
		if fault := run(command); !strings.Contains(fault, words) {
			t.Errorf("%s: %q, want a fault with %q", command, fault, words)
		}
	}
}

func TestProcessingNeedsPermission(t *testing.T) {
	var got recorded
	path := buildShop(t)
	full := "<Command>" + processCommand("ProcessFull", salesGroup, "") + "</Command>"
	p := &peer{t: t, url: listen(t, handlerFor(t, path, xmlaserver.Options{Identify: asUser})), http: http.Header{"User": {"dba"}}}
	p.wantFault(p.call("Execute", full), "not enabled")
	p.url = listen(t, handlerFor(t, path, xmlaserver.Options{Identify: asUser, Process: recording(&got)}))
	p.http.Set("User", "ann")
	p.wantFault(p.call("Execute", full), "administrator")
	p.http.Set("User", "admin")
	p.wantFault(p.call("Execute", "<Command>"+processCommand("ProcessAdd", salesGroup, queryBinding("SELECT 1"))+"</Command>"),
		"permission")
	if got.commands != nil {
		t.Errorf("%v was run", got.commands)
	}
}

func TestProcessingChangesTheCube(t *testing.T) {
	path := buildShop(t)
	processor := xmlaprocess.New(func(
		ctx context.Context, _ string, commands []localcube.Command, options localcube.ProcessOptions,
	) (*localcube.Report, error) {
		return localcube.Process(ctx, path, commands, options)
	})
	p := &peer{
		t:    t,
		url:  listen(t, handlerFor(t, path, xmlaserver.Options{Identify: asUser, Process: processor})),
		http: http.Header{"User": {"dba"}},
	}
	run := func(command string) string { return faultOf(p.call("Execute", "<Command>"+command+"</Command>")) }
	gained := func(step, fault string, want int) {
		t.Helper()
		if got, want := p.cells(p.execute(totalUnits)), fmt.Sprint("=", units()+want); got != want || fault != "" {
			t.Fatalf("%s: %s, want %s; fault %q", step, got, want, fault)
		}
	}

	p.properties = "<ImpactAnalysis>true</ImpactAnalysis>"
	impact := p.column(p.call("Execute", "<Command>"+processCommand("ProcessFull", "<DimensionID>Geo</DimensionID>", "")+"</Command>"),
		"IMPACT")
	p.properties = ""
	if !strings.Contains(impact, "cleared") {
		t.Errorf("the impact is %s", impact)
	}
	gained("impact analysis", "", 0)

	empty := processCommand("ProcessClear", salesGroup, "")
	missing := processCommand("ProcessAdd", salesGroup, queryBinding("SELECT * FROM nowhere"))
	if run("<Batch>"+empty+missing+"</Batch>") == "" {
		t.Error("a batch with a bad query succeeded")
	}
	gained("a failed transaction", "", 0)

	const late = "date,store,clerk,family,item,units,amount,buyer\n2024-03-01,1,1,Food,Rice,1000,1.00,1\n" +
		"2024-03-01,1,1,Food,Rice,5,1.00,1\n"
	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "late.csv"), []byte(late), 0o600))
	gained("a binding", run(processCommand("ProcessAdd", salesGroup, queryBinding("SELECT * FROM late WHERE units > 10"))), 1000)

	p.wantFault(p.call("Execute", pushedChunk(false, 200)), "session")
	p.beginSession()
	gained("the first chunk", faultOf(p.call("Execute", pushedChunk(false, 200))), 1000)
	p.wantFault(p.call("Execute", pushedChunk(true, "many")), "row 1, column units")
	gained("the last chunk", faultOf(p.call("Execute", pushedChunk(true, 30))), 1230)
	gained("one more", faultOf(p.call("Execute", pushedChunk(true, 4))), 1234)
	p.wantFault(p.call("Execute", pushedChunk(true, 4)), "came with the add of pushed rows")
	labelled := strings.Replace(pushedChunk(true, 4), "<Process ", `<Process Label="till 7, receipt 12" `, 1)
	gained("an equal sale, with a label", faultOf(p.call("Execute", labelled)), 1238)
	p.wantFault(p.call("Execute", labelled), "the label")

	gained("full",
		run(`<Batch ProcessAffectedObjects="true">`+processCommand("ProcessFull", "<DimensionID>Geo</DimensionID>", "")+"</Batch>"), 0)
}

func TestPushedRowsPastTheLimitsAreRefused(t *testing.T) {
	url := serveShop(t, xmlaserver.Options{Identify: asUser, MaxRequestBytes: 8000, Process: recording(new(recorded))})
	chunk := pushedChunk(false, 1)
	row := chunk[strings.Index(chunk, "<row>"):strings.Index(chunk, "</row>")] + "</row>"
	for want, content := range map[string]string{
		"limit of 2000 values":  strings.Replace(chunk, row, strings.Repeat(row, 15), 1),
		"limit of 256000 bytes": strings.Replace(chunk, "Rice", strings.Repeat("x", 5000), 1),
	} {
		p := &peer{t: t, url: url, http: http.Header{"User": {"dba"}}}
		p.beginSession()
		reply := p.call("Execute", content)
		for sent := 1; sent < 60 && faultOf(reply) == ""; sent++ {
			reply = p.call("Execute", content)
		}
		p.wantFault(reply, want)
	}
}
