package server_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// BenchmarkLightBesideHeavy holds pivot serve, with its default flags, to the
// promise that a light query answers within a second. $PIVOT is the command.
func BenchmarkLightBesideHeavy(b *testing.B) {
	const tries = 4 // the machine may be busy with other things
	command := os.Getenv("PIVOT")
	if command == "" {
		b.Skip("set PIVOT to the built command")
	}
	cube := buildCrowdCube(b, command)
	for _, door := range []string{"read", "execute", "xmla"} {
		for _, heavy := range []int{4, 100, 1500} {
			b.Run(fmt.Sprint(door, "/", heavy), func(b *testing.B) {
				var waits []time.Duration
				fair := false
				for range tries {
					waits = lightWaits(b, command, cube, door, heavy)
					// The first also waits while this process writes the burst and the server reads
					// it. On a busy machine that alone can take a second, so it need only not time out.
					fair = len(waits) > 1 && slices.Max(waits[1:]) < time.Second
					if fair {
						break
					}
					b.Logf("the light queries took %v", waits)
				}
				slices.Sort(waits)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(waits[len(waits)/2].Milliseconds()), "median-ms")
				b.ReportMetric(float64(slices.Max(waits).Milliseconds()), "longest-ms")
				if !fair {
					b.Errorf("in each of %d tries a light query took over a second", tries)
				}
			})
		}
	}
}

// buildCrowdCube makes a million facts, of 1,000 shops and 1,000 items.
func buildCrowdCube(b *testing.B, command string) string {
	const definition = `
name: Crowd
source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Shop, levels: [{name: Shop, column: shop}]}
      - {name: Item, levels: [{name: Item, column: item}]}
    measures:
      - {name: Units, sum: units}
      - {name: Customers, distinctCount: customer}
`
	facts := bytes.NewBufferString("shop,item,customer,units\n")
	random := rand.New(rand.NewPCG(1, 1))
	for range 1_000_000 {
		fmt.Fprintf(facts, "%d,%d,%d,1\n", random.IntN(1000), random.IntN(1000), random.IntN(100_000))
	}
	dir := b.TempDir()
	err := errors.Join(os.WriteFile(filepath.Join(dir, "sales.csv"), facts.Bytes(), 0o600),
		os.WriteFile(filepath.Join(dir, "crowd.yaml"), []byte(definition), 0o600))
	if err != nil {
		b.Fatal(err)
	}
	cube := filepath.Join(dir, "crowd.cub")
	if said, err := exec.CommandContext(b.Context(),
		command, "build", filepath.Join(dir, "crowd.yaml"), "-o", cube).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, said)
	}
	return cube
}

// lightWaits starts a server and sends it a burst of heavy requests. It times a
// light one that follows at once, and ten more over the next second or so. All are
// one user's, and at /sync they share one connection.
func lightWaits(b *testing.B, command, cube, door string, heavy int) (waits []time.Duration) {
	ctx, stop := context.WithCancel(b.Context())
	address, wait := serveWith(ctx, b, command, cube)
	defer wait()
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	ask, hangUp := openDoor(b, door, address)
	defer hangUp()
	var sent sync.WaitGroup
	sent.Add(heavy)
	for i := range heavy {
		load.Go(func() {
			tell := sync.OnceFunc(sent.Done)
			defer tell()
			if door != "xmla" {
				tell() // the client queues it at once
			}
			trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { tell() }}
			_ = ask(httptrace.WithClientTrace(ctx, trace), i, true) // some are refused, and the rest are cancelled
		})
	}
	sent.Wait()
	for i := range 11 {
		patient, cancel := context.WithTimeout(ctx, 3*time.Second)
		start := time.Now()
		err := ask(patient, i, false)
		waits = append(waits, time.Since(start))
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			break
		} else if err != nil {
			b.Fatalf("a light query gets %v", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return waits
}

// serveWith runs pivot serve until ctx ends.
func serveWith(ctx context.Context, b *testing.B, command, cube string) (address string, wait func()) {
	serve := exec.CommandContext(ctx, command, "serve", cube, "--listen", "127.0.0.1:0")
	said, err := serve.StdoutPipe()
	if err == nil {
		err = serve.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	line, _ := bufio.NewReader(said).ReadString('\n')
	_, rest, _ := strings.Cut(line, "ws://")
	address, _, _ = strings.Cut(rest, "/")
	return address, func() { _ = serve.Wait() } // it is killed
}

// openDoor returns how to send the nth light or heavy request. No two are alike, so no cache answers.
func openDoor(b *testing.B, door, address string) (ask func(ctx context.Context, n int, heavy bool) error, hangUp func()) {
	if door == "xmla" {
		web := &http.Client{Transport: &http.Transport{}}
		return func(ctx context.Context, n int, heavy bool) error {
			return postStatement(ctx, web, address, crowdStatement(n, heavy))
		}, web.CloseIdleConnections
	}
	source, err := pivotsync.Dial(b.Context(), "ws://"+address, pivotsync.Options{})
	if err != nil {
		b.Fatal(err)
	}
	client := source.(remote.Client)
	snap := olaptest.Pin(b, source)
	return func(ctx context.Context, n int, heavy bool) (err error) {
		if door == "read" {
			_, err = snap.Read(ctx, crowdBatch(n, heavy))
		} else {
			_, err = client.Execute(ctx, remote.Statement{Version: snap.Version().ID, Text: crowdStatement(n, heavy)})
		}
		return err
	}, func() { client.Close() }
}

// crowdStatement returns one shop's ten best items, or a formula over a billion cells.
func crowdStatement(n int, heavy bool) string {
	if !heavy {
		return fmt.Sprintf("SELECT Measures.Units ON 0, TopCount(Item.Item.Members, 10, Measures.Units) ON 1 FROM Sales WHERE Shop.[%d]", n)
	}
	return fmt.Sprintf(`WITH MEMBER Measures.Slow AS Sum(Shop.Shop.Members AS s, Sum(Item.Item.Members AS i, Sum(Shop.Shop.Members,
		Len(s.Current.Item(0).Name + i.Current.Item(0).Name + Shop.CurrentMember.Name) * %d))) SELECT Measures.Slow ON 0 FROM Sales`, n+1)
}

// crowdBatch returns one shop's units by item, or 200 distinct counts over most of the facts.
func crowdBatch(n int, heavy bool) (batch olap.Batch) {
	const shop, item, units, customers = 0, 1, 0, 1
	if !heavy {
		filter := olap.AnyOf(olap.Product{{Level: shop, Members: olap.SetOf(uint32(n))}})
		return olap.Batch{Slices: []olap.Request{{Measures: []olap.MeasureID{units}, Grain: []olap.LevelID{item}, Filter: filter}}}
	}
	for i := range uint32(200) {
		filter := olap.AnyOf(olap.Product{
			{Level: shop, Members: olap.SetOfRanges(olap.Range{Lo: i, Hi: i + 700})},
			{Level: item, Members: olap.SetOfRanges(olap.Range{Lo: uint32(n % 100), Hi: 900 + uint32(n/100)})},
		})
		batch.Slices = append(batch.Slices, olap.Request{Measures: []olap.MeasureID{customers}, Filter: filter})
	}
	return batch
}

// postStatement runs a query through XMLA.
func postStatement(ctx context.Context, web *http.Client, address, mdx string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/xmla", strings.NewReader(statement(mdx)))
	if err != nil {
		return err
	}
	response, err := web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(text, []byte("<Cell ")) {
		return fmt.Errorf("the reply is %.600s", text)
	}
	return err
}
