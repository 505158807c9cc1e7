package engine_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// stopwatch is a context that times the gaps between the looks that one goroutine takes at it.
type stopwatch struct {
	context.Context
	start      time.Time
	last, read time.Duration // when it was last looked at, and when cpu was read
	cpu        time.Duration
	waiting    bool // on Done, so that the gap is none

	worstCPU, worstWall time.Duration
	where               string
}

func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t)
	return time.Duration(t.Nano())
}

func (s *stopwatch) Err() error {
	now := time.Since(s.start)
	if s.waiting || now-s.read > time.Millisecond {
		cpu := threadTime()
		if !s.waiting {
			s.worstWall = max(s.worstWall, now-s.last)
			if cpu-s.cpu > s.worstCPU {
				s.worstCPU = cpu - s.cpu
				s.where = callers()
			}
		}
		now = time.Since(s.start)
		s.cpu = threadTime()
		s.read = now
	}
	s.last = now
	s.waiting = false
	return nil
}

func (s *stopwatch) Done() <-chan struct{} {
	_ = s.Err()
	s.waiting = true
	return nil
}

func callers() string {
	pcs := make([]uintptr, 8)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	places := []string{}
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if file := path.Base(frame.File); file != "watcher.go" {
			places = append(places, fmt.Sprintf("%s:%d", file, frame.Line))
		}
	}
	return strings.Join(places, " < ")
}

// untimed leaves out the source's time, which has benchmarks of its own.
type untimed struct {
	olap.Snapshot
	watch *stopwatch
}

func (u untimed) Read(_ context.Context, batch olap.Batch) (olap.Reply, error) {
	u.watch.Done()
	defer func() { _ = u.watch.Err() }()
	return u.Snapshot.Read(u.watch.Context, batch)
}

