// Package remote holds what package sync offers our own provider and server
// beyond its public API, and what the two protocols of a server share.
package remote

import (
	"context"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Client is what sync.Dial returns, in full.
type Client interface {
	olap.Source
	Distant
	// Online reports whether the server answered the last check and is still connected.
	Online() bool
	// Databases lists those that the server lets this user open.
	Databases() []string
	// Refresh asks the server for its version now, and reconnects first if it must.
	Refresh(context.Context) error
	// Execute has the server evaluate a statement, in one round trip.
	Execute(context.Context, Statement) (*olap.Cellset, error)
	// Subscribe calls notify for each event, in order, until cancel is called. The
	// client stands still meanwhile, so notify must not block, use the client or
	// cancel: it should pass the event on.
	Subscribe(notify func(Event)) (cancel func())
}

// Distant is a source for which each read is a round trip.
type Distant interface {
	// Latency returns the time of the quickest one on the latest connection, or 0.
	Latency() time.Duration
}

// Statement is MDX for the server to evaluate.
type Statement struct {
	Version              string // the ID of the version to read, which an open snapshot should pin
	Text                 string
	Params               map[string]olap.Value
	IgnoreMissingMembers bool
	Language             int // a Windows locale id, or 0
	CustomData           string
}

// Event is a change in the server's data, or in the way to it.
type Event struct {
	Kind    EventKind
	Version *olap.Version // the latest that is known, or nil
	Err     error         // for Offline, the reason
}

// EventKind says what happened.
type EventKind uint8

// The kinds of event.
const (
	DataChanged EventKind = iota
	Offline
	Online
)
