package provider

import (
	"context"
	"errors"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// Event is a change in the data, or in the way to it.
type Event struct {
	Kind    EventKind
	Version string // the latest that is known
	Err     error  // for Offline, the reason if it is known
}

// EventKind says what happened.
type EventKind uint8

// The kinds of event.
const (
	DataChanged EventKind = iota
	Offline
	Online
)

// String returns "data changed", "offline" or "online".
func (k EventKind) String() string {
	switch k {
	case Offline:
		return "offline"
	case Online:
		return "online"
	}
	return "data changed"
}

// Subscribe calls notify for each event from now on, one at a time, on a
// goroutine of its own, until cancel or [Conn.Close] is called. Notify may
// query the connection and may cancel, but must not close it. While it is busy,
// events are merged into the difference that they make.
func (c *Conn) Subscribe(notify func(Event)) (cancel func()) {
	if notify == nil || c.enter() != nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(c.lifetime)
	watch, stop := c.watch(ctx)
	seen := watch.look()
	go func() {
		defer c.work.Done()
		defer stop()
		for watch.wait(ctx) {
			now := watch.look()
			if now.version == "" {
				now.version = seen.version
			}
			for _, event := range now.since(seen) {
				if ctx.Err() == nil {
					notify(event)
				}
			}
			seen = now
		}
	}()
	return cancel
}

// observation is the state of the file or the server at one time.
type observation struct {
	version string // "" if it is not known
	offline bool
	err     error
}

func (now observation) since(before observation) []Event {
	var events []Event
	if now.offline && !before.offline {
		events = append(events, Event{Offline, now.version, now.err})
	} else if before.offline && !now.offline {
		events = append(events, Event{Kind: Online, Version: now.version})
	}
	if now.version != before.version {
		events = append(events, Event{Kind: DataChanged, Version: now.version})
	}
	return events
}

// watcher looks at the file or the server whenever a clock ticks or the server has news.
type watcher struct {
	look  func() observation
	ticks <-chan time.Time
	news  chan struct{}
}

func (w *watcher) wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-w.ticks:
	case <-w.news:
	}
	return ctx.Err() == nil
}

func (c *Conn) watch(ctx context.Context) (w *watcher, stop func()) {
	main := c.db.main
	if main != nil && main.client != nil {
		return watchServer(ctx, main)
	}
	w = &watcher{look: func() observation { return lookAt(ctx, main.raw) }}
	period := c.db.config.syncPeriod()
	if main == nil {
		period = foreignPeriod(&c.db.config)
		w.look = func() observation {
			status, err := c.primary.Status(ctx)
			return observation{status.Version, errors.Is(err, olap.ErrOffline), err}
		}
	}
	if period <= 0 {
		return w, func() {}
	}
	ticker := time.NewTicker(period)
	w.ticks = ticker.C
	return w, ticker.Stop
}

// watchServer follows the client's own events, and so costs no round trip.
func watchServer(ctx context.Context, main *connectedSource) (w *watcher, stop func()) {
	latest := make(chan observation, 1) // holds one value, except while that is read or replaced
	w = &watcher{news: make(chan struct{}, 1), look: func() observation {
		now := <-latest
		latest <- now
		return now
	}}
	latest <- observation{}
	stop = main.client.Subscribe(func(event remote.Event) {
		now := <-latest
		if event.Version != nil {
			now.version = event.Version.ID
		}
		now.offline = event.Kind == remote.Offline
		now.err = event.Err
		latest <- now
		select {
		case w.news <- struct{}{}:
		default:
		}
	})
	first := lookAt(ctx, main.raw)
	if now := <-latest; now.version != "" || now.offline {
		first = now
	}
	latest <- first
	return w, stop
}

func lookAt(ctx context.Context, source olap.Source) (now observation) {
	defer contain(&now.err)
	snapshot, err := source.Snapshot(ctx)
	if err != nil {
		return observation{offline: errors.Is(err, olap.ErrOffline), err: err}
	}
	defer snapshot.Close()
	return observation{version: snapshot.Version().ID, offline: snapshot.Freshness().Offline}
}
