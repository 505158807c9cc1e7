package fair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// These tests run on synctest's clock, and work is sleep. So the times in them are exact.

const (
	ms       = time.Millisecond
	megabyte = 1 << 20
	forever  = 1000 * time.Hour
)

// rig is a pool with requests that end when the test does.
type rig struct {
	*Pool
	ctx  context.Context
	jobs sync.WaitGroup
}

func withPool(t *testing.T, limits Limits, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		if limits.Memory == 0 {
			limits.Memory = 8192 * megabyte
		}
		ctx, end := context.WithCancel(t.Context())
		r := &rig{Pool: NewPool(limits, func() {}), ctx: ctx}
		r.heap.measure = func(string) int64 { return 0 }
		r.crowded = func() bool { return false }
		test(t, r)
		end()
		r.jobs.Wait()
		if len(r.databases.connected)+len(r.users)+r.admitted+r.running+r.wanting != 0 {
			t.Errorf("the pool is left with %d users, and %d requests admitted, %d running and %d wanting",
				len(r.users), r.admitted, r.running, r.wanting)
		}
	})
}

// job is a request of a test.
type job struct {
	done chan struct{}
	took time.Duration
	err  error
}

// start sends a request, and returns when that has got as far as it can at this moment.
func (r *rig) start(user string, size int, do func(context.Context) error) *job {
	return r.startShaped(user, remote.Shape{Bytes: size}, do)
}

func (r *rig) startShaped(user string, shape remote.Shape, do func(context.Context) error) *job {
	j := &job{done: make(chan struct{})}
	r.jobs.Go(func() {
		defer close(j.done)
		ctx, stop := context.WithCancelCause(remote.WithUser(r.ctx, user))
		defer stop(nil)
		start := time.Now()
		working, ticket, err := r.Admit(ctx, shape, stop)
		if err == nil {
			err = do(working)
			ticket.Release()
		}
		j.took = time.Since(start)
		j.err = err
		if ctx.Err() != nil {
			j.err = context.Cause(ctx)
		}
	})
	synctest.Wait()
	return j
}

func (r *rig) burst(n int, user string, do func(context.Context) error) (jobs []*job) {
	for range n {
		jobs = append(jobs, r.start(user, 100, do))
	}
	return jobs
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) within(t *testing.T, limit time.Duration) {
	t.Helper()
	select {
	case <-j.done:
		if j.err != nil || j.took > limit {
			t.Errorf("the request took %v, and gave %v; want success within %v", j.took, j.err, limit)
		}
	case <-time.After(limit + ms):
		t.Errorf("the request has not ended within %v", limit)
	}
}

// work uses a worker for some time, and looks at its context as a loop does.
func work(length time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		for left := length; left > 0; left -= ms {
			if err := ctx.Err(); err != nil {
				return err
			}
			time.Sleep(ms)
		}
		return nil
	}
}

func busy(jobs []*job) (n int) {
	for _, j := range jobs {
		if j.ended() && errors.Is(j.err, olap.ErrBusy) {
			n++
		}
	}
	return n
}

func TestALightRequestPassesAnyNumberOfHeavyOnes(t *testing.T) {
	for _, heavy := range []int{4, 100, 1500} {
		for _, user := range []string{"ann", "bob"} {
			for _, lead := range []time.Duration{0, time.Second} {
				t.Run(fmt.Sprint(heavy, " of ann's, ", lead, " before ", user), func(t *testing.T) {
					withPool(t, Limits{Workers: 4, Queue: 1000}, func(t *testing.T, r *rig) {
						r.burst(heavy, "ann", work(forever))
						time.Sleep(lead)
						r.start(user, 100, work(20*ms)).within(t, 150*ms)
					})
				})
			}
		}
	}
}

func TestALightRequestInTheMidstOfABurst(t *testing.T) {
	for name, c := range map[string]struct {
		shape remote.Shape
		limit time.Duration
	}{
		"just like it":    {remote.Shape{Bytes: 100}, time.Second},
		"of another size": {remote.Shape{Bytes: 200}, 50 * ms},
		"of other words":  {remote.ShapeOf(100, "SELECT"), 50 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, Limits{Workers: 4, Queue: 1000}, func(t *testing.T, r *rig) {
				r.burst(800, "ann", work(forever))
				light := r.startShaped("ann", c.shape, work(3*ms))
				r.burst(100, "ann", work(forever))
				light.within(t, c.limit)
			})
		})
	}
}

