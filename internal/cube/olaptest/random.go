package olaptest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// The dimensions of every [Random] database.
const (
	Time     olap.DimensionID = iota // [Calendar] Year, Quarter, Month; [Season]
	Geo                              // ragged [Places] Country, State, City; [Size]
	Staff                            // parent-child [Reports]; [Grade]
	Tag                              // many-to-many [Tags] Kind, Tag
	Customer                         // [Customers] Segment, Customer, of more than one page
)

// The measure groups of every [Random] database. Each has a partition a year.
const (
	Sales  olap.GroupID = iota // every dimension, and every aggregator and type
	Budget                     // quarters and countries only
)

// Rand returns the generator for a seed.
func Rand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// Random returns a small database, always the same for a seed. Its cubes are
// [Sales], over both groups, and [Plan]. A member is named after its level and
// ordinal, as in "City 3".
func Random(seed uint64) *Database {
	b := builder{Rand(seed), &Database{
		Schema: &olap.Schema{Name: "Random"},
		Fields: map[Column][]olap.Value{},
		Version: &olap.Version{
			ID: fmt.Sprint("v", seed), Database: fmt.Sprint("random ", seed), Schema: 1,
			Time: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC),
		},
	}}
	b.dimension("Time", b.tree("Calendar", 3, 2, 3, "Year", "Quarter", "Month"), "Season")
	b.dimension("Geo", b.tree("Places", 3, 1, 3, "Country", "State", "City"), "Size")
	b.dimension("Staff", b.parentChild("Reports"), "Grade")
	b.dimension("Tag", b.tree("Tags", 2, 2, 3, "Kind", "Tag"), "")
	b.dimension("Customer", b.tree("Customers", 3, 400, 500, "Segment", "Customer"), "")
	b.decorate()
	b.groups()
	for g := range b.Schema.Groups {
		b.Facts = append(b.Facts, nil)
		b.Version.Partitions = append(b.Version.Partitions, nil)
		for year := range b.Schema.Levels[0].Count {
			b.load(olap.GroupID(g), year)
		}
	}
	return b.Database
}

// Level returns the first level with a name.
func (db *Database) Level(name string) olap.LevelID {
	return olap.LevelID(slices.IndexFunc(db.Schema.Levels, func(l olap.Level) bool { return l.Name == name }))
}

// Measure returns the measure with a name.
func (db *Database) Measure(name string) olap.MeasureID {
	return olap.MeasureID(slices.IndexFunc(db.Schema.Measures, func(m olap.Measure) bool { return m.Name == name }))
}

type builder struct {
	*rand.Rand
	*Database
}

// levelCount is the number of levels that a random database has.
const levelCount = 16

func nowhere() Place { return slices.Repeat(Place{olap.None}, levelCount) }

func (b builder) hierarchy(name string) *olap.Hierarchy {
	s := b.Schema
	s.Hierarchies = append(s.Hierarchies, olap.Hierarchy{
		Label: olap.Label{Name: name}, Dimension: olap.DimensionID(len(s.Dimensions)), AllName: "All",
	})
	return &s.Hierarchies[len(s.Hierarchies)-1]
}

func (b builder) level(name string, count uint32) olap.LevelID {
	s := b.Schema
	id := olap.LevelID(len(s.Levels))
	h := len(s.Hierarchies) - 1
	s.Hierarchies[h].Levels = append(s.Hierarchies[h].Levels, id)
	s.Levels = append(s.Levels, olap.Level{
		Label: olap.Label{Name: name}, Hierarchy: olap.HierarchyID(h), Count: count, KeyTypes: []olap.Type{olap.Integer},
	})
	for m := range count {
		b.add(id, olap.NameField, olap.TextValue(fmt.Sprint(name, " ", m)))
		b.add(id, olap.KeyField, olap.IntValue(int64(id)*10000+int64(m)))
	}
	return id
}

func (b builder) add(l olap.LevelID, f olap.Field, v olap.Value) {
	b.Fields[Column{l, f}] = append(b.Fields[Column{l, f}], v)
}

// branch gives each member of a level as many children as count says.
func (b builder) branch(parent olap.LevelID, name string, count func(member uint32) uint32) olap.LevelID {
	first := []uint32{0}
	for m := range b.Schema.Levels[parent].Count {
		first = append(first, first[m]+count(m))
	}
	b.Schema.Levels[parent].FirstChild = first
	return b.level(name, first[len(first)-1])
}

