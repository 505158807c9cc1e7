package process

import (
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/olap"
)

// noteRetyped finds the columns that, in the rows just read, have become text or have ceased to be.
func (o *dimensionTable) noteRetyped(rows spill.Rows) {
	old := o.stored.Input
	if !o.stored.Processed || old.Columns != hashOf(o.columns) || len(old.Rows) != len(rows) {
		return
	}
	for i := range rows {
		if (old.Rows[i].Type == olap.Text) != (rows[i].Type == olap.Text) {
			o.retyped = append(o.retyped, i)
		}
	}
}

// followKeyTypes reads the facts again if such a column is one of their keys. They are
// read in the key's type, so 007 in a fact was 7 for as long as all keys were numbers.
func (g *group) followKeyTypes() {
	for _, l := range g.links {
		retyped := func(c resolve.Column) bool {
			return slices.Contains(l.origin.retyped, indexOfColumn(l.origin.columns, c))
		}
		if l.Bridge == nil && len(g.ledger.Sources) > 0 && !g.rekeyed && slices.ContainsFunc(l.Key, retyped) {
			g.readAgain("the keys of " + l.name + " have another type")
		}
	}
}
