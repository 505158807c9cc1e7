package shell

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	listPage     = 500 // members in one listing
	treeBranches = 20  // children drawn under one member
	treeNodes    = 2000
)

// findMember takes a name in MDX, or else a member's own name if only one has it.
func (s *shell) findMember(ctx context.Context, name string) (*olap.Member, error) {
	query := olap.MemberQuery{Cube: s.cube, Of: name, Limit: 1, Properties: true}
	if !strings.Contains(name, "].") {
		own := strings.Trim(unquote(name), "[]")
		found, err := s.conn.Members(ctx, olap.MemberQuery{Cube: s.cube, Search: own, Prefix: true, Limit: listPage})
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(m *olap.Member) bool { return suggest.Fold(m.Name) != suggest.Fold(own) })
		switch {
		case len(found) > 1:
			return nil, fmt.Errorf(`several members have that name, such as %s and %s; \find lists them`,
				found[0].UniqueName, found[1].UniqueName)
		case len(found) == 1:
			query.Of = found[0].UniqueName
		case !strings.ContainsAny(name, ".["):
			query.Of = syntax.Quote(own)
		}
	}
	found, err := s.conn.Members(ctx, query)
	if err != nil {
		return nil, &statementError{err, query.Of}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no member %s", name)
	}
	return found[0], nil
}

// cutNumber parts a name from a number after it. A number that ends a name, as
// in Q1 2024, is told from one that does not by being small.
func cutNumber(argument string, otherwise int) (name string, n int) {
	if i := strings.LastIndexByte(argument, ' '); i > 0 {
		if n, err := strconv.Atoi(argument[i+1:]); err == nil && n > 0 && (n < 1000 || argument[i-1] == ']') {
			return strings.TrimSpace(argument[:i]), n
		}
	}
	return argument, otherwise
}

func children(n int) string {
	switch n {
	case 0:
		return ""
	case 1:
		return ", 1 child"
	}
	return fmt.Sprintf(", %d children", n)
}

func (s *shell) listMembers(ctx context.Context, argument string) error {
	name, page := cutNumber(argument, 1)
	cube, err := s.conn.Cube(ctx, s.cube)
	if err != nil {
		return err
	}
	query := olap.MemberQuery{Offset: (page - 1) * listPage}
	if o, ok := s.findObject(cube, name); ok && o.hierarchy != nil {
		query.Of = o.hierarchy.UniqueName
	} else if ok {
		query.Of = o.UniqueName
	} else if member, err := s.findMember(ctx, name); err != nil {
		return err
	} else {
		query.Of = member.UniqueName
		query.Relatives = olap.Children
	}
	return s.showMembers(ctx, query, fmt.Sprintf(`There are more: \members %s %d`, name, page+1))
}

func (s *shell) find(ctx context.Context, text string) error {
	return s.showMembers(ctx, olap.MemberQuery{Search: unquote(text)}, "There are more; give more of the name.")
}

func (s *shell) showMembers(ctx context.Context, query olap.MemberQuery, more string) error {
	query.Cube = s.cube
	query.Limit = listPage + 1
	members, err := s.conn.Members(ctx, query)
	if err != nil {
		return err
	}
	var rows [][]olap.Value
	for _, member := range members[:min(len(members), listPage)] {
		rows = append(rows, texts(member.Name, member.UniqueName))
	}
	err = s.list(ctx, rows, "Member", "Unique name")
	if len(members) > listPage {
		s.aside(more)
	}
	return err
}

func (s *shell) tree(ctx context.Context, argument string) error {
	name, depth := cutNumber(argument, 2)
	cube, err := s.conn.Cube(ctx, s.cube)
	if err != nil {
		return err
	}
	t := &memberTree{shell: s, budget: treeNodes}
	var root node
	o, ok := s.findObject(cube, name)
	switch {
	case ok && o.level:
		root, err = t.grow(ctx, o.UniqueName, olap.MemberQuery{Of: o.UniqueName}, 0, depth)
	case ok && o.hierarchy != nil && o.hierarchy.AllMember == "":
		root, err = t.grow(ctx, o.UniqueName, olap.MemberQuery{Of: o.hierarchy.Levels[0].UniqueName}, 0, depth)
	case ok && o.hierarchy != nil:
		name = o.hierarchy.AllMember
		fallthrough
	default:
		var member *olap.Member
		if member, err = s.findMember(ctx, name); err == nil {
			root, err = t.under(ctx, member, depth)
			root.label = member.UniqueName
		}
	}
	if err != nil {
		return err
	}
	return s.showTree(ctx, root)
}

// memberTree fetches members to draw, within a budget.
type memberTree struct {
	*shell
	budget int
}

func (t *memberTree) under(ctx context.Context, member *olap.Member, depth int) (node, error) {
	if depth == 0 || member.ChildCount == 0 || t.budget <= 0 {
		return node{label: member.Name, detail: strings.TrimPrefix(children(member.ChildCount), ", ")}, nil
	}
	return t.grow(ctx, member.Name, olap.MemberQuery{Of: member.UniqueName, Relatives: olap.Children}, member.ChildCount, depth)
}

// grow returns a node over the members of a query, whose total may be unknown and 0.
func (t *memberTree) grow(ctx context.Context, label string, query olap.MemberQuery, total, depth int) (node, error) {
	query.Cube = t.cube
	query.Limit = treeBranches + 1
	members, err := t.conn.Members(ctx, query)
	if err != nil {
		return node{}, err
	}
	t.budget -= len(members)
	n := node{label: label}
	for _, member := range members[:min(len(members), treeBranches)] {
		child, err := t.under(ctx, member, depth-1)
		if err != nil {
			return node{}, err
		}
		n.children = append(n.children, child)
	}
	if total > treeBranches {
		n.children = append(n.children, node{label: "…", detail: fmt.Sprintf("%d more", total-treeBranches)})
	} else if len(members) > treeBranches {
		n.children = append(n.children, node{label: "…", detail: "more"})
	}
	return n, nil
}
