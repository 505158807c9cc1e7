// Package syntax is the syntax tree of MDX and cube DDL, and its printer.
// Package mdxparse makes the trees. Applications see a tree only as a whole, so
// its nodes may change with the language.
package syntax
