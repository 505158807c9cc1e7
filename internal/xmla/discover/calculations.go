package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

const globalScope = 1

func measures() *table {
	return &table{
		name: "MDSCHEMA_MEASURES", guid: "c8b522dc-5cf3-11ce-ade5-00aa0044773d", doc: "The stored and calculated measures of each cube.",
		restrictions: byCube("MEASURE_NAME", "MEASURE_UNIQUE_NAME", "MEASUREGROUP_NAME", "CUBE_SOURCE", "MEASURE_VISIBILITY"),
		columns: inCube(
			text("MEASURE_NAME", name),
			text("MEASURE_UNIQUE_NAME", uniqueName),
			text("MEASURE_CAPTION", caption),
			null("MEASURE_GUID", uuidType),
			number("MEASURE_AGGREGATOR", intType, func(o *object) int64 { return soap.Aggregator(o.measure) }),
			number("DATA_TYPE", ushortType, func(o *object) int64 { return soap.DataType(o.measure.Type) }),
			null("NUMERIC_PRECISION", ushortType),
			null("NUMERIC_SCALE", shortType),
			null("MEASURE_UNITS", stringType),
			text("DESCRIPTION", description),
			optional("EXPRESSION", func(o *object) string { return o.measure.Formula }),
			flag("MEASURE_IS_VISIBLE", visible),
			null("LEVELS_LIST", stringType),
			null("MEASURE_NAME_SQL_COLUMN_NAME", stringType),
			text("MEASURE_UNQUALIFIED_CAPTION", caption),
			optional("MEASUREGROUP_NAME", func(o *object) string { return o.measure.Group }),
			text("MEASURE_DISPLAY_FOLDER", folder),
			optional("DEFAULT_FORMAT_STRING", func(o *object) string { return o.measure.Format }),
		),
		objects: under(eachCube, func(_ *query, at place) (objects []object, err error) {
			for _, m := range at.cube.Measures {
				objects = append(objects, object{place: &at, named: &m.Named, measure: &m})
			}
			return objects, nil
		}),
	}
}

func measureGroups() *table {
	return &table{
		name: "MDSCHEMA_MEASUREGROUPS", guid: "e1625ebf-fa96-42fd-bea6-db90adafd96b", doc: "The measure groups of each cube.",
		restrictions: byCube("MEASUREGROUP_NAME"),
		columns: inCube(
			text("MEASUREGROUP_NAME", groupName),
			fixed("DESCRIPTION", stringType, olap.TextValue("")),
			always("IS_WRITE_ENABLED", false),
			text("MEASUREGROUP_CAPTION", groupName),
		),
		objects: under(eachCube, func(_ *query, at place) (objects []object, err error) {
			for _, group := range at.cube.Groups {
				objects = append(objects, object{place: &at, group: &group})
			}
			return objects, nil
		}),
	}
}

func groupName(o *object) string { return o.group.Name }

func measureGroupDimensions() *table {
	return &table{
		name: "MDSCHEMA_MEASUREGROUP_DIMENSIONS", guid: "a07ccd33-8148-11d0-87bb-00c04fc33942",
		doc:          "The dimensions that each measure group is related to.",
		restrictions: byCube("MEASUREGROUP_NAME", "DIMENSION_UNIQUE_NAME", "DIMENSION_VISIBILITY"),
		columns: inCube(
			text("MEASUREGROUP_NAME", groupName),
			fixed("MEASUREGROUP_CARDINALITY", stringType, olap.TextValue("MANY")),
			text("DIMENSION_UNIQUE_NAME", uniqueName),
			text("DIMENSION_CARDINALITY", func(o *object) string {
				if slices.Contains(o.group.ManyToMany, o.named.UniqueName) {
					return "MANY"
				}
				return "ONE"
			}),
			flag("DIMENSION_IS_VISIBLE", visible),
			always("DIMENSION_IS_FACT_DIMENSION", false),
			null("DIMENSION_PATH", stringType),
			optional("DIMENSION_GRANULARITY", defaultHierarchy),
		),
		objects: under(under(eachCube, dimensionsIn), func(_ *query, at place) (objects []object, err error) {
			for _, group := range at.cube.Groups {
				if slices.Contains(group.Dimensions, at.dimension.UniqueName) {
					objects = append(objects, object{place: &at, named: &at.dimension.Named, group: &group})
				}
			}
			return objects, nil
		}),
	}
}

func sets() *table {
	return &table{
		name: "MDSCHEMA_SETS", guid: "a07ccd0b-8148-11d0-87bb-00c04fc33942", doc: "The named sets of each cube.",
		restrictions: byCube("SET_NAME", "SCOPE", "HIERARCHY_UNIQUE_NAME", "CUBE_SOURCE", "SET_EVALUATION_CONTEXT"),
		columns: inCube(
			text("SET_NAME", name),
			constant("SCOPE", intType, globalScope),
			text("DESCRIPTION", description),
			text("EXPRESSION", func(o *object) string { return o.set.Formula }),
			text("DIMENSIONS", func(o *object) string { return strings.Join(o.set.Hierarchies, ",") }),
			text("SET_CAPTION", caption),
			text("SET_DISPLAY_FOLDER", folder),
			constant("SET_EVALUATION_CONTEXT", intType, 1),
		),
		objects: under(eachCube, func(q *query, at place) (objects []object, err error) {
			_, restricted := q.restrictions["HIERARCHY_UNIQUE_NAME"]
			for _, set := range at.cube.Sets {
				wanted := slices.ContainsFunc(set.Hierarchies, func(h string) bool { return q.admits("HIERARCHY_UNIQUE_NAME", h) })
				if !set.Hidden && (wanted || !restricted) {
					objects = append(objects, object{place: &at, named: &olap.Named{Label: set.Label}, set: &set})
				}
			}
			return objects, nil
		}),
	}
}

