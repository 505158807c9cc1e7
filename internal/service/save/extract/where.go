package extract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// root is a member that a selection keeps, with all that is below it.
type root struct {
	*olap.Member
	path []string // the identities of the member and its ancestors
}

func (r root) under(others []root) bool {
	return slices.ContainsFunc(others, func(o root) bool { return slices.Contains(r.path, identity(o.Member)) })
}

// restrict has the server evaluate each set, and keeps what lies in all.
func (e *Extract) restrict(ctx context.Context, sets []string) error {
	for _, set := range sets {
		if err := e.restrictTo(ctx, set); err != nil {
			return fmt.Errorf("the selection %s: %w", set, err)
		}
	}
	covers := slices.Clone(sets)
	for _, h := range e.hierarchies {
		if !h.kept && h.roots == nil && h.AllMember == "" {
			covers = append(covers, h.DefaultMember) // there is no total over such a hierarchy
		}
	}
	e.Covers = strings.Join(covers, " * ")
	return nil
}

func (e *Extract) restrictTo(ctx context.Context, text string) error {
	parsed, err := mdxparse.ParseExpr(text)
	if err != nil {
		return err
	}
	var factors [][]*olap.Member
	tuples := map[string]bool{}
	seen := map[string]bool{}
	q := query{rows: "Hierarchize({" + syntax.Print(parsed) + "})"}
	err = e.each(ctx, q, uncounted, func(tuple olap.Tuple, _ []olap.Cell) error {
		var key string
		for i, m := range tuple {
			key += identity(m) + "\x00"
			if i == len(factors) {
				factors = append(factors, nil)
			}
			if !seen[identity(m)] {
				seen[identity(m)] = true
				factors[i] = append(factors[i], m)
			}
		}
		tuples[key] = true
		return nil
	})
	if err != nil {
		return err
	}
	product := 1
	for _, members := range factors {
		product = min(product*len(members), len(tuples)+1)
	}
	switch {
	case len(tuples) == 0:
		return errs.New(olap.ErrBadRequest, "it has no members")
	case product != len(tuples):
		return errs.New(olap.ErrUnsupported,
			"from an XMLA server a selection is a set of members or a crossjoin of such sets, not any set of tuples")
	}
	for _, members := range factors {
		if err := e.narrow(ctx, members); err != nil {
			return err
		}
	}
	return nil
}

// narrow cuts a hierarchy's roots down to what also lies under some members.
func (e *Extract) narrow(ctx context.Context, members []*olap.Member) error {
	i := slices.IndexFunc(e.hierarchies, func(h *hierarchy) bool { return sameName(h.UniqueName, members[0].Hierarchy) })
	if i < 0 {
		return errs.New(olap.ErrBadRequest, "%s is not a member of a dimension", members[0].UniqueName)
	}
	h := e.hierarchies[i]
	roots, err := e.rootsOf(ctx, h, members)
	if err != nil {
		return err
	}
	if h.roots != nil {
		both := slices.DeleteFunc(slices.Clone(roots), func(r root) bool { return !r.under(h.roots) })
		roots = append(both, slices.DeleteFunc(h.roots, func(r root) bool { return !r.under(roots) })...)
	}
	// Mondrian counts a member twice if its ancestor is in the slicer too.
	slices.SortStableFunc(roots, func(a, b root) int { return len(a.path) - len(b.path) })
	chosen := map[string]bool{}
	h.roots = slices.DeleteFunc(roots, func(r root) bool {
		covered := slices.ContainsFunc(r.path, func(id string) bool { return chosen[id] })
		chosen[identity(r.Member)] = true
		return covered
	})
	if len(h.roots) == 0 {
		return errs.New(olap.ErrBadRequest, "it has no member of %s in common with the selections before it", h.UniqueName)
	}
	return nil
}

// rootsOf finds the ancestors of members, and with that checks that their
// unique names lead back to them.
func (e *Extract) rootsOf(ctx context.Context, h *hierarchy, members []*olap.Member) (roots []root, err error) {
	for batch := range slices.Chunk(members, maxNames) {
		lines, err := e.ancestry(ctx, h, setOf(batch, h.address))
		if errors.Is(err, olap.ErrUnknownName) {
			lines, err = e.ancestry(ctx, h, h.search(batch))
		}
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			r := root{Member: line[0]}
			for _, m := range line {
				r.path = append(r.path, identity(m))
			}
			roots = append(roots, r)
			if e.server.Maker() == client.Mondrian {
				h.noteAddress(line)
			}
		}
	}
	for i, m := range members {
		switch {
		case i >= len(roots) || identity(roots[i].Member) != identity(m):
			return nil, errs.New(olap.ErrUnsupported,
				"the server has several members called %s, and cannot be asked for just one; select their parent", m.UniqueName)
		case roots[i].Kind == olap.FormulaMember:
			return nil, errs.New(olap.ErrBadRequest, "%s is calculated; select the members that it is made of", m.UniqueName)
		case h.kept && !h.ParentChild && h.depthOf(m) >= len(h.levels):
			return nil, errs.New(olap.ErrBadRequest, "%s lies below %s, the lowest level that is kept", m.UniqueName, h.bottom().UniqueName)
		}
	}
	return roots, nil
}

// ancestry returns each member of a set, followed by its ancestors.
func (e *Extract) ancestry(ctx context.Context, h *hierarchy, set string) (lines [][]*olap.Member, err error) {
	q := query{
		rows:       fmt.Sprintf("Generate(%s, Ascendants(%s.CurrentMember), ALL)", set, h.UniqueName),
		properties: []string{"MEMBER_NAME", "MEMBER_TYPE", "DEPTH"},
	}
	var depth int // of the member before
	err = e.each(ctx, q, uncounted, func(tuple olap.Tuple, _ []olap.Cell) error {
		if tuple[0].Depth >= depth || lines == nil {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], tuple[0])
		depth = tuple[0].Depth
		return nil
	})
	return lines, err
}
