// Package provider is what an application imports to query cubes.
//
// [Open] connects to a cube file, a data file or a server. [Conn.Query] runs an
// MDX statement and returns a [Cellset], which holds no resources.
// [Conn.Cubes] and [Conn.Members] describe what there is to ask about.
//
// Importing the package also registers the database/sql driver "pivot"; see
// [NewConnector].
package provider

import "github.com/pivotkit/pivotkit/olap"

// These are package olap's, repeated so that most applications need one import.
type (
	// Cellset is what a statement returns.
	Cellset = olap.Cellset
	// Member describes a member.
	Member = olap.Member
	// Value is the content of a cell, a property or a parameter.
	Value = olap.Value
	// MemberQuery selects members for [Conn.Members].
	MemberQuery = olap.MemberQuery
	// Error is a failure that may point at a statement's text. Its kind is one
	// of package olap's sentinels, for [errors.Is].
	Error = olap.Error
)
