package extract

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

const keyProperty = "MEMBER_KEY"

// hierarchy is one of the cube's, with the members that the copy has of it.
type hierarchy struct {
	*olap.HierarchyInfo
	dimension *dimension
	kept      bool
	levels    []olap.LevelInfo // those that are kept, without the All level
	roots     []root           // nil if the selection does not restrict it

	top         node    // the All member, or a stand-in with no Member
	nodes       []*node // those with a Member, parents first
	holders     []*node // those that can have facts of their own
	byIdentity  map[string]*node
	byKey       map[string]*node  // in a parent-child tree, where a data member has its owner's key
	addresses   map[string]string // by identity, where they are not the unique names
	listed      int               // the size of the set that listing returns
	ragged      bool
	hasOrdinals bool // the server gives each member's place in its level
	dataMembers bool // the server lists them as children
}

type node struct {
	*olap.Member
	parent   *node
	children []*node
	number   int  // its place in nodes
	depth    int  // its place in levels; -1 for the top
	inside   bool // all of its facts are selected
	namesake bool // its unique name is also another member's
}

func newHierarchy(d *dimension, info *olap.HierarchyInfo) *hierarchy {
	h := &hierarchy{
		HierarchyInfo: info,
		dimension:     d,
		top:           node{depth: -1},
		byIdentity:    map[string]*node{},
		byKey:         map[string]*node{},
		addresses:     map[string]string{},
	}
	h.levels = slices.DeleteFunc(slices.Clone(info.Levels), func(l olap.LevelInfo) bool { return l.All })
	return h
}

// choose keeps h if a name is its own, its dimension's or one of its levels'.
// For a level it returns how many levels lead down to it.
func (h *hierarchy) choose(name string) (named bool, depth int, err error) {
	i := slices.IndexFunc(h.levels, func(l olap.LevelInfo) bool { return sameName(l.UniqueName, name) })
	switch {
	case sameName(name, h.dimension.UniqueName), sameName(name, h.UniqueName):
	case i < 0:
		return false, 0, nil
	case h.ParentChild && i < len(h.levels)-1:
		return false, 0, errs.New(olap.ErrUnsupported,
			"%s is a parent-child hierarchy, which is saved from an XMLA server whole or not at all", h.UniqueName)
	default:
		depth = i + 1
	}
	h.kept = true
	return true, depth, nil
}

func (h *hierarchy) bottom() *olap.LevelInfo { return &h.levels[len(h.levels)-1] }

// depthOf returns the place of a member's level among those below All.
func (h *hierarchy) depthOf(m *olap.Member) int {
	if h.AllMember != "" {
		return m.LevelNumber - 1
	}
	return m.LevelNumber
}

// identity tells members apart, which in Mondrian their unique names do not.
func identity(m *olap.Member) string { return m.UniqueName + "\x00" + keyOf(m) }

func keyOf(m *olap.Member) string { return m.Properties[keyProperty].String() }

// scope returns the members that together hold all of the selection's facts, or
// nil if the default member does.
func (h *hierarchy) scope() (members []*olap.Member) {
	switch {
	case h.roots != nil:
		for _, r := range h.roots {
			members = append(members, r.Member)
		}
	case h.AllMember == "":
		for _, n := range h.top.children {
			members = append(members, n.Member)
		}
	case h.DefaultMember != h.AllMember:
		members = append(members, cmp.Or(h.top.Member, &olap.Member{UniqueName: h.AllMember}))
	}
	return members
}

// listing returns the set of the members that the copy has, in natural order.
func (h *hierarchy) listing() string {
	cut := h.bottom().UniqueName != h.Levels[len(h.Levels)-1].UniqueName
	if h.roots == nil && !cut {
		return h.UniqueName + ".Members"
	}
	current := h.UniqueName + ".CurrentMember"
	below := "Descendants(" + current + ")"
	if cut {
		below = fmt.Sprintf("Descendants(%s, %s, SELF_AND_BEFORE)", current, h.bottom().UniqueName)
	}
	if h.roots == nil {
		return fmt.Sprintf("Generate(%s.Members, %s)", h.Levels[0].UniqueName, below)
	}
	return fmt.Sprintf("Hierarchize(Generate(%s, {Ascendants(%s), %s}))", setOf(h.scope(), h.address), current, below)
}

func (e *Extract) readTree(ctx context.Context, h *hierarchy) error {
	q := query{
		rows:       "AddCalculatedMembers(" + h.listing() + ")",
		properties: []string{"MEMBER_NAME", "MEMBER_TYPE", "PARENT_UNIQUE_NAME", "DEPTH"},
	}
	for _, level := range h.levels {
		for _, p := range level.Properties {
			q.properties = append(q.properties, level.UniqueName+"."+syntax.Quote(p.Name))
		}
	}
	roots := map[string]bool{}
	for _, r := range h.roots {
		roots[identity(r.Member)] = true
	}
	h.top.inside = h.roots == nil
	last := &h.top
	byName := map[string]*node{}
	err := e.each(ctx, q, uncounted, func(tuple olap.Tuple, _ []olap.Cell) error {
		m := tuple[0]
		if m.Kind == olap.FormulaMember {
			e.leaveOut("calculated member", m.UniqueName, "the server does not give its formula")
			return nil
		}
		h.listed++
		n, err := h.add(m, last)
		if n == nil {
			return err
		}
		if e.server.Maker() == client.Mondrian {
			h.noteAddress(n.line())
		}
		n.inside = roots[identity(m)] || n.inside || n.parent != nil && n.parent.inside
		if twin := byName[strings.ToLower(m.UniqueName)]; twin != nil {
			twin.namesake = true
			n.namesake = true
		}
		last = n
		byName[strings.ToLower(m.UniqueName)] = n
		return nil
	})
	for _, n := range h.nodes {
		if n.inside && n != &h.top && (h.ParentChild || len(n.children) == 0) {
			h.holders = append(h.holders, n)
			h.ragged = h.ragged || !h.ParentChild && n.depth < len(h.levels)-1
		}
	}
	return err
}

