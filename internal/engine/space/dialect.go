package space

import "github.com/pivotkit/pivotkit/olap"

// Rules is every difference between the dialects. Each is true for Microsoft's
// and false for Mondrian's.
type Rules struct {
	EmptyIsZero       bool // in comparisons, sorts and divisors
	IgnoreCase        bool // in comparisons of text
	Autoexists        bool // the hierarchies of a dimension constrain and overwrite each other
	ScopedSolveOrder  bool // query before session before cube, whatever the numbers
	OpenRanges        bool // m : NULL runs to the end of the level
	SortLastHierarchy bool // Order with ASC or DESC sorts only a tuple's last hierarchy
	RoundHalfEven     bool // and not half up
	SingleAncestor    bool // Ancestors gives one generation, and not all up to it
	LevelPerDepth     bool // a parent-child hierarchy has a level for each depth, and not one
	NestedNames       bool // [Time].[Weekly], and not [Time.Weekly]
	StaticCubeSets    bool // a cube's named set ignores the slicer
	GeneralFormat     bool // a number with no format string shows in full, and not as #,##0.###
	FormatFollowsUnit bool // a formula takes the format of a measure that it sums or picks, and not of any that it names
	NamelessNull      bool // the null member has no name, and not #null
	HiddenUnlisted    bool // Members and AllMembers leave out hidden members
	BottomIsTail      bool // BottomCount with no value takes the last tuples backwards, and not the first
	AbsentIsEmpty     bool // a property that only other levels have is empty, and no error
	OrdinalFromOne    bool // CurrentOrdinal starts at 1, and not at 0
	DefinitionOrder   bool // a statement's calculated siblings sort as they are defined, and not by name
	AddsSiblings      bool // AddCalculatedMembers adds those of the same parents, and not of the same levels
	OwnDataMember     bool // outside a parent-child level a member is its own DataMember, and does not lack one
	TiesAscend        bool // Order with DESC keeps tied tuples in natural order, and does not reverse them
	LeavesWithin      bool // LEAVES stops at the distance given, and not one generation below it
	DrillsLowest      bool // with no level, a drill by rank or by index opens the set's lowest members, and not all
	ExceptDistinct    bool // Except drops duplicates unless ALL is given, and does not always keep them
	CrossesByMeasure  bool // NonEmptyCrossjoin goes by the current measure, and not by any that the statement names
}

func rulesOf(d olap.Dialect) Rules {
	if d == olap.Mondrian {
		return Rules{}
	}
	return Rules{
		EmptyIsZero: true, IgnoreCase: true, Autoexists: true, ScopedSolveOrder: true,
		OpenRanges: true, SortLastHierarchy: true, RoundHalfEven: true,
		SingleAncestor: true, LevelPerDepth: true, NestedNames: true, StaticCubeSets: true,
		GeneralFormat: true, FormatFollowsUnit: true, NamelessNull: true, OrdinalFromOne: true,
		BottomIsTail: true, AbsentIsEmpty: true, HiddenUnlisted: true, DefinitionOrder: true,
		AddsSiblings: true, OwnDataMember: true, TiesAscend: true, LeavesWithin: true, DrillsLowest: true,
		ExceptDistinct: true, CrossesByMeasure: true,
	}
}
