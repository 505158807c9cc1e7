package catalog

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/olap"
)

// Ledger records what was read, so that a refresh can tell what has changed.
// It is committed with the data. Queries never need it.
type Ledger struct {
	// NoAggregations says that the build asked for none, whatever the definition says.
	NoAggregations bool `json:"noAggregations,omitempty"`
	// LooseKeys says that all keys have been joined ignoring case and trailing
	// blanks. An older file lacks it until its first refresh.
	LooseKeys bool `json:"looseKeys,omitempty"`
	// OwnSource says that the rows came from an application, not from a location.
	OwnSource  bool                    `json:"ownSource,omitempty"`
	Definition DefinitionFile          `json:"definition,omitzero"`
	Groups     map[string]*GroupLedger `json:"groups,omitempty"`
}

// DefinitionFile is the file that the recipe was read from. It is zero if there was none.
type DefinitionFile struct {
	Path   string `json:"path"`
	Digest uint64 `json:"digest"` // a hash of what it defined then
}

// ReadLedger reads a version's ledger.
func (c *Catalog) ReadLedger(blobs blobfile.Blobs) (*Ledger, error) {
	ledger, err := ReadJSON[Ledger](blobs, c.Ledger)
	if err != nil {
		return nil, err
	}
	for _, g := range ledger.Groups {
		if g == nil || slices.ContainsFunc(slices.Collect(maps.Values(g.Sources)), func(f *Source) bool {
			return f == nil || slices.Contains(slices.Collect(maps.Values(f.Fragments)), nil)
		}) {
			return nil, blobfile.Damaged("its ledger is malformed")
		}
	}
	return ledger, nil
}

// GroupLedger is the ledger of one measure group.
//
// A source is a file or a query. Each of its rows belongs to a base partition:
// the one that the definition gives it, before any merging or dropping. A
// partition is the fragments of its base partitions, end to end.
type GroupLedger struct {
	// Listed says that every source has been read, so that all base partitions are known.
	Listed  bool               `json:"listed,omitempty"`
	Sources map[string]*Source `json:"feeds,omitempty"`
	Merged  map[string]string  `json:"merged,omitempty"`  // from a base partition to the partition that took it in
	Dropped map[string]bool    `json:"dropped,omitempty"` // the base partitions that were dropped on request
	// Labels has the additions that were given one, without their hashes.
	Labels map[string]Addition `json:"labels,omitempty"`
	// Division is a hash of the listed partitions, as they were last found to have each row once.
	Division uint64 `json:"division,omitempty"`
	// Gaps has one for each listed partition that stays in a database, and divides a table with others.
	Gaps map[string]Gap `json:"gaps,omitempty"`
}

// Gap is the rows of a table that none of its listed partitions admits. Processing found none.
type Gap struct {
	// Partition names the one whose table has these rows, under this SQL and this condition.
	Partition string `json:"partition"`
	SQL       string `json:"sql,omitempty"`
	Where     string `json:"where,omitempty"`
}

// Source is what was last read from a file or a query.
type Source struct {
	Binding     uint64 `json:"binding"` // a hash of the query
	Fingerprint string `json:"fingerprint,omitempty"`
	Version     string `json:"version,omitempty"` // what its version query gave
	// Uneven says that the fragments were read at different times.
	Uneven bool `json:"uneven,omitempty"`
	// Added says that the fragments hold rows from elsewhere too.
	Added bool `json:"added,omitempty"`
	// Additions lists those, unless the file is older than that list.
	Additions []Addition `json:"additions,omitempty"`
	// Members is a hash of the dimensions' rows, if facts were rejected for their keys.
	Members uint64 `json:"members,omitempty"`
	// Fragments is by base partition. The fragment "" counts the rejected rows that belong to none.
	Fragments map[string]*Fragment `json:"pieces,omitempty"`
}

// Fragment is the rows that a source gave to a base partition.
type Fragment struct {
	Seen     int64 `json:"seen"`              // whether loaded, rejected or passed over
	Inserted Value `json:"inserted,omitzero"` // the greatest watermark
	// Checksum is of the columns that were read, in a group that has watermarks.
	// It says something only if Summed, the number of rows that it covers, is Seen.
	Checksum uint64 `json:"checksum,omitempty"`
	Summed   int64  `json:"summed,omitempty"`
	// Key is the id of one of the rows' keys in the column that divides the facts.
	Key uint32 `json:"key,omitempty"`

	// Held says that the rows are in the cube, and that the fields below describe them.
	Held   bool   `json:"held,omitempty"`
	Rows   int64  `json:"rows,omitempty"`
	Digest uint64 `json:"digest,omitempty"`
	Facts  Ref    `json:"facts,omitzero"` // as in [Partition]
	Used   Ref    `json:"used,omitzero"`
}

// Value is an [olap.Value] that JSON keeps exactly.
type Value struct{ olap.Value }

type jsonValue struct {
	Type olap.Type `json:"type"`
	Text string    `json:"text"`
}

// MarshalJSON writes the type and the text.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(jsonValue{v.Type(), v.String()}) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	var j jsonValue
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	var unknown feature.Values
	unknown.NoteTypes(j.Type)
	if err := unknown.Check("the ledger"); err != nil {
		return err
	}
	v.Value, err = valuetext.Parse(j.Type, j.Text)
	return err
}
