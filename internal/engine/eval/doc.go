// Package eval computes the expressions and cells of one statement. Package bind compiles them, package
// funcs has the functions, package sparse does the arithmetic of many cells, and package fetch gets the facts.
//
// # Words
//
//   - A [Node] is a bound expression. It never changes. Its [Expr] computes it for one cell,
//     and its [Operator], if it has one, for a block.
//   - The context is the current member of each hierarchy. Together they name the current cell.
//     A tuple or a loop moves the context, and [Eval.Restore] moves it back.
//   - A tier is the members at one depth of a hierarchy. The tiers of the context are a cell's grain.
//   - A [Block] is cells of one grain: the current cell, with some members on each of some axes.
//     A column is a value for each of them.
//   - A strand is the tuples of a set that have the same tiers. One from each factor of a query's axes makes a block.
//   - A [Space] is the part of the cube that a query's subselects and WHERE leave.
//   - A [Formula] is a calculated member. An [Assignment] is a statement of the script, and its
//     region is the cells that it sets.
//   - A rule is the way that a cell gets its value: from an assignment, from assigned parts, a formula,
//     unary operators or the facts. One function chooses it (rule.go).
//   - A slice is some measures at one grain under one filter, as a source gives them.
//   - A cell is pending if no slice has it yet. Meeting one is a miss. Whatever is computed
//     from a miss is provisional, be it a number, a set or an error.
//   - A round is one try at some work. [Eval.Settle] fetches in one batch all that a round
//     missed, and runs another, until one has no miss.
//
// # An example
//
// In the Shop cube of the tests, France and Italy have sold 50 units each, and Norway none.
//
//	WITH MEMBER Measures.Late AS IIf(Measures.Units > 0, (Measures.Units, Time.[2025]), NULL)
//	SELECT Measures.Late ON 0, Geo.Country.Members ON 1 FROM Shop
//
// The axes need no facts. The three cells are one block, with an axis of countries (grid.go).
// The current measure is calculated, so the rule of them all is the formula (divide.go, blockcell.go).
//
//  1. In the first round the condition reads the column of Units. No slice has it, so the need is noted and
//     the column is pending. IIf cannot choose, and only lets its branches note their needs (demand.go).
//     So one batch asks for Units by Country, and for Units by Country and Year in 2025.
//  2. In the second round the condition is true for France and Italy, and the block is narrowed to
//     those. The tuple moves it to 2025 (move.go), where the column has 15 and 30. Norway's cell is empty.
//
// So the number of trips to a source follows from the formulas, not from the number of cells.
// EXPLAIN lists the two requests, and testdata/shop/rounds.mdx holds these numbers.
//
// # Blocks and cells
//
// The cell evaluator says what is right, and an operator must give what it would. Operators exist for
// references, arithmetic, comparisons, choices, the VBA functions, reductions over sets (iteration.go) and the script's
// rules (blockscript.go). Whatever has none is computed cell by cell inside the block, along the axes that
// it reads (tabulate.go). That is how navigation becomes a map of ordinals. The other way round, a
// [Loop] of the cell evaluator computes its value as a block, and one block serves all its runs inside another iteration (wide.go).
//
// A set that keeps some tuples of another by their cells, as Filter does, is that other set and a sieve (sieve.go). Under
// a condition, only some cells of a block are needed. A column may then be right in those alone (demand.go).
//
// An operator may give up: its column would be too large, a formula is recursive, or some cell fails. That one
// expression then goes cell by cell. So columns need no mask of errors, and each error is worded in one place.
// The price is that a block with one failing cell is computed as slowly as if it had no operators.
//
// Two things keep the cell evaluator from taking very long. [Settings.Exhaustive] turns
// them off, and all operators too, so that tests can compare.
//
//   - Memos (memo.go). Evaluation watches which hierarchies a set or a formula reads, and remembers the
//     result for those. Watching is exact where analysing the tree could not be, as with StrToSet.
//   - Pruning (support.go). Where operators cannot tell which tuples of a large crossjoin have a value,
//     the functions' declarations say when a result is sure to be empty. A drill needs that as well,
//     since it may skip a member only if nothing below it has a value.
//
// Compiled expressions return bare values. A failure travels as a panic of package
// fault, which [Eval.Try] turns into the error of one cell.
package eval
