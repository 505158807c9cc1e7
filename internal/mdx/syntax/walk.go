package syntax

// Walk calls visit for node and then, if that returns true, walks each of its
// children in order: expressions, statements, definitions, axes and properties.
// It does not visit the names that a statement defines, drops or selects from,
// nor property lists or the parts of cube DDL.
func Walk(node Node, visit func(Node) bool) {
	if node == nil || !visit(node) {
		return
	}
	switch n := node.(type) {
	case Expr:
		walkExpr(n, visit)
	case Definition:
		walkDefinition(n, visit)
	case Statement:
		walkStatement(n, visit)
	case *Axis:
		walkAll(visit, n.Set, n.Having)
	case *Property:
		Walk(n.Value, visit)
	}
}

func walkAll[T Node](visit func(Node) bool, nodes ...T) {
	for _, node := range nodes {
		Walk(node, visit)
	}
}

func walkExpr(expr Expr, visit func(Node) bool) {
	switch x := expr.(type) {
	case *Access:
		Walk(x.X, visit)
	case *Call:
		Walk(x.Receiver, visit)
		walkAll(visit, x.Args...)
	case *Set:
		walkAll(visit, x.Items...)
	case *Tuple:
		walkAll(visit, x.Items...)
	case *Unary:
		Walk(x.X, visit)
	case *Binary:
		walkAll(visit, x.Left, x.Right)
	case *Case:
		Walk(x.Operand, visit)
		for _, branch := range x.Whens {
			walkAll(visit, branch.When, branch.Then)
		}
		Walk(x.Else, visit)
	case *Alias:
		Walk(x.X, visit)
	case *Cast:
		Walk(x.X, visit)
	}
}

func walkDefinition(definition Definition, visit func(Node) bool) {
	switch d := definition.(type) {
	case *MemberDef:
		Walk(d.Formula, visit)
		walkAll(visit, d.Properties...)
	case *SetDef:
		Walk(d.Formula, visit)
		walkAll(visit, d.Properties...)
	case *CellDef:
		walkAll(visit, d.Region, d.Formula)
		walkAll(visit, d.Properties...)
	case *CacheDef:
		Walk(d.Region, visit)
	}
}

func walkStatement(statement Statement, visit func(Node) bool) {
	switch s := statement.(type) {
	case *Select:
		walkAll(visit, s.With...)
		walkAll(visit, s.Axes...)
		if s.Sub != nil {
			Walk(s.Sub, visit)
		}
		Walk(s.Where, visit)
	case *DrillThrough:
		Walk(s.Select, visit)
		walkAll(visit, s.Return...)
	case *Explain:
		Walk(s.Statement, visit)
	case *SystemSelect:
		walkAll(visit, s.Columns...)
		Walk(s.Where, visit)
	case *Create:
		walkAll(visit, s.Definitions...)
	case *CreateSubcube:
		Walk(s.Select, visit)
	case *Scope:
		walkAll(visit, s.Subcube...)
		walkAll(visit, s.Body...)
	case *Assign:
		walkAll(visit, s.Target, s.Value)
	case *If:
		walkAll[Node](visit, s.Condition, s.Then)
	case *Freeze:
		walkAll(visit, s.Subcube...)
	case *CreateCube:
		walkAll(visit, s.Commands...)
	}
}
