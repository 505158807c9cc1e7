package complete

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/shell/editor"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// operand offers what an expression may start with.
func (o *offer) operand() {
	if o.lead != "" {
		o.afterDot()
		return
	}
	o.flags()
	o.definitions()
	for _, dimension := range o.info.Dimensions {
		if !dimension.Hidden {
			o.add(dimension.Name, dimension.UniqueName, "dimension")
		}
	}
	o.measures()
	for _, set := range o.info.Sets {
		if !set.Hidden {
			o.add(set.Name, syntax.Quote(set.Name), "set")
		}
	}
	if o.typed == "" {
		return
	}
	o.functions("")
	for _, dimension := range o.info.Dimensions[min(1, len(o.info.Dimensions)):] {
		if !dimension.Hidden {
			o.parts(dimension.Hierarchies)
		}
	}
	if len(o.items) == 0 {
		o.members(olap.MemberQuery{})
	}
}

func (o *offer) measures() {
	for _, measure := range o.info.Measures {
		if !measure.Hidden {
			o.add(measure.Name, measure.UniqueName, cmp.Or(measure.Formula, "measure"))
		}
	}
}

// definitions offers the members and sets of the statement's own WITH.
func (o *offer) definitions() {
	for _, name := range o.defined() {
		last := name[len(name)-1]
		text := o.text[name[0].Start:last.End()]
		if isName(last) && strings.HasPrefix(letters(text), letters(o.lead)) {
			o.add(nameOf(last), text, "defined above")
		}
	}
}

// parts offers hierarchies, unless there is only one, and their levels.
func (o *offer) parts(hierarchies []olap.HierarchyInfo) {
	for _, hierarchy := range hierarchies {
		if hierarchy.Hidden {
			continue
		}
		if len(hierarchies) > 1 {
			o.add(hierarchy.Name, hierarchy.UniqueName, "hierarchy")
		}
		if hierarchy.Attribute && len(hierarchies) > 1 {
			continue // its one level has the same name
		}
		for _, level := range hierarchy.Levels {
			if !level.Hidden && !level.All {
				o.add(level.Name, level.UniqueName, "level of "+hierarchy.UniqueName)
			}
		}
	}
}

// afterDot offers what lies under a name, and the functions that apply to it.
func (o *offer) afterDot() {
	of := strings.TrimSuffix(strings.TrimSpace(o.lead), ".")
	if kind := o.computed(); kind != "" || len(o.path) == 0 {
		o.functions(kind)
		return
	}
	o.definitions()
	switch kind, hierarchies := o.resolve(); kind {
	case "measures":
		o.measures()
		o.functions("hierarchy")
	case "set":
		o.functions(kind)
	case "level":
		o.functions(kind)
		if len(o.items) == 0 || o.typed == "" {
			o.members(olap.MemberQuery{Of: of})
		}
	case "hierarchy":
		o.parts(hierarchies)
		o.topMembers(hierarchies[0])
		o.functions(kind)
		for _, hierarchy := range hierarchies {
			if len(o.items) == 0 {
				o.members(olap.MemberQuery{Of: hierarchy.UniqueName})
			}
		}
	default:
		o.members(olap.MemberQuery{Of: of, Relatives: olap.Children})
		o.functions("member")
		if len(o.items) == 0 {
			o.members(olap.MemberQuery{Of: of, Relatives: olap.Descendants})
		}
	}
}

// computed returns the type before the dot if a function gives it, and otherwise "".
func (o *offer) computed() string {
	var last lex.Token
	switch {
	case len(o.path) > 1, len(o.path) == 1 && strings.HasPrefix(o.lead, "."):
		last = o.path[len(o.path)-1]
	case len(o.path) == 1:
		return ""
	case o.back(0).Text == "}":
		return "set"
	default:
		open, _ := enclosing(o.before[:max(len(o.before)-1, 0)])
		if open < 1 || o.before[open-1].Kind != lex.Word {
			return "tuple"
		}
		last = o.before[open-1]
	}
	for _, f := range o.Functions {
		if last.Kind == lex.Word && strings.EqualFold(f.Name, last.Text) && (f.Receiver != "" || len(o.path) == 0) {
			if kind, _ := o.resolve(); kind == "member" || len(o.path) == 0 { // a level may be called Name
				return strings.ToLower(f.Returns)
			}
		}
	}
	return ""
}

// resolve says what the path names. For a dimension, it returns all its hierarchies.
func (o *offer) resolve() (kind string, hierarchies []olap.HierarchyInfo) {
	path := strings.TrimSuffix(letters(strings.TrimSpace(o.lead)), ".")
	for d, dimension := range o.info.Dimensions {
		switch whole := letters(dimension.UniqueName) == path; {
		case whole && d == 0:
			return "measures", nil
		case whole && len(dimension.Hierarchies) > 0:
			return "hierarchy", dimension.Hierarchies
		}
		for h, hierarchy := range dimension.Hierarchies {
			if letters(hierarchy.UniqueName) == path || suggest.Fold(dimension.Name+"."+hierarchy.Name) == path {
				return "hierarchy", dimension.Hierarchies[h : h+1]
			}
			if slices.ContainsFunc(hierarchy.Levels, func(level olap.LevelInfo) bool {
				return letters(level.UniqueName) == path || suggest.Fold(dimension.Name+"."+level.Name) == path
			}) {
				return "level", nil
			}
		}
	}
	for _, set := range o.info.Sets {
		if suggest.Fold(set.Name) == path {
			return "set", nil
		}
	}
	for _, name := range o.defined() {
		if len(name) == 1 && letters(name[0].Text) == path {
			return "set", nil
		}
	}
	return "member", nil
}

// topMembers offers a hierarchy's All member and the level under it.
func (o *offer) topMembers(hierarchy olap.HierarchyInfo) {
	for _, level := range hierarchy.Levels {
		o.members(olap.MemberQuery{Of: level.UniqueName})
		if !level.All {
			return
		}
	}
}

func (o *offer) members(query olap.MemberQuery) {
	query.Cube = o.info.Name
	query.Search = o.typed
	query.Prefix = true
	query.Limit = maxMembers + 1
	members, err := o.Catalog.Members(o.ctx, query)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		o.note = "the members are slow to come; press Tab again"
	case err != nil:
		o.fail(err)
	case len(members) > maxMembers:
		members = members[:maxMembers]
		o.note = "there are more members; type more of the name"
	}
	for _, member := range members {
		o.items = append(o.items, editor.Item{Text: member.UniqueName, Label: member.Name, Detail: member.UniqueName})
	}
}
