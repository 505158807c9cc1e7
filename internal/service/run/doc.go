// Package run is the one place that runs a statement. Package provider, the sync
// server, the XMLA server and the pivot page are adapters around it.
//
// # Words
//
//   - A [Statement] is a parsed text with its parameters.
//   - Its [Class] says what it may touch. Code elsewhere asks for the class, and
//     does not list types of statement.
//   - A [Door] is the way that a statement came in. It permits some classes.
//   - A [Backend] is a database as one session sees it. [Evaluator] is ours, over
//     an [olap.Source]. Provider has another, which sends the text to an XMLA server.
//   - A [Runner] is a door and a backend.
//
// A statement is either evaluated or performed. The backend evaluates SELECT or
// CREATE MEMBER at one version of the data. The runner performs a query of $SYSTEM,
// REFRESH CUBE or CREATE CUBE itself, in the same way over any backend.
//
// # An example
//
// An application sends CREATE MEMBER Sales.Measures.Twice AS Measures.Units * 2.
//
//  1. [Parse] finds its entry in kinds.go: the class is [Defines], and
//     [engine.Session.ExecuteCreate] evaluates it.
//  2. [Runner.Run] asks the door. [SyncServer] would refuse it, as it keeps nothing
//     for its clients. [Embedded] permits it.
//  3. [Evaluator.Execute] takes a snapshot and calls the engine. If a refresh has
//     removed that version meanwhile, [Restarting] begins again with a new snapshot.
//  4. The result is marked with the snapshot's version and freshness.
//
// Had the backend been an XMLA server, the class would have told its client to repeat
// the statement in a new session, and provider to repeat it on the offline file.
//
// # Adding a statement
//
//  1. Add its node and its printing to package syntax, and its grammar to mdxparse.
//  2. Add a case to kindOf in kinds.go, with its class and the function that runs it.
//
// TestEveryStatementHasAClass then asks for an example, which TestDoors sends through
// each door.
package run
