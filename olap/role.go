package olap

// Role says what its users may see. Objects are named as in the schema,
// ignoring case, and a rule that names nothing there is an error.
type Role struct {
	Name     string
	AllCubes bool // whether cubes that have no rule are visible
	// Except names the cubes that AllCubes does not show, as they would give away what a rule hides.
	Except []string `json:",omitempty"`
	Cubes  []CubeRule
}

// CubeRule hides a cube, or shows it with restrictions.
type CubeRule struct {
	Cube         string
	Deny         bool
	OnlyMeasures []string // nil allows all
	DenyMeasures []string
	Hierarchies  []HierarchyRule
	// Includes names the cubes that this one takes objects from, directly or
	// through others. The role's rules for those hold here too.
	Includes []string `json:",omitempty"`
}

// HierarchyRule hides a hierarchy or some of its members.
type HierarchyRule struct {
	Dimension   string
	Hierarchy   string // "" stands for every hierarchy of the dimension
	Deny        bool
	TopLevel    string
	BottomLevel string
	// DenyLevel hides a level and those below it. Unlike BottomLevel, it leaves other hierarchies alone.
	DenyLevel      string   `json:",omitempty"`
	DenyProperties []string `json:",omitempty"`
	// Members apply in order, each to a member and all below it. If the first
	// allows, the rest of the hierarchy starts hidden; otherwise visible.
	Members []MemberRule
	// FullTotals lets the totals of visible members include hidden ones.
	FullTotals bool
}

// MemberRule shows or hides a member and its descendants. Where several members
// fit, a rule that denies hides them all, and one that allows is an error.
type MemberRule struct {
	// Path leads from the top level down, and is empty for the All member. It may
	// also start with the name of a level, or with the key of a member of any level.
	Path []string
	// Keys has the parts of each step that is a key and no name, by its index in Path.
	Keys map[int][]string `json:",omitempty"`
	Deny bool
}
