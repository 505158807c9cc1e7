package plan

import (
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
)

// ClearDimension makes a dimension unprocessed.
type ClearDimension struct {
	Dimension string
	Reload    bool // a later step reads it
}

func (s ClearDimension) String() string { return line("", "clear dimension %s", s.Dimension) }

// KeepDimension leaves a dimension's rows as they are.
type KeepDimension struct {
	Dimension string
	// Skipped says that its source was not looked at. Otherwise Fingerprints has those of its tables.
	Skipped      bool
	Fingerprints []string
}

func (s KeepDimension) String() string {
	if s.Skipped {
		return line("it was read a short while ago", "skip dimension %s", s.Dimension)
	}
	return line(unchanged, "keep dimension %s", s.Dimension)
}

// ReadDimension reads a dimension's tables.
type ReadDimension struct {
	Dimension, Why string
	// Appends keeps the rows that it has, and takes those with other keys.
	Appends  bool
	Addition *Addition // in place of its own table, or nil
}

func (s ReadDimension) String() string {
	switch {
	case s.Addition != nil:
		return line(s.Why, "append %s to dimension %s", s.Addition.What, s.Dimension)
	case s.Appends:
		return line(s.Why, "append the new keys of its source to dimension %s", s.Dimension)
	}
	return line(s.Why, "read dimension %s", s.Dimension)
}

// KeepBridge leaves the bridge from a group to a dimension as it is.
type KeepBridge struct {
	Group, Dimension string
	Fingerprints     []string
}

func (s KeepBridge) String() string {
	return line(unchanged, "keep bridge %s/%s", s.Group, s.Dimension)
}

// ReadBridge reads the bridge from a group to a dimension.
type ReadBridge struct{ Group, Dimension, Why string }

func (s ReadBridge) String() string { return line(s.Why, "read bridge %s/%s", s.Group, s.Dimension) }

// ClearGroup forgets all facts of a group, and their keys. Its partitions are reported as cleared.
type ClearGroup struct{ Group, Why string }

func (s ClearGroup) String() string { return line(s.Why, "clear %s", s.Group) }

// ResetGroup forgets them too, for later steps to read again.
type ResetGroup struct {
	Group string
	Why   string // unless a command asks for it; it is warned of
}

func (s ResetGroup) String() string { return line(s.Why, "clear %s to read it again", s.Group) }

// ClearPartition lets go of a partition's facts.
type ClearPartition struct {
	Group, Partition string
	Reload           bool // later steps read it, even if it was dropped
}

func (s ClearPartition) String() string {
	if s.Reload {
		return line("", "clear %s/%s to read it again", s.Group, s.Partition)
	}
	return line("", "clear %s/%s", s.Group, s.Partition)
}

// DropPartition removes a partition, and has the rows of its base partitions passed over from then on.
type DropPartition struct {
	Group, Partition string
	Bases            []string
}

func (s DropPartition) String() string {
	return line("", "pass over the rows of %s/%s from now on", s.Group, s.Partition)
}

// MergePartition moves the base partitions of one partition into another.
type MergePartition struct {
	Group, Partition, Into string
	Bases                  []string
}

func (s MergePartition) String() string {
	return line("", "merge %s/%s into %s", s.Group, s.Partition, s.Into)
}

// Unload lets go of the facts that a source gave to a base partition, for a later step to read again.
type Unload struct{ Group, Source, Base, Why string }

func (s Unload) String() string {
	return line(s.Why, "unload what %s gave to %s/%s", s.Source, s.Group, s.Base)
}

// ForgetSource removes a source's facts, and the record of it.
type ForgetSource struct{ Group, Source, Why string }

func (s ForgetSource) String() string { return line(s.Why, "drop source %s of %s", s.Source, s.Group) }

// KeepSource leaves a source's facts as they are, and renews the record of it.
type KeepSource struct {
	Group, Source, Why   string
	Fingerprint, Version string
	// Confirms says that checksums have shown the rows that commands added to be the source's own.
	Confirms bool
}