func TestALightRequestBeforeABurstWhoseFirstTurnsAreLong(t *testing.T) {
	withPool(t, Limits{Workers: 4, Queue: 1000}, func(t *testing.T, r *rig) {
		heavy := func(ctx context.Context) error {
			time.Sleep(30 * ms) // it clears a large array
			return work(forever)(ctx)
		}
		r.burst(20, "ann", heavy)
		light := r.startShaped("ann", remote.ShapeOf(200, "SELECT"), work(40*ms))
		r.burst(80, "ann", heavy)
		light.within(t, 250*ms)
	})
}

func TestALightRequestBeforeABurstOfManySizes(t *testing.T) {
	withPool(t, Limits{Workers: 4, Queue: 1000}, func(t *testing.T, r *rig) {
		r.burst(10, "ann", work(forever))
		light := r.startShaped("ann", remote.ShapeOf(90, "SELECT"), work(20*ms))
		for i := range 100 {
			r.start("ann", 100+i*i/4, work(forever))
		}
		light.within(t, 200*ms)
	})
}

func TestTheWaitForACoreIsNoPartOfATurn(t *testing.T) {
	withPool(t, Limits{Workers: 1, Queue: 10}, func(t *testing.T, r *rig) {
		late := &request{pool: r.Pool, name: "ann"}
		defer late.Release()
		r.mu.Lock()
		r.enterLocked(r.ctx, late, func(error) {})
		r.dispatchLocked()
		r.mu.Unlock()
		time.Sleep(30 * ms)
		late.Yield()
		time.Sleep(ms)
		late.Yield()
		if late.served != ms {
			t.Errorf("it is charged %v for 1 ms of work", late.served)
		}
	})
}

func TestUsersGetEqualTime(t *testing.T) {
	withPool(t, Limits{Workers: 2, Queue: 1000}, func(t *testing.T, r *rig) {
		r.burst(300, "ann", work(forever))
		time.Sleep(5 * time.Second) // which bob does not get back
		for _, j := range r.burst(2, "bob", work(time.Second)) {
			j.within(t, 2100*ms)
			if j.took < 1200*ms {
				t.Errorf("bob took %v, so ann stood still", j.took)
			}
		}
	})
}

func TestHeavyRequestsEndOneAfterAnotherAndNoTimeIsLost(t *testing.T) {
	withPool(t, Limits{Workers: 2, Queue: 1000}, func(t *testing.T, r *rig) {
		var ends []time.Duration
		for _, j := range r.burst(100, "ann", work(200*ms)) {
			j.within(t, 10200*ms) // 100 × 200 ms on two workers, and the last alone
			ends = append(ends, j.took)
		}
		// With equal shares, all would end at the very end.
		slices.Sort(ends)
		if ends[50] > 7*time.Second {
			t.Errorf("half have ended only after %v", ends[50])
		}
	})
}

func TestAStreamOfNewRequestsStarvesNoOldOne(t *testing.T) {
	for _, user := range []string{"ann", "others"} {
		withPool(t, Limits{Workers: 1, Queue: 1000}, func(t *testing.T, r *rig) {
			old := r.start("ann", 100, work(200*ms))
			for i := 0; i < 2000 && !old.ended(); i++ {
				if user == "others" {
					r.start(fmt.Sprint(i%3), 100, work(2*ms))
				} else {
					r.start(user, 100, work(2*ms))
				}
				time.Sleep(ms)
			}
			old.within(t, 900*ms)
		})
	}
}

func TestAFullQueueCostsOnlyTheUserWhoFilledIt(t *testing.T) {
	withPool(t, Limits{Workers: 2, Queue: 8}, func(t *testing.T, r *rig) {
		ann := r.burst(10, "ann", work(forever))
		if busy(ann) != 0 {
			t.Error("a lone user cannot use the whole queue")
		}
		bob := r.burst(4, "bob", work(forever))
		ann = append(ann, r.burst(20, "ann", work(forever))...)
		time.Sleep(20 * ms)
		if busy(bob) != 0 || busy(ann) != 24 || ann[0].ended() || ann[29].ended() || r.Stats().Refused != 24 {
			t.Errorf("%d of bob's are refused, and %d of ann's; %+v", busy(bob), busy(ann), r.Stats())
		}
	})
}

