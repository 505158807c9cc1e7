// Package catalog describes one version of a cube file: its schema, and which
// blobs hold its members and facts. The JSON of these types is the file format.
package catalog

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Ref names a blob.
type Ref = blobfile.Ref

// Catalog is the root of a version.
type Catalog struct {
	// Requires is worked out by [Catalog.Encode].
	Requires feature.Required `json:"requires,omitzero"`

	Database string    `json:"database"` // made at random by a build
	Version  string    `json:"version"`
	Content  uint64    `json:"content"` // a hash of all stamps; Version and Time change when it does
	Time     time.Time `json:"time"`
	Covers   string    `json:"covers,omitempty"` // for a saved cube, which part it is
	AsOf     time.Time `json:"asOf,omitzero"`    // for a saved cube, when its origin was read

	Recipe Ref `json:"recipe"` // the definition or a [SavedRecipe], as JSON
	Ledger Ref `json:"ledger"` // a [Ledger], as JSON

	// Schema lacks the arrays and sets of its levels, which [DimensionTable.Shapes] has.
	Schema      olap.Schema `json:"schema"`
	SchemaStamp olap.Stamp  `json:"schemaStamp"`

	Keys            map[string]Keys   `json:"keys,omitempty"`
	DimensionTables []*DimensionTable `json:"origins,omitempty"`
	Dimensions      []Dimension       `json:"dimensions,omitempty"` // by olap.DimensionID
	Groups          []*Group          `json:"groups,omitempty"`     // by olap.GroupID
	Attachments     []Attachment      `json:"attachments,omitempty"`
}

func (c *Catalog) isSavedCopy() bool { return !c.AsOf.IsZero() }

// SavedRecipe stands in a saved copy where a built file has its definition.
type SavedRecipe struct {
	Name  string      `json:"name,omitempty"`
	Saved *Provenance `json:"saved"`
}

// Provenance says what a file is a copy of. Package localcube describes it.
type Provenance struct {
	Connection string    `json:"connection"`
	Selection  string    `json:"selection"`
	Covers     string    `json:"covers"`
	Time       time.Time `json:"time"`
}

// Keys gives the values that facts hold their ids: they are its rows. An id
// never changes, and outlives the dimension's rows that had its key.
type Keys = Rows

// Input is a dimension's table or a bridge, as it was last read.
type Input struct {
	Columns uint64    `json:"columns"` // a hash of the names of those that it has
	Binding uint64    `json:"binding"` // a hash of where they were read from
	Digest  uint64    `json:"digest"`
	Rows    Rows      `json:"rows"`
	Time    time.Time `json:"time"`
	// Fingerprints has one for each table that was read, or none.
	Fingerprints []string `json:"fingerprints,omitempty"`
	// Added says that it has rows from elsewhere too.
	Added bool `json:"added,omitempty"`
}

// DimensionTable is the members that one or more dimensions present.
type DimensionTable struct {
	Name      string     `json:"name"`
	Processed bool       `json:"processed"`
	Input     Input      `json:"input,omitzero"` // zero where the rows follow from the facts
	Design    uint64     `json:"design"`         // a hash of the definition of its hierarchies
	Stamp     olap.Stamp `json:"stamp"`
	Rows      int        `json:"rows"`
	// Unknown says that one more row follows, for the keys that have none.
	Unknown     bool      `json:"unknown,omitempty"`
	Hierarchies [][]Level `json:"hierarchies"`
	Shapes      Ref       `json:"shapes,omitzero"`    // see [EncodeShapes]
	Directory   Ref       `json:"directory,omitzero"` // see [Directory]
	// Bindings has, by the name of some [Keys], an array that gives each id its
	// row. Ids that have olap.None, or lie past its end, have no row.
	Bindings map[string]Ref `json:"bindings,omitempty"`
}

// Level is what the data decides about a level, apart from its shape.
type Level struct {
	Count      uint32      `json:"count"`
	Keys       []olap.Type `json:"keys,omitempty"`
	Properties []olap.Type `json:"properties,omitempty"`
}

// Dimension is one role of a dimension table. Its levels, hierarchy by hierarchy, are the table's.
type Dimension struct {
	DimensionTable int        `json:"origin"`
	Stamp          olap.Stamp `json:"stamp"`
}

// Group is the facts of a measure group.
type Group struct {
	Name   string `json:"name"`
	Layout uint64 `json:"layout"` // a hash of what the columns hold
	// Pending says that it is not yet known which partitions there are.
	Pending  bool                       `json:"pending,omitempty"`
	Keys     []string                   `json:"keys,omitempty"`   // for each key column, its [Keys]
	Values   []rowset.Kind              `json:"values,omitempty"` // for each value column, the kind in the source
	Links    map[olap.DimensionID]Link  `json:"links,omitempty"`
	Measures map[olap.MeasureID]Measure `json:"measures,omitempty"`
	// Aliases has, by the name of some [Keys], an array for the keys that join
	// their dimension only if case and trailing blanks are ignored. It gives each
	// the id of the dimension's spelling, which facts hold in its place, and others olap.None.
	Aliases map[string]Ref `json:"aliases,omitempty"`
	// Bridges has the many-to-many links, by a name that outlasts a change of definition.
	Bridges    map[string]*Bridge `json:"bridges,omitempty"`
	Partitions []*Partition       `json:"partitions,omitempty"`
}

