package resolve

import (
	"encoding/json"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

// Cube files hold hashes of the JSON of this package's types, to tell whether a definition has changed.
// So the names and the order of their fields are part of the file format, as are the forms below.

// storedNone is what those hashes have in place of an index where there is none.
const storedNone = -1

// MarshalJSON writes the form that cube files hash.
func (c Column) MarshalJSON() ([]byte, error) {
	stored := struct {
		Table int
		Name  string
		Type  definition.Type
	}{c.Table, c.Name, c.Type}
	if c.AnyTable {
		stored.Table = storedNone
	}
	return json.Marshal(stored)
}

// StoredGrain returns Coarse and Grain in the form that cube files hash.
func (l *Link) StoredGrain() int {
	if !l.Coarse {
		return storedNone
	}
	return l.Grain
}
