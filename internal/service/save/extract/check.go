package extract

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Check compares a cube built from the recipe with the server, and leaves out
// what differs. If it reports that it has, the cube must be built and checked again.
func (e *Extract) Check(ctx context.Context, built olap.Snapshot) (changed bool, err error) {
	c, err := e.compare(ctx, built, e.measures)
	if err := e.unlessChanged(ctx, err); err != nil {
		return false, err
	}
	for _, m := range slices.Clone(e.measures) {
		if reason, differs := c.differences[m]; differs {
			e.drop(m, reason)
		}
	}
	sets := len(e.sets)
	for _, set := range slices.Clone(e.sets) {
		same, err := c.sameSet(ctx, set.Name)
		if err != nil {
			return false, err
		}
		if !same {
			e.sets = slices.DeleteFunc(e.sets, func(s olap.SetInfo) bool { return s.Name == set.Name })
			e.leaveOut("named set", set.Name, "it has other members in the copy than on the server")
		}
	}
	return len(c.differences) > 0 || len(e.sets) < sets, e.needStored()
}

// Compare says how the stored measures of a copy that was saved earlier differ
// from the server's, and how many cells it compared.
func (e *Extract) Compare(ctx context.Context, saved olap.Snapshot) (differences []string, cells int, err error) {
	measures := slices.DeleteFunc(e.stored(), func(m *measure) bool {
		return !slices.ContainsFunc(saved.Schema().Measures, func(own olap.Measure) bool { return own.Name == m.Name })
	})
	c, err := e.compare(ctx, saved, measures)
	if err != nil {
		return nil, 0, err
	}
	for _, m := range measures {
		if reason, differs := c.differences[m]; differs {
			differences = append(differences, m.UniqueName+": "+reason)
		}
	}
	return differences, c.cells, nil
}

// comparison asks the server and the copy the same questions, each in its own names.
type comparison struct {
	*Extract
	snapshot    olap.Snapshot
	session     *engine.Session
	nodes       map[string]*node // by the identities of the copy's members
	names       map[*node]string
	differences map[*measure]string // the first of each
	cells       int
}

func (e *Extract) newComparison(snapshot olap.Snapshot) *comparison {
	return &comparison{e, snapshot, engine.NewSession(engine.Options{}), map[string]*node{}, map[*node]string{}, map[*measure]string{}, 0}
}

// compare looks at every member of every hierarchy.
func (e *Extract) compare(ctx context.Context, snapshot olap.Snapshot, measures []*measure) (*comparison, error) {
	c := e.newComparison(snapshot)
	for _, h := range e.kept() {
		if err := c.match(ctx, h); err != nil {
			return nil, err
		}
	}
	batches := [][]*measure{nil} // the stored measures, and then each formula, since it may not bind
	for _, m := range measures {
		if m.Formula == "" {
			batches[0] = append(batches[0], m)
		} else {
			batches = append(batches, []*measure{m})
		}
	}
	for _, batch := range batches {
		for _, h := range append([]*hierarchy{nil}, e.kept()...) {
			if batch = slices.DeleteFunc(batch, func(m *measure) bool { return c.differences[m] != "" }); len(batch) == 0 {
				break
			}
			if err := c.along(ctx, h, batch); err != nil {
				return nil, fmt.Errorf("check the totals: %w", err)
			}
		}
	}
	return c, nil
}

// match pairs the copy's members with the server's, by their names and order.
func (c *comparison) match(ctx context.Context, h *hierarchy) error {
	members, err := c.session.Members(ctx, c.snapshot, olap.MemberQuery{Cube: c.cube.Name, Of: h.UniqueName, Properties: true})
	if err != nil {
		return err
	}
	type place struct {
		parent *node
		name   string
	}
	waiting := map[place][]*node{}
	for _, n := range h.nodes {
		waiting[place{n.parent, n.Name}] = append(waiting[place{n.parent, n.Name}], n)
	}
	var path []*node // to the member before, by the copy's depths
	for _, m := range members {
		path = path[:min(m.Depth, len(path))]
		at := place{&h.top, m.Name}
		if len(path) > 0 {
			at.parent = path[len(path)-1]
		} else if m.Kind == olap.AllMember {
			at.parent = nil
		}
		var n *node
		isData := h.ParentChild && at.parent != nil && at.parent != &h.top && keyOf(m) == keyOf(at.parent.Member)
		if len(waiting[at]) > 0 && !isData {
			n = waiting[at][0]
			waiting[at] = waiting[at][1:]
			c.nodes[identity(m)] = n
			c.names[n] = m.UniqueName
		}
		path = append(path, n)
	}
	return nil
}

// slicers returns the slicer for the server and for the copy. Formulas get one
// member of each hierarchy, since many fail under several.
func (c *comparison) slicers(onRows *hierarchy, single bool) (server, local []string) {
	for _, h := range c.hierarchies {
		scope := h.scope()
		if h == onRows || len(scope) == 0 {
			continue
		}
		if single && h.kept {
			scope = scope[:1]
		}
		server = append(server, setOf(scope, h.address))
		if h.kept {
			local = append(local, c.localSet(h, scope))
		}
	}
	return server, local
}

