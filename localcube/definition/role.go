package definition

// Role says what its users may see on a server.
type Role struct {
	Name string `json:"name,omitempty"`
	// AllCubes shows the cubes that have no rule, but for those that read
	// the same facts as a cube which the role restricts, without including it.
	AllCubes bool       `json:"allCubes,omitempty"`
	Cubes    []CubeRule `json:"cubes,omitempty"`
	At       Place      `json:"-"`
}

// CubeRule hides a cube, or shows it with restrictions.
type CubeRule struct {
	Cube         string          `json:"cube,omitempty"`
	Deny         bool            `json:"deny,omitempty"`
	OnlyMeasures []string        `json:"onlyMeasures,omitempty"`
	DenyMeasures []string        `json:"denyMeasures,omitempty"`
	Dimensions   []DimensionRule `json:"dimensions,omitempty"`
	At           Place           `json:"-"`
}

// DimensionRule hides a dimension, one of its hierarchies, or some members.
type DimensionRule struct {
	Dimension string `json:"dimension,omitempty"`
	// Hierarchy defaults to all of them under Deny, and otherwise to the first.
	Hierarchy   string `json:"hierarchy,omitempty"`
	Deny        bool   `json:"deny,omitempty"`
	TopLevel    string `json:"topLevel,omitempty"`
	BottomLevel string `json:"bottomLevel,omitempty"`
	// Members apply in order. If the first allows, the rest of the hierarchy
	// starts hidden; otherwise visible.
	Members []MemberRule `json:"members,omitempty"`
	// FullTotals lets the totals of visible members include hidden ones.
	FullTotals bool  `json:"fullTotals,omitempty"`
	At         Place `json:"-"`
}

// MemberRule shows or hides a member and all below it. One of Allow and Deny
// names the member in MDX, by its path or its key: "[Geo].[FR].[Paris]" or
// "[Geo].[City].&[75056]".
type MemberRule struct {
	Allow string `json:"allow,omitempty"`
	Deny  string `json:"deny,omitempty"`
	At    Place  `json:"-"`
}
