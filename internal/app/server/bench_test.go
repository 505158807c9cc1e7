package server_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/demo"
	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/provider"
)

func serveDemo(b testing.TB) *running {
	b.Helper()
	path, err := demo.Build(b.Context(), b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	return serveFile(b, server.Options{Queue: 1000}, path)
}

// drillDown returns the 50 different statements of a session in a pivot table.
// For each of five slicers it opens three years and two quarters of each in
// turn, against a geography or a product hierarchy that is opened too.
func drillDown(t testing.TB, conn *provider.Conn) (steps []string) {
	t.Helper()
	members := func(of string) (names []string) {
		found, err := conn.Members(t.Context(), provider.MemberQuery{Cube: "Sales", Of: of})
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range found {
			names = append(names, m.UniqueName)
		}
		return names
	}
	years := members("[Date].[Year]")
	quarters := members("[Date].[Quarter]")
	countries := members("[Geo].[Country]")
	categories := members("[Product].[Category]")
	for _, view := range []struct {
		columns []string
		slicer  string
	}{
		{countries, "[Measures].[Revenue]"},
		{countries, "[Measures].[Profit]"},
		{countries, "([Measures].[Revenue], " + categories[0] + ")"},
		{categories, "([Measures].[Units], " + countries[1] + ")"},
		{categories, "([Measures].[Margin], " + members("[Channel].[Channel]")[0] + ")"},
	} {
		var open []string
		last := len(years) - 1
		for _, click := range []string{
			"", years[last], quarters[4*last], view.columns[0], quarters[4*last+1], view.columns[1], years[last-1],
			quarters[4*last-1], view.columns[2], quarters[4*last-2],
		} {
			open = append(open, click)
			axis := func(top []string) string {
				set := "{" + strings.Join(top, ", ") + "}"
				for _, member := range open[1:] {
					if slices.Contains(top, member) || slices.Contains(quarters, member) && slices.Equal(top, years) {
						set = "DrilldownMember(" + set + ", {" + member + "})"
					}
				}
				return set
			}
			steps = append(steps, fmt.Sprintf("SELECT NON EMPTY %s ON 0, NON EMPTY %s ON 1 FROM Sales WHERE %s",
				axis(view.columns), axis(years), view.slicer))
		}
	}
	return steps
}

// BenchmarkDrillDown replays the session over a link of 50 ms, from an empty client cache.
func BenchmarkDrillDown(b *testing.B) {
	r := serveDemo(b)
	steps := drillDown(b, connect(b, r.address))
	link := olaptest.NewLink(b, r.address, 50*time.Millisecond)
	for _, setting := range []string{"On", "Off"} {
		b.Run("cache="+setting, func(b *testing.B) {
			trips := 0
			for b.Loop() {
				b.StopTimer()
				conn := connect(b, "Data Source="+link.URL()+";Client Cache="+setting)
				b.StartTimer()
				for _, mdx := range steps {
					trips += ask(b, conn, mdx).Stats.RoundTrips
				}
			}
			b.ReportMetric(float64(trips)/float64(b.N), "trips/op")
		})
	}
}

// BenchmarkCrowd has 200 clients ask without a pause for a minute, and checks
// every answer. They keep no slices, and half evaluate on the server. The heap
// is that of the clients and the server together.
func BenchmarkCrowd(b *testing.B) {
	const clients = 200
	r := serveDemo(b)
	first := connect(b, r.address)
	steps := drillDown(b, first)
	want := map[string]string{}
	for _, mdx := range steps {
		want[mdx] = cells(ask(b, first, mdx))
	}
	conns := make([]*provider.Conn, clients)
	for i := range conns {
		conns[i] = connect(b, "Data Source="+r.address+";Client Cache=Off;Execution Location="+[]string{"Client", "Server"}[i%2])
	}
	for b.Loop() {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		var answers atomic.Int64
		var work sync.WaitGroup
		for i, conn := range conns {
			work.Go(func() {
				for random := olaptest.Rand(uint64(i)); ctx.Err() == nil; answers.Add(1) {
					mdx := steps[random.IntN(len(steps))]
					if result, err := conn.Query(b.Context(), mdx); err != nil || cells(result) != want[mdx] {
						b.Errorf("client %d got a wrong answer, or %v", i, err)
						return
					}
				}
			})
		}
		var peaks [2]uint64 // in each half of the minute
		for start := time.Now(); ctx.Err() == nil; time.Sleep(time.Second) {
			r.log.forget()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			half := min(time.Since(start)/(30*time.Second), 1)
			peaks[half] = max(peaks[half], memory.HeapAlloc)
		}
		work.Wait()
		cancel()
		b.ReportMetric(float64(answers.Load())/60, "answers/s")
		b.ReportMetric(float64(peaks[0]>>20), "first-half-MiB")
		b.ReportMetric(float64(peaks[1]>>20), "second-half-MiB")
	}
}
