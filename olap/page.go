package olap

// PageSize is the number of members in every page but a level's last.
const PageSize = 1024

// Field is one column of a level's members: their captions, keys or names, or a property.
type Field int32

// The fields that are not properties.
const (
	NameField    Field = -1
	KeyField     Field = -2
	CaptionField Field = -3 // only where Level.Captions is set
)

// PropertyField returns the field for an index in Level.Properties.
func PropertyField(index int) Field { return NameField + 1 + Field(index) }

// Property returns the field's index in Level.Properties, and whether it is a property.
func (f Field) Property() (index int, ok bool) {
	if f <= NameField {
		return 0, false
	}
	return int(f - NameField - 1), true
}

// KeySeparator stands between the parts of a composite key. A null part is "".
const KeySeparator = "\x1f"

// PageRequest asks for one field of the members from ordinal Page*PageSize on.
type PageRequest struct {
	Level LevelID
	Field Field
	Page  uint32
}

// Page holds one field of consecutive members. Values are written as
// [Value.String] writes them. A page never changes.
type Page struct {
	Text  string   // all the values, end to end
	Ends  []uint32 // where in Text each value ends
	Nulls Set      // the entries that have no value, counted from the page's start
}

// At returns the page's i-th value, which is "" if it is null.
func (p *Page) At(i int) string {
	if i == 0 {
		return p.Text[:p.Ends[0]]
	}
	return p.Text[p.Ends[i-1]:p.Ends[i]]
}

// Search asks for the members of a level whose field matches a text.
type Search struct {
	Level  LevelID
	Field  Field
	Within Range
	Match  Match
	Text   string
	Limit  int // keep this many of the first matches; 0 keeps all
}

// Match is the way that a [Search] compares.
type Match uint8

// The ways to match.
const (
	Equals     Match = iota // ignoring case
	StartsWith              // ignoring case and accents
	Contains                // ignoring case and accents
)