func TestProbe(t *testing.T) {
	withPool(t, Limits{Workers: 1, Queue: 1}, func(t *testing.T, r *rig) {
		ann := r.burst(2, "ann", work(forever))
		if err := r.Probe(r.ctx); err != nil || busy(ann) != 0 {
			t.Errorf("beside one user it gives %v, and costs %d requests", err, busy(ann))
		}
		r.start("bob", 100, work(forever))
		if err := r.Probe(r.ctx); !errors.Is(err, olap.ErrBusy) || !errors.Is(r.start("cy", 100, work(ms)).err, olap.ErrBusy) {
			t.Errorf("with a place for each of two users, it gives %v", err)
		}
	})
	withPool(t, Limits{Workers: 1, Queue: 1}, func(t *testing.T, r *rig) {
		r.crowded = func() bool { return true }
		r.start("ann", 100, func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		})
		ctx, stop := context.WithTimeout(r.ctx, time.Second)
		defer stop()
		if err := r.Probe(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with no worker to be had, it gives %v", err)
		}
	})
}

func TestAllGoroutinesOfARequestPause(t *testing.T) {
	withPool(t, Limits{Workers: 1, Queue: 10}, func(t *testing.T, r *rig) {
		jobs := r.burst(2, "ann", func(ctx context.Context) error {
			ctx, stop := turns.WithCancel(ctx)
			defer stop()
			var scan sync.WaitGroup
			for range 3 {
				scan.Go(func() { _ = work(100 * ms)(ctx) })
			}
			scan.Wait()
			return nil
		})
		r.jobs.Wait()
		if last := max(jobs[0].took, jobs[1].took); last < 180*ms || last > 220*ms {
			t.Errorf("two of 100 ms on one worker took %v", last)
		}
	})
}

func TestWaitersForAPausedRequestsLockDoNotKeepTheWorkers(t *testing.T) {
	withPool(t, Limits{Workers: 2, Queue: 100}, func(t *testing.T, r *rig) {
		lock := make(chan struct{}, 1)
		jobs := r.burst(10, "ann", func(ctx context.Context) error {
			lock <- struct{}{}
			defer func() { <-lock }()
			return work(50 * ms)(ctx)
		})
		r.start("ann", 100, work(ms)).within(t, 100*ms)
		for _, j := range jobs {
			j.within(t, time.Second)
		}
	})
}

func TestARequestLendsItsTurnsToTheOneThatItWaitsFor(t *testing.T) {
	withPool(t, Limits{Workers: 1, Queue: 1000}, func(t *testing.T, r *rig) {
		r.burst(100, "ann", work(forever))
		var fetcher turns.Task
		fetched := make(chan struct{})
		r.start("ann", 100, func(ctx context.Context) error {
			fetcher = turns.TaskOf(ctx)
			_ = work(30 * ms)(ctx)
			close(fetched)
			return work(forever)(ctx)
		})
		time.Sleep(5 * ms)
		r.burst(100, "ann", work(forever))
		r.start("bob", 100, func(ctx context.Context) error {
			defer turns.Suspend(ctx, fetcher)()
			<-fetched
			return nil
		}).within(t, 100*ms)
	})
}

// growing takes some memory, and then works.
func growing(bytes int64, length time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := memory.Reserve(ctx, bytes); err != nil {
			return err
		}
		return work(length)(ctx)
	}
}

func (r *rig) held() (bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, u := range r.users {
		for _, request := range u.requests {
			bytes += request.held
		}
	}
	return bytes
}

