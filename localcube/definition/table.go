package definition

// Table gives a name to some rows, or says how to read those of that name.
type Table struct {
	Name string `json:"name,omitempty"`
	// Source replaces the definition's source for this table.
	Source string `json:"source,omitempty"`
	// From is the table, file or pattern of files to read. It defaults to Name.
	From string `json:"from,omitempty"`
	// Schema is the database schema that holds From.
	Schema string `json:"schema,omitempty"`
	// SQL is a query that stands for the table, in place of From.
	SQL string `json:"sql,omitempty"`
	// Dialects gives SQL anew for some kinds of database, such as "postgres".
	Dialects map[string]string `json:"dialects,omitempty"`
	// Where is a SQL condition that rows must meet.
	Where string `json:"where,omitempty"`
	Read  Read   `json:"read,omitzero"`
	// Columns lists only the columns that are computed or need a type.
	Columns []Column `json:"columns,omitempty"`
	At      Place    `json:"-"`
}

// Column computes a column of a table, or fixes the type of one.
type Column struct {
	Name string `json:"name,omitempty"`
	// SQL is an expression over the table's own columns, which it may qualify
	// with the table's Name.
	SQL string `json:"sql,omitempty"`
	// Dialects gives SQL anew for some kinds of database, such as "postgres".
	Dialects map[string]string `json:"dialects,omitempty"`
	Type     Type              `json:"type,omitempty"`
	At       Place             `json:"-"`
}

// Type is the kind of a column's values. The default is what the source says.
type Type string

// The types. Number is whichever of Integer, Decimal and Float fits the values.
const (
	Text    Type = "text"
	Integer Type = "integer"
	Decimal Type = "decimal"
	Float   Type = "float"
	Number  Type = "number"
	Boolean Type = "boolean"
	Date    Type = "date"
)

// BadRows says what becomes of rows that cannot be loaded as they are.
type BadRows struct {
	// UnknownKey is for a fact whose key is not in its dimension: Stop, Unknown or Reject.
	UnknownKey Action `json:"unknownKey,omitempty"`
	// NullKey is for a fact that has no key. It defaults to UnknownKey.
	NullKey Action `json:"nullKey,omitempty"`
	// DuplicateKey is for a dimension row with the key of an earlier one: Stop or Reject.
	DuplicateKey Action `json:"duplicateKey,omitempty"`
	// BadValue is for a value that does not fit its column's type: Stop or Reject.
	BadValue Action `json:"badValue,omitempty"`
	// Rejects is the CSV file that rejected rows are written to.
	Rejects string `json:"rejects,omitempty"`
	// Limit stops the build after this many bad rows; 0 is no limit.
	Limit int `json:"limit,omitempty"`
}

// Action is what to do with a bad row.
type Action string

// The actions. Stop is the default.
const (
	Stop    Action = "stop"    // fail the build, naming the row
	Unknown Action = "unknown" // load the fact under the dimension's Unknown member
	Reject  Action = "reject"  // leave the row out, and count it
)
