package staging

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// Listed reports whether the definition names all of the group's partitions.
func (g *Group) Listed() bool { return g.By == nil && !g.ByFile }

// Divided reports whether listed partitions might have a row twice, or leave one out.
func (g *Group) Divided() bool {
	return g.Listed() && (len(g.Partitions) != 1 || g.Partitions[0].Where != "")
}

// Settings returns what the definition says of a base partition.
func (g *Group) Settings(base string) *resolve.Partition {
	if i := slices.IndexFunc(g.Partitions, func(p resolve.Partition) bool { return strings.EqualFold(p.Name, base) }); i >= 0 {
		return &g.Partitions[i]
	}
	return &g.Default
}

// PartitionOf returns the partition that holds a base partition's facts: itself, unless it was merged.
func (g *Group) PartitionOf(base string) string { return cmp.Or(g.Ledger.Merged[base], base) }

// BasesOf returns some partitions and the base partitions that were merged into them, sorted and once each.
func (g *Group) BasesOf(partitions ...string) []string {
	bases := slices.Clone(partitions)
	for base, into := range g.Ledger.Merged {
		if slices.Contains(partitions, into) {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	return slices.Compact(bases)
}

// InFile reports whether a base partition's facts are kept in the cube file.
func (g *Group) InFile(base string) bool {
	return g.Settings(g.PartitionOf(base)).Storage == definition.MOLAP
}

// AnyInDatabase reports whether some partition leaves its facts in their database.
func (g *Group) AnyInDatabase() bool {
	return slices.ContainsFunc(g.Stored.Partitions, func(p *catalog.Partition) bool { return p.Storage != definition.MOLAP })
}

// Invalidate makes a partition unprocessed.
func Invalidate(p *catalog.Partition) {
	p.Processed = false
	p.Aggregations = nil
	p.Indexed = 0
}

// Fragment is the rows that one source gave to one base partition.
type Fragment struct {
	*catalog.Fragment
	Source, Base string
}

// Fragments yields the ledger's fragments, source by source, but for those of rejected rows that belong nowhere.
func (g *Group) Fragments() iter.Seq[Fragment] {
	return func(yield func(Fragment) bool) {
		for _, name := range slices.Sorted(maps.Keys(g.Ledger.Sources)) {
			fragments := g.Ledger.Sources[name].Fragments
			for _, base := range slices.Sorted(maps.Keys(fragments)) {
				if base != "" && !yield(Fragment{fragments[base], name, base}) {
					return
				}
			}
		}
	}
}

// Missing reports whether a fragment lacks what its partition needs of it.
func (g *Group) Missing(f Fragment) bool {
	return !f.Held || g.InFile(f.Base) && (f.Facts.IsZero() || IsSpilled(f.Facts))
}

// Unload lets go of a fragment's facts. What was seen of its rows stays.
func Unload(f *catalog.Fragment) {
	*f = catalog.Fragment{Seen: f.Seen, Inserted: f.Inserted, Checksum: f.Checksum, Summed: f.Summed, Key: f.Key}
}
