package sync

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
)

type subscriber struct{ notify func(remote.Event) }

func (c *client) Subscribe(notify func(remote.Event)) (cancel func()) {
	s := &subscriber{notify}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscribers = append(c.subscribers, s)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.subscribers = slices.DeleteFunc(c.subscribers, func(other *subscriber) bool { return other == s })
	}
}

func (c *client) tellLocked(kind remote.EventKind) {
	event := remote.Event{Kind: kind, Err: c.offline}
	if c.current != nil {
		event.Version = c.current.version
	}
	for _, s := range c.subscribers {
		s.notify(event)
	}
}