// heavyStatements pass over sets of 3 million tuples and slices of 7 million rows
// of the retail cube, or are near the limits on a statement's size.
func heavyStatements() map[string]string {
	const (
		customers, products = "[Customer].[Customer].Members", "[Product].[Product].Members"
		sets                = "WITH SET S AS Head(" + customers + ", 150) * Head(" + products +
			", 20000) SET L AS {Tail(S, 2000000), Head(S, 1000000)} "
		varied = "Rank([Product].CurrentMember, " + products + ") * 7919 / Rank([Customer].CurrentMember, " + customers + ")"
	)
	value := func(x string) string { return sets + "MEMBER X AS " + x + " SELECT X ON 0 FROM Sales" }
	all := map[string]string{
		"axis":      sets + "SELECT L ON 0 FROM Sales",
		"non empty": "SELECT [Revenue] ON 0, NON EMPTY Head(" + customers + ", 60000) * [Time].[Day].Members ON 1 FROM Sales",
		"where":     "SELECT [Customers] ON 0 FROM Sales WHERE NonEmpty(" + customers + " * [Time].[Year].Members)",
		"filters": "SELECT [Revenue] ON 0, [Time].[Year].Members ON 1 FROM (SELECT NonEmpty([Time].[Day].Members * Head(" + customers +
			", 15000) * [Segment].[Segment].Members) ON 0 FROM Sales) " +
			"WHERE NonEmpty(Head(" + customers + ", 20) * [Product].[Family].Members)",
		"facts":     "DRILLTHROUGH MAXROWS 1000000 SELECT FROM Sales RETURN [Units], [Customer].[Customer], [Product].[Product]",
		"create":    "CREATE SET Sales.Kept AS " + customers + " * Head([Time].[Year].Members, 2)",
		"subselect": sets + "SELECT [Revenue] ON 0 FROM (SELECT L ON 0 FROM Sales)",
		"tokens":    value("Count({" + strings.Repeat("[Units], ", 990_000) + "[Units]})"),
		"terms":     value(strings.Repeat("[Units] + ", 99_000) + "1"),
		"nesting":   value(strings.Repeat("Abs(", 4900) + "1" + strings.Repeat(")", 4900)),
		"formula":   value("Count(Filter(Head(S, 3000), " + strings.Repeat(`[Product].CurrentMember.Name = "" OR `, 5000) + "FALSE))"),
		"text":      value(`Len(UCase(SetToStr(Head(L, 150000)))) + StrToSet(SetToStr(Head(S, 20000))).Count`),
		"recursion": value("(R, " + customers +
			".Item(19000)) MEMBER R AS IIf([Customer].PrevMember IS NULL, 0, (R, [Customer].PrevMember) + 1)"),
	}
	for name, x := range map[string]string{
		"median": "Median(S, " + varied + ")", "correlation": "Correlation(S, " + varied + ", 1)",
		"rank": "Rank(S.Item(5), L)", "rank by value": "Rank(S.Item(5), S, " + varied + ")",
		"aggregate": "Aggregate(L, [Customers])", "array": "Len(SetToArray(L, 1))",
		"nested":        "Sum(Head([Time].[Day].Members, 700), Count(Filter(" + customers + ", [Units] > 1)))",
		"nested across": "Sum(" + customers + ", Count(Filter([Time].[Day].Members, [Units] > 1)))",
		"lookups":       "Count(NonEmpty(" + customers + " * [Time].[Day].Members, [Units]))",
	} {
		all[name] = value(x)
	}
	for name, set := range map[string]string{
		"distinct": "Distinct(L)", "union": "Union(L, Head(S, 1000000))", "except": "Except(L, Tail(S, 2500000))",
		"intersect":   "Intersect(S, L)",
		"hierarchize": "Hierarchize(L)", "order": "Order(L, " + varied + ", BDESC)",
		"order by text": "Order(Head(L, 1000000), [Product].CurrentMember.Name, BASC)",
		"order in tree": "Order(L, [Units], DESC)", "top count": "TopCount(L, 2000000, " + varied + ")",
		"top percent": "TopPercent(L, 90, " + varied + ")",
		"extract":     "Extract(L, [Product], [Customer])",
		"filter":      "Filter(L, " + varied + " > 5)", "exists": "Exists(L, Tail(L, 2000000))",
		"generate":      "Generate(Head(" + customers + ", 130), [Customer].CurrentMember * " + products + ")",
		"complement":    "-Head(Head([Time].[Year].Members, 1) * [Segment].[Segment].Members * " + customers + ", 900000)",
		"drill":         "DrilldownMember(Head(" + customers + ", 130) * [Product].[Brand].Members, [Product].[Brand].Members)",
		"visual totals": "VisualTotals(Generate(Head(" + customers + ", 10), [Customer].Members, ALL))",
		"descendants":   "Descendants(Generate(Head(" + customers + ", 15), [Customer].[Country].Members, ALL), 2)",
	} {
		all[name] = value("Count(" + set + ")")
	}
	return all
}

// BenchmarkCancel reports the longest time that a statement would take to notice
// that it is cancelled, by the wall's clock and by its thread's. It runs on the
// cube of the retail benchmark, whose path is in PIVOT_BENCH_CUBE.
func BenchmarkCancel(b *testing.B) {
	if os.Getenv("PIVOT_BENCH_CUBE") == "" {
		b.Skip("set PIVOT_BENCH_CUBE")
	}
	file, err := localcube.Open(os.Getenv("PIVOT_BENCH_CUBE"), localcube.OpenOptions{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = file.Close() })
	snap := olaptest.Pin(b, file)
	statements := heavyStatements()
	for _, name := range slices.Sorted(maps.Keys(statements)) {
		b.Run(name, func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			watch := &stopwatch{Context: b.Context(), start: time.Now()}
			for b.Loop() {
				watch.waiting = true
				statement, err := engine.Parse(watch, mdxparse.Limits{}, statements[name])
				if err != nil {
					b.Fatal(err)
				}
				result, err := run.Evaluate(watch, engine.NewWatchfulSession(engine.Options{}), untimed{snap, watch}, statement)
				_ = watch.Err()
				if err != nil || len(result.Cells) > 0 && result.Cells[0].Err != nil {
					b.Fatalf("%.300s", show(result, err))
				}
			}
			b.ReportMetric(watch.worstWall.Seconds()*1000, "ms-to-stop")
			b.ReportMetric(watch.worstCPU.Seconds()*1000, "cpu-ms-to-stop")
			if watch.worstCPU > 30*time.Millisecond {
				b.Log("before", watch.where)
			}
		})
	}
}
