// Package sparse computes with the values of many cells at once. It knows ordinals
// and values, and nothing of MDX: package eval decides what is computed.
//
// A [Subspace] is every combination of some members on each of some axes. A [Column] gives
// each of its cells a value. It has rows for some cells, in order, and a default for the others.
// It has only the axes that the value depends on, so a constant is a default and nothing more.
//
// Take the subspace of two months and three cities, and Sales * Rate > 5:
//
//	Sales               Rate              Sales * Rate        ... > 5
//	Jan  Lyon   4       Jan  2            Jan  Lyon   8       Jan  Lyon   true
//	Feb  Rome   1       Feb  3            Feb  Rome   3       Feb  Rome   false
//	else empty          else empty        else empty          else false
//
// A rate times an empty value is empty, which is the default. So the product needs rows only where
// Sales has them, and shares their [Cells]. [Subspace.Combine] finds that out from the values.
// [Subspace.Reduce] makes each cell from cells of other subspaces, as a sum over a set does.
// [Subspace.ReduceAt] does so for only some cells.
//
// A column holds no errors. A failure in any cell fails the operation, by way of package
// fault, and so does a result that would be too large. The caller then goes cell by cell.
package sparse
