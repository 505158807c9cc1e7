package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// verdict is what is to be done with a source: some reads, or keeping it, or neither if nothing asks about it.
type verdict struct {
	reads []Read
	keep  *KeepSource
}

func reading(reads ...Read) verdict { return verdict{reads: reads} }

// changes plans the reading of the sources that are new or have changed, and forgets those that are gone.
func (p *sourcePlanner) changes(ctx context.Context) (steps []Step, err error) {
	g := p.group
	known := slices.Sorted(maps.Keys(g.Ledger.Sources))
	if p.sources, err = p.listSources(ctx); err != nil {
		return nil, err
	}
	for _, name := range known {
		if p.compared.all && !p.appendOnly && p.source(name) == nil {
			steps = append(steps, p.forget(name))
		}
	}
	anyChange := len(steps) > 0
	verdicts := make([]verdict, len(p.sources))
	for i, s := range p.sources {
		if verdicts[i], err = p.judge(ctx, s); err != nil {
			return nil, err
		}
		anyChange = anyChange || len(verdicts[i].reads) > 0
	}
	for i, s := range p.sources {
		v := verdicts[i]
		record := g.Ledger.Sources[s.name]
		added := record != nil && record.Added && (v.keep == nil || !v.keep.Confirms)
		if added && anyChange && len(v.reads) == 0 { // they may be the very rows that another file now brings
			v = p.reread(s, "rows were added by command")
		}
		if v.keep != nil {
			steps = append(steps, *v.keep)
		}
		for _, r := range v.reads {
			if p.appendOnly && !r.Appends && record != nil && r.Filters == nil {
				return nil, fmt.Errorf("cannot tell which rows of %s are new (%s): say which to add, or refresh", s.name, r.Why)
			}
			if err := p.addRead(ctx, s, r, g.BasesOf(p.wanted.names...)); err != nil {
				return nil, err
			}
		}
	}
	return append(steps, readFacts(g, p.reads, p.wanted.names)...), nil
}

func (p *sourcePlanner) forget(name string) Step {
	if p.group.Ledger.Dropped[name] {
		return ForgetSource{p.group.Name, name, "its partition is dropped"}
	}
	return ForgetSource{p.group.Name, name, "it is gone"}
}

// addRead adds a read to this pass's. If it is only for some base partitions, it asks a database just for their rows.
func (p *sourcePlanner) addRead(ctx context.Context, s *factSource, r Read, bases []string) error {
	if r.Scope.Only {
		ranges, err := findKeyRanges(ctx, p.group, s)
		if err != nil {
			return err
		}
		r.Filters = ranges.filters(bases)
	}
	if err := s.askVersion(ctx); err != nil {
		return err
	}
	r.Version = s.version
	p.reads = append(p.reads, r)
	return nil
}

// reread reads a source again, for the wanted partitions.
func (p *sourcePlanner) reread(s *factSource, why string) verdict {
	r := s.read(why)
	if p.wantsPartOf(s) {
		r.Scope = scopeOf(p.group, p.wanted.names)
	}
	return reading(r)
}

// wantsPartOf reports whether a source may have rows for partitions that are not wanted.
func (p *sourcePlanner) wantsPartOf(s *factSource) bool { return s.base == "" && !p.wanted.all }

// judge decides among keeping a source, appending to it and reading it again.
func (p *sourcePlanner) judge(ctx context.Context, s *factSource) (verdict, error) {
	g := p.group
	record := g.Ledger.Sources[s.name]
	compared := p.compared.any() && (s.base == "" || p.compared.has(g.PartitionOf(s.base)))
	switch {
	case record == nil && (compared || g.Listed() || !g.Ledger.Listed):
		return p.reread(s, ""), nil
	case record == nil:
		return verdict{}, nil
	case s.base == "" && p.wanted.all && !g.Ledger.Listed:
		return reading(s.read("it was read for some partitions only")), nil
	case record.Binding != p.set.Binding(s.Spec):
		return reading(s.read(redefined)), nil
	case !compared:
		return verdict{}, nil
	case record.Members != 0 && record.Members != g.MemberDigest() && !p.appendOnly:
		return p.reread(s, "rejected rows may fit the changed dimensions"), nil
	}
	change, fingerprint, err := s.Source.Recheck(ctx, s.Query(), input.Fingerprint(record.Fingerprint))
	keep := &KeepSource{Group: g.Name, Source: s.name, Why: unchanged, Fingerprint: string(fingerprint), Version: record.Version}
	switch {
	case err != nil:
		return verdict{}, err
	case change == input.Unchanged:
		return verdict{keep: keep}, nil
	case change == input.Appended && !record.Added && !p.wantsPartOf(s):
		r := s.read("the file has grown")
		r.Appends = true
		r.Since = fingerprint
		return reading(r), nil
	case change != input.Unknown:
		return p.reread(s, "the file has changed"), nil
	}
	return p.judgeTable(ctx, s, record, keep)
}

// judgeTable is [sourcePlanner.judge] for a source that has no fingerprint. It goes by its version query, and then by watermarks.
func (p *sourcePlanner) judgeTable(ctx context.Context, s *factSource, record *catalog.Source, keep *KeepSource) (verdict, error) {
	g := p.group
	if err := s.askVersion(ctx); err != nil {
		return verdict{}, err
	}
	sameVersion := s.version != "" && s.version == record.Version
	s.unsure = !sameVersion || s.settings.VersionQuery != g.Default.VersionQuery
	// Own rows that no checksum covers may have hidden a change, whatever the version says.
	lacksChecksum := len(s.Watermarks(g)) > 0 && !record.Added && !sources.Summed(record)
	if sameVersion && (p.appendOnly || !lacksChecksum) {
		keep.Why = "its version query gives the same"
		return verdict{keep: keep}, nil
	}
	w := watermarks{group: g, source: s, record: record, appendOnly: p.appendOnly}
	var reads []Read
	var err error
	if p.wantsPartOf(s) {
		reads, err = w.some(ctx, g.BasesOf(p.wanted.names...))
	} else {
		reads, err = w.all(ctx)
		keep.Version = s.version
		keep.Confirms = sources.Summed(record)
	}
	switch {
	case errors.Is(err, errNoWatermarks):
		return p.reread(s, mayHaveChanged), nil
	case errors.Is(err, errAltered):
		return p.reread(s, errAltered.Error()), nil
	case err != nil || len(reads) > 0:
		return reading(reads...), err
	}
	keep.Why = "its watermarks show no change"
	return verdict{keep: keep}, nil
}
