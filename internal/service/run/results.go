package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/footprint"
	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// keptResult is a result that no caller has.
type keptResult struct {
	result *olap.Cellset
	bytes  int64
}

// remembered returns a copy of the result that a SELECT has had at the snapshot's version, or else computes it.
func (e *Evaluator) remembered(
	ctx context.Context, snapshot olap.Snapshot, s *Statement, compute func() (*olap.Cellset, error),
) (*olap.Cellset, error) {
	const mostBytes = 64 << 20 // copying more could not be cancelled in time
	results := keep.Of(ctx, snapshot).Results
	if _, isSelect := s.tree.(*syntax.Select); !isSelect || results == nil || s.Text == "" {
		return compute()
	}
	setting := e.Session.Setting(snapshot)
	key := resultKey(setting, s, e.prefersServer(s))
	if kept, ok := results.Get(key).(keptResult); ok {
		if err := memory.Reserve(ctx, kept.bytes); err != nil {
			return nil, err
		}
		return cloneResult(ctx, kept.result)
	}
	result, err := compute()
	if err != nil || result.Volatile || e.Session.Setting(snapshot) != setting {
		return result, err
	}
	bytes, err := footprint.Of(ctx, result)
	if err != nil {
		return nil, err
	}
	if bytes <= mostBytes {
		own, err := cloneResult(ctx, result)
		if err != nil {
			return nil, err
		}
		own.Stats.CacheHits = own.Stats.SliceRequests
		results.Put(key, keptResult{own, bytes}, bytes, keep.Facts)
	}
	return result, nil
}

func resultKey(setting string, s *Statement, onServer bool) string {
	var key strings.Builder
	fmt.Fprintf(&key, "result %t %s", onServer, setting)
	for _, name := range slices.Sorted(maps.Keys(s.Params)) {
		v := s.Params[name]
		fmt.Fprintf(&key, " %q=%#v", name, v)
	}
	key.WriteByte('\n')
	key.WriteString(s.Text)
	return key.String()
}

// cloneResult copies all that a caller could change in the result of a SELECT.
func cloneResult(ctx context.Context, result *olap.Cellset) (*olap.Cellset, error) {
	own := *result
	own.Filters = slices.Clone(own.Filters)
	own.CellProperties = slices.Clone(own.CellProperties)
	own.Warnings = slices.Clone(own.Warnings)
	own.Axes = slices.Clone(own.Axes)
	for i := range own.Axes {
		if err := cloneAxis(ctx, &own.Axes[i]); err != nil {
			return nil, err
		}
	}
	if err := cloneAxis(ctx, &own.Slicer); err != nil {
		return nil, err
	}
	own.Cells = slices.Clone(own.Cells)
	styles := map[*olap.Style]*olap.Style{nil: nil}
	var last, lastCopy *olap.Style
	return &own, cancel.Chunks(ctx, len(own.Cells), func(from, to int) {
		for i := from; i < to; i++ {
			cell := &own.Cells[i]
			if cell.Style != last {
				last = cell.Style
				lastCopy = cloneStyle(styles, last)
			}
			cell.Style = lastCopy
			if cell.Err != nil {
				cell.Err = new(*cell.Err)
			}
		}
	})
}

func cloneStyle(copies map[*olap.Style]*olap.Style, style *olap.Style) *olap.Style {
	own, known := copies[style]
	if !known {
		own = new(*style)
		own.Properties = maps.Clone(own.Properties)
		copies[style] = own
	}
	return own
}

// cloneAxis gives an axis copies of what it has. Tuples share members as they did.
func cloneAxis(ctx context.Context, axis *olap.Axis) error {
	axis.Hierarchies = slices.Clone(axis.Hierarchies)
	axis.Properties = slices.Clone(axis.Properties)
	axis.Outline = slices.Clone(axis.Outline)
	for i := range axis.Outline {
		axis.Outline[i].Properties = slices.Clone(axis.Outline[i].Properties)
	}
	axis.Tuples = slices.Clone(axis.Tuples)
	copies := map[*olap.Member]*olap.Member{}
	return cancel.Chunks(ctx, len(axis.Tuples), func(from, to int) {
		var pointers []*olap.Member
		var members []olap.Member
		for i := from; i < to; i++ {
			tuple := axis.Tuples[i]
			if len(tuple) == 0 {
				continue
			} else if len(pointers) < len(tuple) {
				pointers = make([]*olap.Member, (to-i)*len(tuple))
			}
			for k, m := range tuple {
				if len(tuple) > 1 && copies[m] != nil {
					pointers[k] = copies[m]
					continue
				} else if len(members) == cap(members) {
					members = make([]olap.Member, 0, min(to-i, 1024))
				}
				members = append(members, *m)
				pointers[k] = &members[len(members)-1]
				pointers[k].Properties = maps.Clone(m.Properties)
				if len(tuple) > 1 {
					copies[m] = pointers[k]
				}
			}
			axis.Tuples[i] = pointers[:len(tuple):len(tuple)]
			pointers = pointers[len(tuple):]
		}
	})
}
