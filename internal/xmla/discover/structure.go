package discover

import (
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

func catalogs() *table {
	return &table{
		name: "DBSCHEMA_CATALOGS", guid: "c8b52211-5cf3-11ce-ade5-00aa0044773d", doc: "The databases.",
		restrictions: []string{"CATALOG_NAME"},
		columns: []column{
			text("CATALOG_NAME", catalogName),
			text("DESCRIPTION", func(o *object) string { return o.database.Description }),
			fixed("ROLES", stringType, olap.TextValue("")),
			updated("DATE_MODIFIED"),
			text(soap.VersionProperty, func(o *object) string { return o.database.Version }),
			text(soap.DialectProperty, func(o *object) string {
				return [...]string{olap.Microsoft: "Microsoft", olap.Mondrian: "Mondrian"}[o.database.Dialect]
			}),
		},
		objects: func(q *query) ([]object, error) {
			whole := *q.server
			whole.Catalog = ""
			return eachDatabase(&query{q.ctx, &whole, q.restrictions})
		},
	}
}

func schemata() *table {
	return &table{
		name: "DBSCHEMA_SCHEMATA", guid: "c8b52225-5cf3-11ce-ade5-00aa0044773d", doc: "The one unnamed schema of each database.",
		restrictions: []string{"CATALOG_NAME", "SCHEMA_NAME", "SCHEMA_OWNER"},
		columns: []column{
			text("CATALOG_NAME", catalogName), fixed("SCHEMA_NAME", stringType, olap.TextValue("")), null("SCHEMA_OWNER", stringType),
		},
		objects: eachDatabase,
	}
}

func dbTables() *table {
	return &table{
		name: "DBSCHEMA_TABLES", guid: "c8b52229-5cf3-11ce-ade5-00aa0044773d", doc: "The cubes, as OLE DB lists tables.",
		restrictions: []string{"TABLE_CATALOG", "TABLE_SCHEMA", "TABLE_NAME", "TABLE_TYPE", "TABLE_OLAP_TYPE"},
		columns: []column{
			text("TABLE_CATALOG", catalogName),
			null("TABLE_SCHEMA", stringType),
			text("TABLE_NAME", name),
			fixed("TABLE_TYPE", stringType, olap.TextValue("SYSTEM TABLE")),
			null("TABLE_GUID", uuidType),
			text("DESCRIPTION", description),
			null("TABLE_PROPID", uintType),
			null("DATE_CREATED", dateType),
			updated("DATE_MODIFIED"),
			fixed("TABLE_OLAP_TYPE", stringType, olap.TextValue("MEASURE_GROUP")),
		},
		objects: func(q *query) ([]object, error) {
			byCatalog := Restrictions{}
			if names, ok := q.restrictions["TABLE_CATALOG"]; ok {
				byCatalog["CATALOG_NAME"] = names
			}
			return eachCube(&query{q.ctx, q.server, byCatalog})
		},
	}
}

func cubes() *table {
	return &table{
		name: "MDSCHEMA_CUBES", guid: "c8b522d8-5cf3-11ce-ade5-00aa0044773d", doc: "The cubes.",
		restrictions: byCube("CUBE_SOURCE", "BASE_CUBE_NAME"),
		columns: inCube(
			fixed("CUBE_TYPE", stringType, olap.TextValue("CUBE")),
			null("CUBE_GUID", uuidType),
			null("CREATED_ON", dateType),
			updated("LAST_SCHEMA_UPDATE"),
			null("SCHEMA_UPDATED_BY", stringType),
			updated("LAST_DATA_UPDATE"),
			null("DATA_UPDATED_BY", stringType),
			text("DESCRIPTION", description),
			always("IS_DRILLTHROUGH_ENABLED", true),
			always("IS_LINKABLE", false),
			always("IS_WRITE_ENABLED", false),
			always("IS_SQL_ENABLED", false),
			text("CUBE_CAPTION", caption),
			null("BASE_CUBE_NAME", stringType),
			constant("CUBE_SOURCE", ushortType, 1),
			constant("PREFERRED_QUERY_PATTERNS", ushortType, 0),
		),
		objects: eachCube,
	}
}

func dimensions() *table {
	return &table{
		name: "MDSCHEMA_DIMENSIONS", guid: "c8b522d9-5cf3-11ce-ade5-00aa0044773d", doc: "The dimensions of each cube, Measures among them.",
		restrictions: byCube("DIMENSION_NAME", "DIMENSION_UNIQUE_NAME", "CUBE_SOURCE", "DIMENSION_VISIBILITY"),
		columns: inCube(
			text("DIMENSION_NAME", name),
			text("DIMENSION_UNIQUE_NAME", uniqueName),
			null("DIMENSION_GUID", uuidType),
			text("DIMENSION_CAPTION", caption),
			number("DIMENSION_ORDINAL", uintType, ordinal),
			number("DIMENSION_TYPE", shortType, dimensionType),
			number("DIMENSION_CARDINALITY", uintType, func(o *object) (most int) {
				for i := range o.dimension.Hierarchies {
					most = max(most, cardinality(&o.dimension.Hierarchies[i]))
				}
				return most
			}),
			optional("DEFAULT_HIERARCHY", defaultHierarchy),
			text("DESCRIPTION", description),
			always("IS_VIRTUAL", false),
			always("IS_READWRITE", false),
			constant("DIMENSION_UNIQUE_SETTINGS", intType, 0),
			text("DIMENSION_MASTER_NAME", name),
			flag("DIMENSION_IS_VISIBLE", visible),
		),
		objects: under(eachCube, dimensionsIn),
	}
}

func hierarchies() *table {
	return &table{
		name: "MDSCHEMA_HIERARCHIES", guid: "c8b522da-5cf3-11ce-ade5-00aa0044773d", doc: "The hierarchies of each dimension.",
		restrictions: byCube("DIMENSION_UNIQUE_NAME",
			"HIERARCHY_NAME", "HIERARCHY_UNIQUE_NAME", "HIERARCHY_ORIGIN", "CUBE_SOURCE", "HIERARCHY_VISIBILITY"),
		columns: inCube(
			text("DIMENSION_UNIQUE_NAME", dimensionName),
			text("HIERARCHY_NAME", name),
			text("HIERARCHY_UNIQUE_NAME", uniqueName),
			null("HIERARCHY_GUID", uuidType),
			text("HIERARCHY_CAPTION", caption),
			number("DIMENSION_TYPE", shortType, dimensionType),
			number("HIERARCHY_CARDINALITY", uintType, func(o *object) int { return cardinality(o.hierarchy) }),
			optional("DEFAULT_MEMBER", func(o *object) string { return o.hierarchy.DefaultMember }),
			optional("ALL_MEMBER", func(o *object) string { return o.hierarchy.AllMember }),
			text("DESCRIPTION", description),
			number("STRUCTURE", shortType, structure),
			always("IS_VIRTUAL", false),
			always("IS_READWRITE", false),
			constant("DIMENSION_UNIQUE_SETTINGS", intType, 0),
			null("DIMENSION_MASTER_UNIQUE_NAME", stringType),
			flag("DIMENSION_IS_VISIBLE", func(o *object) bool { return !o.dimension.Hidden }),
			number("HIERARCHY_ORDINAL", uintType, ordinal),
			always("DIMENSION_IS_SHARED", true),
			flag("HIERARCHY_IS_VISIBLE", visible),
			number("HIERARCHY_ORIGIN", ushortType, origin),
			text("HIERARCHY_DISPLAY_FOLDER", folder),
			constant("INSTANCE_SELECTION", ushortType, 0),
			constant("GROUPING_BEHAVIOR", ushortType, 1),
			null("STRUCTURE_TYPE", stringType),
		),
		objects: under(eachCube, hierarchiesIn),
	}
}

func levels() *table {
	return &table{
		name: "MDSCHEMA_LEVELS", guid: "c8b522db-5cf3-11ce-ade5-00aa0044773d", doc: "The levels of each hierarchy.",
		restrictions: byCube("DIMENSION_UNIQUE_NAME", "HIERARCHY_UNIQUE_NAME",
			"LEVEL_NAME", "LEVEL_UNIQUE_NAME", "LEVEL_ORIGIN", "CUBE_SOURCE", "LEVEL_VISIBILITY"),
		columns: inCube(
			text("DIMENSION_UNIQUE_NAME", dimensionName),
			text("HIERARCHY_UNIQUE_NAME", hierarchyName),
			text("LEVEL_NAME", name),
			text("LEVEL_UNIQUE_NAME", uniqueName),
			null("LEVEL_GUID", uuidType),
			text("LEVEL_CAPTION", caption),
			number("LEVEL_NUMBER", uintType, ordinal),
			number("LEVEL_CARDINALITY", uintType, func(o *object) int { return o.level.Count }),
			number("LEVEL_TYPE", intType, func(o *object) int64 {
				if o.level.All {
					return soap.AllLevel
				}
				return soap.LevelType(o.level.Period)
			}),
			text("DESCRIPTION", description),
			constant("CUSTOM_ROLLUP_SETTINGS", intType, 0),
			constant("LEVEL_UNIQUE_SETTINGS", intType, 0),
			flag("LEVEL_IS_VISIBLE", visible),
			null("LEVEL_ORDERING_PROPERTY", stringType),
			number("LEVEL_DBTYPE", intType, func(o *object) int64 { return soap.DataType(o.level.KeyType) }),
			null("LEVEL_MASTER_UNIQUE_NAME", stringType),
			null("LEVEL_NAME_SQL_COLUMN_NAME", stringType),
			null("LEVEL_KEY_SQL_COLUMN_NAME", stringType),
			null("LEVEL_UNIQUE_NAME_SQL_COLUMN_NAME", stringType),
			null("LEVEL_ATTRIBUTE_HIERARCHY_NAME", stringType),
			constant("LEVEL_KEY_CARDINALITY", ushortType, 1),
			number("LEVEL_ORIGIN", ushortType, origin),
		),
		objects: under(under(eachCube, hierarchiesIn), levelsIn),
	}
}

func isMeasures(o *object) bool { return o.dimension == &o.cube.Dimensions[0] }

func dimensionType(o *object) int {
	switch {
	case isMeasures(o):
		return soap.MeasureDimension
	case o.dimension.Time:
		return soap.TimeDimension
	}
	return soap.OtherDimension
}

func defaultHierarchy(o *object) string {
	if len(o.dimension.Hierarchies) == 0 {
		return ""
	}
	return o.dimension.Hierarchies[0].UniqueName
}

func cardinality(h *olap.HierarchyInfo) (n int) {
	for _, level := range h.Levels {
		n += level.Count
	}
	return n
}

func structure(o *object) int {
	switch {
	case o.hierarchy.ParentChild:
		return soap.UnbalancedStructure
	case o.hierarchy.Ragged:
		return soap.RaggedStructure
	}
	return 0
}

// origin tells a client whether to treat a hierarchy as an attribute or as a tree.
func origin(o *object) int64 {
	switch {
	case o.hierarchy == nil, o.hierarchy.ParentChild:
		return soap.UserOrigin | soap.AttributeOrigin
	case o.hierarchy.Attribute, isMeasures(o):
		return soap.AttributeOrigin
	}
	return soap.UserOrigin
}
