package olap

// Cut says how a hierarchy falls short of the one that a role or a saved copy
// took it from. With [Omissions], it lets a formula fail where it would otherwise
// take a part for the whole. The zero Cut is that of a whole hierarchy.
type Cut struct {
	// Sliced says that a saved copy has only some rows of the dimension.
	Sliced bool `json:"Sliced,omitempty"`
	// Filtered says that a formula which names the All member asks for the other rows too.
	Filtered bool `json:"Filtered,omitempty"`
	// Shortened says that levels are missing below the last, and Topless that some are hidden at the top.
	Shortened bool `json:"Shortened,omitempty"`
	Topless   bool `json:"Topless,omitempty"`
}

// Omissions says what a level lacks under a role or in a saved copy.
type Omissions struct {
	// Gaps lists, in order, the members that stand beside missing ones.
	Gaps []Gap `json:"Gaps,omitempty"`
	// Untold says that members are missing, and that Gaps does not tell where.
	Untold bool `json:"Untold,omitempty"`

	Selected Set `json:"Selected,omitempty"` // the members that were chosen, each with all below it
	Partial  Set `json:"Partial,omitempty"`  // those of which some rows are missing
	Merged   Set `json:"Merged,omitempty"`   // placeholders that each hold the facts of several hidden members
	Idle     Set `json:"Idle,omitempty"`     // data members that are there only because a parent must have one
	// Unreckoned is the members that lack a child whose operator multiplies or divides.
	Unreckoned Set `json:"Unreckoned,omitempty"`
	// Withheld has, for each of the level's properties, the members whose value a
	// role hides. Pages have nulls for them. It is nil if there are none.
	Withheld []Set `json:"Withheld,omitempty"`
}

// Gap counts the members that are missing on each side of one. A count of 1<<28
// stands for any greater number, and for one that is not known.
type Gap struct {
	Member uint32 `json:"Member"`
	// Before and After count in the level, up to the next member that is there.
	Before uint32 `json:"Before"`
	After  uint32 `json:"After"`
	// Elder and Younger count the member's siblings among those.
	Elder   uint32 `json:"Elder"`
	Younger uint32 `json:"Younger"`
}
