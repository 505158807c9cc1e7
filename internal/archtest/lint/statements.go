package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// hiddenStatements returns the statements that share a line with another. An if or
// a switch may begin with the statement that makes what it tests, and with no other.
// Elsewhere a parallel assignment is for where order matters, as in a swap.
func hiddenStatements(positions *token.FileSet, file *ast.File) (hidden []ast.Stmt) {
	checkHeader := func(first ast.Stmt, tests ...ast.Node) {
		if first != nil && !makes(first, tests) {
			hidden = append(hidden, first)
		}
	}
	checkList := func(list []ast.Stmt) {
		for i, statement := range list {
			sharesLine := i > 0 && positions.Position(statement.Pos()).Line == positions.Position(list[i-1].End()).Line
			if sharesLine || canBeSplit(statement) {
				hidden = append(hidden, statement)
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.IfStmt:
			checkHeader(node.Init, node.Cond)
		case *ast.SwitchStmt:
			checkHeader(node.Init, testsOf(node)...)
		case *ast.TypeSwitchStmt:
			checkHeader(node.Init, node.Assign)
		case *ast.BlockStmt:
			checkList(node.List)
		case *ast.CaseClause:
			checkList(node.Body)
		case *ast.CommClause:
			checkList(node.Body)
		}
		return true
	})
	return hidden
}

// canBeSplit reports whether a statement assigns several values, and none reads a target before its own.
func canBeSplit(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok || len(assignment.Rhs) == 1 {
		return false
	}
	for i, target := range assignment.Lhs {
		later := slices.Concat(assignment.Lhs[i+1:], assignment.Rhs[i+1:])
		if slices.ContainsFunc(later, func(x ast.Expr) bool { return mentions(x, target) }) {
			return false
		}
	}
	return true
}

// testsOf returns the tag of a switch, and the expressions of its cases.
func testsOf(s *ast.SwitchStmt) (tests []ast.Node) {
	if s.Tag != nil {
		tests = append(tests, s.Tag)
	}
	for _, clause := range s.Body.List {
		for _, test := range clause.(*ast.CaseClause).List {
			tests = append(tests, test)
		}
	}
	return tests
}

// makes reports whether a statement sets what the tests read. Of the results of one
// call, any may be tested. A parallel assignment is several statements, so all must be.
func makes(statement ast.Stmt, tests []ast.Node) bool {
	tested := func(target ast.Expr) bool {
		return slices.ContainsFunc(tests, func(test ast.Node) bool { return mentions(test, target) })
	}
	switch statement := statement.(type) {
	case *ast.IncDecStmt:
		return tested(statement.X)
	case *ast.AssignStmt:
		if len(statement.Rhs) == 1 {
			return slices.ContainsFunc(statement.Lhs, tested)
		}
		return !slices.ContainsFunc(statement.Lhs, func(target ast.Expr) bool { return !tested(target) })
	}
	return false
}

func mentions(test ast.Node, target ast.Expr) bool {
	text := types.ExprString(target)
	for node := range ast.Preorder(test) {
		if expr, ok := node.(ast.Expr); ok && types.ExprString(expr) == text {
			return true
		}
	}
	return false
}
