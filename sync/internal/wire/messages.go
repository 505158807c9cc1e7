package wire

import (
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Welcome is the first thing that a server says.
type Welcome struct {
	Databases       []string
	Heartbeat       time.Duration
	MaxRequestBytes int64
}

func (m *Welcome) layout(c *coder) {
	list(c, &m.Databases, text)
	signed(c, &m.Heartbeat)
	signed(c, &m.MaxRequestBytes)
}

// Check asks for the current version, and has the server keep it.
type Check struct {
	Version string // the one that the client has, or ""
	Shape   string // the [Shape] of that
}

func (m *Check) layout(c *coder) { texts(c, &m.Version, &m.Shape) }

// State answers a [Check].
type State struct {
	Freshness olap.Freshness
	Version   *olap.Version // nil if the client has it
	Schema    *olap.Schema  // nil if the client has it
}

func (m *State) layout(c *coder) {
	flags(c, &m.Freshness.Offline)
	instant(c, &m.Freshness.AsOf)
	text(c, &m.Freshness.Covers)
	optional(c, &m.Version, version)
	optional(c, &m.Schema, schema)
}

// Keep lists the versions that a client still reads.
type Keep struct{ Versions []string }

func (m *Keep) layout(c *coder) { shortList(c, &m.Versions, text) }

// Read asks for a batch.
type Read struct {
	Version string
	Batch   olap.Batch
}

func (m *Read) layout(c *coder) {
	text(c, &m.Version)
	shortList(c, &m.Batch.Slices, request)
	shortList(c, &m.Batch.Pages, pageRequest)
	shortList(c, &m.Batch.Searches, search)
}

// Reply answers a [Read].
type Reply olap.Reply

func (m *Reply) layout(c *coder) {
	list(c, &m.Slices, pointer(slice))
	list(c, &m.Traces, origin)
	list(c, &m.Pages, pointer(page))
	list(c, &m.Found, set)
}

// Facts asks for single facts.
type Facts struct {
	Version string
	Request olap.FactRequest
}

func (m *Facts) layout(c *coder) {
	r := &m.Request
	text(c, &m.Version)
	signed(c, &r.Group)
	list(c, &r.Measures, signed)
	list(c, &r.Levels, signed)
	filter(c, &r.Filter)
	text(c, &r.Partition)
	signed(c, &r.Limit)
}

// Chunk is part of the answer to [Facts].
type Chunk olap.Slice

func (m *Chunk) layout(c *coder) { slice(c, (*olap.Slice)(m)) }

// End follows the last [Chunk].
type End struct{}

func (*End) layout(*coder) {}

// Execute asks the server to evaluate a statement.
type Execute struct {
	Version              string
	Text                 string
	Params               map[string]olap.Value
	IgnoreMissingMembers bool
	Language             int
	CustomData           string
}

func (m *Execute) layout(c *coder) {
	texts(c, &m.Version, &m.Text)
	dictionary(c, &m.Params, value)
	flags(c, &m.IgnoreMissingMembers)
	signed(c, &m.Language)
	text(c, &m.CustomData)
}
