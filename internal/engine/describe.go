package engine

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// describer puts members into MDX's names, each member once.
type describer struct {
	*run
	known map[space.Member]*olap.Member
	slab  []olap.Member
	count int
}

func newDescriber(r *run) *describer {
	return &describer{run: r, known: map[space.Member]*olap.Member{}}
}

func (d *describer) axis(name string, shape []*space.Hierarchy, s space.Set, properties []*syntax.Name) olap.Axis {
	axis := olap.Axis{Name: name, Tuples: make([]olap.Tuple, d.Admit(s).Len())}
	for _, h := range shape {
		axis.Hierarchies = append(axis.Hierarchies, h.UniqueName)
	}
	for _, p := range properties {
		if name := d.propertyName(p); !slices.Contains(axis.Properties, name) {
			axis.Properties = append(axis.Properties, name)
		}
	}
	d.Reader.WantLabels(s)
	width := s.Arity()
	_, _, distinct := s.AsRun()
	members := make([]*olap.Member, s.Len()*width)
	previous := make(space.Tuple, width)
	for i, tuple := range s.Tuples() {
		d.Step(1)
		for k, m := range tuple {
			at := i*width + k
			if m == previous[k] {
				members[at] = members[at-width]
			} else {
				previous[k] = m
				if distinct {
					members[at] = d.anew(m)
				} else {
					members[at] = d.member(m)
				}
				d.addProperties(members[at], m, axis.Properties)
			}
		}
		axis.Tuples[i] = members[i*width : (i+1)*width : (i+1)*width]
	}
	return axis
}

func (d *describer) member(m space.Member) *olap.Member {
	described := d.known[m]
	if described == nil {
		described = d.anew(m)
		d.known[m] = described
	}
	return described
}

// anew describes a member without looking whether it has been.
func (d *describer) anew(m space.Member) *olap.Member {
	d.count++
	if len(d.slab) == cap(d.slab) {
		const nameBytes = 64
		d.slab = make([]olap.Member, 0, min(max(8, d.count), 1024))
		d.Step(cap(d.slab))
		d.Reserve(int64(d.count) * int64(unsafe.Sizeof(olap.Member{})+nameBytes))
	}
	d.slab = append(d.slab, olap.Member{
		Name: d.Reader.Name(m), Caption: d.Reader.Caption(m), Hierarchy: m.Hierarchy.UniqueName,
		Level: m.Level.UniqueName, LevelNumber: m.Level.Number, Ordinal: int(m.Base().Ordinal),
		ChildCount: m.Children().Len(), Kind: m.MemberKind(),
	})
	described := &d.slab[len(d.slab)-1]
	parent := m.Parent()
	if !parent.IsNull() {
		above := d.member(parent)
		described.Parent = above.UniqueName
		described.Depth = above.Depth + 1
	}
	if parent.IsNull() || parent.Stored == nil || parent != m.Up() {
		described.UniqueName = d.Reader.UniqueName(m)
	} else {
		described.UniqueName = d.Reader.UniqueNameUnder(described.Parent, m.Base())
	}
	return described
}

func (d *describer) addProperties(described *olap.Member, m space.Member, names []string) {
	if len(names) == 0 || described.Properties != nil {
		return
	}
	described.Properties = make(map[string]olap.Value, len(names))
	for _, name := range names {
		if v, ok := d.Reader.Property(m, name); ok {
			described.Properties[name] = v
		} else if related := d.AttributeOf(m, name); !related.IsNull() {
			described.Properties[name] = olap.TextValue(d.Reader.Name(related))
		}
	}
}

// propertyName returns the key in Member.Properties of what DIMENSION PROPERTIES names.
func (r *run) propertyName(p *syntax.Name) string {
	text := p.Last().Text
	for _, d := range r.Cube.Dimensions {
		if name, ok := d.HasProperty(text); ok {
			return name
		}
	}
	if !space.IsIntrinsic(strings.ToUpper(text)) {
		fault.At(p.Span, olap.ErrUnknownName, "no level of the cube has the property %s", syntax.Quote(text))
	}
	return strings.ToUpper(text)
}

// checkProperties finds a wrong property before any cell is computed.
func (q *query) checkProperties() {
	q.cellProperties()
	for _, axis := range q.written {
		for _, p := range axis.Properties {
			q.Reader.Expect(q.propertyName(p))
		}
	}
}

func (q *query) cellProperties() (names []string) {
	for _, p := range q.statement.CellProperties {
		name := strings.ToUpper(p.Last().Text)
		if !eval.IsCellProperty(name) && !slices.Contains(builtInCellProperties, name) {
			fault.At(p.Span, olap.ErrUnknownName,
				"there is no cell property %s; the usual ones are VALUE, FORMATTED_VALUE, FORMAT_STRING, BACK_COLOR and FORE_COLOR", name)
		}
		names = append(names, name)
	}
	return names
}

// builtInCellProperties are those that a query may ask for, and no formula can set.
var builtInCellProperties = []string{
	"VALUE", "FORMATTED_VALUE", "CELL_ORDINAL", "CELL_EVALUATION_LIST", "ACTION_TYPE", "UPDATEABLE", "SOLVE_ORDER", "DATATYPE",
}
