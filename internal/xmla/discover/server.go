package discover

import (
	"cmp"
	"strings"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// protocolLevel is the release of Analysis Services whose XMLA we speak. Clients
// choose their requests by it, so it is not the version of this module.
const protocolLevel = "10.50.1600.1"

func texts(fields ...string) []olap.Value {
	values := make([]olap.Value, len(fields))
	for i, field := range fields {
		values[i] = textOrNull(field)
	}
	return values
}

func dataSources() *table {
	return &table{
		name: "DISCOVER_DATASOURCES", guid: "06c03d41-f66d-49f3-b1b8-987f7af4cf18", doc: "The server itself.",
		restrictions: []string{"DataSourceName", "URL", "ProviderName", "ProviderType", "AuthenticationMode"},
		columns: listed("DataSourceName", stringType, "DataSourceDescription", stringType, "URL", stringType,
			"DataSourceInfo", stringType, "ProviderName", stringType, "ProviderType", stringType, "AuthenticationMode", stringType),
		objects: func(q *query) ([]object, error) {
			mode := "Unauthenticated"
			if q.server.Authenticated {
				mode = "Authenticated"
			}
			return list(texts(soap.Provider, "pivotkit MDX engine", q.server.URL, soap.Provider, soap.Provider, "MDP", mode))(q)
		},
	}
}

func properties() *table {
	return &table{
		name: "DISCOVER_PROPERTIES", guid: "4b40adfb-8b09-4758-97bb-636e8ae97bcf",
		doc:          "The properties that a request may set, and what the server can do.",
		restrictions: []string{"PropertyName"},
		columns: listed("PropertyName", stringType, "PropertyDescription", stringType, "PropertyType", stringType,
			"PropertyAccessType", stringType, "IsRequired", booleanType, "Value", stringType),
		objects: func(q *query) ([]object, error) { return list(propertyRows(q.server)...)(q) },
	}
}

// propertyRows must advertise only what works: Excel writes its MDX by them.
func propertyRows(server *Server) [][]olap.Value {
	const read, write, both = "Read", "Write", "ReadWrite"
	row := func(name, kind, access, value, doc string) []olap.Value {
		return append(texts(name, doc, kind, access), olap.BoolValue(false), olap.TextValue(value))
	}
	catalog := cmp.Or(server.Catalog, cmp.Or(server.Catalogs...))
	return [][]olap.Value{
		row("Catalog", "string", both, catalog, "The database to use."),
		row("Content", "string", write, "SchemaData", "None, Schema, Data or SchemaData."),
		row("Format", "string", write, "Native", "Native, Multidimensional or Tabular."),
		row("AxisFormat", "string", write, "TupleFormat", "TupleFormat is the only one."),
		row("BeginRange", "int", write, "-1", "The ordinal of the first cell to return."),
		row("EndRange", "int", write, "-1", "The ordinal of the last cell to return."),
		row("Timeout", "int", both, "0", "The seconds that a request may take."),
		row("LocaleIdentifier", "int", both, "1033", "The locale of formatted values."),
		row("Roles", "string", both, "", "Those of the user's roles to apply, with commas between."),
		row("CustomData", "string", both, "", "What the function CustomData returns."),
		row("MdxMissingMemberMode", "string", write, "Default", "Default, Error or Ignore."),
		row("ImpactAnalysis", "boolean", write, "false", "List what processing would change, and change nothing."),
		row("DataSourceInfo", "string", both, soap.Provider, "The one data source."),
		row("UserName", "string", read, server.User, "Who is asking."),
		row("ServerName", "string", read, soap.Provider, "The server's name."),
		row("ProviderName", "string", read, soap.Provider, "The provider's name."),
		row("ProviderVersion", "string", read, protocolLevel, "The release of Analysis Services whose XMLA is spoken."),
		row("DBMSVersion", "string", read, protocolLevel, "The same as ProviderVersion."),
		row("ProviderType", "int", read, "6", "Multidimensional and tabular results."),
		row("StateSupport", "string", read, "Sessions", "Sessions are kept."),
		row("MDXSupport", "string", read, "Core", "The level of MDX."),
		row("MdpropFlatteningSupport", "int", read, "1", "Any result can be flattened."),
		row("MdpropNamedLevels", "int", read, "3", "Levels have names and numbers."),
		row("MdpropMdxSubqueries", "int", read, "7", "Subselects of any shape, visual or not."),
		row("MdpropMdxDrillFunctions", "int", read, "3", "The drill functions take a hierarchy and work on tuples."),
		row("MdpropMdxFormulas", "int", read, "31", "Members and sets, in WITH and for a session."),
		row("MdpropMdxNamedSets", "int", read, "15", "Named sets, static or dynamic, with folders and captions."),
		row("MdpropMdxDdlExtensions", "int", read, "0", "No session cubes. Every query reads the current data."),
		row("MdpropMdxCaseSupport", "int", read, "3", "Simple and searched CASE."),
		row("MdpropMdxDescFlags", "int", read, "7", "Descendants takes BEFORE, AFTER and SELF."),
		row("MdpropMdxMemberFunctions", "int", read, "15", "The member functions."),
		row("MdpropMdxSlicer", "int", read, "2", "The slicer may hold several tuples."),
		row("MdpropMdxNonMeasureExpressions", "int", read, "0", "Any hierarchy may have calculated members."),
	}
}

func schemaRowsets() *table {
	columns := listed("SchemaName", stringType,
		"SchemaGuid", uuidType, "Restrictions", "", "Description", stringType, "RestrictionsMask", ulongType)
	columns[2].Parts = []string{"Name", "Type"}
	return &table{
		name: "DISCOVER_SCHEMA_ROWSETS", guid: "eea0302b-7922-4992-8991-0e605d0e5593", doc: "The rowsets and their restrictions.",
		restrictions: []string{"SchemaName"},
		columns:      columns,
		objects: func(*query) (objects []object, err error) {
			for _, t := range tables() {
				mask := olap.IntValue(1<<len(t.restrictions) - 1)
				objects = append(objects, object{fields: append(texts(t.name, t.guid, t.describeRestrictions(), t.doc), mask)})
			}
			return objects, nil
		},
	}
}

func (t *table) describeRestrictions() string {
	records := make([]string, len(t.restrictions))
	for i, name := range t.restrictions {
		kind := stringType
		if _, isMask := selectors()[name]; isMask {
			kind = ushortType
		}
		if j := t.column(name); j >= 0 {
			kind = t.columns[j].Type
		} else if name == "TREE_OP" {
			kind = intType
		}
		records[i] = name + " " + kind
	}
	return strings.Join(records, ", ")
}

func enumerators() *table {
	var rows [][]olap.Value
	for _, enum := range [][]string{
		{"ProviderType", "MDP"}, {"AuthenticationMode", "Unauthenticated", "Authenticated"},
		{"PropertyAccessType", "Read", "Write", "ReadWrite"}, {"StateSupport", "Sessions"}, {"MDXSupport", "Core"},
		{"Content", "None", "Schema", "Data", "SchemaData"}, {"Format", "Native", "Multidimensional", "Tabular"},
		{"AxisFormat", "TupleFormat"},
	} {
		for _, element := range enum[1:] {
			rows = append(rows, texts(enum[0], "", "string", element, "", element))
		}
	}
	return &table{
		name: "DISCOVER_ENUMERATORS", guid: "55a9e78b-accb-45b4-95a6-94c5065617a7", doc: "The values that properties can have.",
		restrictions: []string{"EnumName"},
		columns: listed("EnumName", stringType, "EnumDescription", stringType, "EnumType", stringType,
			"ElementName", stringType, "ElementDescription", stringType, "ElementValue", stringType),
		objects: list(rows...),
	}
}

func keywords() *table {
	var rows [][]olap.Value
	for word := range strings.FieldsSeq(`AND AS AXIS CACHE CALCULATION CASE CAST CELL CHAPTERS COLUMNS CREATE CUBE CURRENTCUBE
		DIMENSION DISTINCT DRILLTHROUGH DROP ELSE EMPTY END EXISTING EXPLAIN FOR FROM HAVING IN IS MATCHES MAXROWS MEMBER NON NOT
		NULL ON OR PAGES PROPERTIES REFRESH RETURN ROWS SECTIONS SELECT SESSION SET SUBCUBE THEN VISUAL WHEN WHERE WITH XOR`) {
		rows = append(rows, texts(word))
	}
	return &table{
		name: "DISCOVER_KEYWORDS", guid: "1426c443-4cdd-4a40-8f45-572fab9bbaa1",
		doc:          "The words that a name should not be without brackets.",
		restrictions: []string{"Keyword"},
		columns:      listed("Keyword", stringType),
		objects:      list(rows...),
	}
}

func literals() *table {
	const unbounded = -1 // as OLE DB spells it
	row := func(name string, code int64, value string, maxLength int64) []olap.Value {
		return append(texts("DBLITERAL_"+name, value, "", ""), olap.IntValue(maxLength), olap.IntValue(code))
	}
	return &table{
		name: "DISCOVER_LITERALS", guid: "c3ef5ecb-0a07-4665-a140-b075722dbdc2", doc: "How names are quoted.",
		restrictions: []string{"LiteralName"},
		columns: listed("LiteralName", stringType, "LiteralValue", stringType, "LiteralInvalidChars", stringType,
			"LiteralInvalidStartingChars", stringType, "LiteralMaxLength", intType, "LiteralNameEnumValue", intType),
		objects: list(
			row("CATALOG_NAME", 2, "", unbounded), row("CATALOG_SEPARATOR", 3, ".", 1), row("COLUMN_ALIAS", 5, "", unbounded),
			row("COLUMN_NAME", 6, "", unbounded), row("CORRELATION_NAME", 7, "", unbounded), row("PROCEDURE_NAME", 14, "", unbounded),
			row("QUOTE_PREFIX", 15, "[", 1), row("SCHEMA_NAME", 16, "", unbounded), row("TABLE_NAME", 17, "", unbounded),
			row("TEXT_COMMAND", 18, "", unbounded), row("USER_NAME", 19, "", unbounded), row("CUBE_NAME", 21, "", unbounded),
			row("DIMENSION_NAME", 22, "", unbounded), row("HIERARCHY_NAME", 23, "", unbounded), row("LEVEL_NAME", 24, "", unbounded),
			row("MEMBER_NAME", 25, "", unbounded), row("PROPERTY_NAME", 26, "", unbounded), row("SCHEMA_SEPARATOR", 27, ".", 1),
			row("QUOTE_SUFFIX", 28, "]", 1),
		),
	}
}

func providerTypes() *table {
	var rows [][]olap.Value
	for t := olap.Text; t <= olap.Date; t++ {
		rows = append(rows, []olap.Value{
			olap.TextValue(strings.ToUpper(t.String())), olap.IntValue(soap.DataType(t)), olap.BoolValue(true), olap.BoolValue(true),
		})
	}
	return &table{
		name: "DBSCHEMA_PROVIDER_TYPES", guid: "c8b5222c-5cf3-11ce-ade5-00aa0044773d", doc: "The types of values.",
		restrictions: []string{"DATA_TYPE", "BEST_MATCH"},
		columns:      listed("TYPE_NAME", stringType, "DATA_TYPE", ushortType, "IS_NULLABLE", booleanType, "BEST_MATCH", booleanType),
		objects:      list(rows...),
	}
}
