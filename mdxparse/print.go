package mdxparse

import "github.com/pivotkit/pivotkit/internal/mdx/syntax"

// The kinds of syntax tree. A tree is not changed once it is built, so any number
// of goroutines may read one. Its parts are not public.
type (
	// Node is any tree.
	Node = syntax.Node
	// Statement is the tree of a statement.
	Statement = syntax.Statement
	// Expr is the tree of an expression.
	Expr = syntax.Expr
)

// Print returns a tree as text that parses to the same tree.
func Print(node Node) string { return syntax.Print(node) }

// Quote puts a name in brackets, so that it stays one name whatever it holds.
func Quote(name string) string { return syntax.Quote(name) }
