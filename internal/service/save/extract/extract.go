// Package extract copies a cube out of an XMLA server, with plain MDX.
//
// A server shows cells and not facts, so the facts of the copy are its populated
// cells at the finest grain. Nothing that the server says about aggregation is
// trusted: the copy is built, and then compared with the server member by member.
package extract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// Selection is the part of a cube to copy. An empty list stands for all.
type Selection struct {
	Cube       string // "" if the database has just one
	Measures   []string
	Dimensions []string // names of dimensions or hierarchies; that of a level cuts off what is below it
	Where      []string // sets in MDX; a fact is kept if it lies in every one
}

// Extract is a cube on its way from a server. It is not safe for concurrent use.
type Extract struct {
	// Status is the server's when the reading began.
	Status discover.Status
	// Covers says which part of the cube this is, or is "".
	Covers string
	// LeftOut names what the copy lacks, and why.
	LeftOut []string

	server      *client.Client
	dataVersion string
	cube        *olap.CubeInfo
	hierarchies []*hierarchy // all of the cube's, whether kept or not
	dimensions  []*dimension // those that are kept
	measures    []*measure
	sets        []olap.SetInfo
	groups      []*group
}

// Survey reads the structure and the members of the selection. That is enough
// for [Extract.Compare]; a copy needs [Extract.Fetch] next.
func Survey(ctx context.Context, server *client.Client, selection Selection) (e *Extract, err error) {
	server.ClearCache()
	e = &Extract{server: server}
	if e.dataVersion, err = server.DataVersion(ctx); err != nil {
		return nil, err
	}
	if e.Status, err = server.Status(ctx); err != nil {
		return nil, err
	}
	if e.cube, err = server.Cube(ctx, selection.Cube); err != nil {
		return nil, err
	}
	if err := e.chooseHierarchies(selection.Dimensions); err != nil {
		return nil, err
	}
	if err := e.chooseMeasures(selection.Measures); err != nil {
		return nil, err
	}
	if err := e.restrict(ctx, selection.Where); err != nil {
		return nil, err
	}
	for _, h := range e.kept() {
		if err := e.readTree(ctx, h); err != nil {
			return nil, fmt.Errorf("read the members of %s: %w", h.UniqueName, err)
		}
	}
	return e, nil
}

// Fetch reads the facts into temporary files, which [Extract.Close] removes. It
// calls progress, if that is set, with the number read so far.
func (e *Extract) Fetch(ctx context.Context, progress func(facts int64)) error {
	if err := e.formGroups(ctx); err != nil {
		return err
	}
	for _, d := range e.dimensions {
		if err := e.readRows(ctx, d); err != nil {
			return fmt.Errorf("read the dimension %s: %w", d.Name, err)
		}
	}
	var facts int64
	for _, g := range e.groups {
		err := e.readFacts(ctx, g, func(n int) {
			facts += int64(n)
			if progress != nil {
				progress(facts)
			}
		})
		if err != nil {
			return e.unlessChanged(ctx, fmt.Errorf("read the facts of %s: %w", g.name, err))
		}
		if err := e.findCounted(ctx, g); err != nil {
			return err
		}
	}
	for _, d := range e.dimensions {
		d.addLeftovers()
	}
	return e.needStored()
}

// Close removes the temporary files.
func (e *Extract) Close() error {
	var errs []error
	for _, g := range e.groups {
		errs = append(errs, g.facts.close())
	}
	return errors.Join(errs...)
}

// unlessChanged returns err, but for a better reason if the server's data is
// known to have changed since the reading began.
func (e *Extract) unlessChanged(ctx context.Context, err error) error {
	now, failed := e.server.DataVersion(ctx)
	if failed == nil && now != e.dataVersion {
		return errs.New(olap.ErrVersionGone, "the server's data changed while it was being read; try again")
	}
	if err == nil {
		return failed
	}
	return err
}

func (e *Extract) leaveOut(kind, name, reason string) {
	e.LeftOut = append(e.LeftOut, fmt.Sprintf("the %s %s is left out: %s", kind, name, reason))
}

// chooseHierarchies settles which hierarchies are kept, and how deep.
func (e *Extract) chooseHierarchies(names []string) error {
	var known []string
	found := make([]bool, len(names))
	for i := 1; i < len(e.cube.Dimensions); i++ {
		d := &dimension{DimensionInfo: &e.cube.Dimensions[i], index: map[string]int{}}
		for j := range d.Hierarchies {
			h := newHierarchy(d, &d.Hierarchies[j])
			h.kept = len(names) == 0
			h.hasOrdinals = e.server.Maker() == client.Pivotkit
			deepest := 0
			for n, name := range names {
				named, depth, err := h.choose(name)
				if err != nil {
					return err
				}
				found[n] = found[n] || named
				deepest = max(deepest, depth)
			}
			if deepest > 0 {
				h.levels = h.levels[:deepest]
			}
			if h.kept = h.kept && len(h.levels) > 0; h.kept {
				d.hierarchies = append(d.hierarchies, h)
			}
			e.hierarchies = append(e.hierarchies, h)
		}
		known = append(known, d.Name)
		e.addDimension(d)
	}
	if i := slices.Index(found, false); i >= 0 {
		return e.unknown("dimension, hierarchy or level", names[i], known)
	}
	return nil
}

func (e *Extract) addDimension(d *dimension) {
	manyToMany := slices.ContainsFunc(e.cube.Groups, func(g olap.GroupInfo) bool { return slices.Contains(g.ManyToMany, d.UniqueName) })
	switch {
	case len(d.hierarchies) == 0:
	case manyToMany:
		e.leaveOut("dimension", d.UniqueName, "it is many-to-many, and cells do not show which facts its members share")
		for _, h := range d.hierarchies {
			h.kept = false
		}
	default:
		e.dimensions = append(e.dimensions, d)
	}
}

func (e *Extract) kept() (kept []*hierarchy) {
	for _, d := range e.dimensions {
		kept = append(kept, d.hierarchies...)
	}
	return kept
}

func (e *Extract) unknown(kind, name string, known []string) error {
	err := errs.New(olap.ErrUnknownName, "the cube %s has no %s %s", e.cube.UniqueName, kind, name)
	err.Suggestion = suggest.Nearest(name, slices.Values(known))
	return err
}

// sameName compares two names ignoring case and brackets, so that Store.Store
// State is [Store].[Store State].
func sameName(a, b string) bool {
	plain := strings.NewReplacer("[", "", "]", "")
	return strings.EqualFold(plain.Replace(a), plain.Replace(b))
}