func TestPausedRequestsStayWithinMemoryAndAllEnd(t *testing.T) {
	withPool(t, Limits{Workers: 4, Queue: 1000}, func(t *testing.T, r *rig) {
		heavy := r.burst(100, "ann", func(ctx context.Context) error {
			for range 10 {
				if err := growing(100*megabyte, 10*ms)(ctx); err != nil {
					return err
				}
			}
			return nil
		})
		time.Sleep(200 * ms)
		r.start("ann", 100, growing(megabyte, 5*ms)).within(t, 50*ms)
		r.start("bob", 100, growing(100*megabyte, 5*ms)).within(t, 50*ms)
		var most int64
		for range 3000 {
			most = max(most, r.held())
			time.Sleep(ms)
		}
		if limit := r.limits.Memory / 8 * 5; most > limit {
			t.Errorf("they held %d MB, of %d", most/megabyte, limit/megabyte)
		}
		for _, j := range heavy {
			j.within(t, 2700*ms) // 100 × 100 ms on four workers
		}
	})
}

func TestOneUsersLargeRequestsKeepOutNoOthers(t *testing.T) {
	withPool(t, Limits{Workers: 4, Queue: 1000}, func(t *testing.T, r *rig) {
		r.burst(20, "ann", growing(1000*megabyte, forever))
		time.Sleep(100 * ms)
		r.start("bob", 100, growing(1000*megabyte, 50*ms)).within(t, 150*ms)
	})
}

func TestASeatedRequestDoesNotWaitForOneThatWaitsForItsSeat(t *testing.T) {
	withPool(t, Limits{Workers: 1, Queue: 10}, func(t *testing.T, r *rig) {
		fetcher := make(chan turns.Task, 1)
		fetched := make(chan struct{})
		seated := r.start("ann", 100, func(ctx context.Context) error {
			_ = growing(1000*megabyte, 20*ms)(ctx)
			defer turns.Suspend(ctx, <-fetcher)()
			select {
			case <-fetched:
			case <-ctx.Done():
			}
			return nil
		})
		r.start("ann", 100, func(ctx context.Context) error {
			defer close(fetched)
			fetcher <- turns.TaskOf(ctx)
			return growing(1000*megabyte, 5*ms)(ctx)
		})
		seated.within(t, 50*ms)
	})
}

func TestTheLargestRequestOfTheUserWhoHoldsMostIsStopped(t *testing.T) {
	withPool(t, Limits{Workers: 4, Queue: 10}, func(t *testing.T, r *rig) {
		jobs := []*job{
			r.start("bob", 100, growing(700*megabyte, forever)),
			r.start("ann", 100, growing(500*megabyte, forever)),
			r.start("ann", 100, growing(600*megabyte, forever)),
		}
		time.Sleep(5*ms + ms/2)
		why := errors.New("memory is short")
		first, gone := r.stopLargest(why)
		if again, _ := r.stopLargest(why); again != first {
			t.Error("a second is stopped before the first has given its memory back")
		}
		<-gone
		time.Sleep(20 * ms)
		if jobs[0].ended() || jobs[1].ended() || !jobs[2].ended() || !errors.Is(jobs[2].err, why) {
			t.Errorf("those that have ended are %v, %v, %v", jobs[0].ended(), jobs[1].ended(), jobs[2].ended())
		}
	})
}

func TestQueriesOfADatabase(t *testing.T) {
	withPool(t, Limits{Workers: 2, Queue: 1000}, func(t *testing.T, r *rig) {
		var mu sync.Mutex
		var open, most, begun int
		count := func(change int) {
			mu.Lock()
			defer mu.Unlock()
			open += change
			most = max(most, open)
			begun += max(change, 0)
		}
		querying := func(length time.Duration) func(context.Context) error {
			return func(ctx context.Context) error {
				return turns.Query(ctx, func(ctx context.Context) error {
					count(1)
					defer count(-1)
					select {
					case <-time.After(length):
						return nil
					case <-ctx.Done():
						return ctx.Err()
					}
				})
			}
		}
		heavy := r.burst(100, "ann", querying(10*time.Second))
		r.start("ann", 100, work(5*ms)).within(t, 5*ms) // they hold no worker
		r.start("ann", 200, querying(50*ms)).within(t, 300*ms)
		time.Sleep(3 * time.Second)
		r.start("ann", 100, querying(50*ms)).within(t, 300*ms) // one just like them
		r.start("bob", 100, querying(50*ms)).within(t, 50*ms)
		for _, j := range heavy {
			j.within(t, 500*time.Second) // 100 × 10 s, two at a time
		}
		if most != 4 || begun > 113 {
			t.Errorf("the database had %d queries at once, and %d in all", most, begun)
		}
	})
}

