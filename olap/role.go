package olap

// Role says what its users may see. Objects are named as in the schema,
// ignoring case, and a rule that names nothing there is an error.
type Role struct {
	Name     string `json:"Name"`
	AllCubes bool   `json:"AllCubes"` // whether cubes that have no rule are visible
	// Except names the cubes that AllCubes does not show, as they would give away what a rule hides.
	Except []string   `json:"Except,omitempty"`
	Cubes  []CubeRule `json:"Cubes"`
}

// CubeRule hides a cube, or shows it with restrictions.
type CubeRule struct {
	Cube         string          `json:"Cube"`
	Deny         bool            `json:"Deny"`
	OnlyMeasures []string        `json:"OnlyMeasures"` // nil allows all
	DenyMeasures []string        `json:"DenyMeasures"`
	Hierarchies  []HierarchyRule `json:"Hierarchies"`
	// Includes names the cubes that this one takes objects from, directly or
	// through others. The role's rules for those hold here too.
	Includes []string `json:"Includes,omitempty"`
}

// HierarchyRule hides a hierarchy or some of its members.
type HierarchyRule struct {
	Dimension   string `json:"Dimension"`
	Hierarchy   string `json:"Hierarchy"` // "" stands for every hierarchy of the dimension
	Deny        bool   `json:"Deny"`
	TopLevel    string `json:"TopLevel"`
	BottomLevel string `json:"BottomLevel"`
	// DenyLevel hides a level and those below it. Unlike BottomLevel, it leaves other hierarchies alone.
	DenyLevel      string   `json:"DenyLevel,omitempty"`
	DenyProperties []string `json:"DenyProperties,omitempty"`
	// Members apply in order, each to a member and all below it. If the first
	// allows, the rest of the hierarchy starts hidden; otherwise visible.
	Members []MemberRule `json:"Members"`
	// FullTotals lets the totals of visible members include hidden ones.
	FullTotals bool `json:"FullTotals"`
}

// MemberRule shows or hides a member and its descendants. Where several members
// fit, a rule that denies hides them all, and one that allows is an error.
type MemberRule struct {
	// Path leads from the top level down, and is empty for the All member. It may
	// also start with the name of a level, or with the key of a member of any level.
	Path []string `json:"Path"`
	// Keys has the parts of each step that is a key and no name, by its index in Path.
	Keys map[int][]string `json:"Keys,omitempty"`
	Deny bool             `json:"Deny"`
}
