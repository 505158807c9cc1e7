package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Members lists members.
func (c *Client) Members(ctx context.Context, q olap.MemberQuery) ([]*olap.Member, error) {
	v, err := c.metadataVersion(ctx)
	if err != nil {
		return nil, err
	}
	if v.packs {
		return c.packedMembers(ctx, v, q)
	}
	cube, err := c.Cube(ctx, q.Cube)
	if err != nil {
		return nil, err
	}
	lists, err := c.memberRestrictions(ctx, cube, q)
	if err != nil {
		return nil, err
	}
	page := pager{query: q} // XMLA cannot search or page
	for i := 0; i < len(lists) && !page.full(); i++ {
		list, err := c.discoveredList(ctx, v, c.within(cube.Name, lists[i]...))
		if err != nil {
			return nil, err
		}
		if err := page.add(ctx, list); err != nil {
			return nil, err
		}
	}
	if q.Properties {
		err = c.addProperties(ctx, cube, page.members)
	}
	return page.members, err
}

// memberRowset is the subject of a list that comes from MDSCHEMA_MEMBERS: its restrictions, as text.
type memberRowset string

func (c *Client) discoveredList(ctx context.Context, v version, restrictions []field) (*memberList, error) {
	return c.rememberList(ctx, v, memberRowset(fmt.Sprintf("%q", restrictions)), func(ctx context.Context) (*entry, error) {
		rows, err := c.discover(ctx, "MDSCHEMA_MEMBERS", restrictions)
		if err != nil {
			return nil, err
		}
		list, err := newSearchableList(ctx, c.membersOf(rows))
		if err != nil {
			return nil, err
		}
		return list.entry(), nil
	})
}

// memberRestrictions returns the restrictions of each Discover that a query needs.
func (c *Client) memberRestrictions(ctx context.Context, cube *olap.CubeInfo, q olap.MemberQuery) (lists [][]field, err error) {
	of := q.Of
	if of != "" {
		if of, err = bracketed(of); err != nil {
			return nil, err
		}
	}
	for _, d := range cube.Dimensions {
		for _, h := range d.Hierarchies {
			if of == "" || strings.EqualFold(of, h.UniqueName) || len(d.Hierarchies) == 1 && strings.EqualFold(of, d.UniqueName) {
				lists = append(lists, []field{{"HIERARCHY_UNIQUE_NAME", h.UniqueName}})
			}
		}
	}
	if len(lists) > 0 || of == "" {
		return lists, nil
	}
	for _, h := range hierarchiesOf(cube) {
		for _, level := range h.Levels {
			if strings.EqualFold(of, level.UniqueName) {
				return [][]field{{{"LEVEL_UNIQUE_NAME", level.UniqueName}}}, nil
			}
		}
	}
	// A member has many names, and Discover knows only the unique one.
	found, err := c.askCached(ctx, request{statement: "SELECT {" + of + "} ON 0 FROM " + cube.UniqueName, properties: selectProperties()})
	if err != nil {
		return nil, WithoutPlace(err)
	}
	if len(found.Axes) != 1 || len(found.Axes[0].Tuples) != 1 || len(found.Axes[0].Hierarchies) != 1 {
		return nil, errs.New(olap.ErrUnknownName, "%s has no hierarchy, level or member %s", cube.UniqueName, of)
	}
	relatives := strconv.Itoa(int(cmp.Or(q.Relatives, olap.Self)))
	return [][]field{{{"MEMBER_UNIQUE_NAME", found.Axes[0].Tuples[0][0].UniqueName}, {"TREE_OP", relatives}}}, nil
}

// WithoutPlace drops a position in a statement that the user never saw.
func WithoutPlace(err error) error {
	if e, ok := err.(*olap.Error); ok { //nolint:errorlint // a wrapped one would keep its wrapper's text
		e.Span = olap.Span{}
	}
	return err
}

// bracketed writes a name with every part in brackets, as unique names are.
func bracketed(text string) (string, error) {
	parsed, err := mdxparse.ParseExpr(text)
	if err != nil {
		return "", err
	}
	name, ok := parsed.(*syntax.Name)
	if !ok {
		return "", errs.New(olap.ErrBadRequest, "%s is not the name of a hierarchy, a level or a member", text)
	}
	for i := range name.Segments {
		if name.Segments[i].Kind == syntax.Bare {
			name.Segments[i].Kind = syntax.Bracketed
		}
	}
	return syntax.Print(name), nil
}

func (c *Client) membersOf(rows []Row) []*olap.Member {
	members := make([]*olap.Member, len(rows))
	for i, r := range rows {
		members[i] = &olap.Member{
			UniqueName: r.Text("MEMBER_UNIQUE_NAME"), Name: r.Text("MEMBER_NAME"),
			Caption:   cmp.Or(r.Text("MEMBER_CAPTION"), r.Text("MEMBER_NAME")),
			Hierarchy: r.Text("HIERARCHY_UNIQUE_NAME"), Level: r.Text("LEVEL_UNIQUE_NAME"), LevelNumber: int(r.Int("LEVEL_NUMBER")),
			Depth: int(cmp.Or(r.Int("DEPTH"), r.Int("LEVEL_NUMBER"))), Parent: r.Text("PARENT_UNIQUE_NAME"),
			Ordinal:    int(r.Int("MEMBER_ORDINAL")),
			ChildCount: int(r.Int("CHILDREN_CARDINALITY")), Kind: soap.MemberKindOf(r.Int("MEMBER_TYPE")),
		}
	}
	if c.maker != Pivotkit {
		members = naturalOrder(members, c.maker == Mondrian)
	}
	return members
}

