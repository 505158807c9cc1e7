package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
)

// missing plans the reading of the fragments that the wanted partitions still lack.
func (p *sourcePlanner) missing(ctx context.Context) (steps []Step, err error) {
	g := p.group
	bases, err := heldBases(ctx, g)
	if err != nil {
		return nil, err
	}
	lacking := map[string][]string{} // base partitions, by source
	for f := range g.Fragments() {
		if p.wanted.has(g.PartitionOf(f.Base)) && g.Missing(f) && slices.Contains(bases, f.Base) {
			lacking[f.Source] = append(lacking[f.Source], f.Base)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		if p.source(name) == nil {
			steps = append(steps, p.forget(name))
		}
	}
	earlier := len(p.reads)
	for _, s := range p.sources {
		if len(lacking[s.name]) == 0 {
			continue
		}
		r := s.read("")
		if s.base == "" {
			r.Scope = Scope{Bases: lacking[s.name], Only: true}
		}
		if err := p.addRead(ctx, s, r, lacking[s.name]); err != nil {
			return nil, err
		}
	}
	return append(steps, readFacts(g, p.reads[earlier:], p.wanted.names)...), nil
}

// checkDivision has listed partitions checked, if their list or their tables may have changed.
func (p *sourcePlanner) checkDivision() []Step {
	g := p.group
	if !g.Divided() {
		return []Step{ForgetGaps{g.Name}}
	}
	list := make([][]any, len(g.Partitions))
	for i, listed := range g.Partitions {
		list[i] = []any{p.set.Identify(&listed.Table), listed.Where, listed.Slice}
	}
	division := staging.Hash(list)
	unchecked := p.wanted.all && g.Ledger.Division != division && (p.compared.all || len(p.reads) > 0)
	if !unchecked && len(p.reads) == 0 && !slices.ContainsFunc(p.sources, func(s *factSource) bool { return s.unsure }) {
		return nil
	}
	step := CheckDivision{Group: g.Name, Division: g.Ledger.Division}
	if unchecked {
		step.Division = division
	}
	for _, listed := range g.Partitions {
		if p.source(listed.Name) != nil {
			step.Due = append(step.Due, listed.Name)
		}
		if unchecked || slices.ContainsFunc(p.reads, func(r Read) bool { return r.Base == listed.Name }) {
			step.Changed = append(step.Changed, listed.Name)
		}
	}
	return []Step{step}
}
