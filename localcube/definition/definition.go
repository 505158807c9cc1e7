// Package definition describes a database of cubes: where its rows come from,
// and which dimensions and measures they make.
//
// The types mirror the YAML file key for key: a field's JSON name is its YAML
// key. The zero value of every optional field is its default. Names of objects
// and columns are matched ignoring case.
package definition

import "strconv"

// Definition is the recipe for one cube file.
type Definition struct {
	Name        string  `json:"name,omitempty"`
	Description string  `json:"description,omitempty"`
	Dialect     Dialect `json:"dialect,omitempty"`
	// Source is a data file, a folder of them or a database URL.
	Source string `json:"source,omitempty"`
	// Read says how to read files, unless their table says otherwise.
	Read Read `json:"read,omitzero"`
	// BadRows applies wherever a measure group does not say otherwise.
	BadRows BadRows `json:"badRows,omitzero"`
	// Tables lists only the tables about which there is something to say.
	Tables []Table `json:"tables,omitempty"`
	// Dimensions can be used by any cube, under any number of names.
	Dimensions []Dimension `json:"dimensions,omitempty"`
	Cubes      []Cube      `json:"cubes,omitempty"`
	Roles      []Role      `json:"roles,omitempty"`

	// Dir is the folder that relative paths start from; "" is the current one.
	Dir string `json:"dir,omitempty" yaml:"-"`
	// Warnings names what a reader could not honour. A build reports them.
	Warnings []string `json:"-"`
	At       Place    `json:"-"`
}

// Dialect names the MDX rules that a database follows.
type Dialect string

// The dialects. Microsoft is the default.
const (
	Microsoft Dialect = "microsoft"
	Mondrian  Dialect = "mondrian"
)

// Place is where in a file an object was defined. It is zero for one made in Go.
type Place struct {
	File string
	Line int
}

// String returns "file:line", or as much of it as is known.
func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.File == "":
		return "line " + strconv.Itoa(p.Line)
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Error is a mistake in a definition.
type Error struct {
	At      Place
	Message string
}

// Error returns the place and the message on one line.
func (e *Error) Error() string {
	if at := e.At.String(); at != "" {
		return at + ": " + e.Message
	}
	return e.Message
}
