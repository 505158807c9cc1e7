package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

func isZero(v any) bool { return reflect.ValueOf(v).IsZero() }

// apply turns a command into demands. One that takes something away first lets earlier ones be met.
func (b *batch) apply(ctx context.Context, c Command) error {
	if c.Type != Add && (c.Rows != nil || !isZero(c.Table)) {
		return fmt.Errorf(`only "add" takes rows, not %q`, c.Type)
	}
	if c.Label != "" && c.Rows == nil && isZero(c.Table) {
		return errors.New(`a label names the rows that an "add" takes from elsewhere, and this command has none`)
	}
	if (c.Type == Merge) != (c.Into != "") {
		return errors.New(`"merge", and only that, needs a partition to merge into`)
	}
	if slices.Contains([]Type{Clear, Structure, Add, Drop, Merge}, c.Type) && b.pending() {
		if err := b.settle(ctx, nil); err != nil {
			return err
		}
	}
	t, err := b.resolve(c.Object)
	if err != nil {
		return err
	}
	switch c.Type {
	case Default:
		b.demand(t, ifMissing, true)
	case Full, Data:
		b.reload(t, c.Type == Full)
	case Indexes:
		b.reindex(t)
	case Update:
		return b.update(t)
	case Clear:
		b.clear(t)
	case Structure:
		b.structure(t)
	case Add:
		return b.add(ctx, t, c)
	case Drop, Merge:
		return b.rearrange(t, c)
	default:
		return fmt.Errorf("there is no type of processing %q", c.Type)
	}
	return nil
}

func (b *batch) pending() bool {
	return slices.ContainsFunc(b.origins, func(o *dimensionTable) bool { return o.demand != leave }) ||
		slices.ContainsFunc(b.groups, func(g *group) bool { return g.whole.any() })
}

func (b *batch) demand(t target, dimensions urge, aggregations bool) {
	for _, o := range t.origins {
		o.demand = max(o.demand, dimensions)
	}
	for _, g := range t.groups {
		g.whole.add(t.partition)
		if aggregations {
			g.indexed.add(t.partition)
		}
	}
}

// refresh demands all that has changed.
func (b *batch) refresh() {
	b.refreshing = true
	b.demand(target{origins: b.origins, groups: b.groups}, ifChanged, true)
	for _, g := range b.groups {
		g.fresh.all = true
	}
	for _, o := range b.origins {
		if !b.ledger.LooseKeys && len(o.Joins) > 0 && o.BadRows.UnknownKey != definition.Stop { // more of its rows may join
			o.demand = always
		}
	}
}

func (o *dimensionTable) dependents() (groups []*group) {
	for _, l := range o.uses {
		if !slices.Contains(groups, l.group) {
			groups = append(groups, l.group)
		}
	}
	return groups
}

// forget makes an origin unprocessed. The facts that depend on it must go too.
func (o *dimensionTable) forget() {
	o.setRows(nil)
	o.held.set(0)
	*o.stored, o.trees = catalog.DimensionTable{Name: o.Name}, nil
	for _, l := range o.uses {
		if l.Bridge != nil {
			l.pairs.Drop()
			*l.bridge, l.pairs = catalog.Bridge{}, nil
		}
	}
}

func (b *batch) reload(t target, aggregations bool) {
	for _, o := range t.origins {
		o.forget()
		for _, g := range o.dependents() {
			if t.kind == "dimension" {
				g.clear("dimension " + o.Name + " is read anew")
			}
			if b.options.Affected {
				b.demand(target{groups: []*group{g}}, leave, aggregations)
			}
		}
	}
	for _, g := range t.groups {
		g.fresh.add(t.partition)
		if t.partition == "" {
			g.reset()
			continue
		}
		maps.DeleteFunc(g.ledger.Dropped, func(part string, _ bool) bool { return g.home(part) == t.partition })
		g.release(t.partition)
	}
	b.demand(t, always, aggregations)
}

func (b *batch) reindex(t target) {
	if t.kind == "dimension" {
		t.groups = t.origins[0].dependents()
	}
	for _, g := range t.groups {
		g.indexed.add(t.partition)
		for _, p := range g.stored.Partitions {
			if t.partition == "" || t.partition == p.Name {
				p.Aggregations, p.Indexed = nil, 0
			}
		}
	}
}

func (b *batch) update(t target) error {
	if t.origins == nil {
		return fmt.Errorf(`"update" is for a dimension or the database, not a %s: use "full" or "add", or refresh`, t.kind)
	}
	for _, o := range t.origins {
		o.demand = always
		for _, g := range o.dependents() {
			g.indexed.all = g.indexed.all || b.options.Affected
		}
	}
	return nil
}

func (b *batch) clear(t target) {
	for _, g := range t.groups {
		if t.partition == "" {
			g.clear("")
		} else {
			g.release(t.partition)
			g.note(t.partition, "cleared", "")
		}
	}
	for _, o := range t.origins {
		o.forget()
		b.journal.note("dimension", o.Name, "cleared", "")
		for _, g := range o.dependents() {
			g.clear("dimension " + o.Name + " is cleared")
		}
	}
}

func (b *batch) structure(t target) {
	b.clear(target{groups: t.groups, partition: t.partition})
	b.reload(target{kind: "dimension", origins: t.origins}, true)
	for _, g := range t.groups {
		for _, l := range g.links {
			l.origin.demand = max(l.origin.demand, ifMissing)
		}
	}
}

// rearrange drops a partition, or merges it into another.
func (b *batch) rearrange(t target, c Command) error {
	if t.kind != "partition" {
		return fmt.Errorf(`%q is for a partition, named as "Group/Partition", not a %s`, c.Type, t.kind)
	}
	g := t.groups[0]
	parts := []string{t.partition}
	for part, home := range g.ledger.Merged {
		if home == t.partition {
			parts = append(parts, part)
		}
	}
	if c.Type == Merge {
		return g.merge(parts, c.Into)
	}
	if g.ledger.Dropped == nil {
		g.ledger.Dropped = map[string]bool{}
	}
	for _, part := range parts {
		g.ledger.Dropped[part] = true
	}
	return nil
}

// merge moves some parts, the first of which names their partition, into another.
func (g *group) merge(parts []string, into string) error {
	t, err := g.batch.resolve("partition:" + g.Name + "/" + into)
	if err != nil {
		t, err = g.batch.resolve(into)
	}
	switch {
	case err != nil:
		return err
	case t.kind != "partition" || t.groups[0] != g || t.partition == parts[0]:
		return fmt.Errorf("%s/%s can be merged only into another partition of %[1]s", g.Name, parts[0])
	case g.ledger.Dropped[parts[0]] || g.ledger.Dropped[t.partition]:
		return errors.New(`a dropped partition cannot be merged: bring it back with "full"`)
	case g.spec(parts[0]).Storage != definition.MOLAP || g.spec(t.partition).Storage != definition.MOLAP:
		return errors.New("only partitions whose facts are in the file can be merged")
	}
	if g.ledger.Merged == nil {
		g.ledger.Merged = map[string]string{}
	}
	for _, part := range parts {
		g.ledger.Merged[part] = t.partition
	}
	g.stored.Partitions = slices.DeleteFunc(g.stored.Partitions, func(p *catalog.Partition) bool { return p.Name == parts[0] })
	g.indexed.add(t.partition)
	g.note(parts[0], "merged", "into "+t.partition)
	return nil
}
