package roles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/olap"
)

// rulesMark stands before the stamp of the rules in the ID of a view's version.
const rulesMark = "/rules "

// rulesOf returns a text that is equal for versions under the same rules.
func rulesOf(v *olap.Version) string {
	_, rules, _ := strings.Cut(v.ID, rulesMark)
	return rules
}

// InForce reports whether the ID of a version is that of a view under roles.
func InForce(version string) bool { return strings.Contains(version, rulesMark) }

// versionOf returns the view's version. It is of a database of its own, so no
// cache takes the entries of one set of roles for another's.
func (v *view) versionOf(from *olap.Version) *olap.Version {
	var names []string
	for _, role := range v.inForce {
		names = append(names, role.Name)
	}
	rules := feature.Stamp(v.inForce)
	own := &olap.Version{
		ID:       fmt.Sprintf("%s%s%016x", from.ID, rulesMark, rules),
		Database: fmt.Sprintf("%s/%016x", from.Database, feature.Digest(names)), Time: from.Time,
		Schema: feature.Stamp(from.Schema, rules, v.Schema.Hierarchies, v.Schema.Cubes),
	}
	for _, d := range v.Dimensions {
		own.Dimensions = append(own.Dimensions, feature.Digest(from.Dimensions[d.From], rules))
	}
	own.Partitions = make([][]olap.Partition, len(v.Groups))
	for id, g := range v.Groups {
		// Which facts pass may change with any dimension that a rule is on, though no request names it.
		deciding := []olap.Stamp{rules}
		for _, l := range slices.Concat(g.Shown.Levels(), g.Counted.Levels()) {
			deciding = append(deciding, from.Dimensions[v.From.DimensionOf(l)])
		}
		for _, p := range from.Partitions[g.From] {
			if !g.Shown.Everything() && !p.InDatabase {
				p.Rows = 0
				p.RowsHidden = true
			}
			if bounds, ok := v.Bounds(olap.GroupID(id), p.Bounds); ok {
				p.Name = v.partitionName(olap.GroupID(id), p)
				p.Stamp = feature.Digest(p.Stamp, deciding, g.Shown.Nothing())
				p.Bounds = bounds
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
	safe := v.Groups[g].Shown.Everything()
	for level := range olap.LevelID(len(v.From.Levels)) {
		whole, _ := v.Reached(g, level)
		safe = safe && (whole || !v.From.Reaches(v.Groups[g].From, level))
	}
	if safe {
		return p.Name
	}
	return fmt.Sprintf("%016x", feature.Digest(p.Name, p.Stamp))
}
