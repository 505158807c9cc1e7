package eval

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// RequireProperty fails the cell if a member has no value for a property only
// because a role or a saved copy leaves it out. A formula must not take it for empty.
func (e *Eval) RequireProperty(m space.Member, name string) {
	m = m.Base()
	if m.IsNull() || m.Stored == nil {
		return
	}
	for owner := m; !owner.IsNull() && owner.Stored != nil; owner = owner.Up() {
		i := slices.IndexFunc(owner.Stored.Properties, func(p olap.Property) bool { return strings.EqualFold(p.Name, name) })
		if i < 0 {
			continue
		}
		if withheld := owner.Stored.Omissions.Withheld; i < len(withheld) && withheld[i].Has(owner.Ordinal) {
			fault.Missing("the formula needs the property %q of %s, which the role hides", name, e.Reader.UniqueName(m))
		}
		return
	}
	if !lacksOwnRow(m) {
		return
	}
	if _, known := m.Hierarchy.Dimension.HasProperty(name); known {
		fault.Missing("the formula needs the property %q of %s, which %s", name, e.Reader.UniqueName(m), leavesOut(m.Hierarchy))
	}
}

// lacksOwnRow reports whether a member of a parent-child hierarchy is without
// its own row of the dimension, or has it merged with its descendants'.
func lacksOwnRow(m space.Member) bool {
	h := m.Hierarchy
	merged := h.Stored.Cut.Shortened && m.Tier == bottomOf(h) && !m.IsData()
	return h.Stored.ParentChild && (merged || m.DataMember().IsIdle())
}
