package process

import (
	"context"
	"slices"
)

// foretell reports what some readings would change, in place of carrying them out.
func (g *group) foretell(ctx context.Context, readings []*reading) error {
	for _, r := range readings {
		action := "loaded"
		if r.appends {
			action = "added to"
		}
		partitions := g.reachedBy(r)
		for _, name := range partitions {
			g.foretold.add(name)
			g.note(name, action, r.why)
		}
		if r.levels && !r.appends {
			if err := g.foretellNewParts(ctx, r.feed); err != nil {
				return err
			}
		} else if len(partitions) == 0 && r.grown == "" {
			g.batch.journal.note("group", g.Name, action, r.why)
		}
	}
	return nil
}

// reachedBy returns the partitions that a reading is known to give facts to.
func (g *group) reachedBy(r *reading) (partitions []string) {
	switch {
	case r.part != "":
		return []string{g.home(r.part)}
	case r.grown != "" && g.stored.Partition(g.home(r.grown)) != nil:
		return []string{g.home(r.grown)}
	case r.appends:
		return nil
	}
	record := g.ledger.Sources[r.name]
	if record == nil {
		for _, p := range g.stored.Partitions {
			if !p.Processed && r.covers(p.Name) {
				partitions = append(partitions, p.Name)
			}
		}
		return partitions
	}
	for part := range record.Fragments {
		if name := g.home(part); r.covers(part) && (g.stored.Partition(name) != nil || part != "" && slices.Contains(g.whole.names, name)) {
			partitions = append(partitions, name)
		}
	}
	return partitions
}

// foretellNewParts asks a database whether it has rows outside the parts that are known.
func (g *group) foretellNewParts(ctx context.Context, f *feed) error {
	k, err := g.keyRanges(ctx, f)
	if err != nil {
		return err
	}
	var known []string
	var more int64
	for part, p := range g.ledger.Sources[f.name].Fragments {
		if _, ok := k.of[part]; ok {
			known = append(known, part)
		} else {
			more -= p.Seen
		}
	}
	hasher, err := g.hasher(ctx, f)
	if err != nil {
		return err
	}
	for _, bounds := range k.outside(known) {
		count, _, err := hasher.Total(ctx, bounds)
		if err != nil {
			return err
		}
		more += count
	}
	if more > 0 {
		g.batch.journal.note("group", g.Name, "added to", counted(more, "row")+" outside its partitions")
	}
	return nil
}
