package cache_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a cache over a random database.
type rig struct {
	*cache.Cache
	t      testing.TB
	db     *olaptest.Database
	source *olaptest.Source
}

func newRig(t testing.TB, o cache.Options) *rig { return newRigAt(t, o, 0) }

// server is a source at the end of a link.
type server struct {
	olap.Source
	latency time.Duration
}

func (s server) Latency() time.Duration { return s.latency }

const nearby, distant = time.Millisecond, 50 * time.Millisecond

// at returns a source as a server, unless the latency is 0.
func at(source olap.Source, latency time.Duration) olap.Source {
	if latency == 0 {
		return source
	}
	return server{source, latency}
}

func newRigAt(t testing.TB, o cache.Options, latency time.Duration) *rig {
	db := olaptest.Random(1)
	source := olaptest.NewSource(db)
	r := &rig{cache.New(at(source, latency), o), t, db, source}
	t.Cleanup(func() {
		if err := r.Close(); err != nil || source.Open.Load() != 0 {
			t.Errorf("closing gives %v and leaves %d snapshots open", err, source.Open.Load())
		}
	})
	return r
}

func (r *rig) term(level string, members ...uint32) olap.Term {
	return olap.Term{Level: r.db.Level(level), Members: olap.SetOf(members...)}
}

// request takes the names of measures and levels, in any order.
func (r *rig) request(names []string, terms ...olap.Term) olap.Request {
	request := olap.Request{Filter: olap.AnyOf(terms)}
	for _, name := range names {
		if m := r.db.Measure(name); m >= 0 {
			request.Measures = append(request.Measures, m)
		} else {
			request.Grain = append(request.Grain, r.db.Level(name))
		}
	}
	slices.Sort(request.Measures)
	slices.Sort(request.Grain)
	return request
}

func of(names ...string) []string { return names }

func batch(requests ...olap.Request) olap.Batch { return olap.Batch{Slices: requests} }

// fetches checks the answers of a new snapshot, and the slices fetched for them.
func (r *rig) fetches(want int64, requests ...olap.Request) olap.Reply {
	r.t.Helper()
	before := r.source.Slices.Load()
	reply := olaptest.Check(r.t, r.source.Current(), olaptest.Pin(r.t, r), batch(requests...))
	if got := r.source.Slices.Load() - before; got != want {
		r.t.Errorf("fetched %d slices, want %d; origins %v", got, want, reply.Origins)
	}
	return reply
}

func TestContract(t *testing.T) {
	for i, o := range []cache.Options{{}, {MaxBytes: 1}, {MaxBytes: 8000}, {Transient: true}, {Hold: true, LargeLevel: 10}} {
		t.Run(fmt.Sprintf("%+v", o), func(t *testing.T) { olaptest.Contract(t, newRigAt(t, o, time.Duration(i/4)*nearby), uint64(i)) })
	}
}

func TestAFileIsReadAgainRatherThanAVeryFineSliceRolledUp(t *testing.T) {
	for latency, fetches := range map[time.Duration]int64{0: 2, nearby: 1} {
		r := newRigAt(t, cache.Options{}, latency)
		r.fetches(fetches, r.request(of("Units", "Customer", "Month", "City")), r.request(of("Units", "Year")))
	}
}