// add puts a member in the tree, under the member before it or an ancestor of
// that. It returns nil for a data member.
func (h *hierarchy) add(m *olap.Member, last *node) (*node, error) {
	n := &h.top
	if m.UniqueName != h.AllMember {
		n = &node{parent: last, depth: h.depthOf(m)}
		for n.parent != &h.top && !h.isAbove(n.parent, m) {
			n.parent = n.parent.parent
		}
		switch {
		case h.ParentChild && n.parent != &h.top && keyOf(m) == keyOf(n.parent.Member):
			h.dataMembers = true
			return nil, nil
		case h.ParentChild && h.byKey[keyOf(m)] != nil:
			return nil, errs.New(olap.ErrUnsupported, "the members %s and %s have the same key", h.byKey[keyOf(m)].UniqueName, m.UniqueName)
		case h.ParentChild:
			n.depth = 0
			h.byKey[keyOf(m)] = n
		case n.depth < 0 || n.depth >= len(h.levels):
			return nil, errs.New(olap.ErrEvaluation, "the member %s is in none of the hierarchy's levels", m.UniqueName)
		}
		h.ragged = h.ragged || !h.ParentChild && n.depth > n.parent.depth+1
		n.parent.children = append(n.parent.children, n)
	}
	if h.byIdentity[identity(m)] != nil {
		return nil, errs.New(olap.ErrUnsupported, "two members have the name %s and the same key", m.UniqueName)
	}
	n.Member = m
	n.number = len(h.nodes)
	h.nodes = append(h.nodes, n)
	h.byIdentity[identity(m)] = n
	return n, nil
}

// isAbove reports whether a member on the path to m's predecessor is an ancestor of m.
func (h *hierarchy) isAbove(n *node, m *olap.Member) bool {
	if n.UniqueName == m.Parent {
		return true
	}
	if h.ParentChild {
		return false
	}
	// Mondrian names a hidden parent, whose unique name starts with its ancestors'.
	return n.depth < h.depthOf(m) && strings.HasPrefix(m.Parent, n.UniqueName+".")
}

// find returns the node of a member, or of a data member's owner, or nil.
func (h *hierarchy) find(m *olap.Member) *node {
	if h.ParentChild {
		return h.byKey[keyOf(m)]
	}
	return h.byIdentity[identity(m)]
}

// holder returns the node whose own facts a member of a fact's tuple stands for.
func (h *hierarchy) holder(m *olap.Member) (*node, error) {
	n := h.find(m)
	if n == nil && slices.ContainsFunc(h.nodes, func(other *node) bool { return other.UniqueName == m.UniqueName }) {
		return nil, errs.New(olap.ErrUnsupported,
			"the server has several members called %s, and does not list them all; save only the levels above theirs", m.UniqueName)
	}
	if n == nil || !n.inside {
		return nil, errs.New(olap.ErrVersionGone, "the server has the member %s, which it did not list before; try again", m.UniqueName)
	}
	return n, nil
}

// at returns n's ancestor at a depth, or n itself, or nil where the tree has a gap.
func (n *node) at(depth int) *node {
	for n.depth > depth {
		n = n.parent
	}
	if n.depth < depth {
		return nil
	}
	return n
}

// aroundGap returns the members next above and below a gap at a depth of the
// path through n. There may be none below.
func (n *node) aroundGap(depth int) (above, below *node) {
	for above = n; above.depth > depth; above = above.parent {
		below = above
	}
	return above, below
}

// gapNumber places the hidden member of a gap among its siblings. Members that
// name the same hidden parent, and follow one another, share it.
func (n *node) gapNumber(depth int) int {
	above, below := n.aroundGap(depth)
	if below == nil {
		return above.number
	}
	i, _ := slices.BinarySearchFunc(above.children, below.number, func(child *node, number int) int { return child.number - number })
	for i > 0 && above.children[i-1].depth == below.depth && above.children[i-1].Parent == below.Parent {
		i--
	}
	return above.children[i].number
}

// gapName returns the name of the hidden member of a gap. Some servers have
// it in the unique names below, which the copy then shares.
func (n *node) gapName(depth int) string {
	above, below := n.aroundGap(depth)
	if below == nil {
		return above.Name
	}
	// Where the parent that is named is the visible one, only a longer name shows that it has the gaps.
	own := segmentsOf(below.UniqueName)
	if len(own) > below.depth-depth && (above.Member == nil || below.Parent != above.UniqueName ||
		strings.HasPrefix(below.UniqueName, above.UniqueName+".") &&
			len(own)-len(segmentsOf(above.UniqueName)) == below.depth-above.depth) {
		return own[len(own)-1-(below.depth-depth)].Text
	}
	return cmp.Or(above.Member, below.Member).Name
}

func segmentsOf(uniqueName string) []syntax.Segment {
	parsed, _ := mdxparse.ParseExpr(uniqueName)
	if name, ok := parsed.(*syntax.Name); ok {
		return name.Segments
	}
	return nil
}
