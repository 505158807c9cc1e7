package discover

import (
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// The bits of PROPERTY_TYPE.
const (
	memberProperty = 1
	cellProperty   = 2
)

// CellProperty describes a property of cells.
type CellProperty struct {
	Name     string
	Element  string // its name in a multidimensional result
	Type     string // in XML Schema; "" for any
	dataType int64  // in OLE DB
}

// CellProperties lists the properties that CELL PROPERTIES may name.
func CellProperties() []CellProperty {
	const variant, wideText, unsigned, short, signed = 12, 130, 19, 18, 3
	return []CellProperty{
		{"VALUE", "Value", "", variant},
		{"FORMATTED_VALUE", "FmtValue", stringType, wideText},
		{"FORMAT_STRING", "FormatString", stringType, wideText},
		{"LANGUAGE", "Language", uintType, unsigned},
		{"BACK_COLOR", "BackColor", uintType, unsigned},
		{"FORE_COLOR", "ForeColor", uintType, unsigned},
		{"FONT_FLAGS", "FontFlags", intType, signed},
		{"FONT_NAME", "FontName", stringType, wideText},
		{"FONT_SIZE", "FontSize", ushortType, short},
		{"CELL_ORDINAL", "CellOrdinal", uintType, unsigned},
	}
}

// memberProperties leaves out the properties that every member has, such as
// its name: Excel asks for all that are listed, and then cannot drill down.
func memberProperties() *table {
	inLevel := func(name string, value func(*object) string) column {
		return optional(name, func(o *object) string {
			if o.level == nil {
				return ""
			}
			return value(o)
		})
	}
	return &table{
		name: "MDSCHEMA_PROPERTIES", guid: "c8b522dd-5cf3-11ce-ade5-00aa0044773d", doc: "The properties of members and of cells.",
		restrictions: byCube("DIMENSION_UNIQUE_NAME", "HIERARCHY_UNIQUE_NAME", "LEVEL_UNIQUE_NAME", memberRestriction,
			"PROPERTY_NAME", "PROPERTY_TYPE", "PROPERTY_CONTENT_TYPE", "PROPERTY_ORIGIN", "CUBE_SOURCE", "PROPERTY_VISIBILITY"),
		columns: []column{
			inLevel("CATALOG_NAME", catalogName),
			null("SCHEMA_NAME", stringType),
			inLevel("CUBE_NAME", func(o *object) string { return o.cube.Name }),
			inLevel("DIMENSION_UNIQUE_NAME", dimensionName),
			inLevel("HIERARCHY_UNIQUE_NAME", hierarchyName),
			inLevel("LEVEL_UNIQUE_NAME", func(o *object) string { return o.level.UniqueName }),
			null(memberRestriction, stringType),
			number("PROPERTY_TYPE", shortType, propertyType),
			text("PROPERTY_NAME", name),
			text("PROPERTY_CAPTION", caption),
			typed("DATA_TYPE", ushortType, func(o *object) olap.Value { return o.fields[0] }),
			null("CHARACTER_MAXIMUM_LENGTH", uintType),
			null("CHARACTER_OCTET_LENGTH", uintType),
			null("NUMERIC_PRECISION", ushortType),
			null("NUMERIC_SCALE", shortType),
			text("DESCRIPTION", description),
			constant("PROPERTY_CONTENT_TYPE", shortType, 0),
			null("SQL_COLUMN_NAME", stringType),
			null("LANGUAGE", ushortType),
			number("PROPERTY_ORIGIN", ushortType, origin),
			null("PROPERTY_ATTRIBUTE_HIERARCHY_NAME", stringType),
			inLevel("PROPERTY_CARDINALITY", func(*object) string { return "MANY" }),
			null("MIME_TYPE", stringType),
			flag("PROPERTY_IS_VISIBLE", visible),
		},
		objects: func(q *query) ([]object, error) {
			objects, err := under(under(under(eachCube, hierarchiesIn), levelsIn), propertiesIn)(q)
			if mask, _ := maskOf(q.restrictions["PROPERTY_TYPE"]); mask == cellProperty { // they are the same in every cube
				delete(q.restrictions, "CATALOG_NAME")
				delete(q.restrictions, "CUBE_NAME")
			}
			for _, p := range CellProperties() {
				named := &olap.Named{Label: olap.Label{Name: p.Name}}
				objects = append(objects, object{place: &place{}, named: named, fields: []olap.Value{olap.IntValue(p.dataType)}})
			}
			return objects, err
		},
	}
}

func propertiesIn(_ *query, at place) (objects []object, err error) {
	for _, p := range at.level.Properties {
		objects = append(objects, object{
			place: &at, named: &olap.Named{Label: p.Label}, fields: []olap.Value{olap.IntValue(soap.DataType(p.Type))},
		})
	}
	return objects, nil
}

func propertyType(o *object) int64 {
	if o.level == nil {
		return cellProperty
	}
	return memberProperty
}