func TestWaysToAnswer(t *testing.T) {
	r := newRig(t, cache.Options{})
	years := func(members ...uint32) olap.Term { return r.term("Year", members...) }
	hit := cache.Stats{DirectHits: 1}
	filter := cache.Stats{FilterHits: 1}
	rollUp := cache.Stats{RollUpHits: 1}
	part := cache.Stats{PartialHits: 1}
	miss := cache.Stats{Misses: 1}
	for name, c := range map[string]struct {
		first, then olap.Request
		want        cache.Stats
	}{
		"equal":               {r.request(of("Units", "Year")), r.request(of("Units", "Year")), hit},
		"fewer measures":      {r.request(of("Units", "Buyers", "Year")), r.request(of("Buyers", "Year")), hit},
		"fewer members":       {r.request(of("Buyers", "Month")), r.request(of("Buyers", "Month"), years(1)), filter},
		"one member, dropped": {r.request(of("Buyers", "Year", "City")), r.request(of("Buyers", "City"), years(1)), filter},
		"coarser": {
			r.request(of("Units", "Price", "First", "Month", "City")), r.request(of("Price", "First", "Year", "State")), rollUp,
		},
		"parent-child dropped": {r.request(of("Units", "Clerk", "Year")), r.request(of("Units", "Year")), rollUp},
		"more measures":        {r.request(of("Units", "Year")), r.request(of("Units", "Amount", "Year")), part},
		"more members":         {r.request(of("Buyers", "Year"), years(0, 2)), r.request(of("Buyers", "Year")), part},
		"distinct, coarser":    {r.request(of("Buyers", "Month")), r.request(of("Buyers", "Year")), miss},
		"many-to-many":         {r.request(of("Units", "Tag")), r.request(of("Units", "Kind")), miss},
		"many-to-many dropped": {r.request(of("Units", "Tag")), r.request(of("Units")), miss},
		"parent-child":         {r.request(of("Units", "Clerk")), r.request(of("Units", "Chief")), miss},
		"finer filter":         {r.request(of("Units", "Year")), r.request(of("Units", "Year"), r.term("Month", 1)), miss},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, cache.Options{})
			r.fetches(1, c.first)
			fetched := c.want.Misses + c.want.PartialHits
			reply := r.fetches(fetched, c.then)
			got := r.Stats()
			got.Misses -= 1
			got.Bytes = 0
			got.Entries = 0
			if got != c.want || reply.Origins[0].Cached != (fetched == 0) {
				t.Errorf("got %+v from %+v, want %+v", got, reply.Origins[0], c.want)
			}
			r.fetches(0, c.then)
		})
	}
}

func TestFetchesOnlyWhatIsMissing(t *testing.T) {
	r := newRig(t, cache.Options{})
	var asked []olap.Request
	r.source.Before = func(_ context.Context, b olap.Batch) error {
		asked = b.Slices
		return nil
	}
	r.fetches(1, r.request(of("Buyers", "Year"), r.term("Year", 0)))
	r.fetches(1, r.request(of("Buyers", "Year"), r.term("Year", 0, 1)))
	if members, _ := asked[0].Filter.Products()[0].On(0); !slices.Equal(members, olap.SetOf(1)) {
		t.Errorf("asked for years %v, want 1 alone", members)
	}
	r.fetches(1, r.request(of("Buyers", "Year"), r.term("Year", 2)))
	r.fetches(0, r.request(of("Buyers", "Year")))
	r.fetches(1, r.request(of("Units", "Buyers", "Year")))
	if want := []olap.MeasureID{r.db.Measure("Units")}; !slices.Equal(asked[0].Measures, want) {
		t.Errorf("asked for measures %v, want %v", asked[0].Measures, want)
	}
}

func TestOneBatchSharesFetches(t *testing.T) {
	r := newRig(t, cache.Options{Transient: true})
	requests := []olap.Request{
		r.request(of("Units")), r.request(of("Amount", "Year")), r.request(of("Units", "Month")), r.request(of("Amount", "Month")),
	}
	r.fetches(1, requests...)
	r.fetches(1, requests...)
	if stats := r.Stats(); stats.Entries != 0 {
		t.Errorf("a transient cache kept %d entries", stats.Entries)
	}
	snap := olaptest.Pin(t, r)
	olaptest.Check(t, r.db, snap, batch(requests[2]))
	if reply := olaptest.Check(t, r.db, snap, batch(requests[0])); !reply.Origins[0].Cached {
		t.Error("a transient cache did not roll up within a snapshot")
	}
}

