package space

import (
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Property returns a property of a member: one that its level or a level above
// defines, or an intrinsic one. It reports false if m has none of that name.
func (r *Reader) Property(m Member, name string) (olap.Value, bool) {
	for owner := m.Base(); !owner.IsNull() && owner.Stored != nil; owner = owner.Up() {
		for i, p := range owner.Stored.Properties {
			if strings.EqualFold(p.Name, name) {
				return r.Field(owner, i), true
			}
		}
	}
	if read := intrinsic(strings.ToUpper(name)); read != nil {
		return read(r, m), true
	}
	return olap.Value{}, false
}

// IsIntrinsic reports whether every member has a property of this upper-case name.
func IsIntrinsic(name string) bool { return intrinsic(name) != nil }

// HasProperty reports whether any level of h defines a property, and how it spells its name.
func (h *Hierarchy) HasProperty(name string) (string, bool) {
	for _, t := range h.Tiers {
		for i := 0; t.Stored != nil && i < len(t.Stored.Properties); i++ {
			if p := t.Stored.Properties[i].Name; strings.EqualFold(p, name) {
				return p, true
			}
		}
	}
	return "", false
}

// HasProperty reports whether a name is that of a property of any level of d, or
// of an attribute that may serve as one, and how d spells it.
func (d *Dimension) HasProperty(name string) (string, bool) {
	for _, h := range d.Hierarchies {
		if spelled, ok := h.HasProperty(name); ok {
			return spelled, true
		}
		for _, t := range h.Tiers {
			if t.Stored != nil && h.Cube.Rules.Autoexists && strings.EqualFold(t.Level.Name, name) {
				return t.Level.Name, true
			}
		}
	}
	return "", false
}

// MemberKind returns what sort of member m is to a client.
func (m Member) MemberKind() olap.MemberKind {
	switch m.Base().Kind {
	case TopTier:
		return olap.AllMember
	case MeasureTier:
		return olap.MeasureMember
	case StoredTier:
		return olap.RegularMember
	default:
		return olap.FormulaMember
	}
}

type propertyReader func(*Reader, Member) olap.Value

func textProperty(read func(*Reader, Member) string) propertyReader {
	return func(r *Reader, m Member) olap.Value { return olap.TextValue(read(r, m)) }
}

func labelProperty(read func(Member) string) propertyReader {
	return func(_ *Reader, m Member) olap.Value { return olap.TextValue(read(m)) }
}

func countProperty(read func(Member) int) propertyReader {
	return func(_ *Reader, m Member) olap.Value { return olap.IntValue(int64(read(m))) }
}

func parentProperty(read propertyReader) propertyReader {
	return func(r *Reader, m Member) olap.Value {
		if m = m.Parent(); m.IsNull() {
			return olap.Value{}
		}
		return read(r, m)
	}
}

func intrinsic(name string) propertyReader {
	switch name {
	case "NAME", "MEMBER_NAME":
		return textProperty((*Reader).Name)
	case "CAPTION", "MEMBER_CAPTION":
		return textProperty((*Reader).Caption)
	case "UNIQUE_NAME", "MEMBER_UNIQUE_NAME":
		return textProperty((*Reader).UniqueName)
	case "KEY", "MEMBER_KEY":
		return func(r *Reader, m Member) olap.Value {
			if m.Base().Kind == TopTier {
				return olap.IntValue(0)
			}
			return r.Key(m)
		}
	case "MEMBER_VALUE":
		return (*Reader).Value
	case "ID", "MEMBER_ORDINAL":
		return countProperty(func(m Member) int { return int(m.Base().Ordinal) })
	case "MEMBER_TYPE":
		return countProperty(func(m Member) int { return int(m.MemberKind()) + 1 })
	case "LEVEL_NUMBER":
		return countProperty(func(m Member) int { return m.Level.Number })
	case "DEPTH":
		return countProperty(Member.Generation)
	case "CHILDREN_CARDINALITY":
		return countProperty(func(m Member) int { return m.Children().Len() })
	case "PARENT_COUNT":
		return countProperty(func(m Member) int { return min(m.Generation(), 1) })
	case "PARENT_LEVEL":
		return parentProperty(intrinsic("LEVEL_NUMBER"))
	case "PARENT_UNIQUE_NAME":
		return parentProperty(intrinsic("UNIQUE_NAME"))
	case "LEVEL_UNIQUE_NAME":
		return labelProperty(func(m Member) string { return m.Level.UniqueName })
	case "HIERARCHY_UNIQUE_NAME":
		return labelProperty(func(m Member) string { return m.Hierarchy.UniqueName })
	case "DIMENSION_UNIQUE_NAME":
		return labelProperty(func(m Member) string { return m.Hierarchy.Dimension.UniqueName })
	case "CUBE_NAME":
		return labelProperty(func(m Member) string { return m.Hierarchy.Cube.Name })
	case "CATALOG_NAME", "SCHEMA_NAME":
		return labelProperty(func(m Member) string { return m.Hierarchy.Cube.Schema.Name })
	case "UNARY_OPERATOR":
		return labelProperty(func(m Member) string { return string(m.Base().Operator()) })
	case "DESCRIPTION":
		return labelProperty(Member.description)
	case "IS_DATAMEMBER":
		return func(_ *Reader, m Member) olap.Value { return olap.BoolValue(m.IsData()) }
	case "IS_PLACEHOLDERMEMBER":
		return func(_ *Reader, m Member) olap.Value { return olap.BoolValue(m.IsPlaceholder()) }
	case "MEMBER_GUID", "DISPLAY_INFO", "CUSTOM_ROLLUP", "CUSTOM_ROLLUP_PROPERTIES", "SKIPPED_LEVELS", "EXPRESSION":
		return func(*Reader, Member) olap.Value { return olap.Value{} } // clients ask for these; no member has one
	}
	return keyPart(name)
}

// keyPart reads KEY0, KEY1 and so on.
func keyPart(name string) propertyReader {
	digits, ok := strings.CutPrefix(name, "KEY")
	part, err := strconv.ParseUint(digits, 10, 8)
	if !ok || err != nil {
		return nil
	}
	return func(r *Reader, m Member) olap.Value {
		if keys := r.Keys(m); int(part) < len(keys) {
			return keys[part]
		}
		return olap.Value{}
	}
}

// Value returns what a member stands for: its key, or the date of a day whose key is like 20240131.
func (r *Reader) Value(m Member) olap.Value {
	key := r.Key(m)
	if m.Level.Period() == olap.Days {
		if day, err := time.Parse("20060102", key.String()); err == nil {
			return olap.DateValue(day)
		}
	}
	return key
}

// Key returns a member's key where that has one part, and otherwise its name.
func (r *Reader) Key(m Member) olap.Value {
	if keys := r.Keys(m); len(keys) == 1 {
		return keys[0]
	}
	return olap.TextValue(r.Name(m))
}

func (m Member) description() string {
	switch m.Kind {
	case MeasureTier:
		return m.Measure().Description
	case CalculatedTier:
		return m.Calculated.Description
	default:
		return ""
	}
}
