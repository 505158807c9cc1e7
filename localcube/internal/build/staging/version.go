// Package staging is the private copy of a cube's version that a transaction
// works on: the catalog and the ledger matched to the definition, with the rows
// and keys that have been opened so far. It knows neither commands nor sources.
// Package process explains the words.
//
// A dimension or a group belongs to one task at a time. Tasks that come after it
// may read it together.
package staging

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// poolShare is the part of the budget, as one in so many, that keeps dimensions' rows at hand between jobs.
const poolShare = 8

// Version is a version in the making.
type Version struct {
	Model      *resolve.Database
	Catalog    *catalog.Catalog
	Ledger     *catalog.Ledger
	Dimensions []*Dimension // as Model.DimensionTables
	Groups     []*Group     // by olap.GroupID
	File       *File
	Pool       *spill.Pool // holds the rows of dimensions and bridges

	budget *job.Budget
	mu     sync.Mutex // guards Catalog.Keys
}

// New matches the objects of a stored version to the model's by name, and leaves
// out those that the model lacks. It takes over the catalog and the ledger.
func New(model *resolve.Database, c *catalog.Catalog, ledger *catalog.Ledger, file *File, budget *job.Budget) *Version {
	room := budget.Memory() / poolShare
	budget.Holding("the rows of dimensions").Set(room)
	v := &Version{Model: model, Catalog: c, Ledger: ledger, File: file, Pool: spill.NewPool(room, file, file.putTemporary), budget: budget}
	for i := range model.DimensionTables {
		v.Dimensions = append(v.Dimensions, v.newDimension(&model.DimensionTables[i]))
	}
	for id := range model.Groups {
		v.Groups = append(v.Groups, v.newGroup(olap.GroupID(id)))
	}
	c.DimensionTables = nil
	for _, d := range v.Dimensions {
		c.DimensionTables = append(c.DimensionTables, d.Stored)
	}
	c.Groups = nil
	ledger.Groups = map[string]*catalog.GroupLedger{}
	keys := map[string]catalog.Keys{}
	for _, g := range v.Groups {
		c.Groups = append(c.Groups, g.Stored)
		ledger.Groups[g.Name] = g.Ledger
		for _, name := range g.ColumnNames() {
			if stored, ok := c.Keys[name]; ok {
				keys[name] = stored
			}
		}
	}
	c.Keys = keys
	return v
}

// Dimension returns the dimension table of a name that the model has.
func (v *Version) Dimension(name string) *Dimension {
	return v.Dimensions[slices.IndexFunc(v.Dimensions, func(d *Dimension) bool { return d.Name == name })]
}

// Group returns the measure group of a name that the model has.
func (v *Version) Group(name string) *Group {
	return v.Groups[slices.IndexFunc(v.Groups, func(g *Group) bool { return g.Name == name })]
}

// StoredKeys returns a copy of the catalog's keys. It may be called while tasks store some.
func (v *Version) StoredKeys() map[string]catalog.Keys {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.Catalog.Keys)
}

// Hash returns a hash, never 0, of the JSON of some plain data. Cube files store
// these hashes, so the JSON of what is passed here is part of the file format.
func Hash(values ...any) uint64 {
	data, _ := json.Marshal(values) // plain data
	return xxhash.Sum64(data) | 1
}

// Actions returns those of some rules for bad rows, in the order in which they are hashed.
func Actions(rules definition.BadRows) []definition.Action {
	return []definition.Action{rules.UnknownKey, rules.NullKey, rules.DuplicateKey, rules.BadValue}
}
