// Package eval computes the expressions and cells of one statement. Package bind
// compiles them, package funcs has the functions, and package fetch gets the facts.
//
// # Words
//
//   - A [Node] is a bound expression. Its [Expr] is a closure that takes the [Eval].
//   - The context is the current member of each hierarchy. Together they name the current cell.
//     A tuple or a loop moves the context, and [Eval.Restore] moves it back.
//   - A tier is the members at one depth of a hierarchy. The tiers of the context are a cell's grain.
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
// The axes need no facts. The engine then moves to each of the three cells, and calls [Eval.Cell].
// The current measure is calculated, so the rule is the formula.
//
//  1. In the first round the condition reads Units at France. No slice has it, so the need is noted
//     and the value is pending. IIf takes neither branch. So it goes for Italy and Norway, and the
//     three needs become one request: Units by Country.
//  2. In the second round the conditions are known. Norway's cell is empty, and is done. For France
//     and Italy the tuple moves the context to 2025, which is another grain, and misses again. The
//     request is for Units by Country and Year, in France and Italy and in 2025.
//  3. The third round computes only those two cells, and misses nothing: 15 and 30.
//
// So the number of trips to a source follows from the formulas, not from the number of cells.
// EXPLAIN lists the two requests, and testdata/shop/rounds.mdx holds these numbers.
//
// # Short cuts
//
// Each gives the same cells as the long way, which [Settings.Exhaustive] takes so that tests can compare.
//
//   - Pruning (support.go, blocks.go). A function declares when its result is sure to be empty. From
//     that, NON EMPTY walks the rows of slices, and not the product of the levels.
//   - Memos (memo.go). Evaluation watches which hierarchies a set or a formula reads, and remembers the
//     result for those. Watching is exact where analysing the tree could not be, as with StrToSet.
//   - Sweeps (sweep.go). Along a level, operators over cell references run down columns that are read
//     from slices. A reference that does not read the level, such as a grand total, is computed once.
//   - Running totals (running.go). Where a sum's sets start alike and differ in length, as with Ytd
//     or Head, each tuple is added once.
//
// Compiled expressions return bare values. A failure travels as a panic of package
// fault, which [Eval.Try] turns into the error of one cell.
package eval
