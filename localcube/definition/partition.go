package definition

// Partitions divides a group's facts, and says how they are kept and refreshed.
// With none of By, ByFile and List there is one partition.
type Partitions struct {
	// By is a level, as "Dimension.Level": each of its members that has facts
	// gets a partition.
	By string `json:"by,omitempty"`
	// Keep is a rolling window: only this many of By's latest partitions stay.
	Keep int `json:"keep,omitempty"`
	// ByFile makes a partition of each file that the fact table's pattern matches.
	ByFile bool `json:"byFile,omitempty"`
	// List gives the partitions one by one. Beside By or ByFile it changes the
	// settings of those that it names.
	List []Partition `json:"list,omitempty"`

	Storage Storage `json:"storage,omitempty"`
	// Inserted and Updated are watermarks: columns whose value grows when a row
	// is inserted, and when it is changed.
	Inserted string `json:"inserted,omitempty"`
	Updated  string `json:"updated,omitempty"`
	// VersionQuery is SQL whose result changes whenever the facts do.
	VersionQuery string `json:"versionQuery,omitempty"`
	At           Place  `json:"-"`
}

// Partition is one part of a group's facts. What it omits is as the group says.
type Partition struct {
	Name string `json:"name,omitempty"`
	// Source, From, SQL and Where replace those of the group's table: see [Table].
	Source string `json:"source,omitempty"`
	From   string `json:"from,omitempty"`
	SQL    string `json:"sql,omitempty"`
	Where  string `json:"where,omitempty"`
	// Slice is the partition's bounds: members in MDX, such as "[Date].[2024]". Each fact must lie
	// under one of those of each dimension.
	Slice        []string     `json:"slice,omitempty"`
	Storage      Storage      `json:"storage,omitempty"`
	VersionQuery string       `json:"versionQuery,omitempty"`
	Aggregations Aggregations `json:"aggregations,omitzero"`
	At           Place        `json:"-"`
}

// Storage says where a partition is kept.
type Storage string

// The storage modes. MOLAP is the default.
const (
	MOLAP Storage = "molap" // facts and aggregations in the file
	HOLAP Storage = "holap" // aggregations in the file, facts in their database
	ROLAP Storage = "rolap" // nothing in the file
)

// Aggregations says which totals to compute ahead. The default is a modest design.
type Aggregations struct {
	None bool `json:"none,omitempty"`
	// Gain is the designer's target, in percent of the most that can be gained.
	Gain int `json:"gain,omitempty"`
	// MaxMB is its budget, in megabytes.
	MaxMB int `json:"maxMB,omitempty"`
	// List gives aggregations in place of a design, each as its levels:
	// "Dimension.Level" or "Dimension.Hierarchy.Level".
	List [][]string `json:"list,omitempty"`
	At   Place      `json:"-"`
}
