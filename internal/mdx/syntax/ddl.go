package syntax

// CreateCube describes a cube that an [InsertInto] then fills. Its flat list of
// items is nested here. Types, functions and options are in upper case, and the
// parser does not judge them.
type CreateCube struct {
	Place
	Name       string
	Dimensions []*CubeDimension
	Measures   []*CubeMeasure
	Commands   []Statement // COMMAND (CREATE MEMBER ...)
}

// CubeDimension is a DIMENSION of a [CreateCube].
type CubeDimension struct {
	Place
	Name        string
	Type        string // "TIME" or ""
	Structure   string // DIMENSION_STRUCTURE, such as "PARENT_CHILD"
	Options     []string
	Hidden      bool
	Hierarchies []*CubeHierarchy
}

// CubeHierarchy is a HIERARCHY of a [CreateCube].
type CubeHierarchy struct {
	Place
	Name   string // "" for levels that follow their dimension directly
	Hidden bool
	Levels []*CubeLevel
}

// CubeLevel is a LEVEL of a [CreateCube].
type CubeLevel struct {
	Place
	Name       string
	Type       string // "ALL", "YEAR", ... or ""
	FormatName string
	FormatKey  string
	Options    []string // "SORTBYKEY", "UNIQUE", ...
	Hidden     bool
	Properties []string // the names after PROPERTY
}

// CubeMeasure is a MEASURE of a [CreateCube].
type CubeMeasure struct {
	Place
	Name     string
	Function string // "SUM", "MIN", "MAX", "COUNT", "DISTINCT COUNT", ...
	Format   string
	Type     string // such as "DBTYPE_R8", or ""
	Hidden   bool
}

// InsertInto fills a cube from the rows of a SQL query.
type InsertInto struct {
	Place
	Cube    string
	Targets []*Name  // as written, with any .KEY or .NAME; SKIPONECOLUMN is a bare name
	Options []string // in upper case
	SQL     string   // the rest of the statement, untouched, without its semicolon
}

// CreateGlobalCube copies part of a cube into a file.
type CreateGlobalCube struct {
	Place
	Name       string
	Storage    string // the file's path
	From       string // the cube to copy from
	Measures   []*GlobalMeasure
	Dimensions []*GlobalDimension
}

// GlobalMeasure is a MEASURE of a [CreateGlobalCube].
type GlobalMeasure struct {
	Place
	Name   *Name // with the cube as its first segment
	Hidden bool
	As     string
}

// GlobalDimension is a DIMENSION of a [CreateGlobalCube].
type GlobalDimension struct {
	Place
	Name          *Name // the cube, then a dimension or a hierarchy
	Hidden        bool
	As            string
	Levels        []*GlobalLevel
	Members       []*Name
	DefaultMember Expr // or nil
}

// GlobalLevel is a LEVEL of a [GlobalDimension].
type GlobalLevel struct {
	Place
	Name         *Name
	As           string
	Properties   []string
	NoProperties bool
}
