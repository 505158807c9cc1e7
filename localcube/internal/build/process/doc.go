// Package process builds cube files, and brings them up to date. It runs three
// packages in turn on a private copy of the file's version, which package staging holds:
//
//	plan    decides what to read, keep, drop and aggregate, and says why
//	load    reads rows: it makes members of a dimension's, and fragments of the facts
//	commit  derives partitions, aggregations and the schema, and writes the catalog
//
// # Words
//
// A source is one file, table or query that gives a measure group facts. A read is
// one pass over a source, and a batch is the rows that come from it at a time.
//
// A base partition is one that the definition makes: by a member of a level, by file,
// or in its list. A partition is what a query sees: a base partition, with any that
// commands have merged into it.
//
// A fragment is the facts that one source gave to one base partition. It is the least
// that can be kept or read again. Its facts lie in segments, which are never changed.
//
// The catalog is what queries need of a version. The ledger is what only the next plan
// needs: each source's fragments, and a fingerprint or checksums that show whether it
// has changed. A watermark is a column whose values grow as rows are inserted.
//
// A dictionary gives each key of the facts an id, which segments hold in its place. A
// binding leads from the ids to a dimension's rows, so members can move while facts stay.
//
// A command becomes demands, such as "this partition is to be whole". A pass meets the
// demands that have gathered, in steps. A plan is all steps of a transaction, as a value.
// A transaction ends in one commit, or in none.
//
// # Example
//
// Sales is divided by month, and was built from two files:
//
//	source      fragments
//	sales1.csv  Jan 2024 (2 rows)
//	sales2.csv  Feb 2024 (1 row), Mar 2024 (1 row)
//
// Now sales2.csv gains a line for March and one for April. A refresh demands all
// partitions, and the planner compares each source with its fingerprint:
//
//	keep dimension Product: it has not changed
//	keep source sales1.csv of Sales: it has not changed
//	append the end of source sales2.csv to Sales: the file has grown
//	decide the rest of Sales later: its partitions and aggregations depend on the rows that are read
//	then aggregate Sales/Mar 2024: aggregations are missing
//	then aggregate Sales/Apr 2024: aggregations are missing
//
// Loading reads the two new lines. The fragment of March keeps its segment and gains
// another, and April gets a fragment. Committing makes each partition of its fragments.
// January and February come out with the stamps that they had, and so keep their
// aggregations. The new catalog refers to the old blobs for all that has not changed.
//
// A dry run makes the same plan up to "decide the rest", since it reads no facts. The
// files in testdata hold this plan and others.
package process
