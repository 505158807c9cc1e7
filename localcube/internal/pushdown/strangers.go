package pushdown

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/pace"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/model"
	"github.com/pivotkit/pivotkit/localcube/internal/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/scan"
	"github.com/pivotkit/pivotkit/olap"
)

// A stranger is a fact whose key has no member in the file. Only an unsettled
// partition can have any that a refresh would load.
//
// Say that customer 99 has come since the last refresh. The grand total counts her
// facts. A request for customer 7 leaves them out. A request by country, or for
// Norway, fails: only the refresh will tell where she lives.

// welcome is what a request does with the strangers of one key column.
type welcome uint8

const (
	leaveOut welcome = iota // they are sure not to be admitted
	countIn                 // it does not need their members
	refuse
)

// errNeedKeys says that a statement must be written again so that it returns keys.
var errNeedKeys = errors.New("a class does not tell whether a fact is rejected")

// welcomeOf decides for a column, given the terms on it that every admitted fact meets.
func (p *partition) welcomeOf(ctx context.Context, group olap.GroupID, column int, box olap.Product, needed bool) (welcome, error) {
	switch {
	case !p.Unsettled:
		return choose(len(box) > 0 || p.Keys[column].Optional, leaveOut, refuse), nil
	case slices.Contains(p.Decided, column):
		return leaveOut, nil
	case !needed:
		return countIn, nil
	}
	for _, term := range box {
		if !p.Keys[column].Closed[term.Level] {
			continue
		}
		ordinals, err := p.Store.Ordinals(ctx, group, term.Level)
		if err != nil {
			return refuse, err
		}
		// A member may have come from another group's facts, and have no key here.
		met := olap.SetOf(pace.Keep(ctx, slices.Clone(ordinals), term.Members.Has)...)
		if met.Covers(term.Members) && !slices.ContainsFunc(p.Schema.Levels[term.Level].Unknown, term.Members.Overlaps) {
			return leaveOut, nil
		}
	}
	return refuse, nil
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// closedLevels returns the levels whose members can get no new key of a column. A
// calendar has whole years, and a member whose path holds the key has just that one.
func closedLevels(db *model.Database, s *olap.Schema, key *mapping.Key) map[olap.LevelID]bool {
	closed := map[olap.LevelID]bool{}
	for _, link := range key.Links {
		if link.Bridge != nil {
			continue
		}
		origin := &db.Origins[db.Dimensions[link.Dimension].Origin]
		for i, h := range origin.Hierarchies {
			if h.Parent != nil {
				continue
			}
			open := slices.Clone(choose(origin.Rows == model.FromTable, link.Key, key.Columns))
			for depth, level := range s.Hierarchies[s.Dimensions[link.Dimension].Hierarchies[i]].Levels {
				a := &origin.Attributes[h.Levels[depth].Attribute]
				open = slices.DeleteFunc(open, func(c model.Column) bool {
					return slices.ContainsFunc(a.Key, func(k model.Column) bool { return k.Name == c.Name && k.Table <= 0 })
				})
				closed[level] = choose(origin.Rows == model.Calendar, a.Period != olap.Weeks, len(open) == 0)
			}
		}
	}
	return closed
}

// rejection returns a test of whether a refresh would reject a stranger's key.
func (r *remote) rejection(column *mapping.Key, rules definition.BadRows, kinds []rowset.Kind) func(context.Context, rowset.Rows) (bool, error) {
	type dimensionKeys struct {
		recipe *recipe
		column string
	}
	return func(ctx context.Context, key rowset.Rows) (bool, error) {
		if key.HasNull(0) {
			return rules.NullKey == definition.Reject, nil
		}
		if !column.Checked() || rules.UnknownKey != definition.Reject {
			return false, nil
		}
		keys, err := oncePerStatement(ctx, dimensionKeys{r.recipe, column.Name}, func() (*rowset.Dictionary, error) {
			return r.recipe.currentKeys(ctx, column.Links[0], kinds)
		})
		if err != nil {
			return false, fmt.Errorf("some facts have a key with no member, and the dimension's table cannot tell whether it is new: %w", err)
		}
		return !keys.Find(key, make([]uint32, 1)), nil
	}
}

// currentKeys reads the keys that a dimension's table has now.
func (r *recipe) currentKeys(ctx context.Context, link *model.Link, kinds []rowset.Kind) (*rowset.Dictionary, error) {
	origin := &r.model.Origins[r.model.Dimensions[link.Dimension].Origin]
	spec := &origin.Table
	if joined := link.Key[0].Table; joined > 0 {
		spec = &origin.Joins[joined-1].Table
	}
	src, err := r.source(ctx, spec)
	if err != nil {
		return nil, err
	}
	table := mapping.Table{Source: src, Spec: spec}
	var fields []input.Field
	for i, c := range link.Key {
		field := table.Field(c, input.Any)
		field.As, field.Scale = input.KindFor(kinds[i].Type), kinds[i].Scale
		fields = append(fields, field)
	}
	rows, err := src.Read(ctx, table.Query(fields...))
	if err != nil {
		return nil, err
	}
	keys := rowset.New(kinds)
	err = rows.Each(ctx, 1, func(_ int, b *input.Batch) error {
		for i := range b.Vectors {
			for row := range b.Rows {
				addValue(keys[i], b.Vectors[i].Value(row))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	known := rowset.NewDictionary(kinds)
	return known, known.Seed(ctx, keys)
}

// stranger returns the id to file a stranger under. Its key is nil if the result does not have it.
func (k *keyPlan) stranger(ctx context.Context, key rowset.Rows, which string) (uint32, error) {
	if k.welcome == leaveOut {
		return olap.None, nil
	}
	if k.Optional {
		if key == nil {
			return olap.None, choose(k.class != "", errNeedKeys, k.refusal(which))
		}
		if rejected, err := k.Rejected(ctx, key); rejected || err != nil {
			return olap.None, err
		}
	}
	if k.welcome == countIn {
		return 0, nil // no level of the request looks at it
	}
	return olap.None, k.refusal(which)
}

// refusal names a key only where no filter, and so no role, might hide it.
func (k *keyPlan) refusal(which string) error {
	return fmt.Errorf("dimension %s is %w: the database has facts with a key%s that is newer than its members; run pivot refresh",
		k.dimension, olap.ErrUnprocessed, choose(k.discreet, "", which))
}

// isMemberless reports whether a known id has no member of a level's dimension.
func isMemberless(ordinals []uint32, id uint32) bool {
	return int(id) >= len(ordinals) || ordinals[id] == scan.Absent
}
