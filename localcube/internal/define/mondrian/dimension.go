package mondrian

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// columns names the columns of one hierarchy's tables.
type columns struct {
	*reader
	tables  []table
	qualify bool // the dimension has several tables
}

// dimension reads a <Dimension>. Facts is the table of its cube, or nil if it is shared.
func (r *reader) dimension(e *element, facts *table) definition.Dimension {
	d := definition.Dimension{
		Name: r.need(e, "name"), Caption: e.get("caption"), Description: e.get("description"), Hidden: e.is("visible", "false"), At: e.at,
		Time: choose(r, e, "type", map[string]bool{"": false, "StandardDimension": false, "TimeDimension": true}),
	}
	e.accept("highCardinality", "usagePrefix")
	hierarchies := e.all("Hierarchy")
	tables := make([][]table, len(hierarchies))
	for i, h := range hierarchies {
		tables[i] = r.addTables(&d, h, facts, i == 0)
	}
	for i, h := range hierarchies {
		if tables[i] != nil {
			d.Hierarchies = append(d.Hierarchies, columns{r, tables[i], len(d.Joins) > 0}.hierarchy(h, d.Name))
		}
	}
	via := e.get("foreignKey")
	if d.From != "" && facts != nil {
		d.Via = r.via(e, via, d.From == r.nameOf(*facts), d.Key)
	}
	if len(d.Hierarchies) > 0 {
		if h := d.Hierarchies[0]; h.Name == "" && h.Caption == "" && h.Description == "" && !h.Hidden {
			d.All = h.All
			d.AllLevel = h.AllLevel
			d.NoAll = h.NoAll
			d.Default = h.Default
			d.Levels = h.Levels
			d.Hierarchies = d.Hierarchies[1:]
		}
	}
	return d
}

func (r *reader) via(e *element, foreignKey string, sameTable bool, key []string) []string {
	switch {
	case foreignKey == "" && !sameTable:
		r.fail(e, "<%s> needs the attribute foreignKey, as its table is not the cube's", e.tag)
	case foreignKey != "" && !slices.Equal(key, []string{foreignKey}):
		return []string{foreignKey}
	}
	return nil
}

// addTables adds a hierarchy's tables to its dimension and returns them, the
// one that facts refer to first. It returns nil for a hierarchy that is left out.
func (r *reader) addTables(d *definition.Dimension, h *element, facts *table, first bool) []table {
	relation := h.one(relationTags...)
	key := h.get("primaryKey")
	var s snowflake
	if relation != nil {
		s = r.snowflake(relation)
	}
	if relation == nil || key == "" && facts != nil && len(s.tables) == 1 && s.tables[0].index == facts.index {
		switch {
		case d.From != "":
			return r.leaveOut(h, "it has no table, while the first hierarchy of its dimension has")
		case facts == nil:
			return []table{} // each cube that uses it has the columns
		}
		return []table{*facts}
	}
	root := r.find(h, "primaryKeyTable", s.tables)
	key = cmp.Or(key, r.lastKey(h))
	joins := r.joins(s, root)
	switch {
	case first:
		d.From = r.nameOf(root)
		d.Key = []string{key}
	case d.From == "":
		return r.leaveOut(h, "it has a table, while the first hierarchy of its dimension has none")
	case d.From != r.nameOf(root):
		joins = slices.Insert(joins, 0, definition.Join{
			Table: r.nameOf(root), Key: []string{key}, Via: []string{d.From + "." + d.Key[0]}, At: h.at,
		})
	case !strings.EqualFold(key, d.Key[0]):
		return r.leaveOut(h, "its primaryKey differs from that of the first hierarchy of its dimension")
	}
	for _, join := range joins {
		i := slices.IndexFunc(d.Joins, func(j definition.Join) bool { return j.Table == join.Table })
		if i < 0 || !slices.Equal(d.Joins[i].Key, join.Key) || !slices.Equal(d.Joins[i].Via, join.Via) {
			d.Joins = append(d.Joins, join)
		}
	}
	return append([]table{root}, s.tables...)
}

// lastKey returns the column that Mondrian joins to where there is no primaryKey.
func (r *reader) lastKey(h *element) string {
	levels := h.all("Level")
	if len(levels) == 0 {
		return ""
	}
	return levels[len(levels)-1].get("column")
}

func (r *reader) leaveOut(h *element, why string) []table {
	r.warn(h, "the hierarchy %q is left out: %s", h.get("name"), why)
	h.settle()
	return nil
}

func (c columns) hierarchy(e *element, dimension string) definition.Hierarchy {
	h := definition.Hierarchy{
		Name: e.get("name"), Caption: e.get("caption"), Description: e.get("description"), Folder: e.get("displayFolder"),
		Hidden: e.is("visible", "false"), NoAll: e.is("hasAll", "false"), At: e.at,
	}
	e.accept("uniqueKeyLevelName")
	if h.Name == dimension {
		h.Name = ""
	}
	all := e.get("allMemberName")
	level := e.get("allLevelName")
	if !h.NoAll {
		h.All = all
		h.AllLevel = level
	}
	h.Default = defaultMember(e.get("defaultMember"), dimension, h)
	for _, level := range e.all("Level") {
		h.Levels = append(h.Levels, c.level(level))
	}
	if i := slices.IndexFunc(h.Levels, func(l definition.Level) bool { return l.Parent != "" }); i >= 0 && len(h.Levels) > 1 {
		c.warn(e, "only the parent-child level %q of this hierarchy is kept: such a level cannot have others above or below it",
			h.Levels[i].Name)
		h.Levels = h.Levels[i : i+1]
	}
	return h
}