// leaves returns a row for each member, of the given levels, that has no children.
func (b builder) leaves(levels []olap.LevelID) []Place {
	var rows []Place
	for depth, l := range levels {
		for m := range b.Schema.Levels[l].Count {
			if b.Schema.Levels[l].Children(m).Len() > 0 {
				continue
			}
			row := nowhere()
			for _, above := range levels[:depth+1] {
				row[above] = b.Schema.Ancestors(l, olap.SetOf(m), above)[0].Lo
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (b builder) tree(name string, top, least, most uint32, levels ...string) []Place {
	h := b.hierarchy(name)
	l := b.level(levels[0], top)
	for _, name := range levels[1:] {
		l = b.branch(l, name, func(uint32) uint32 { return least + b.Uint32N(most-least+1) })
	}
	return b.leaves(h.Levels)
}

func (b builder) parentChild(name string) []Place {
	h := b.hierarchy(name)
	h.ParentChild = true
	l := b.level("Chief", 2)
	for _, name := range []string{"Manager", "Clerk"} {
		parent := l
		first := true
		l = b.branch(parent, name, func(m uint32) uint32 {
			if b.Schema.Levels[parent].DataMembers.Has(m) || !first && b.IntN(3) == 0 {
				return 0
			}
			first = false
			return 2 + b.Uint32N(3)
		})
		for m := range b.Schema.Levels[parent].Count {
			if children := b.Schema.Levels[parent].Children(m); children.Len() > 0 {
				b.Schema.Levels[l].DataMembers = b.Schema.Levels[l].DataMembers.Union(olap.SetOf(children.Lo))
			}
		}
	}
	return b.leaves(h.Levels)
}

// dimension takes in the hierarchy just made, and adds one of a single attribute.
func (b builder) dimension(name string, rows []Place, attribute string) {
	s := b.Schema
	d := olap.Dimension{
		Label: olap.Label{Name: name}, Origin: name, Hierarchies: []olap.HierarchyID{olap.HierarchyID(len(s.Hierarchies) - 1)},
	}
	if attribute != "" {
		const count = 3
		b.hierarchy(attribute).Attribute = true
		l := b.level(attribute, count)
		for i, at := range b.Perm(len(rows)) {
			rows[at][l] = uint32(i % count)
		}
		d.Hierarchies = append(d.Hierarchies, s.Levels[l].Hierarchy)
	}
	for _, h := range d.Hierarchies {
		var above []int
		for _, l := range s.Hierarchies[h].Levels {
			s.Levels[l].Attribute = len(d.Attributes)
			d.Attributes = append(d.Attributes, olap.Attribute{Name: s.Levels[l].Name, Determines: slices.Clone(above)})
			above = append(above, s.Levels[l].Attribute)
		}
	}
	s.Dimensions = append(s.Dimensions, d)
	b.Rows = append(b.Rows, rows)
	b.Version.Dimensions = append(b.Version.Dimensions, 1)
}

// decorate adds what only some levels have.
func (b builder) decorate() {
	s := b.Schema
	s.Dimensions[Time].Time = true
	s.Levels[0].Period = olap.Years
	s.Levels[1].Period = olap.Quarters
	s.Levels[2].Period = olap.Months
	state := b.Level("State")
	city := b.Level("City")
	s.Levels[state].Placeholders = olap.SetOf(s.Levels[state].Count - 1)
	level := &s.Levels[city]
	level.Captions = true
	level.Unknown = olap.SetOf(level.Count - 1)
	level.Properties = []olap.Property{{Label: olap.Label{Name: "People"}, Type: olap.Integer}}
	for m := range level.Count {
		b.add(city, olap.CaptionField, olap.TextValue(fmt.Sprint("Cité n°", m)))
		people := olap.IntValue(b.Int64N(1e6))
		if m%4 == 1 {
			people = olap.Value{}
		}
		b.add(city, olap.PropertyField(0), people)
	}
	customer := b.Level("Customer")
	b.Fields[Column{customer, olap.NameField}][2] = olap.TextValue("CUSTOMER 1")
	s.Levels[customer].Namesakes = olap.SetOf(2)
}

func (b builder) groups() {
	s := b.Schema
	s.Groups = []olap.MeasureGroup{
		{Name: "Sales", Links: []olap.Link{{Dimension: Time}, {Dimension: Geo}, {Dimension: Staff},
			{Dimension: Tag, ManyToMany: true}, {Dimension: Customer}}},
		{Name: "Budget", Links: []olap.Link{{Dimension: Time, Levels: []olap.LevelID{0, 1}},
			{Dimension: Geo, Levels: []olap.LevelID{b.Level("Country")}}}},
	}
	all := olap.Cube{Label: olap.Label{Name: "Sales"}, Dimensions: []olap.DimensionID{Time, Geo, Staff, Tag, Customer}}
	measure := func(name string, g olap.GroupID, a olap.Aggregator, t olap.Type, scale uint8) {
		all.Measures = append(all.Measures, olap.MeasureID(len(s.Measures)))
		s.Measures = append(s.Measures, olap.Measure{Label: olap.Label{Name: name}, Group: g, Aggregator: a, Type: t, Scale: scale})
	}
	measure("Units", Sales, olap.Sum, olap.Integer, 0)
	measure("Amount", Sales, olap.Sum, olap.Decimal, 2)
	measure("Weight", Sales, olap.Sum, olap.Float, 0)
	measure("Orders", Sales, olap.Count, olap.Integer, 0)
	measure("First", Sales, olap.Min, olap.Date, 0)
	measure("Heaviest", Sales, olap.Max, olap.Float, 0)
	measure("Price", Sales, olap.Avg, olap.Decimal, 2)
	measure("Buyers", Sales, olap.DistinctCount, olap.Integer, 0)
	measure("Codes", Sales, olap.DistinctCount, olap.Text, 0)
	measure("Target", Budget, olap.Sum, olap.Integer, 0)
	measure("Stock", Budget, olap.Sum, olap.Integer, 0)
	s.Measures[b.Measure("Amount")].Format = "#,##0.00"
	s.Measures[b.Measure("Stock")].OverTime = olap.LastNonEmpty
	s.Measures[b.Measure("Stock")].TimeLevel = 1
	all.Calculated = []olap.CalculatedMember{{Label: olap.Label{Name: "Per Unit"}, Formula: "[Measures].[Amount] / [Measures].[Units]"}}
	s.Cubes = []olap.Cube{all, {Label: olap.Label{Name: "Plan"}, Dimensions: []olap.DimensionID{Time, Geo}, Measures: all.Measures[9:]}}
}

// load makes the partition of a year, or makes it anew.
func (b builder) load(g olap.GroupID, year uint32) {
	name := fmt.Sprint("year ", year)
	facts := slices.DeleteFunc(slices.Clone(b.Facts[g]), func(f Fact) bool { return f.Partition == name })
	rows := 20 + b.IntN(60)
	for range rows {
		f := Fact{Partition: name, Places: b.places(g, year)}
		for _, m := range b.Schema.Measures {
			f.Values = append(f.Values, b.datum(m))
		}
		facts = append(facts, f)
	}
	partitions := slices.DeleteFunc(slices.Clone(b.Version.Partitions[g]), func(p olap.Partition) bool { return p.Name == name })
	b.Facts[g] = facts
	b.Version.Partitions[g] = append(partitions, olap.Partition{
		Name: name, Stamp: olap.Stamp(b.Uint64()), Rows: int64(rows), Bounds: olap.Product{{Level: 0, Members: olap.SetOf(year)}},
	})
}

func (b builder) places(g olap.GroupID, year uint32) []Place {
	pick := func(onto Place, d olap.DimensionID) Place {
		onto = slices.Clone(onto)
		for l, m := range b.Rows[d][b.IntN(len(b.Rows[d]))] {
			if m != olap.None && b.Schema.Reaches(g, olap.LevelID(l)) {
				onto[l] = m
			}
		}
		return onto
	}
	place := nowhere()
	for place[0] != year {
		place = pick(place, Time)
	}
	place = pick(pick(pick(place, Geo), Staff), Customer)
	var tagged []Place
	for range b.IntN(4) {
		tagged = append(tagged, pick(place, Tag))
	}
	if len(tagged) == 0 {
		return []Place{place}
	}
	return tagged
}

// datum keeps floats to quarters, so that they add up exactly in any order.
func (b builder) datum(m olap.Measure) Datum {
	switch null := b.IntN(5) == 0; {
	case null:
		return Datum{Null: m.Aggregator != olap.Count}
	case m.Aggregator == olap.Count:
		return Datum{Int: 1}
	case m.Type == olap.Text:
		return Datum{Text: fmt.Sprint("code ", b.IntN(9))}
	case m.Type == olap.Float:
		return Datum{Float: float64(b.IntN(400)-100) / 4}
	case m.Aggregator == olap.DistinctCount:
		return Datum{Int: b.Int64N(30)}
	}
	return Datum{Int: b.Int64N(2000) - 300}
}