// Link says which key column leads to a dimension.
type Link struct {
	Column int    `json:"column"`
	Bridge string `json:"bridge,omitempty"`
}

// Bridge is a many-to-many link.
type Bridge struct {
	Input Input `json:"input"`
	// Pairs is two arrays: where each key id's rows start, and the rows of the
	// dimension table, with olap.None for Unknown. It is zero while they are out of date.
	Pairs   Ref  `json:"pairs,omitzero"`
	Unknown bool `json:"unknown,omitempty"` // some of the rows are olap.None
	// Respelled is a hash of the keys that were joined by ignoring case and trailing blanks, or 0.
	Respelled uint64 `json:"respelled,omitempty"`
}

// Measure says which column a measure aggregates. Key columns come first.
type Measure struct {
	Column int    `json:"column"`         // see [segment.ParseInput]
	Keys   string `json:"keys,omitempty"` // for a distinct count of ids, their [Keys]
}

// Partition is a part of a group's facts.
type Partition struct {
	Name      string             `json:"name"`
	Storage   definition.Storage `json:"storage"`
	Processed bool               `json:"processed"`
	Time      time.Time          `json:"time,omitzero"` // when it was last loaded
	Stamp     olap.Stamp         `json:"stamp"`
	Rows      int64              `json:"rows"` // see [Partition.RowCount]
	Bytes     int64              `json:"bytes"`
	Digest    uint64             `json:"digest"` // the sum of a hash of each fact
	Bounds    olap.Product       `json:"bounds,omitempty"`
	Facts     Ref                `json:"facts,omitzero"` // a directory of segments
	// Used has, for each key column, a bitmap of the ids that occur.
	Used Ref `json:"used,omitzero"`
	// SourceVersion is what the version query gave when a HOLAP partition was read.
	SourceVersion string `json:"sourceVersion,omitempty"`

	// Plan is the design of the aggregations, and Optimized says that it was
	// asked for in place of the definition's.
	Plan      json.RawMessage `json:"plan,omitempty"`
	Optimized bool            `json:"optimized,omitempty"`
	// Indexed is a hash of the settings that Aggregations are complete for, or 0.
	Indexed      uint64        `json:"indexed,omitempty"`
	Aggregations []Aggregation `json:"aggregations,omitempty"`
}

// InDatabase reports whether the partition is ready, and leaves its facts in their source.
func (p *Partition) InDatabase() bool { return p.Processed && p.Facts.IsZero() }

// uncounted is what a file stores as the rows of a partition that nobody has counted.
const uncounted = -1

// RowCount returns the number of facts, and whether they were counted. Those of a ROLAP partition are not.
func (p *Partition) RowCount() (rows int64, counted bool) {
	if p.Rows == uncounted {
		return 0, false
	}
	return p.Rows, true
}

// MarkUncounted records that the facts stay in their database, and that nobody has counted them.
func (p *Partition) MarkUncounted() { p.Rows = uncounted }

// Aggregation is totals that were computed ahead.
type Aggregation struct {
	Name  string `json:"name"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
	Table Ref    `json:"table"` // a directory of segments
}

// Partition returns the partition of a name, or nil.
func (g *Group) Partition(name string) *Partition {
	for _, p := range g.Partitions {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Encode returns what [Decode] reads, with the features that the catalog uses.
func (c *Catalog) Encode() ([]byte, error) {
	stored := *c
	stored.Requires = c.features()
	return json.Marshal(&stored)
}

// Decode reads a catalog, and checks that its parts fit each other. It refuses one
// that needs an unknown feature to be read or has an unknown value, and passes over unknown fields.
func Decode(data []byte) (*Catalog, error) {
	c, unknown, malformed := feature.Unmarshal[Catalog](data)
	if err := feature.Check("the file", c.Requires.Read); err != nil {
		return nil, err
	}
	if malformed != nil {
		return nil, blobfile.Damaged("its catalog is malformed: %v", malformed)
	}
	if err := c.unknownValues().Check("the file"); err != nil {
		return nil, err
	}
	for _, path := range unknown {
		if field, ok := strings.CutPrefix(path, "schema."); ok {
			c.Schema.PassedOver = append(c.Schema.PassedOver, field)
		}
	}
	if part := c.misfit(); part != "" {
		return nil, blobfile.Damaged("the %s in its catalog do not fit each other", part)
	}
	return c, nil
}

// ReadJSON reads a blob of JSON.
func ReadJSON[T any](blobs blobfile.Blobs, ref Ref) (*T, error) {
	data, err := ref.Read(blobs)
	if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, blobfile.Damaged("blob %d is malformed: %v", ref.ID, err)
	}
	return value, nil
}