// naturalOrder puts parents before their children, since other servers list
// members level by level. Mondrian numbers members in that order, but for those
// of a parent-child hierarchy.
func naturalOrder(members []*olap.Member, numbered bool) []*olap.Member {
	if numbered && !slices.ContainsFunc(members, func(m *olap.Member) bool { return m.Ordinal < 0 }) {
		slices.SortStableFunc(members, func(a, b *olap.Member) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	}
	listed := map[string]bool{}
	for _, m := range members {
		listed[m.UniqueName] = true
	}
	children := map[string][]*olap.Member{}
	for _, m := range members {
		parent := m.Parent
		if !listed[parent] {
			parent = ""
		}
		children[parent] = append(children[parent], m)
	}
	ordered := make([]*olap.Member, 0, len(members))
	var visit func(parent string)
	visit = func(parent string) {
		below := children[parent]
		delete(children, parent)
		for _, m := range below {
			ordered = append(ordered, m)
			visit(m.UniqueName)
		}
	}
	visit("")
	if len(ordered) != len(members) { // the parents form a cycle
		return members
	}
	return ordered
}

// addProperties asks for members' properties in MDX, which is the one way that
// every server gives them. Those that share a unique name, as in Mondrian they
// may, cannot be told apart there and get none.
func (c *Client) addProperties(ctx context.Context, cube *olap.CubeInfo, members []*olap.Member) error {
	byLevel := map[string][]*olap.Member{}
	bearers := map[string]int{}
	for _, m := range members {
		bearers[m.UniqueName]++
	}
	for _, m := range members {
		if m.Kind == olap.RegularMember && bearers[m.UniqueName] == 1 {
			byLevel[m.Level] = append(byLevel[m.Level], m)
		}
	}
	for _, h := range hierarchiesOf(cube) {
		for _, level := range h.Levels {
			wanted := byLevel[level.UniqueName]
			batchSize := maxNames
			if level.Count > 0 && 2*len(wanted) > level.Count {
				batchSize = len(wanted)
			}
			for batch := range slices.Chunk(wanted, batchSize) {
				if err := c.fetchProperties(ctx, cube, &level, batch); err != nil {
					return WithoutPlace(err)
				}
			}
		}
	}
	return nil
}

// maxNames is the most members that one statement names.
const maxNames = 500

// fetchProperties names the members, or reads their whole level if they are too many or
// that fails: Mondrian finds none below a gap in a ragged hierarchy by its unique name.
func (c *Client) fetchProperties(ctx context.Context, cube *olap.CubeInfo, level *olap.LevelInfo, members []*olap.Member) error {
	waiting := map[string]*olap.Member{}
	for _, m := range members {
		waiting[m.UniqueName] = m
	}
	var tuples []olap.Tuple
	var err error
	if len(members) <= maxNames {
		tuples, err = c.withProperties(ctx, cube, level, strings.Join(slices.Sorted(maps.Keys(waiting)), ", "))
	}
	if len(members) > maxNames || errors.Is(err, olap.ErrUnknownName) {
		tuples, err = c.withProperties(ctx, cube, level, level.UniqueName+".Members")
	}
	for _, tuple := range tuples {
		if m := waiting[tuple[0].UniqueName]; m != nil {
			m.Properties = tuple[0].Properties
			delete(waiting, m.UniqueName)
		}
	}
	if err == nil && len(waiting) > 0 {
		return errs.New(olap.ErrEvaluation, "the server does not find every member of %s by its unique name", level.UniqueName)
	}
	return err
}

func (c *Client) withProperties(ctx context.Context, cube *olap.CubeInfo, level *olap.LevelInfo, set string) ([]olap.Tuple, error) {
	properties := []string{"MEMBER_KEY"}
	for _, p := range level.Properties {
		properties = append(properties, level.UniqueName+"."+syntax.Quote(p.Name))
	}
	// The constant measure spares the server from reading facts.
	text := fmt.Sprintf(
		"WITH MEMBER [Measures].[pivotkit none] AS NULL SELECT {%s} DIMENSION PROPERTIES %s ON 0 FROM %s WHERE [Measures].[pivotkit none]",
		set, strings.Join(properties, ", "), cube.UniqueName)
	result, err := c.askCached(ctx, request{statement: text, properties: selectProperties()})
	if err != nil || len(result.Axes) != 1 || len(result.Axes[0].Hierarchies) != 1 {
		return nil, err
	}
	return result.Axes[0].Tuples, nil
}
