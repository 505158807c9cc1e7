package wire

import (
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Welcome is the first thing that a server says.
type Welcome struct {
	Databases       []string      `json:"Databases"`
	Heartbeat       time.Duration `json:"Heartbeat"`
	MaxRequestBytes int64         `json:"MaxRequestBytes"`
	// Requires names the features that a client needs whatever the database holds.
	Requires []string `json:"Requires"`
}

func (m *Welcome) layout(c *coder) { document(c, m) }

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
	list(c, &m.Origins, origin)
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
