package olap

// These number the objects of a schema: each is an index into the slice of
// [Schema] that holds its kind.
type (
	// DimensionID indexes Schema.Dimensions.
	DimensionID int32
	// HierarchyID indexes Schema.Hierarchies.
	HierarchyID int32
	// LevelID indexes Schema.Levels.
	LevelID int32
	// GroupID indexes Schema.Groups.
	GroupID int32
	// MeasureID indexes Schema.Measures.
	MeasureID int32
)

// Schema is the structure of a database at one version. It never changes once
// a snapshot has returned it.
//
// The JSON tags of Schema, and of all that it holds, are the names of the fields
// in cube files and in the sync protocol. A tag never changes.
type Schema struct {
	Name        string         `json:"Name"`
	Description string         `json:"Description"`
	Dialect     Dialect        `json:"Dialect"`
	Dimensions  []Dimension    `json:"Dimensions"`
	Hierarchies []Hierarchy    `json:"Hierarchies"`
	Levels      []Level        `json:"Levels"`
	Groups      []MeasureGroup `json:"Groups"`
	Measures    []Measure      `json:"Measures"`
	Cubes       []Cube         `json:"Cubes"`
	Roles       []Role         `json:"Roles"` // a server enforces them, and never sends them to a client

	// PassedOver names the fields that a later release put in the file, or sent, and
	// that this one does not know, such as "Cubes.Actions". No answer depends on them.
	PassedOver []string `json:"-"`
}

// Dialect names the MDX rules that a database follows.
type Dialect uint8

// The dialects.
const (
	Microsoft Dialect = iota
	Mondrian
)

// Label is how an object presents itself.
type Label struct {
	Name        string `json:"Name"`
	Caption     string `json:"Caption"` // "" stands for Name
	Description string `json:"Description"`
	Folder      string `json:"Folder"` // where a field list shows it
	Hidden      bool   `json:"Hidden"` // left out of field lists, but usable by name
}

// Dimension is one role of a table of members. A table that plays two roles is
// two dimensions with the same Origin. Names are unique within a cube only.
type Dimension struct {
	Label
	Origin      string        `json:"Origin"`
	Time        bool          `json:"Time"`
	Attributes  []Attribute   `json:"Attributes"`
	Hierarchies []HierarchyID `json:"Hierarchies"`
}

// Attribute is one fact about the rows of a dimension, such as their city.
type Attribute struct {
	Name string `json:"Name"`
	// Determines lists every other attribute whose value follows from this
	// one's, directly or not, by index in Dimension.Attributes.
	Determines []int `json:"Determines"`
	// Anchored says that the facts hold the attribute's key, so that no change
	// to the dimension's rows moves a fact from one of its keys to another.
	Anchored bool `json:"Anchored"`
}

// Hierarchy arranges a dimension's rows as a tree.
//
// Each row lies under exactly one member of each level, so a ragged tree holds
// hidden placeholders. A parent-child tree is the exception. It has a level
// for each depth, and a row lies under no member ([None]) of the levels below
// its own. Each of its inner members has, as its first child, a data member
// that holds its own facts.
type Hierarchy struct {
	Label
	Dimension     DimensionID `json:"Dimension"`
	Levels        []LevelID   `json:"Levels"`        // from the top down, without the All level
	AllName       string      `json:"AllName"`       // the All member's name, or "" if there is none
	AllLevelName  string      `json:"AllLevelName"`  // "" stands for "(All)"
	DefaultMember string      `json:"DefaultMember"` // MDX, or "" for the All member or else the first
	Attribute     bool        `json:"Attribute"`     // the hierarchy of a single attribute
	ParentChild   bool        `json:"ParentChild"`
	Cut           Cut         `json:"Cut,omitzero"`
}

// Level is one tier of a hierarchy. Its members are the ordinals below Count.
//
// In the Mondrian dialect all tiers of a parent-child hierarchy have the same
// name, and MDX shows them as one level.
type Level struct {
	Label
	Hierarchy  HierarchyID `json:"Hierarchy"`
	Attribute  int         `json:"Attribute"` // index in Dimension.Attributes
	Period     Period      `json:"Period"`
	Count      uint32      `json:"Count"`
	KeyTypes   []Type      `json:"KeyTypes"` // one for each part of a member's key
	Captions   bool        `json:"Captions"` // whether members have captions apart from their names
	Properties []Property  `json:"Properties"`

	// FirstChild has Count+1 entries: the children of member m are the
	// ordinals from FirstChild[m] up to FirstChild[m+1] of the level below.
	// It is nil for the bottom level.
	FirstChild []uint32 `json:"FirstChild"`

	Placeholders Set `json:"Placeholders"` // members that navigation skips: gaps in a ragged tree, hidden data members
	DataMembers  Set `json:"DataMembers"`
	Unknown      Set `json:"Unknown"`   // members that hold the facts whose key was not found
	Namesakes    Set `json:"Namesakes"` // members that have, ignoring case, the name of an earlier sibling

	// Operators has the unary operator of each member, one of "+-*/~", or is "".
	Operators string `json:"Operators"`

	Omissions Omissions `json:"Omissions,omitzero"`
}

