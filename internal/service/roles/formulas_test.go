package roles_test

import (
	"fmt"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/localcube"
)

const tellingFormulas = `calculated:
      - {name: Commented, mdx: "Measures.Pay /* but for the USA */ * 2 -- and its Cost"}
      - {name: ByName, mdx: 'IIf(Geo.CurrentMember.Name = "usa", 0, 1)'}
      - {name: ByPath, mdx: 'StrToValue("(Measures.Pay, [Geo].[USA])")'}
      - {name: ByKey, mdx: 'StrToValue("(Measures.Pay, [Geo].&[USA])")'}
      - {name: ByMeasure, mdx: 'StrToValue("Measures.Cost")'}
      - {name: ByFormula, mdx: 'StrToValue("[Measures].[Margin]")'}
      - {name: ByCube, mdx: 'LookupCube("Again", "1")'}
      - {name: ByChild, mdx: '(Measures.Pay, Geo.CurrentMember.[USA])'}
      - {name: Visible, mdx: 'IIf(Geo.CurrentMember.Name = "Paris", "Cost", "other")'}
      - {name: Bare, mdx: 'Staff.Org.CurrentMember.[Wage]'}
`

const tellingScript = `script: |
      -- The USA pays double.
      SCOPE(Measures.Pay, Filter(Geo.Country.Members, Geo.CurrentMember.Name <> "USA")); THIS = 7; END SCOPE;
      SCOPE(Measures.Rate); THIS = IIf(Geo.CurrentMember.Name = "USA", 2, 1); END SCOPE;
`

func TestFormulasDoNotTellOfWhatIsHidden(t *testing.T) {
	f := newFirm(t, "", "calculated:\n", tellingFormulas, "script: |\n", tellingScript,
		"measures: [{name: Stock, sum: stock}]", "measures: [{name: Stock, sum: stock}]\n    script: 'CALCULATE; /* as in the USA */'")
	f.throughEachDoor(t, "France", "Pay", func(u user) {
		u.sees("SELECT {Measures.Commented, Measures.Visible, Measures.Rate} ON 0 FROM Pay WHERE Geo.France",
			"Commented=14 Visible=other Rate=hidden")
		for _, name := range []string{"ByName", "ByPath", "ByKey", "ByMeasure", "ByFormula", "ByCube", "ByChild"} {
			u.lacks("SELECT Measures." + name + " ON 0 FROM Pay")
		}
		u.neverSees(u.table("SELECT * FROM $SYSTEM.MDSCHEMA_MEASURES"), "USA", "usa", "Again", "Margin")
	})
	connect(t, f.path, "NoSalary").lacks("SELECT Measures.Bare ON 0 FROM Pay")

	// A client of the sync protocol gets this schema.
	file, err := localcube.Open(f.path, localcube.OpenOptions{})
	succeeds(t, err)
	t.Cleanup(func() { succeeds(t, file.Close()) })
	schema := olaptest.Pin(t, roles.Restrict(file, []string{"France"})).Schema()
	user{T: t}.neverSees(fmt.Sprint(schema), "USA", "usa", "Again", "Margin")
}