func kpis() *table {
	return &table{
		name: "MDSCHEMA_KPIS", guid: "2ae44109-ed3d-4842-b16f-b694d1cb0e3f", doc: "The key performance indicators of each cube.",
		restrictions: byCube("KPI_NAME", "CUBE_SOURCE", "SCOPE"),
		columns: inCube(
			null("MEASUREGROUP_NAME", stringType),
			text("KPI_NAME", name),
			text("KPI_CAPTION", caption),
			text("KPI_DESCRIPTION", description),
			text("KPI_DISPLAY_FOLDER", folder),
			text("KPI_VALUE", func(o *object) string { return o.kpi.Value }),
			text("KPI_GOAL", func(o *object) string { return o.kpi.Goal }),
			text("KPI_STATUS", func(o *object) string { return o.kpi.Status }),
			text("KPI_TREND", func(o *object) string { return o.kpi.Trend }),
			text("KPI_STATUS_GRAPHIC", func(o *object) string { return o.kpi.StatusGraphic }),
			text("KPI_TREND_GRAPHIC", func(o *object) string { return o.kpi.TrendGraphic }),
			text("KPI_WEIGHT", func(o *object) string { return o.kpi.Weight }),
			text("KPI_CURRENT_TIME_MEMBER", func(o *object) string { return o.kpi.CurrentTime }),
			null("KPI_PARENT_KPI_NAME", stringType),
			constant("SCOPE", intType, globalScope),
		),
		objects: under(eachCube, func(_ *query, at place) (objects []object, err error) {
			for _, kpi := range at.cube.KPIs {
				if !kpi.Hidden { // the rowset has no column to say so
					objects = append(objects, object{place: &at, named: &olap.Named{Label: kpi.Label}, kpi: &kpi})
				}
			}
			return objects, nil
		}),
	}
}

func functions() *table {
	functionName := func(o *object) string { return o.function.Name }
	return &table{
		name: "MDSCHEMA_FUNCTIONS", guid: "a07ccd07-8148-11d0-87bb-00c04fc33942", doc: "The MDX functions, a row for each form.",
		restrictions: []string{"LIBRARY_NAME", "INTERFACE_NAME", "FUNCTION_NAME", "ORIGIN"},
		columns: []column{
			text("FUNCTION_NAME", functionName),
			text("DESCRIPTION", func(o *object) string { return o.function.Doc }),
			text("PARAMETER_LIST", func(o *object) string {
				_, params, _ := strings.Cut(strings.TrimSuffix(o.function.Signature, ")"), "(")
				return cmp.Or(params, "(none)")
			}),
			constant("RETURN_TYPE", intType, soap.DataType(olap.Empty)),
			constant("ORIGIN", intType, 1),
			text("INTERFACE_NAME", func(o *object) string { return o.function.Family }),
			null("LIBRARY_NAME", stringType),
			optional("OBJECT", func(o *object) string { return o.function.Receiver }),
			text("CAPTION", functionName),
			text("SIGNATURE", func(o *object) string { return o.function.Signature }),
			text("RETURNS", func(o *object) string { return o.function.Returns }),
			text("EXAMPLE", func(o *object) string { return o.function.Example }),
		},
		objects: func(q *query) (objects []object, err error) {
			databases, err := eachDatabase(q)
			if len(databases) == 0 {
				return nil, err
			}
			all, err := databases[0].database.Functions(q.ctx)
			for _, f := range all {
				objects = append(objects, object{function: &f})
			}
			return objects, err
		},
	}
}

// actions has no rows, since cubes have no actions, but Excel asks for it on every right-click.
func actions() *table {
	return &table{
		name: "MDSCHEMA_ACTIONS", guid: "a07ccd08-8148-11d0-87bb-00c04fc33942", doc: "The actions on a cell or a member. There are none.",
		restrictions: byCube("ACTION_NAME", "ACTION_TYPE", "COORDINATE", "COORDINATE_TYPE", "INVOCATION", "CUBE_SOURCE"),
		columns: listed(
			"CATALOG_NAME", stringType, "SCHEMA_NAME", stringType, "CUBE_NAME", stringType, "ACTION_NAME", stringType,
			"ACTION_TYPE", intType, "COORDINATE", stringType, "COORDINATE_TYPE", intType, "ACTION_CAPTION", stringType,
			"DESCRIPTION", stringType, "CONTENT", stringType, "APPLICATION", stringType, "INVOCATION", intType),
		objects: list(),
	}
}