// Period is the span of time that a level's members stand for.
type Period uint8

// The periods.
const (
	NoPeriod Period = iota
	Years
	HalfYears
	Quarters
	Months
	Weeks
	Days
	Hours
	Minutes
	Seconds
)

// Property is a value that each member of a level has.
type Property struct {
	Label
	Type Type `json:"Type"`
}

// MeasureGroup is a table of facts.
type MeasureGroup struct {
	Name    string     `json:"Name"`
	Links   []Link     `json:"Links"`
	Repeats Repetition `json:"Repeats,omitzero"`
}

// Repetition says which of a group's measures repeat where a query is finer than
// the facts: below their grain, or in a dimension that they lack. The others are empty there.
type Repetition uint8

// The repetitions.
const (
	AsDialect   Repetition = iota // all repeat in Microsoft's dialect, and none in Mondrian's
	RatesRepeat                   // below the grain only Min, Max and Avg repeat; in another dimension, all
	AllRepeat
	NoneRepeat
)

// Link relates a measure group to a dimension.
type Link struct {
	Dimension DimensionID `json:"Dimension"`
	// Levels lists the levels that the facts can be grouped and filtered by,
	// where they are coarser than the dimension's rows. Nil means all.
	Levels []LevelID `json:"Levels"`
	// ManyToMany says that a fact may lie under several members of a level, or
	// under none. It counts once under each, so such members never add up.
	ManyToMany bool `json:"ManyToMany"`
}

// Measure is a column of facts and the way that it aggregates.
type Measure struct {
	Label
	Group      GroupID    `json:"Group"`
	Aggregator Aggregator `json:"Aggregator"`
	// Type and Scale describe the column: Integer, Decimal with Scale digits
	// after the point, Float, or Date under Min and Max. Under DistinctCount
	// it is Integer or Text. Under Count it is Integer.
	Type   Type   `json:"Type"`
	Scale  uint8  `json:"Scale"`
	Format string `json:"Format"`

	// OverTime makes a Sum semi-additive. Slices hold plain sums all the same:
	// the evaluator applies the rule over the members of TimeLevel.
	OverTime  TimeRule `json:"OverTime"`
	TimeLevel LevelID  `json:"TimeLevel"`
}

// Aggregator is the way that facts combine into a cell. All skip nulls, and
// give an empty cell where there is no fact. Where there are facts and all are
// null, the counts give 0 and the others an empty cell.
type Aggregator uint8

// The aggregators.
const (
	Sum Aggregator = iota
	Count
	Min
	Max
	Avg
	DistinctCount
)

// TimeRule is the way that a semi-additive measure combines periods.
type TimeRule uint8

// The time rules.
const (
	Additive TimeRule = iota
	FirstChild
	LastChild
	FirstNonEmpty
	LastNonEmpty
	AverageOfChildren
)

// Cube is what a statement names after FROM.
type Cube struct {
	Label
	Dimensions []DimensionID `json:"Dimensions"`
	Measures   []MeasureID   `json:"Measures"` // may span measure groups
	// MeasureOrder names stored and calculated measures in the order to list
	// them. Those that it leaves out follow, stored ones first.
	MeasureOrder   []string           `json:"MeasureOrder"`
	DefaultMeasure string             `json:"DefaultMeasure"` // a name, or "" for the first
	Calculated     []CalculatedMember `json:"Calculated"`
	Sets           []NamedSet         `json:"Sets"`
	KPIs           []KPI              `json:"KPIs"`
	Script         string             `json:"Script"` // MDX statements that follow the above: CREATE, SCOPE and the like
}

// CalculatedMember is a member defined by a formula. Its strings are MDX but
// for Format.
type CalculatedMember struct {
	Label
	Parent     string    `json:"Parent"` // a hierarchy or a member; "" stands for [Measures]
	Formula    string    `json:"Formula"`
	Format     string    `json:"Format"`
	SolveOrder int       `json:"SolveOrder"`
	Properties []Formula `json:"Properties"` // other cell and member properties, such as BACK_COLOR
}

// Formula is a named MDX expression.
type Formula struct {
	Name string `json:"Name"`
	MDX  string `json:"MDX"`
}

// NamedSet is a set stored with a cube.
type NamedSet struct {
	Label
	Formula string `json:"Formula"`
}

// KPI is a key performance indicator. Value to CurrentTime are MDX, or "".
type KPI struct {
	Label
	Value         string `json:"Value"`
	Goal          string `json:"Goal"`
	Status        string `json:"Status"`
	Trend         string `json:"Trend"`
	Weight        string `json:"Weight"`
	CurrentTime   string `json:"CurrentTime"`
	StatusGraphic string `json:"StatusGraphic"`
	TrendGraphic  string `json:"TrendGraphic"`
}

// Link returns the group's link to a dimension, or nil if they are unrelated.
func (g *MeasureGroup) Link(d DimensionID) *Link {
	for i := range g.Links {
		if g.Links[i].Dimension == d {
			return &g.Links[i]
		}
	}
	return nil
}
