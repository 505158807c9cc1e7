package run

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// Class says what a statement may touch.
type Class uint8

// The classes.
const (
	Unparsed    Class = iota // a text that our parser refuses, though another maker's server may take it
	Reads                    // returns cells or facts, and changes nothing
	ReadsSchema              // returns metadata, and changes nothing
	Refreshes                // moves to the current version, and rebuilds the cube first if the door may write files
	Defines                  // changes the session, and nothing that outlasts it
	WritesData               // changes the facts of the database
	WritesFiles              // makes or replaces a file, or carries SQL
	Script                   // belongs in a cube's script; only another maker's server may run it alone
)

// Door is the way that a statement came in. The zero value permits nothing.
type Door uint8

// The doors.
const (
	Embedded   Door = iota + 1 // a connection that opened its own file or server
	Borrowed                   // a connection to the application's source, which may carry other people's statements
	SyncServer                 // a client's statement under Execution Location=Server
	XMLAServer                 // a client's Execute
	Page                       // the pivot page, where a link can carry a statement
)

type permissions struct {
	classes  []Class
	refusal  string // of any other class
	isServer bool   // the limits in force are not those of the sender's connection string
}

func (d Door) permissions() permissions {
	switch d {
	case Embedded:
		return permissions{classes: []Class{Reads, ReadsSchema, Refreshes, Defines, WritesData, WritesFiles, Script, Unparsed}}
	case Borrowed:
		return permissions{
			classes: []Class{Reads, ReadsSchema, Refreshes, Defines, Script},
			refusal: "this connection cannot write files",
		}
	case SyncServer:
		return permissions{
			classes:  []Class{Reads},
			refusal:  "the server runs only SELECT, DRILLTHROUGH and EXPLAIN",
			isServer: true,
		}
	case XMLAServer:
		return permissions{
			classes:  []Class{Reads, ReadsSchema, Refreshes, Defines, Script},
			refusal:  "a server does not make cube files for its clients; run pivot save against it",
			isServer: true,
		}
	case Page:
		return permissions{
			classes: []Class{Reads, ReadsSchema},
			refusal: "the page runs queries only; use WITH for a member or a set, and pivot repl for other statements",
		}
	}
	return permissions{refusal: "this connection runs no statement"}
}

// Permits reports whether statements of a class may come through the door.
func (d Door) Permits(class Class) bool { return slices.Contains(d.permissions().classes, class) }

// Require returns an [olap.ErrDenied] unless the door permits a class.
func (d Door) Require(class Class) error {
	switch {
	case d.Permits(class):
		return nil
	case class == WritesData:
		return errs.New(olap.ErrDenied, "this connection cannot change the data")
	}
	return errs.New(olap.ErrDenied, "%s", d.permissions().refusal)
}

// Check returns why a statement may not come through the door, or nil.
func (d Door) Check(s *Statement) error {
	if s.mistake != nil && !d.Permits(Unparsed) {
		return d.explain(s.mistake)
	}
	return d.Require(s.class)
}

// explain adds to an error whose limits they were, if they were a server's.
func (d Door) explain(err error) error {
	if err != nil && d.permissions().isServer {
		return errs.OnServer(err)
	}
	return err
}
