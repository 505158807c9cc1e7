package roles

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// withheld stands for the number of a partition's rows, which would tell of hidden facts.
const withheld = -2

// digest returns a stamp of values that hold no pointers.
func digest(parts ...any) olap.Stamp {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return olap.Stamp(binary.BigEndian.Uint64(sum[:]))
}

// versionOf returns the view's version. It is of a database of its own, so no
// cache takes the entries of one set of roles for another's.
func (v *view) versionOf(from *olap.Version) *olap.Version {
	var names []string
	for _, role := range v.inForce {
		names = append(names, role.Name)
	}
	rules := digest(v.inForce)
	own := &olap.Version{
		ID: fmt.Sprintf("%s/%016x", from.ID, rules), Database: fmt.Sprintf("%s/%016x", from.Database, digest(names)), Time: from.Time,
		Schema: digest(from.Schema, rules, v.schema.Hierarchies, v.schema.Cubes),
	}
	for _, d := range v.dimensions {
		own.Dimensions = append(own.Dimensions, digest(from.Dimensions[d.from], rules))
	}
	own.Partitions = make([][]olap.Partition, len(v.groups))
	for id, g := range v.groups {
		// Which facts pass may change with any dimension that a rule is on, though no request names it.
		deciding := []olap.Stamp{rules}
		for _, l := range slices.Concat(g.facts[shown].Levels(), g.facts[counted].Levels()) {
			deciding = append(deciding, from.Dimensions[v.from.DimensionOf(l)])
		}
		for _, p := range from.Partitions[g.from] {
			if !g.facts[shown].Everything() && p.Rows >= 0 {
				p.Rows = withheld
			}
			if bounds, ok := v.bounds(olap.GroupID(id), p.Bounds); ok {
				p.Name, p.Stamp, p.Bounds = v.partitionName(olap.GroupID(id), p), digest(p.Stamp, deciding, g.facts[shown].Nothing()), bounds
				own.Partitions[id] = append(own.Partitions[id], p)
			}
		}
	}
	return own
}

// partitionName conceals a name that may be a hidden member's, as a file's or a
// month's may. The origin's stamp, which no client sees, keeps a guess from being
// checked against the digest.
func (v *view) partitionName(g olap.GroupID, p olap.Partition) string {
	safe := v.groups[g].facts[shown].Everything()
	for level := range olap.LevelID(len(v.from.Levels)) {
		safe = safe && (!v.from.Reaches(v.groups[g].from, level) || v.showsWhole(g, level))
	}
	if safe {
		return p.Name
	}
	return fmt.Sprintf("%016x", digest(p.Name, p.Stamp))
}

// showsWhole reports whether a group has every member of one of the origin's levels.
func (v *view) showsWhole(g olap.GroupID, origin olap.LevelID) bool {
	for l, t := range v.tiers {
		if t.from == origin && t.whole && v.schema.Reaches(g, olap.LevelID(l)) {
			return true
		}
	}
	return false
}

// bounds renumbers a partition's bounds, and reports whether any visible member lies within them.
func (v *view) bounds(g olap.GroupID, from olap.Product) (bounds olap.Product, ok bool) {
	for l, t := range v.tiers {
		members, bounded := from.On(t.from)
		if !bounded || t.hasRests() || !v.schema.Reaches(g, olap.LevelID(l)) {
			continue
		}
		if members = t.ownSet(members); len(members) == 0 {
			return nil, false
		}
		bounds = append(bounds, olap.Term{Level: olap.LevelID(l), Members: members})
	}
	return bounds, true
}
