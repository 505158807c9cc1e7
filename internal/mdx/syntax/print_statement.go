package syntax

import "strconv"

func (p *printer) node(node Node) {
	switch n := node.(type) {
	case nil:
	case Expr:
		p.expr(n, NoOperator, NoOperator)
	case Definition:
		p.definition(n)
	case Statement:
		p.statement(n)
	case *Axis:
		p.axis(n)
	case *Property:
		p.clause(leading(Segment{Text: n.Name})+" = ", n.Value)
	default:
		p.cubePart(n)
	}
}

func (p *printer) statement(statement Statement) {
	switch s := statement.(type) {
	case *Select:
		p.query(s)
	case *DrillThrough:
		p.write("DRILLTHROUGH ")
		p.writeIf(s.MaxRows > 0, "MAXROWS ", strconv.Itoa(s.MaxRows), " ")
		p.writeIf(s.FirstRowset > 0, "FIRSTROWSET ", strconv.Itoa(s.FirstRowset), " ")
		p.query(s.Select)
		optionalList(p, " RETURN ", s.Return, "")
	case *Explain:
		p.write("EXPLAIN PLAN FOR ")
		p.node(s.Statement)
	case *SystemSelect:
		p.system(s)
	case *Create:
		p.definitions("CREATE", s.Definitions)
	case *CreateSubcube:
		p.write("CREATE SUBCUBE ", s.Cube.String(), " AS ")
		p.subselect(s.Select)
	case *Drop:
		list(p, "DROP "+string(s.Kind)+" ", s.Names, "")
	case *RefreshCube:
		p.write("REFRESH CUBE ", s.Cube.String())
	case *CreateCube:
		p.createCube(s)
	case *InsertInto:
		p.insert(s)
	case *CreateGlobalCube:
		p.globalCube(s)
	default:
		p.script(s)
	}
}

func optionalList[T Node](p *printer, open string, items []T, closer string) {
	if len(items) > 0 {
		list(p, open, items, closer)
	}
}

func (p *printer) script(statement Statement) {
	switch s := statement.(type) {
	case *Calculate:
		p.write("CALCULATE")
	case *Freeze:
		p.write("FREEZE")
		optionalList(p, "(", s.Subcube, ")")
	case *Scope:
		list(p, "SCOPE(", s.Subcube, "); ")
		for _, inner := range s.Body {
			p.node(inner)
			_, sql := inner.(*InsertInto) // it may end in a comment
			p.writeIf(sql, "\n")
			p.write("; ")
		}
		p.write("END SCOPE")
	case *If:
		p.clause("IF ", s.Condition)
		p.write(" THEN ")
		p.node(s.Then)
		p.write(" END IF")
	case *Assign:
		if s.Property != "" {
			list(p, s.Property+"(", []Expr{s.Target}, ")")
		} else {
			p.expr(s.Target, CompareLevel+1, CompareLevel)
		}
		p.clause(" = ", s.Value)
	}
}

func (p *printer) query(s *Select) {
	if len(s.With) > 0 {
		p.definitions("WITH", s.With)
		p.write(" ")
	}
	p.write("SELECT")
	p.writeIf(s.Star, " *")
	optionalList(p, " ", s.Axes, "")
	p.write(" FROM ")
	if s.Sub != nil {
		p.subselect(s.Sub)
	} else {
		p.node(s.Cube)
	}
	p.clause(" WHERE ", s.Where)
	optionalList(p, " CELL PROPERTIES ", s.CellProperties, "")
}

func (p *printer) subselect(s *Select) {
	p.writeIf(s.NonVisual, "NON VISUAL ")
	list(p, "(", []*Select{s}, ")")
}

func (p *printer) axis(a *Axis) {
	p.writeIf(a.NonEmpty, "NON EMPTY ")
	p.node(a.Set)
	optionalList(p, " DIMENSION PROPERTIES ", a.Properties, "")
	p.clause(" HAVING ", a.Having)
	if a.Number >= 0 && a.Number < 2 { // servers disagree on the order of SECTIONS and CHAPTERS
		p.write(" ON ", AxisNames[a.Number])
	} else {
		p.write(" ON AXIS(", strconv.Itoa(a.Number), ")")
	}
}

func (p *printer) definitions(keyword string, definitions []Definition) {
	p.write(keyword)
	for _, d := range definitions {
		p.write(" ")
		p.definition(d)
	}
}

func (p *printer) definition(definition Definition) {
	var properties []*Property
	switch d := definition.(type) {
	case *MemberDef:
		p.writeIf(d.Hidden, "HIDDEN ")
		p.clause("MEMBER "+d.Name.String()+" AS ", d.Formula)
		properties = d.Properties
	case *SetDef:
		p.writeIf(d.Dynamic, "DYNAMIC ")
		p.writeIf(d.Hidden, "HIDDEN ")
		p.clause("SET "+d.Name.String()+" AS ", d.Formula)
		properties = d.Properties
	case *CellDef:
		// A region is always in quotes, or AS would give it an alias.
		p.write("CELL CALCULATION ", d.Name.String(), " FOR ", singleQuote(Print(d.Region)))
		p.clause(" AS ", d.Formula)
		properties = d.Properties
	case *CacheDef:
		p.write("CACHE")
		if d.Cube != nil {
			p.write(" FOR ", d.Cube.String())
		}
		p.clause(" AS ", d.Region)
	}
	optionalList(p, ", ", properties, "")
}

func (p *printer) system(s *SystemSelect) {
	p.write("SELECT ")
	p.writeIf(s.Distinct, "DISTINCT ")
	if s.Top != nil {
		p.write("TOP ", strconv.Itoa(*s.Top), " ")
	}
	p.writeIf(len(s.Columns) == 0, "*")
	list(p, "", s.Columns, " FROM $SYSTEM."+s.Table.String())
	p.clause(" WHERE ", s.Where)
	separator := " ORDER BY "
	for _, key := range s.OrderBy {
		p.clause(separator, key.Column)
		p.writeIf(key.Descending, " DESC")
		separator = ", "
	}
}
