package localcube_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
)

const smallYAML = `cubes:
  - name: Sales
    from: sales
    dimensions:
      - name: Geo
        levels:
          - {name: Country, column: country}
    measures:
      - {name: Units, sum: units, format: "#,##0"}
`

const smallSchema = `<Schema name="Shop">
  <Dimension name="Item">
    <Hierarchy hasAll="true" primaryKey="id" primaryKeyTable="item">
      <Join leftKey="kind_id" rightKey="id"><Table name="item"/><Table name="kind"/></Join>
      <Level name="Kind" table="kind" column="name"/>
      <Level name="Item" table="item" column="id" nameColumn="name"><Property name="Size" column="size"/></Level>
    </Hierarchy>
  </Dimension>
  <Cube name="Sales">
    <Table name="sales"/>
    <DimensionUsage name="Bought" source="Item" foreignKey="item_id"/>
    <Measure name="Units" column="units" aggregator="sum" formatString="#,##0"/>
    <Measure name="Buyers" column="buyer" aggregator="distinct-count"/>
    <CalculatedMember name="Twice" dimension="Measures" formula="2 * [Measures].[Units]"/>
  </Cube>
  <UserDefinedFunction name="F" className="x.F"/>
</Schema>`

func inlineKind(kind, value string) string {
	return `<InlineTable alias="kind"><ColumnDefs><ColumnDef name="id" type="` + kind + `"/></ColumnDefs>` +
		`<Rows><Row><Value column="id">` + value + `</Value></Row></Rows></InlineTable>`
}

func TestAnInlineValueStaysTextInEveryDialect(t *testing.T) {
	def, err := localcube.ParseDefinition("d.xml",
		[]byte(strings.Replace(smallSchema, `<Table name="kind"/>`, inlineKind("String", `a\'b`), 1)))
	if err != nil {
		t.Fatal(err)
	}
	if kind := def.Tables[0]; kind.SQL != `SELECT 'a\''b' AS "id"` || kind.Dialects["mysql"] != `SELECT 'a\\''b' AS "id"` {
		t.Errorf("got %s and %v", kind.SQL, kind.Dialects)
	}
}

func TestMistakesInADefinitionNameTheirLine(t *testing.T) {
	for _, c := range []struct{ text, old, new, want string }{
		{smallYAML, "sum:", "summ:", `d:9: a measure has no key "summ"; did you mean "sum"?`},
		{smallYAML, `"#,##0"}`, `"#,##0", min: units}`, "d:9: "},
		{smallYAML, "column: country", "column: country, period: eon", `d:7: `},
		{smallYAML, "    from: sales", "\tfrom: sales", "d:3: this is not valid YAML"},
		{smallYAML, "name: Geo", "name: Measures", "d:5: a dimension cannot be called Measures"},
		{smallYAML, "        levels:", "        from: geo\n        levels:", `d:5: dimension "Geo" needs a "key"`},
		{smallYAML, "    measures:", "    calculated: [{name: X, mdx: 1 +}]\n    measures:", "d:8: "},
		{smallSchema, `aggregator="sum"`, `aggregator="mode"`, `d:12: aggregator="mode" on <Measure> is none of`},
		{smallSchema, `source="Item"`, `source="Iten"`, `d:11: `},
		{smallSchema, `<Table name="kind"/>`, inlineKind("Numeric", "NaN"), `d:4: "NaN" is not a number`},
		{smallSchema, "</Cube>", "</Cub>", "d:15: "},
		{smallSchema, `name="Shop"`, `name="Shop" metamodelVersion="4.0"`, "d:1: this is a Mondrian 4 schema"},
	} {
		if _, err := localcube.ParseDefinition("d", []byte(strings.Replace(c.text, c.old, c.new, 1))); err == nil ||
			!strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestASchemaBecomesYAMLThatReadsBackTheSame(t *testing.T) {
	def, err := localcube.ParseDefinition("d.xml", []byte(smallSchema))
	if err != nil {
		t.Fatal(err)
	}
	if len(def.Warnings) != 1 || !strings.HasPrefix(def.Warnings[0], "d.xml:16: ") {
		t.Errorf("the warnings are %q", def.Warnings)
	}
	def.Warnings = nil
	text := localcube.FormatDefinition(def)
	for _, want := range []string{"dialect: mondrian", "use: Item", "via: item_id", "table: kind",
		"distinctCount: buyer", `format: "#,##0"`, "2 * [Measures].[Units]"} {
		if !bytes.Contains(text, []byte(want)) {
			t.Errorf("there is no %s in\n%s", want, text)
		}
	}
	again, err := localcube.ParseDefinition("d.yaml", text)
	if err != nil || !bytes.Equal(localcube.FormatDefinition(again), text) {
		t.Errorf("read back as %+v, %v, from\n%s", again, err, text)
	}
}

func FuzzDefinition(f *testing.F) {
	f.Add([]byte(smallYAML))
	f.Add([]byte(smallSchema))
	f.Fuzz(func(t *testing.T, data []byte) {
		def, err := localcube.ParseDefinition("d", data)
		if err != nil {
			return
		}
		text := localcube.FormatDefinition(def)
		if _, err := localcube.ParseDefinition("d", text); err != nil {
			t.Errorf("%v in\n%s", err, text)
		}
	})
}