func (s KeepSource) String() string { return line(s.Why, "keep source %s of %s", s.Source, s.Group) }

// ReadFacts makes some passes over a group's sources, at the same time.
type ReadFacts struct {
	Group string
	Reads []Read
}

func (s ReadFacts) String() string {
	var lines []string
	for _, r := range s.Reads {
		lines = append(lines, r.describe(s.Group))
	}
	return strings.Join(lines, "\n")
}

// Defer marks the place in a plan from which a group's steps depend on facts that are yet to be read. It is not executed.
type Defer struct{ Group string }

func (s Defer) String() string {
	return line("its partitions and aggregations depend on the rows that are read", "decide the rest of %s later", s.Group)
}

// MarkListed records that every source of a group has been read, so that all its partitions are known.
type MarkListed struct{ Group string }

func (MarkListed) String() string { return "" }

// ForgetGaps stops queries from looking for rows that a former list of partitions might leave out.
type ForgetGaps struct{ Group string }

func (ForgetGaps) String() string { return "" }

// CheckDivision checks that a group's listed partitions have each row of their tables once.
type CheckDivision struct {
	Group string
	// The tables of Due are searched for rows that are left out, and Changed is compared with all others.
	Due, Changed []string
	// Division is a hash of the list, to be recorded as checked.
	Division uint64
}

func (s CheckDivision) String() string {
	return line("", "check that the partitions of %s have each row once", s.Group)
}

// Assemble makes a group's partitions of the fragments of some base partitions, and lets go of all others.
type Assemble struct {
	Group string
	Bases []string // in their order
	// Expired and Dropped name the others that have facts.
	Expired, Dropped []string
}

func (s Assemble) String() string {
	var lines []string
	for _, base := range s.Expired {
		lines = append(lines, line("it is outside the window", "drop %s/%s", s.Group, base))
	}
	for _, base := range s.Dropped {
		lines = append(lines, line(commanded, "drop %s/%s", s.Group, base))
	}
	return strings.Join(lines, "\n")
}

// Validate finds the bounds of a group's partitions among the members.
type Validate struct {
	Group string
	// Stale says why some aggregations may no longer hold, if so. Those that do not are dropped.
	Stale string
}

func (s Validate) String() string {
	if s.Stale == "" {
		return ""
	}
	return line(s.Stale, "drop any aggregations of %s that no longer hold", s.Group)
}

// DropAggregations removes those of a partition or, with "", of all, for a later step to compute again.
type DropAggregations struct{ Group, Partition string }

func (s DropAggregations) String() string {
	return line("", "drop the aggregations of %s", strings.TrimSuffix(s.Group+"/"+s.Partition, "/"))
}

// Redesign forgets the design of a partition's aggregations.
type Redesign struct {
	Group, Partition string
	Reset            bool // the definition decides from now on
}

func (s Redesign) String() string {
	if s.Reset {
		return line("", "go back to the definition's aggregations for %s/%s", s.Group, s.Partition)
	}
	return line("", "design the aggregations of %s/%s anew", s.Group, s.Partition)
}

// Aggregate computes the aggregations of some partitions of a group.
type Aggregate struct {
	Group      string
	Partitions []Aggregations
}

// Aggregations is those that one partition is to get.
type Aggregations struct {
	Partition string
	Why       string // "" if it has none and gets none
	// Goal is what to design them for, or nil if the partition or the definition says.
	Goal *aggregate.Options
}

func (s Aggregate) String() string {
	var lines []string
	for _, a := range s.Partitions {
		if a.Why != "" {
			lines = append(lines, line(a.Why, "aggregate %s/%s", s.Group, a.Partition))
		}
	}
	return strings.Join(lines, "\n")
}

// Reasons that several steps give.
const (
	unchanged = "it has not changed"
	commanded = "a command asks for it"
	redefined = "its definition has changed"
)