// localSet returns the set of the copy's members for some of the server's.
func (c *comparison) localSet(h *hierarchy, members []*olap.Member) string {
	var names []string
	for _, m := range members {
		if name, ok := c.names[h.byIdentity[identity(m)]]; ok {
			names = append(names, name)
		}
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func (c *comparison) evaluate(ctx context.Context, q query) (page, error) {
	statement, err := mdxparse.Parse(q.text(c.cube.UniqueName))
	if err != nil {
		return page{}, err
	}
	result, err := run.Evaluate(ctx, c.session, c.snapshot, statement)
	if err != nil {
		return page{}, err
	}
	return pageOf(result, q)
}

// along compares measures at each member of a hierarchy, or in total if h is nil.
func (c *comparison) along(ctx context.Context, h *hierarchy, measures []*measure) error {
	calculated := measures[0].Formula != ""
	server := query{measures: measures}
	local := query{measures: measures}
	server.slicer, local.slicer = c.slicers(h, calculated)
	if h != nil {
		server.rows = h.listing()
		local.rows = h.UniqueName + ".Members"
	}
	own, err := c.evaluate(ctx, local)
	if calculated && cannotCompute(err) {
		c.differences[measures[0]] = "its formula does not work in the copy: " + client.WithoutPlace(err).Error()
		return nil
	} else if err != nil {
		return err
	}
	if h == nil {
		theirs, err := c.ask(ctx, server)
		if err == nil {
			c.note(measures, "the total", theirs.cells, own.cells)
		}
		return err
	}
	ours := map[*node][]olap.Cell{}
	empty := make([]olap.Cell, len(measures))
	for i, tuple := range own.tuples {
		if n := c.nodes[identity(tuple[0])]; n != nil {
			ours[n] = own.row(i)
		}
	}
	theirs := map[*node][]olap.Cell{}
	err = c.each(ctx, server, h.listed, func(tuple olap.Tuple, cells []olap.Cell) error {
		theirs[h.byIdentity[identity(tuple[0])]] = cells
		return nil
	})
	for _, n := range h.nodes {
		if n.inside && err == nil && (theirs[n] != nil || ours[n] != nil) {
			c.note(measures, n.UniqueName, orElse(theirs[n], empty), orElse(ours[n], empty))
		}
	}
	return err
}

func orElse(cells, otherwise []olap.Cell) []olap.Cell {
	if cells == nil {
		return otherwise
	}
	return cells
}

func (c *comparison) note(measures []*measure, where string, theirs, ours []olap.Cell) {
	for i, m := range measures {
		if ours[i].Err != nil && errors.Is(ours[i].Err, olap.ErrMissing) {
			continue // it looks outside the selection, and says so
		}
		c.cells++
		if c.differences[m] == "" && !sameCell(theirs[i], ours[i]) {
			c.differences[m] = fmt.Sprintf("for %s the server has %s, and the copy %s", where, shown(theirs[i]), shown(ours[i]))
		}
	}
}

// sameCell allows floats the error of adding them up in another order.
func sameCell(a, b olap.Cell) bool {
	const tolerance = 1e-11
	x := a.Value.Float()
	y := b.Value.Float()
	switch {
	case a.Err != nil || b.Err != nil:
		return a.Err != nil && b.Err != nil
	case a.Value.String() == b.Value.String():
		return true
	case a.Value.IsNumber() && b.Value.IsNumber() && (a.Value.Type() == olap.Float || b.Value.Type() == olap.Float):
		return !math.IsInf(x-y, 0) && math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y), 1)
	}
	return false
}

func shown(cell olap.Cell) string {
	switch {
	case cell.Err != nil:
		return "an error (" + cell.Err.Message + ")"
	case cell.Value.IsEmpty():
		return "nothing"
	}
	return cell.Value.String()
}

// sameSet reports whether a named set has members of the same names on both sides.
func (c *comparison) sameSet(ctx context.Context, name string) (bool, error) {
	q := query{rows: syntax.Quote(name)}
	own, err := c.evaluate(ctx, q)
	if err == nil {
		var theirs []olap.Tuple
		err = c.each(ctx, q, uncounted, func(tuple olap.Tuple, _ []olap.Cell) error {
			theirs = append(theirs, tuple)
			return nil
		})
		if err == nil {
			return slices.EqualFunc(own.tuples, theirs, func(a, b olap.Tuple) bool {
				return slices.EqualFunc(a, b, func(x, y *olap.Member) bool { return x.Caption == y.Caption })
			}), nil
		}
	}
	if cannotCompute(err) {
		return false, nil
	}
	return false, err
}

// cannotCompute reports whether err says that the copy cannot evaluate some of the server's MDX.
func cannotCompute(err error) bool {
	return errs.IsMistake(err) || errors.Is(err, olap.ErrUnsupported)
}
