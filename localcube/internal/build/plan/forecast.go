package plan

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
)

// Forecast returns what the group's latest [ReadFacts] would change, for a dry run to report in place of executing it.
func (p *Group) Forecast(ctx context.Context, step ReadFacts) (changes []report.Change, err error) {
	for _, r := range step.Reads {
		action := "loaded"
		if r.Appends {
			action = "added to"
		}
		for _, name := range r.Partitions {
			changes = append(changes, report.PartitionChange(step.Group, name, action, r.Why))
		}
		change := report.Change{Kind: "group", Object: step.Group, Action: action, Detail: r.Why}
		switch {
		case r.Completes && !r.Appends:
			rows, err := p.sources.countOutside(ctx, r.Source)
			if err != nil {
				return nil, err
			}
			if rows > 0 {
				change.Action = "added to"
				change.Detail = report.Counted(rows, "row") + " outside its partitions"
				changes = append(changes, change)
			}
		case len(r.Partitions) == 0 && r.grown == "":
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// countOutside asks a database how many rows it has outside the base partitions that are known.
func (p *sourcePlanner) countOutside(ctx context.Context, source string) (rows int64, err error) {
	s := p.source(source)
	g := p.group
	ranges, err := findKeyRanges(ctx, g, s)
	if err != nil {
		return 0, err
	}
	var known []string
	for base, f := range g.Ledger.Sources[s.name].Fragments {
		if ranges.has(base) {
			known = append(known, base)
		} else {
			rows -= f.Seen
		}
	}
	hasher, err := s.Hasher(ctx, g)
	if err != nil {
		return 0, err
	}
	for _, bounds := range ranges.outside(known) {
		count, _, err := hasher.Total(ctx, bounds)
		if err != nil {
			return 0, err
		}
		rows += count
	}
	return rows, nil
}
