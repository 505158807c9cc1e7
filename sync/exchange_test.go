package sync_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

var update = flag.Bool("update", false, "rewrite testdata/exchange.txt")

// tiny is a database of two cities, which has one answer to each kind of request.
type tiny struct{ remote.OpenGate }

var (
	tinySlice = &olap.Slice{Rows: 2, Members: [][]uint32{{0, 1}}, Values: []olap.Values{{Ints: []int64{10, -3}}}}
	tinyPage  = &olap.Page{Text: "OsloParis", Ends: []uint32{4, 9}}
	tinyTime  = time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)
)

func (tiny) Snapshot(context.Context) (olap.Snapshot, error) { return tiny{}, nil }
func (tiny) Close() error                                    { return nil }
func (tiny) Freshness() olap.Freshness                       { return olap.Freshness{AsOf: tinyTime} }

func (tiny) Version() *olap.Version {
	return &olap.Version{
		ID:         "v1",
		Time:       tinyTime,
		Database:   "d",
		Schema:     1,
		Dimensions: []olap.Stamp{2},
		Partitions: [][]olap.Partition{{{Name: "p", Stamp: 3, Rows: 2}}},
	}
}

func (tiny) Schema() *olap.Schema {
	geo := olap.Label{Name: "Geo"}
	city := olap.Label{Name: "City"}
	sales := olap.Label{Name: "Sales"}
	return &olap.Schema{
		Name:        "Shop",
		Dimensions:  []olap.Dimension{{Label: geo, Attributes: []olap.Attribute{{Name: "City"}}, Hierarchies: []olap.HierarchyID{0}}},
		Hierarchies: []olap.Hierarchy{{Label: geo, Levels: []olap.LevelID{0}, AllName: "All"}},
		Levels:      []olap.Level{{Label: city, Count: 2, KeyTypes: []olap.Type{olap.Text}}},
		Groups:      []olap.MeasureGroup{{Name: "Sales", Links: []olap.Link{{}}}},
		Measures:    []olap.Measure{{Label: olap.Label{Name: "Units"}, Type: olap.Integer}},
		Cubes:       []olap.Cube{{Label: sales, Dimensions: []olap.DimensionID{0}, Measures: []olap.MeasureID{0}}},
	}
}

func (tiny) Read(context.Context, olap.Batch) (olap.Reply, error) {
	return olap.Reply{Slices: []*olap.Slice{tinySlice}, Origins: []olap.Origin{{Where: "facts", RowsRead: 2}},
		Pages: []*olap.Page{tinyPage}}, nil
}

func (tiny) Facts(context.Context, olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) { yield(tinySlice, nil) }
}

func (tiny) Observe(context.Context, string, time.Duration, error) {}

func (tiny) Execute(_ context.Context, _ olap.Snapshot, s remote.Statement) (*olap.Cellset, error) {
	if s.Text != "SELECT FROM Sales" {
		return nil, &olap.Error{Kind: olap.ErrUnknownName, Message: "there is no such cube", Suggestion: "[Sales]"}
	}
	return &olap.Cellset{Cube: "Sales", Cells: []olap.Cell{{Value: olap.IntValue(7)}}}, nil
}

// tap stands between a client and a server, and writes down each frame.
type tap struct {
	server string
	mu     sync.Mutex
	lines  []string
}

func (p *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protocols := websocket.Subprotocols(r)
	far, response, err := (&websocket.Dialer{Subprotocols: protocols}).Dial(p.server+r.URL.RequestURI(), nil)
	if err != nil {
		return
	}
	defer response.Body.Close()
	near, err := (&websocket.Upgrader{Subprotocols: []string{far.Subprotocol()}}).Upgrade(w, r, nil)
	if err != nil {
		far.Close()
		return
	}
	p.note("0 > GET %s %s", r.URL.RequestURI(), protocols)
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { p.carry(far, near, "<") })
	p.carry(near, far, ">")
}

func (p *tap) carry(from, to *websocket.Conn, way string) {
	defer to.Close()
	for kind, data, err := from.ReadMessage(); err == nil; kind, data, err = from.ReadMessage() {
		frame, _ := wire.ParseFrame(data)
		p.note("%d %s %x", frame.Call, way, data)
		_ = to.WriteMessage(kind, data) // a frame that is lost fails its call
	}
}

func (p *tap) note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines, fmt.Sprintf(format, args...))
}

// transcript orders the frames by call, the client's first, since the two ways may cross.
func (p *tap) transcript() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := func(line string) string { return strings.Replace(line[:3], "<", "~", 1) }
	return slices.SortedStableFunc(slices.Values(p.lines), func(a, b string) int { return strings.Compare(key(a), key(b)) })
}

// Both ends must go on sending these very frames, or else the protocol needs a new name.
func TestTheRecordedExchange(t *testing.T) {
	handler := pivotsync.NewHandler(
		pivotsync.HandlerOptions{Heartbeat: time.Minute, Open: func(*http.Request, string, []string) (pivotsync.Access, error) {
			return pivotsync.Access{Source: tiny{}, Databases: []string{"Shop"}}, nil
		}})
	server := httptest.NewServer(handler)
	defer server.Close()
	defer handler.Close()
	p := &tap{server: "ws" + strings.TrimPrefix(server.URL, "http")}
	front := httptest.NewServer(p)
	defer front.Close()
	client, err := pivotsync.Dial(t.Context(), "ws"+strings.TrimPrefix(front.URL, "http"), pivotsync.Options{
		Database: "Shop", Roles: []string{"North"}, PingPeriod: time.Hour,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	converse(t, client.(remote.Client))

	const golden = "testdata/exchange.txt"
	got := strings.Join(p.transcript(), "\n") + "\n"
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(golden); err != nil || !slices.Equal(strings.Fields(got), strings.Fields(string(want))) {
		t.Errorf("the exchange differs from %s (%v):\n%s", golden, err, got)
	}
}

// converse makes each kind of call, and ends with a check that finds nothing new.
func converse(t *testing.T, client remote.Client) {
	snap := olaptest.Pin(t, client)
	units := []olap.MeasureID{0}
	cities := []olap.LevelID{0}
	reply := olaptest.Read(t, snap, olap.Batch{
		Slices: []olap.Request{{Measures: units, Grain: cities}}, Pages: []olap.PageRequest{{Field: olap.NameField}},
	})
	if !reflect.DeepEqual(snap.Schema(), tiny{}.Schema()) || !reflect.DeepEqual(reply.Slices[0], tinySlice) ||
		!reflect.DeepEqual(reply.Pages[0], tinyPage) {
		t.Errorf("the schema is %+v, and the reply %+v", snap.Schema(), reply)
	}
	for chunk, err := range snap.Facts(t.Context(), olap.FactRequest{Measures: units, Levels: cities}) {
		if err != nil || !reflect.DeepEqual(chunk, tinySlice) {
			t.Errorf("the facts are %+v (%v)", chunk, err)
		}
	}
	if result, err := client.Execute(t.Context(), remote.Statement{Version: "v1", Text: "SELECT FROM Sales"}); err != nil ||
		result.Cells[0].Value != olap.IntValue(7) {
		t.Errorf("the result is %+v (%v)", result, err)
	}
	if _, err := client.Execute(t.Context(),
		remote.Statement{Version: "v1", Text: "SELECT FROM Sale"}); !errors.Is(err, olap.ErrUnknownName) {
		t.Errorf("the mistake is %v", err)
	}
	if err := client.Refresh(t.Context()); err != nil {
		t.Error(err)
	}
}
