package client

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// UnknownFormula stands as the formula of a calculation that the server keeps to itself.
const UnknownFormula = "/* not disclosed by the server */"

// named reads the columns that describe an object of a kind, such as LEVEL.
func (r Row) named(kind string) olap.Named {
	name := r.Text(kind + "_NAME")
	return olap.Named{
		UniqueName: cmp.Or(r.Text(kind+"_UNIQUE_NAME"), uniqueName(name)),
		Label: olap.Label{
			Name: name, Caption: cmp.Or(r.Text(kind+"_CAPTION"), name),
			Description: cmp.Or(r.Text("DESCRIPTION"), r.Text(kind+"_DESCRIPTION")),
			Folder:      r.Text(kind + "_DISPLAY_FOLDER"), Hidden: r.Text(kind+"_IS_VISIBLE") == "false",
		},
	}
}

func addDimension(cube *olap.CubeInfo, r Row) {
	at := len(cube.Dimensions)
	if r.Int("DIMENSION_TYPE") == soap.MeasureDimension {
		at = 0
	}
	d := olap.DimensionInfo{Named: r.named("DIMENSION"), Time: r.Int("DIMENSION_TYPE") == soap.TimeDimension}
	cube.Dimensions = slices.Insert(cube.Dimensions, at, d)
}

func addHierarchy(cube *olap.CubeInfo, r Row) {
	origin := r.Int("HIERARCHY_ORIGIN") & (soap.UserOrigin | soap.AttributeOrigin)
	for i := range cube.Dimensions {
		if d := &cube.Dimensions[i]; d.UniqueName == r.Text("DIMENSION_UNIQUE_NAME") {
			d.Hierarchies = append(d.Hierarchies, olap.HierarchyInfo{
				Named: r.named("HIERARCHY"), AllMember: r.Text("ALL_MEMBER"), DefaultMember: r.Text("DEFAULT_MEMBER"),
				Attribute:   origin == soap.AttributeOrigin && r.Int("DIMENSION_TYPE") != soap.MeasureDimension,
				ParentChild: r.Text("PARENT_CHILD") == "true" || r.Int("STRUCTURE") == soap.UnbalancedStructure,
				Ragged:      r.Int("STRUCTURE") == soap.RaggedStructure,
			})
		}
	}
}

// hierarchiesOf lists a cube's hierarchies, those of all dimensions in turn.
func hierarchiesOf(cube *olap.CubeInfo) (all []*olap.HierarchyInfo) {
	for _, d := range cube.Dimensions {
		for i := range d.Hierarchies {
			all = append(all, &d.Hierarchies[i])
		}
	}
	return all
}

func addLevel(cube *olap.CubeInfo, r Row) {
	for _, h := range hierarchiesOf(cube) {
		if h.UniqueName == r.Text("HIERARCHY_UNIQUE_NAME") {
			h.Levels = append(h.Levels, olap.LevelInfo{
				Named: r.named("LEVEL"), All: r.Int("LEVEL_TYPE") == soap.AllLevel, Period: soap.PeriodOf(r.Int("LEVEL_TYPE")),
				Count: int(r.Int("LEVEL_CARDINALITY")), KeyType: soap.TypeOfData(r.Int("LEVEL_DBTYPE")),
			})
		}
	}
}

func addProperty(cube *olap.CubeInfo, r Row) {
	const intrinsic = 4 // the bit of PROPERTY_TYPE for such as KEY0 and NAME
	for _, h := range hierarchiesOf(cube) {
		for i := range h.Levels {
			if level := &h.Levels[i]; level.UniqueName == r.Text("LEVEL_UNIQUE_NAME") && r.Int("PROPERTY_TYPE")&intrinsic == 0 {
				level.Properties = append(level.Properties, olap.Property{
					Label: r.named("PROPERTY").Label, Type: soap.TypeOfData(r.Int("DATA_TYPE")),
				})
			}
		}
	}
}

func addMeasure(cube *olap.CubeInfo, r Row) {
	m := olap.MeasureInfo{Named: r.named("MEASURE"), Format: r.Text("DEFAULT_FORMAT_STRING")}
	if code := r.Int("MEASURE_AGGREGATOR"); code == soap.CalculatedAggregator {
		m.Formula = cmp.Or(r.Text("EXPRESSION"), UnknownFormula)
	} else {
		m.Group = cmp.Or(r.Text("MEASUREGROUP_NAME"), cube.Name)
		m.Type = soap.TypeOfData(r.Int("DATA_TYPE"))
		var known bool
		if m.Aggregator, m.OverTime, known = soap.AggregatorOf(code); !known {
			m.Aggregator = olap.DistinctCount // how Mondrian reports one; and nothing then takes it for additive
		}
	}
	cube.Measures = append(cube.Measures, m)
}

func moveMeasureLast(cube *olap.CubeInfo, r Row) {
	i := slices.IndexFunc(cube.Measures, func(m olap.MeasureInfo) bool { return m.UniqueName == r.Text("MEMBER_UNIQUE_NAME") })
	if i >= 0 {
		m := cube.Measures[i]
		cube.Measures = append(slices.Delete(cube.Measures, i, i+1), m)
	}
}

func addSet(cube *olap.CubeInfo, r Row) {
	set := olap.SetInfo{NamedSet: olap.NamedSet{Label: r.named("SET").Label, Formula: r.Text("EXPRESSION")}}
	if strings.HasPrefix(set.Name, "[") { // as Mondrian writes it
		set.Name = cmp.Or(LastName(set.Name), set.Name)
		set.Caption = cmp.Or(r.Text("SET_CAPTION"), set.Name)
	}
	for _, h := range hierarchiesOf(cube) {
		if strings.Contains(","+r.Text("DIMENSIONS")+",", ","+h.UniqueName+",") {
			set.Hierarchies = append(set.Hierarchies, h.UniqueName)
		}
	}
	cube.Sets = append(cube.Sets, set)
}

func addLink(cube *olap.CubeInfo, r Row) {
	name := r.Text("MEASUREGROUP_NAME")
	dimension := r.Text("DIMENSION_UNIQUE_NAME")
	i := slices.IndexFunc(cube.Groups, func(g olap.GroupInfo) bool { return g.Name == name })
	if i < 0 {
		i = len(cube.Groups)
		cube.Groups = append(cube.Groups, olap.GroupInfo{Name: name})
	}
	group := &cube.Groups[i]
	group.Dimensions = append(group.Dimensions, dimension)
	if r.Text("DIMENSION_CARDINALITY") == "MANY" {
		group.ManyToMany = append(group.ManyToMany, dimension)
	}
}

func addKPI(cube *olap.CubeInfo, r Row) {
	cube.KPIs = append(cube.KPIs, olap.KPI{
		Label: r.named("KPI").Label,
		Value: r.Text("KPI_VALUE"), Goal: r.Text("KPI_GOAL"), Status: r.Text("KPI_STATUS"), Trend: r.Text("KPI_TREND"),
		Weight: r.Text("KPI_WEIGHT"), CurrentTime: r.Text("KPI_CURRENT_TIME_MEMBER"),
		StatusGraphic: r.Text("KPI_STATUS_GRAPHIC"), TrendGraphic: r.Text("KPI_TREND_GRAPHIC"),
	})
}