func TestFewRequestsHaveAConnectionAtOnce(t *testing.T) {
	withPool(t, Limits{Workers: 4, Queue: 1000}, func(t *testing.T, r *rig) {
		var connected, most atomic.Int64
		statement := func(before, after int64, length time.Duration) func(context.Context) error {
			return func(ctx context.Context) error {
				if err := growing(before, ms)(ctx); err != nil {
					return err
				}
				defer connected.Add(-1)
				_ = turns.Query(ctx, func(context.Context) error {
					most.Store(max(most.Load(), connected.Add(1)))
					return nil
				})
				return growing(after, length)(ctx)
			}
		}
		// Those with a connection wait for seats, which others took before they asked for one.
		heavy := r.burst(100, "ann", statement(0, 1000*megabyte, 100*ms))
		heavy = append(heavy, r.burst(100, "ann", statement(1000*megabyte, 0, 100*ms))...)
		time.Sleep(time.Second)
		r.start("ann", 200, statement(0, 0, 5*ms)).within(t, 100*ms)
		r.start("bob", 100, statement(0, 0, 5*ms)).within(t, 100*ms)
		for _, j := range heavy {
			j.within(t, 15*time.Second)
		}
		if most.Load() > 24 {
			t.Errorf("%d had one", most.Load())
		}
	})
}

func TestWhileTheHeapIsNearlyFullFewRequestsAreBegun(t *testing.T) {
	withPool(t, Limits{Workers: 2, Queue: 1000}, func(t *testing.T, r *rig) {
		r.setTight(true)
		var begun atomic.Int64
		heavy := r.burst(50, "ann", func(ctx context.Context) error {
			begun.Add(1)
			return work(2 * time.Second)(ctx)
		})
		time.Sleep(1500 * ms)
		if begun.Load() > 2+lightPlaces {
			t.Errorf("%d have begun", begun.Load())
		}
		r.start("ann", 100, work(20*ms)).within(t, 50*ms)
		for _, j := range heavy {
			j.within(t, 52*time.Second)
		}
	})
}

func TestMemoryThatIsReservedCountsBeforeItIsAllocated(t *testing.T) {
	withPool(t, Limits{Workers: 4, Queue: 10, Memory: 1000 * megabyte}, func(t *testing.T, r *rig) {
		var collected bool
		r.heap.measure = func(metric string) int64 {
			if metric == allObjects {
				return 0 // the first request has yet to allocate
			}
			collected = true
			return 600 * megabyte
		}
		first := r.start("ann", 100, growing(600*megabyte, 10*ms))
		second := r.start("bob", 100, growing(700*megabyte, 10*ms))
		first.within(t, 10*ms)
		if !collected || !second.ended() || !errors.Is(second.err, olap.ErrLimit) {
			t.Errorf("the second request gets %v", second.err)
		}
	})
}

func TestARequestThatHoldsALockDoesNotWaitForMemory(t *testing.T) {
	withPool(t, Limits{Workers: 1, Queue: 10}, func(t *testing.T, r *rig) {
		r.start("ann", 100, growing(1000*megabyte, forever))
		r.start("ann", 100, func(ctx context.Context) error {
			return memory.Reserve(turns.WithoutYield(ctx), 1000*megabyte)
		}).within(t, 20*ms)
	})
}

func TestARefundLetsAnotherRequestGrow(t *testing.T) {
	withPool(t, Limits{Workers: 1, Queue: 10}, func(t *testing.T, r *rig) {
		r.start("ann", 100, growing(1000*megabyte, forever)) // it takes the only seat
		r.start("ann", 100, func(ctx context.Context) error {
			scan, refund := memory.Temporary(ctx)
			err := memory.Reserve(scan, 250*megabyte)
			time.Sleep(30 * ms)
			refund()
			return errors.Join(err, work(forever)(ctx))
		})
		time.Sleep(15 * ms)
		r.start("ann", 100, growing(250*megabyte, ms)).within(t, 100*ms)
	})
}
