package wire

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/olap"
)

// Check asks for the current version, and has the server keep it.
type Check struct {
	Version string // the one that the client has, or ""
	Shape   string // the [Shape] of that
}

func (m *Check) layout(c *coder) { texts(c, &m.Version, &m.Shape) }

// Shape returns bytes that are equal for versions with the same schema.
func Shape(v *olap.Version) string {
	var c coder
	text(&c, &v.Database)
	unsigned(&c, &v.Schema)
	list(&c, &v.Dimensions, unsigned)
	sum := sha256.Sum256(c.data)
	return string(sum[:16])
}

// State answers a [Check].
type State struct {
	Freshness olap.Freshness `json:"Freshness"`
	Version   *olap.Version  `json:"Version"`  // nil if the client has it
	Requires  []string       `json:"Requires"` // the features that Version uses
	Schema    *olap.Schema   `json:"Schema"`   // nil if the client has it; it has no roles
	// PassedOver is the schema's: the fields that the server itself did not know.
	PassedOver []string `json:"PassedOver"`
}

// StateOf answers a client that knows some version, or none.
func StateOf(current olap.Snapshot, known Check) *State {
	state := &State{Freshness: current.Freshness()}
	if current.Version().ID == known.Version {
		return state
	}
	schema := *current.Schema()
	schema.Roles = nil
	state.Version = current.Version()
	inDatabase := slices.ContainsFunc(slices.Concat(state.Version.Partitions...), func(p olap.Partition) bool { return p.InDatabase })
	state.Requires = feature.Of(feature.Content{Schema: &schema, FactsInDatabase: inDatabase}).Read
	if Shape(state.Version) != known.Shape {
		state.Schema = &schema
		_, state.PassedOver = feature.PassedOver(&schema)
	}
	return state
}

// CheckReadable returns an [olap.ErrUnsupported] if this release would misread the state.
// Its message starts with the name of the database.
func (m *State) CheckReadable(database string) error {
	if err := feature.Check(database, m.Requires); err != nil || m.Schema == nil {
		return err
	}
	return feature.UnknownValues(m.Schema).Check(database)
}

func (m *State) layout(c *coder) {
	passedOver := document(c, m)
	if !c.reading || m.Schema == nil {
		return
	}
	m.Schema.PassedOver = slices.Clone(m.PassedOver)
	for _, path := range passedOver {
		if field, ok := strings.CutPrefix(path, "Schema."); ok {
			m.Schema.PassedOver = append(m.Schema.PassedOver, field)
		}
	}
}
