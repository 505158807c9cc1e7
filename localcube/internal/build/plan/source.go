package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
)

// sourcePlanner decides which of a group's sources one pass reads, and how much of each.
type sourcePlanner struct {
	factDemand
	group *staging.Group
	set   *sources.Set

	sources []*factSource // those that may give facts to the wanted partitions
	reads   []Read        // so far
}

// factSource is a source of facts while a pass plans for it.
type factSource struct {
	sources.Facts
	name     string
	settings *resolve.Partition
	base     string // the base partition of all its rows, or "" if their keys decide

	version string // what its version query gave, before anything else was asked
	// unsure says that its table may have changed, whether or not its own rows have.
	unsure bool
}

// read returns a read of all the source's rows.
func (s *factSource) read(why string) Read {
	return Read{Source: s.name, Settings: s.settings, File: s.File, Base: s.base, Why: why}
}

func (s *factSource) askVersion(ctx context.Context) (err error) {
	if s.settings.VersionQuery != "" && s.version == "" {
		s.version, err = s.Source.Version(ctx, s.settings.VersionQuery)
	}
	return err
}

// listSources returns the sources that may give facts to the wanted partitions.
func (p *sourcePlanner) listSources(ctx context.Context) ([]*factSource, error) {
	g := p.group
	var all []*factSource
	if g.Listed() {
		for i, listed := range g.Partitions {
			all = append(all, &factSource{name: listed.Name, settings: &g.Partitions[i], base: listed.Name})
		}
	} else {
		t, err := p.set.Open(ctx, &g.Default.Table)
		if err != nil {
			return nil, err
		}
		files, err := t.Source.Files(ctx, t.Query().Table)
		switch {
		case err != nil:
			return nil, err
		case len(files) == 0 && g.ByFile:
			return nil, fmt.Errorf(`"byFile" needs files, and table %s is not made of any`, g.Table.Name)
		case len(files) == 0:
			all = append(all, &factSource{name: g.Name, settings: &g.Default})
		}
		for _, file := range files {
			s := &factSource{Facts: sources.Facts{File: file}, name: file, settings: &g.Default}
			if g.ByFile {
				s.settings = g.Settings(file)
				s.base = file
			}
			all = append(all, s)
		}
	}
	all = slices.DeleteFunc(all, func(s *factSource) bool {
		return s.base != "" && (g.Ledger.Dropped[s.base] || !p.wanted.has(g.PartitionOf(s.base)))
	})
	for _, s := range all {
		var err error
		if s.Table, err = p.set.Open(ctx, &s.settings.Table); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// source returns one of this pass's sources, or nil.
func (p *sourcePlanner) source(name string) *factSource {
	if i := slices.IndexFunc(p.sources, func(s *factSource) bool { return s.name == name }); i >= 0 {
		return p.sources[i]
	}
	return nil
}