// defaultMember returns a member's full name. Mondrian takes a path within the
// hierarchy too, and names without brackets.
func defaultMember(member, dimension string, h definition.Hierarchy) string {
	if member == "" {
		return ""
	}
	unique := dimension
	if h.Name != "" {
		unique += "." + h.Name
	}
	path := split(member)
	if len(path) > 1 && (strings.EqualFold(path[0], unique) || strings.EqualFold(path[0], dimension)) {
		if path = path[1:]; len(path) > 1 && strings.EqualFold(path[0], h.Name) {
			path = path[1:]
		}
	}
	if len(path) == 1 && strings.EqualFold(path[0], cmp.Or(h.All, "All "+unique+"s")) && !h.NoAll {
		return ""
	}
	if strings.Contains(member, "&[") {
		return member
	}
	return join(append([]string{unique}, path...))
}

// split returns the names in a path, which need not be valid MDX.
func split(path string) []string {
	expr, _ := mdxparse.ParseExpr(path) // nil if it is not
	name, ok := expr.(*syntax.Name)
	if !ok {
		return strings.Split(path, ".")
	}
	var names []string
	for _, s := range name.Segments {
		names = append(names, s.Text)
	}
	return names
}

func join(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = syntax.Quote(name)
	}
	return strings.Join(quoted, ".")
}

// types has only those that a file may leave in doubt. Mondrian's default is
// String, yet it orders members as their column's own type does.
var types = map[string]definition.Type{
	"": "", "String": "", "Date": "", "Time": "", "Timestamp": "",
	"Numeric": definition.Number, "Integer": definition.Number, "Long": definition.Number, "Boolean": definition.Boolean,
}

var periods = map[string]definition.Period{
	"": "", "Regular": "", "TimeUndefined": "", "TimeYears": definition.Year, "TimeHalfYears": definition.HalfYear,
	"TimeHalfYear": definition.HalfYear, "TimeQuarters": definition.Quarter, "TimeMonths": definition.Month, "TimeWeeks": definition.Week,
	"TimeDays": definition.Day, "TimeHours": definition.Hour, "TimeMinutes": definition.Minute, "TimeSeconds": definition.Second,
}

func (c columns) level(e *element) definition.Level {
	l := definition.Level{
		Name: c.need(e, "name"), Caption: e.get("caption"), Description: e.get("description"), Hidden: e.is("visible", "false"),
		Column:   c.column(e, e.get("column"), "KeyExpression"),
		Label:    c.column(e, e.get("nameColumn"), "NameExpression"),
		Captions: c.column(e, e.get("captionColumn"), "CaptionExpression"),
		Sort:     c.column(e, e.get("ordinalColumn"), "OrdinalExpression"),
		Parent:   c.column(e, e.get("parentColumn"), "ParentExpression"),
		Type:     choose(c.reader, e, "type", types),
		Period:   choose(c.reader, e, "levelType", periods),
		HideIf: choose(c.reader, e, "hideMemberIf", map[string]definition.HideIf{
			"": "", "Never": "", "IfBlankName": definition.Blank, "IfParentsName": definition.ParentsName,
		}),
		At: e.at,
	}
	e.accept("uniqueMembers", "approxRowCount", "internalType")
	if l.Column == "" {
		c.fail(e, "<Level> needs the attribute column, or a <KeyExpression>")
	}
	root := e.get("nullParentValue")
	if l.Parent != "" {
		l.Root = strings.Trim(root, "'")
		l.HideDataMembers = true
		e.one("Closure").settle() // it only repeats what the parents say
	}
	for _, p := range e.all("Property") {
		p.accept("dependsOnLevelValue")
		l.Properties = append(l.Properties, definition.Property{
			Name: c.need(p, "name"), Caption: p.get("caption"), Description: p.get("description"),
			Column: c.column(e, c.need(p, "column"), ""), Type: choose(c.reader, p, "type", types), At: p.at,
		})
	}
	return l
}

// column returns the name of a level's column, or of the expression in its place.
func (c columns) column(level *element, name, tag string) string {
	expression := level.one(tag)
	if len(c.tables) == 0 {
		if expression != nil {
			c.fail(expression, "<%s> in a shared dimension needs a <Table>", tag)
		}
		return name
	}
	t := c.find(level, "table", c.tables)
	known := level.get("table") != "" || len(c.tables) <= 2
	if expression != nil {
		if !known {
			t = c.mentioned(expression)
		}
		name = c.computed(t, expression, level.get("name")+" "+strings.ToLower(strings.TrimSuffix(tag, "Expression")))
		known = true
	}
	if name == "" || !c.qualify || !known {
		return name
	}
	return c.nameOf(t) + "." + name
}

// mentioned returns the first table that an expression names, or else the first of all.
func (c columns) mentioned(expression *element) table {
	sql, _ := c.sql(expression)
	for _, t := range c.tables {
		if slices.ContainsFunc(qualifier(t.alias).FindAllString(sql, -1), func(match string) bool { return match[0] != '\'' }) {
			return t
		}
	}
	return c.tables[0]
}