func TestRollUpOverflows(t *testing.T) {
	r := newRig(t, cache.Options{})
	units := r.db.Measure("Units")
	for year, value := range []int64{math.MaxInt64, math.MaxInt64, -math.MaxInt64} {
		for _, f := range r.db.Facts[olaptest.Sales] {
			if f.Places[0][0] == uint32(year) {
				f.Values[units] = olaptest.Datum{Int: value}
				value = 0
			}
		}
	}
	r.fetches(1, r.request(of("Units", "Year")))
	r.fetches(0, r.request(of("Units")))
	_, err := olaptest.Pin(t, r).Read(t.Context(), batch(r.request(of("Units"), r.term("Year", 0, 1))))
	if !errors.Is(err, olap.ErrOverflow) {
		t.Errorf("got %v, want ErrOverflow", err)
	}
}

func TestNewVersionKeepsTheRest(t *testing.T) {
	r := newRig(t, cache.Options{})
	random := olaptest.Rand(2)
	early := r.request(of("Buyers", "City"), r.term("Month", 0))
	late := r.request(of("Buyers", "Segment"), r.term("Year", 2))
	r.fetches(2, early, late)
	old := olaptest.Pin(t, r)

	r.source.Set(r.db.Reload(random, olaptest.Sales, 2))
	r.fetches(0, early)
	r.fetches(1, late)
	olaptest.Check(t, r.db, old, batch(early, late))
	r.fetches(0, late)

	r.source.Set(r.source.Current().Reshuffle(random))
	r.fetches(0, late)
	r.fetches(1, early)

	r.source.Set(r.source.Current().Reformulate(random))
	r.fetches(2, early, late)

	other := *r.source.Current()
	version := *other.Version
	version.ID = "other"
	version.Database = "other"
	other.Version = &version
	r.source.Set(&other)
	r.fetches(2, early, late)
}

func TestHold(t *testing.T) {
	r := newRig(t, cache.Options{Hold: true})
	total := r.request(of("Units"))
	if err := olaptest.Pin(t, r).Close(); err != nil {
		t.Fatal(err)
	}
	r.source.Set(r.db.Reload(olaptest.Rand(2), olaptest.Sales, 0))
	olaptest.Check(t, r.db, olaptest.Pin(t, r), batch(total))
	r.Release()
	r.fetches(1, total)
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	r := newRig(t, cache.Options{MaxBytes: cache.Unlimited})
	year := func(y uint32) olap.Request { return r.request(of("Buyers"), r.term("Year", y)) }
	r.fetches(2, year(0), year(1))
	size := r.Stats().Bytes
	r.Resize(size)
	r.fetches(0, year(0))
	r.fetches(1, year(2))
	r.fetches(0, year(0))
	r.fetches(1, year(1))
	if stats := r.Stats(); stats.Bytes > size || stats.Evictions != 2 {
		t.Errorf("got %+v, want at most %d bytes and 2 evictions", stats, size)
	}
	r.Clear()
	if stats := r.Stats(); stats.Bytes != 0 || stats.Entries != 0 {
		t.Errorf("a cleared cache has %+v", stats)
	}
}

func TestSmallLevelsComeWhole(t *testing.T) {
	for want, o := range map[int64]cache.Options{3: {LargeLevel: 1000}, 2: {}, 1: {}} {
		r := newRigAt(t, o, map[int64]time.Duration{1: nearby}[want])
		for _, p := range []olap.PageRequest{{Level: r.db.Level("Customer")}, {Level: r.db.Level("Customer"), Page: 1}, {}, {}} {
			p.Field = olap.NameField
			olaptest.Check(t, r.db, olaptest.Pin(t, r), olap.Batch{Pages: []olap.PageRequest{p}})
		}
		if got := r.source.Reads.Load(); got != want || r.Stats().Bytes < 10000 {
			t.Errorf("%+v: %d reads and %+v, want %d reads", o, got, r.Stats(), want)
		}
	}
}

