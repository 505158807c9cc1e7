package valuetext

import (
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Key spells the parts of a key in MDX as a page of keys of some types does:
// 7 for 7.0, true for True, and a date without its T00:00:00.
func Key(types []olap.Type, parts []string) string {
	spelt := make([]string, len(parts))
	for i, part := range parts {
		spelt[i] = part
		if i < len(types) {
			spelt[i] = keyPart(types[i], part)
		}
	}
	return strings.Join(spelt, olap.KeySeparator)
}

// keyPart leaves a part as it is if it is not of the type.
func keyPart(t olap.Type, part string) string {
	text := part
	switch t {
	case olap.Date:
		text = strings.Replace(part, "T", " ", 1)
	case olap.Integer:
		t = olap.Decimal
	default:
	}
	value, err := Parse(t, text)
	if err != nil {
		return part
	}
	return value.String()
}
