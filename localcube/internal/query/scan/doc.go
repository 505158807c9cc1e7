// Package scan answers requests for slices from the tables of package segment.
// The caller describes one version of a cube file as a [DB], and calls [DB.Read]
// for totals, [DB.Facts] for single facts, or [DB.Aggregate] to make an aggregation.
//
// # Words
//
//   - An id is what a fact holds in a key column. It lasts from one version to the next.
//   - An ordinal is a member's place in its level. [Store.Ordinals] leads from ids to ordinals.
//   - A join is a key column that a request's grain or filter concerns. Its entries are the
//     column's ids, and then the codes of any aggregations that are read in place of facts.
//   - A cell is one combination of the grain's members. Its number is written in mixed radix,
//     with a digit for each run of the grain's levels that share a join. A digit's values are codes.
//   - A lookup is an array that gives each entry of a join its part of a cell's number, or rejects it.
//   - An accumulator is an int64 that each cell keeps: a count, a sum, a minimum or a maximum.
//   - A slot is where a cell's accumulators are. In a dense plan it is the cell's number. Where most
//     cells would be empty it is the cell's rank among those that occur (ranked.go). Where even a bit
//     for each cell would be too much, a hash table gives it, or a sort of the rows (sorted.go).
//   - A band is a range of the cells, which only some segments reach. It is a small plan of its own (bands.go).
//   - A block is the rows, at most 1,024, that go through the inner loops (kernels.go) together.
//
// # An example
//
// Take a request for the sum of Units by Month and Country, in February and March, outside Paris.
// The months January to March have the ids 0 to 2. The shops 0 to 3 are in Oslo, Paris, Bergen and
// Lyon. The facts lie in three segments:
//
//	        A          B               C
//	month   0 0 0      1 1 1 2 2       2 2
//	shop    0 1 2      0 1 2 3 3       0 0
//	units   9 9 9      5 7 2 4 1       3 6
//
// Routing (route.go) picks the smallest table of each partition that can answer. There is no
// aggregation here, so that is the facts. The plan (plan.go) has two joins, month and shop.
//
// The filter (filter.go) rejects month 0 and shop 1. A filter such as "Oslo in February or Lyon in
// March" cannot be settled one join at a time, and would leave a residual to test on each row.
//
// Numbering (numbering.go) gives codes to the members that are left: February 0 and March 1, France 0
// and Norway 1. A cell's number is 2*month + country, so numbers sort as the result's rows must.
// Filter and numbering become one lookup for each join:
//
//	month   rejected  0         2
//	shop    1         rejected  1  0
//
// The layout (layout.go) gives a cell the fewest accumulators that meet the measures' needs. The
// directory shows that Units is always above zero, so its sum also tells which cells have facts.
// Four cells of one accumulator fit an array, and the plan is dense.
//
// Each core then takes segments in turn (run.go, scanner.go), and adds to totals of its own (totals.go):
//
//   - A is left out: its months run from 0 to 0, and the filter rejects them all.
//   - B is read. Adding the two lookups puts its rows in the cells 1, rejected, 1, 2 and 2.
//   - C is not read: its ranges of ids put all its rows in cell 3, and the directory has their sum, 9.
//
// The totals are 0, 7, 5 and 9. The result (result.go) keeps the cells that have facts, and turns
// their numbers back into members:
//
//	1   February  Norway  7
//	2   March     France  5
//	3   March     Norway  9
//
// TestTheExampleOfThePackageComment holds these numbers.
//
// # The rest
//
// The rows that a filter admits are gathered into full blocks (sift.go). Distinct counts keep a set of
// values for each cell (distinct.go, pairs.go). A many-to-many link sends a fact to several cells (bridge.go,
// crossing.go), or a total of many facts (classes.go). Requests of one batch may share a scan (share.go, and
// windows.go for distinct counts), and partitions that stay in a database are merged in (remote.go). An aggregation
// is a result that is sealed as a table (aggregate.go), in several passes if memory is short (passes.go).
package scan
