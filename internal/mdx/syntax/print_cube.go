package syntax

import (
	"slices"
	"strings"
)

func singleQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func (p *printer) createCube(c *CreateCube) {
	items := slices.Concat(texts(c.Dimensions, printed), texts(c.Measures, printed))
	for _, command := range c.Commands {
		items = append(items, "COMMAND ("+Print(command)+")")
	}
	p.write("CREATE CUBE ", Quote(c.Name), " (", strings.Join(items, ", "), ")")
}

// texts returns the text of each item.
func texts[T any](items []T, text func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = text(item)
	}
	return all
}

func printed[T Node](node T) string { return Print(node) }

func (p *printer) insert(s *InsertInto) {
	list(p, "INSERT INTO "+Quote(s.Cube)+" (", s.Targets, ")")
	p.writeIf(len(s.Options) > 0, " OPTIONS ", strings.Join(s.Options, ", "))
	p.write(" ", s.SQL)
}

func (p *printer) globalCube(c *CreateGlobalCube) {
	p.write("CREATE GLOBAL CUBE ", Quote(c.Name), " STORAGE ", singleQuote(c.Storage))
	parts := slices.Concat(texts(c.Measures, printed), texts(c.Dimensions, printed))
	p.write(" FROM ", Quote(c.From), " (", strings.Join(parts, ", "), ")")
}

func (p *printer) cubePart(node Node) {
	switch n := node.(type) {
	case *CubeDimension:
		p.write("DIMENSION ", Quote(n.Name))
		p.writeIf(n.Structure != "", " DIMENSION_STRUCTURE ", n.Structure)
		p.traits(n.Type, n.Options, n.Hidden)
		optionalList(p, ", ", n.Hierarchies, "")
	case *CubeHierarchy:
		if n.Name == "" && !n.Hidden && len(n.Levels) > 0 {
			list(p, "", n.Levels, "")
			return
		}
		p.write("HIERARCHY ", Quote(n.Name))
		p.traits("", nil, n.Hidden)
		optionalList(p, ", ", n.Levels, "")
	case *CubeLevel:
		p.write("LEVEL ", Quote(n.Name))
		p.traits(n.Type, n.Options, n.Hidden)
		p.writeIf(n.FormatName != "", " FORMAT_NAME ", singleQuote(n.FormatName))
		p.writeIf(n.FormatKey != "", " FORMAT_KEY ", singleQuote(n.FormatKey))
		for _, property := range n.Properties {
			p.write(", PROPERTY ", Quote(property))
		}
	case *CubeMeasure:
		p.write("MEASURE ", Quote(n.Name), " FUNCTION ", n.Function)
		p.writeIf(n.Format != "", " FORMAT ", singleQuote(n.Format))
		p.traits(n.Type, nil, n.Hidden)
	default:
		p.globalPart(n)
	}
}

func (p *printer) traits(typeName string, options []string, hidden bool) {
	p.writeIf(typeName != "", " TYPE ", typeName)
	p.writeIf(len(options) > 0, " OPTIONS (", strings.Join(options, ", "), ")")
	p.writeIf(hidden, " HIDDEN")
}

func (p *printer) globalPart(node Node) {
	switch n := node.(type) {
	case *GlobalMeasure:
		p.write("MEASURE ", n.Name.String())
		p.writeIf(n.Hidden, " HIDDEN")
		p.writeIf(n.As != "", " AS ", Quote(n.As))
	case *GlobalDimension:
		p.globalDimension(n)
	case *GlobalLevel:
		p.write("LEVEL ", n.Name.String())
		p.writeIf(n.As != "", " AS ", Quote(n.As))
		p.writeIf(len(n.Properties) > 0, " (PROPERTY ", strings.Join(texts(n.Properties, Quote), ", PROPERTY "), ")")
		p.writeIf(n.NoProperties, " NO_PROPERTIES")
	}
}

func (p *printer) globalDimension(d *GlobalDimension) {
	p.write("DIMENSION ", d.Name.String())
	p.writeIf(d.Hidden, " HIDDEN")
	p.writeIf(d.As != "", " AS ", Quote(d.As))
	items := texts(d.Levels, printed)
	for _, member := range d.Members {
		items = append(items, "MEMBER "+member.String())
	}
	if d.DefaultMember != nil {
		items = append(items, "DEFAULT_MEMBER AS "+Print(d.DefaultMember))
	}
	p.writeIf(len(items) > 0, " (", strings.Join(items, ", "), ")")
}
