package syntax

// Statement is a whole statement, of a connection or of a cube's script. Each type
// is listed at the end of this file. Package run says what each may do, and runs it.
type Statement interface {
	Node
	statement()
}

// Select is a query, or a subselect.
type Select struct {
	Place
	With           []Definition
	Star           bool    // SELECT * FROM
	Axes           []*Axis // as written; the engine checks for gaps and repeats
	Cube           *Name   // nil if there is a subselect
	Sub            *Select // FROM (Sub), or nil
	NonVisual      bool    // this select is written NON VISUAL (SELECT ...)
	Where          Expr    // or nil
	CellProperties []*Name
}

// CubeName returns the cube that the innermost subselect names.
func (s *Select) CubeName() *Name {
	for s.Sub != nil {
		s = s.Sub
	}
	return s.Cube
}

// Axis is a set with the edge that it goes on.
type Axis struct {
	Place
	NonEmpty   bool
	Set        Expr
	Having     Expr    // or nil
	Properties []*Name // DIMENSION PROPERTIES
	Number     int     // 0 is COLUMNS, 1 is ROWS; at most 127
}

// Definition is what WITH or CREATE defines: a [*MemberDef], [*SetDef],
// [*CellDef] or [*CacheDef]. A formula in single quotes is already parsed.
//
// After CREATE, a name is kept whole, with the cube or CURRENTCUBE that may be
// its first segment.
type Definition interface {
	Node
	definition()
}

// MemberDef is a calculated member.
type MemberDef struct {
	Place
	Name       *Name
	Hidden     bool
	Formula    Expr
	Properties []*Property
}

// SetDef is a named set.
type SetDef struct {
	Place
	Name       *Name
	Hidden     bool
	Dynamic    bool
	Formula    Expr
	Properties []*Property
}

// CellDef is CELL CALCULATION Name FOR Region AS Formula.
type CellDef struct {
	Place
	Name       *Name
	Region     Expr // usually a tuple of sets
	Formula    Expr
	Properties []*Property // a CONDITION in single quotes is already parsed
}

// CacheDef asks for a region to be fetched ahead.
type CacheDef struct {
	Place
	Cube   *Name // nil after WITH
	Region Expr  // usually a tuple of sets
}

// Property is Name = Value after a formula.
type Property struct {
	Place
	Name  string // as written, without brackets: compare it ignoring case
	Value Expr
}

// DrillThrough asks for the facts behind a cell.
type DrillThrough struct {
	Place
	MaxRows     int // 0 if not given
	FirstRowset int // 0 if not given
	Select      *Select
	Return      []Expr
}

// Explain is EXPLAIN [PLAN FOR] before a [*Select] or a [*DrillThrough].
type Explain struct {
	Place
	Statement Statement
}

// SystemSelect reads a schema rowset: SELECT ... FROM $SYSTEM.Table.
type SystemSelect struct {
	Place
	Distinct bool
	Top      *int // nil if not given
	// Columns is empty for *. Each is a [*Name], or an [*Alias] of one.
	Columns []Expr
	Table   Segment
	Where   Expr // or nil
	OrderBy []OrderKey
}

// OrderKey is one item of ORDER BY.
type OrderKey struct {
	Column     *Name
	Descending bool
}

// Create is CREATE [SESSION] MEMBER, SET, CELL CALCULATION or CACHE. One CREATE
// may be followed by several definitions, as WITH may.
type Create struct {
	Place
	Definitions []Definition
}

// CreateSubcube narrows a cube for the statements that follow.
type CreateSubcube struct {
	Place
	Cube   *Name
	Select *Select // its NonVisual is set by AS NON VISUAL
}

// ObjectKind is what a [Drop] removes.
type ObjectKind string

// The kinds of object.
const (
	MemberObject  ObjectKind = "MEMBER"
	SetObject     ObjectKind = "SET"
	SubcubeObject ObjectKind = "SUBCUBE"
	CellObject    ObjectKind = "CELL CALCULATION"
)

// Drop removes what CREATE made.
type Drop struct {
	Place
	Kind  ObjectKind
	Names []*Name // each whole, as in a [Definition]
}

// RefreshCube is REFRESH CUBE.
type RefreshCube struct {
	Place
	Cube *Name
}

// Calculate is the CALCULATE of a cube script.
type Calculate struct{ Place }

// Scope is SCOPE(Subcube); Body END SCOPE.
type Scope struct {
	Place
	Subcube []Expr
	Body    []Statement
}

// Assign is Target = Value, or Property(Target) = Value. THIS is a bare [*Name].
type Assign struct {
	Place
	Property string // in upper case, such as FORMAT_STRING; "" for the cells' values
	Target   Expr
	Value    Expr
}

// If is IF Condition THEN Then END IF.
type If struct {
	Place
	Condition Expr
	Then      *Assign
}

// Freeze is FREEZE, with the subcube if one is given.
type Freeze struct {
	Place
	Subcube []Expr
}

func (*Select) statement()           {}
func (*DrillThrough) statement()     {}
func (*Explain) statement()          {}
func (*SystemSelect) statement()     {}
func (*Create) statement()           {}
func (*CreateSubcube) statement()    {}
func (*Drop) statement()             {}
func (*RefreshCube) statement()      {}
func (*Calculate) statement()        {}
func (*Scope) statement()            {}
func (*Assign) statement()           {}
func (*If) statement()               {}
func (*Freeze) statement()           {}
func (*CreateCube) statement()       {}
func (*InsertInto) statement()       {}
func (*CreateGlobalCube) statement() {}

func (*MemberDef) definition() {}
func (*SetDef) definition()    {}
func (*CellDef) definition()   {}
func (*CacheDef) definition()  {}

// AxisNames are the names of the first axes, by number.
var AxisNames = []string{"COLUMNS", "ROWS", "PAGES", "SECTIONS", "CHAPTERS"}