func TestEqualRequestsShareAFetch(t *testing.T) {
	for _, cancelled := range []int{0, 1} { // the caller that fetches, or one that waits
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, cache.Options{MaxBytes: 1})
			release := make(chan struct{})
			r.source.Before = func(ctx context.Context, _ olap.Batch) error {
				select {
				case <-release:
				case <-ctx.Done():
				}
				return ctx.Err()
			}
			doomed, cancel := context.WithCancel(t.Context())
			snap := olaptest.Pin(t, r)
			b := batch(r.request(of("Units", "City")))
			var callers sync.WaitGroup
			for i := range 5 {
				callers.Go(func() {
					if i != cancelled {
						olaptest.Check(t, r.db, snap, b)
					} else if _, err := snap.Read(doomed, b); !errors.Is(err, context.Canceled) {
						t.Errorf("the cancelled caller got %v", err)
					}
				})
				synctest.Wait()
			}
			cancel()
			synctest.Wait()
			close(release)
			callers.Wait()
			if got, want := r.source.Reads.Load(), int64(2-cancelled); got != want {
				t.Errorf("%d reads, want %d", got, want)
			}
		})
	}
}

func TestASlowLinkIsReadAhead(t *testing.T) {
	r := newRigAt(t, cache.Options{}, distant)
	r.fetches(1, r.request(of("Units", "Year"), r.term("Country", 0)))
	r.fetches(0, r.request(of("Amount", "Month"), r.term("Year", 1), r.term("Country", 2)))
	r.fetches(1, r.request(of("Buyers", "Year"), r.term("Country", 0)))
	r.fetches(0, r.request(of("Buyers", "Year"), r.term("Country", 1)))

	near := newRigAt(t, cache.Options{}, nearby)
	near.fetches(1, r.request(of("Units", "Year")))
	near.fetches(1, r.request(of("Units", "Quarter")))
}

func TestAFailureInWhatWasReadAheadFailsNothing(t *testing.T) {
	r := newRigAt(t, cache.Options{}, distant)
	r.source.Before = func(_ context.Context, b olap.Batch) error {
		if len(b.Slices[0].Measures) > 1 {
			return olap.ErrOverflow
		}
		return nil
	}
	olaptest.Check(t, r.db, olaptest.Pin(t, r), batch(r.request(of("Units", "Year"))))
}

// Whatever the cache holds, and however the versions change, each answer is
// that of the snapshot's own version.
func TestRandomSessions(t *testing.T) {
	var total cache.Stats
	for seed := range uint64(12) {
		random := olaptest.Rand(seed)
		db := olaptest.Random(seed)
		source := olaptest.NewSource(db)
		options := cache.Options{MaxBytes: []int64{0, 0, 30000}[seed%3]}
		c := cache.New(at(source, []time.Duration{distant, 0, 0, 0}[seed%4]), options)
		ask := olaptest.Asker{Rand: random, Schema: db.Schema}
		asked := []olap.Request{ask.Request()}
		snaps := []olap.Snapshot{olaptest.Pin(t, c)}
		versions := []*olaptest.Database{db}
		for range 200 {
			if random.IntN(25) == 0 {
				source.Set(source.Current().Next(random))
				snaps = append(snaps, olaptest.Pin(t, c))
				versions = append(versions, source.Current())
			}
			var b olap.Batch
			for range 1 + random.IntN(3) {
				request := ask.Near(asked[random.IntN(len(asked))])
				if random.IntN(6) == 0 {
					request = ask.Request()
				}
				asked = append(asked, request)
				b.Slices = append(b.Slices, request)
			}
			at := max(len(snaps)-1-random.IntN(6)/5, 0)
			olaptest.Check(t, versions[at], snaps[at], b)
			if t.Failed() {
				t.Fatalf("with seed %d", seed)
			}
		}
		stats := c.Stats()
		total.FilterHits += stats.FilterHits
		total.RollUpHits += stats.RollUpHits
		total.PartialHits += stats.PartialHits
	}
	if min(total.FilterHits, total.RollUpHits, total.PartialHits) < 100 {
		t.Errorf("the sessions hardly derive anything: %+v", total)
	}
}

func BenchmarkEqualHit(b *testing.B) {
	r := newRig(b, cache.Options{})
	request := batch(r.request(of("Units", "Amount", "Month", "City"), r.term("Year", 1), r.term("Country", 0, 2)))
	snap := olaptest.Pin(b, r)
	ctx := b.Context()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := snap.Read(ctx, request); err != nil {
			b.Fatal(err)
		}
	}
}
