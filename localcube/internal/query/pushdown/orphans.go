package pushdown

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// An orphan is a fact whose key has no member in the file. Only an unsettled
// partition can have any that a refresh would load.
//
// Say that customer 99 has come since the last refresh. The grand total counts her
// facts. A request for customer 7 leaves them out. A request by country, or for
// Norway, fails: only the refresh will tell where she lives.
//
// An orphan's key may also be a new spelling: "AB " where the dimension has "ab". The
// refresh may join the two, so a request for "ab" looks for such keys, and fails on one.

// orphanPolicy is what a request does with the orphans of one key column.
type orphanPolicy uint8

const (
	leaveOut orphanPolicy = iota // they are sure not to be admitted
	countIn                      // it does not need their members
	refuse
)

// errNeedKeys says that a statement must be written again so that it returns keys.
var errNeedKeys = errors.New("a class does not tell whether a fact is rejected")

// policyOf decides for a column, given the terms on it that every admitted fact meets.
// If they are left out for the sake of one term, it also returns the ids that meet it
// and could be spelled anew.
func (p *partition) policyOf(
	ctx context.Context, group olap.GroupID, column int, box olap.Product, needed bool,
) (_ orphanPolicy, respellable []uint32, _ error) {
	switch {
	case !p.MayHaveChanged && (len(box) > 0 || p.Keys[column].Optional):
		return leaveOut, nil, nil
	case !p.MayHaveChanged:
		return refuse, nil, nil
	case slices.Contains(p.Decided, column):
		return leaveOut, nil, nil
	case !needed:
		return countIn, nil, nil
	}
	for _, term := range box {
		if !p.Keys[column].Closed[term.Level] {
			continue
		}
		ordinals, err := p.Store.Ordinals(ctx, group, term.Level)
		if err != nil {
			return refuse, nil, err
		}
		// A member may have come from another group's facts, and have no key here.
		outside := func(ordinal uint32) bool { return !term.Members.Has(ordinal) }
		met := olap.SetOf(slices.DeleteFunc(slices.Clone(ordinals), outside)...)
		if !met.Covers(term.Members) || slices.ContainsFunc(p.Schema.Levels[term.Level].Unknown, term.Members.Overlaps) {
			continue
		}
		if p.Keys[column].Respellable {
			respellable = slices.DeleteFunc(vector.Sequence(0, len(ordinals)), func(id uint32) bool { return outside(ordinals[id]) })
		}
		return leaveOut, respellable, nil
	}
	return refuse, nil, nil
}

// closedLevels returns the levels whose members can get no new key of a column. A
// calendar has whole years, and a member whose path holds the key has just that one.
func closedLevels(db *resolve.Database, s *olap.Schema, key *mapping.Key) map[olap.LevelID]bool {
	closed := map[olap.LevelID]bool{}
	for _, link := range key.Links {
		if link.Bridge != nil {
			continue
		}
		table := &db.DimensionTables[db.Dimensions[link.Dimension].DimensionTable]
		for i, h := range table.Hierarchies {
			if h.Parent != nil {
				continue
			}
			open := slices.Clone(key.Columns)
			if table.Rows == resolve.FromTable {
				open = slices.Clone(link.Key)
			}
			for depth, level := range s.Hierarchies[s.Dimensions[link.Dimension].Hierarchies[i]].Levels {
				a := &table.Attributes[h.Levels[depth].Attribute]
				open = slices.DeleteFunc(open, func(c resolve.Column) bool {
					return slices.ContainsFunc(a.Key, func(k resolve.Column) bool { return k.Name == c.Name && k.Table == 0 })
				})
				closed[level] = len(open) == 0
				if table.Rows == resolve.Calendar {
					closed[level] = a.Period != olap.Weeks
				}
			}
		}
	}
	return closed
}

// rejection returns a test of whether a refresh would reject an orphan's key.
func rejection(column *mapping.Key, rules definition.BadRows, join joining) func(context.Context, rowset.Rows) (bool, error) {
	return func(ctx context.Context, key rowset.Rows) (bool, error) {
		if key.HasNull(0) {
			return rules.NullKey == definition.Reject, nil
		}
		if !column.Checked() || rules.UnknownKey != definition.Reject {
			return false, nil
		}
		joined, err := join(ctx, key)
		return joined == nil, err
	}
}

// orphan returns the id to file an orphan under. Its key is nil if the result does not have it.
func (k *keyPlan) orphan(ctx context.Context, key rowset.Rows, which string) (uint32, error) {
	if k.policy == leaveOut {
		return olap.None, k.checkSpelling(ctx, key, which)
	}
	if k.Optional {
		if key == nil && k.class != "" {
			return olap.None, errNeedKeys
		}
		if key == nil {
			return olap.None, k.refusal(which)
		}
		if rejected, err := k.Rejected(ctx, key); rejected || err != nil {
			return olap.None, err
		}
	}
	if k.policy == countIn {
		return 0, nil // no level of the request looks at it
	}
	return olap.None, k.refusal(which)
}

// checkSpelling fails if a key is a new spelling of one that the request admits.
func (k *keyPlan) checkSpelling(ctx context.Context, key rowset.Rows, which string) (err error) {
	if len(k.respellable) == 0 || key == nil || k.Known.Find(key, make([]uint32, 1)) {
		return nil
	}
	if k.spellings == nil {
		if k.spellings, err = rowset.NewLooseIndex(ctx, k.Known.Rows().Take(k.respellable), key.Kinds()); err != nil {
			return err
		}
	}
	if k.spellings.Matches(key, 0) {
		return k.refusal(which)
	}
	return nil
}

// refusal names a key only where no filter, and so no role, might hide it.
func (k *keyPlan) refusal(which string) error {
	if k.hidesKeys {
		which = ""
	}
	return fmt.Errorf("dimension %s is %w: the database has facts with a key%s that is newer than its members; run pivot refresh",
		k.dimension, olap.ErrUnprocessed, which)
}

// isMemberless reports whether a known id has no member of a level's dimension.
func isMemberless(ordinals []uint32, id uint32) bool {
	return int(id) >= len(ordinals) || ordinals[id] == scan.Absent
}
