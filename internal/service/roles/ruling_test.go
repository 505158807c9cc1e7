package roles_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
)

func measuresOf(cube string) string { return "SELECT Measures.AllMembers ON 0 FROM " + cube }

func tryFrance(u user, cube string) {
	u.Helper()
	u.sees("SELECT {Measures.Pay, Measures.Stock} ON 0 FROM "+cube, "Pay=3 Stock=300")
	u.sees("SELECT Geo.Members ON 0 FROM "+cube, "All=3 France=3 Lyon=2 Paris=1")
	u.lacks("SELECT Measures.Cost ON 0 FROM "+cube, "SELECT Measures.Margin ON 0 FROM "+cube)
	u.neverSees(u.table("DRILLTHROUGH SELECT Measures.Pay ON 0 FROM "+cube)+u.table("SELECT * FROM $SYSTEM.MDSCHEMA_MEMBERS"),
		"USA", "Cost")
}

func TestIncludedObjectsKeepTheirRules(t *testing.T) {
	for name, f := range map[string]*firm{"built": newFirm(t, ""), "format 1": firmOfFormat1(t)} {
		t.Run(name, func(t *testing.T) {
			f.throughEachDoor(t, "France", "Both", func(u user) { tryFrance(u, "Both") })
			f.throughEachDoor(t, "France", "", func(u user) {
				tryFrance(u, "Outer")
				u.sees("SELECT Measures.Pay ON 0 FROM Bare", "Pay=3") // which lacks the dimension that the rule is on
				u.lacks("SELECT Measures.Cost ON 0 FROM Bare", "SELECT Measures.Margin ON 0 FROM Bare")
				u.sees(`WITH MEMBER Measures.X AS LookupCube("Outer", "Measures.Pay") SELECT Measures.X ON 0 FROM Stock`, "X=3")
			})
			f.throughEachDoor(t, "NoPay", "", func(u user) {
				u.sees(measuresOf("Outer"), "Stock=300")
				u.sees("SELECT Staff.Org.Chief ON 0 FROM Both", "Chief=300")
				u.lacks("SELECT Geo.Members ON 0 FROM Both", "SELECT Bosses ON 0 FROM Both", "SELECT FROM Bare", "SELECT FROM Again")
			})
		})
	}
}

func TestAFileOfFormat1KeepsItsGuardsWhenItIsRefreshed(t *testing.T) {
	f := firmOfFormat1(t)
	f.rewrite(t, "pay.csv", func(rows string) string { return rows + "1,USA,Paris,Actual,64,0\n" })
	_, err := localcube.Refresh(t.Context(), f.path, localcube.ProcessOptions{Location: f.dir})
	succeeds(t, err)
	connect(t, f.path, "").sees(totalPay, "Pay=95")
	tryFrance(connect(t, f.ws(), "France"), "Outer")
}

func TestTheRulesOfAnIncludingCubeNarrowFurther(t *testing.T) {
	f := newFirm(t, `
  - name: Narrow
    cubes:
      - {cube: Pay, denyMeasures: [Cost],
          dimensions: [{dimension: Geo, members: [{allow: "[Geo].[France]"}]}, {dimension: Staff, hierarchy: Units, bottomLevel: Dept}]}
      - {cube: Both, onlyMeasures: [Pay, Cost],
          dimensions: [{dimension: Geo, members: [{allow: "[Geo].[USA]"}, {allow: "[Geo].[France].[Lyon]"}]}]}
      - {cube: Outer}
  - {name: OnlyBoth, cubes: [{cube: Both}]}
  - {name: NoPlan, cubes: [{cube: Pay, dimensions: [{dimension: Plan, deny: true}]}, {cube: Bare}]}`)
	narrow := connect(t, f.ws(), "Narrow")
	narrow.sees(totalPay, "Pay=3")
	for _, cube := range []string{"Both", "Outer"} {
		narrow.sees(measuresOf(cube), "Pay=2")
		narrow.lacks("SELECT Staff.Units.Who.Members ON 0 FROM " + cube)
	}
	connect(t, f.ws(), "OnlyBoth").sees("SELECT Measures.Cost ON 0 FROM Both", "Cost=310")
	connect(t, f.ws(), "NoPlan").sees("SELECT Measures.Pay ON 0 FROM Bare", "Pay=31") // and not the forecast too
	connect(t, f.ws(), "Narrow,OnlyBoth").sees("SELECT Measures.Cost ON 0 FROM Both", "Cost=310")
	connect(t, f.ws(), "France,NoPay").sees("SELECT {Measures.Pay, Measures.Stock} ON 0 FROM Both", "Pay=3 Stock=300")
}

func TestARuleHoldsWhereADimensionIsPresentedOtherwise(t *testing.T) {
	f := newFirm(t, `  - {name: Sales, allCubes: true, cubes: [{cube: Stock, dimensions: [{dimension: `+
		`Staff, members: [{allow: "[Staff].[Units].[Sales]"}]}]}]}`,
		"{name: Both, include", "{name: Both, dimensions: [{name: Staff, caption: People}], include")
	connect(t, f.path, "Sales").sees("SELECT Staff.Dept.Members ON 0 FROM Both WHERE Measures.Stock", "All=200 Sales=200")
}

func TestAllCubesDoesNotShowGuardedFactsAgain(t *testing.T) {
	f := newFirm(t, `
  - {name: Asked, allCubes: true, cubes: [{cube: Pay, deny: true}, {cube: Again}]}
  - {name: NoBoth, allCubes: true, cubes: [{cube: Both, deny: true}]}
  - {name: OnBoth, allCubes: true, cubes: [{cube: Both, denyMeasures: [Cost]}]}`,
		"name: Again\n    from: pay", "name: Again\n    from: pay.csv")
	f.throughEachDoor(t, "France", "", func(u user) { u.lacks("SELECT FROM Again") })
	connect(t, firmOfFormat1(t).ws(), "France").lacks("SELECT FROM Again")
	if want := "role France does not show cube Again, which reads the facts that the role guards in cube Pay"; !strings.Contains(
		f.warnings, want) {
		t.Errorf("the build warns: %s", f.warnings)
	}
	connect(t, f.path, "Asked").sees(measuresOf("Again"), "Spent=630")
	connect(t, f.path, "NoBoth").sees(totalPay, "Pay=31")
	connect(t, f.path, "NoBoth").lacks("SELECT FROM Outer")
	connect(t, f.path, "OnBoth").lacks("SELECT FROM Pay", "SELECT FROM Bare", "SELECT Measures.Cost ON 0 FROM Outer")
}

// They are no hidden member's facts: the cube gives the same value for each member.
func TestFactsWithNoLinkToARuledDimensionShow(t *testing.T) {
	newFirm(t, "").throughEachDoor(t, "France", "Pay", func(u user) {
		u.sees("SELECT {Measures.Target, Measures.Rate} ON 0 FROM Pay", "Target=1000 Rate=3")
	})
}

const mondrianFirm = `<Schema name="Firm">
  <Cube name="Pay">
    <Table name="pay"/>
    <Dimension name="Geo">
      <Hierarchy hasAll="true"><Level name="Country" column="country"/><Level name="Town" column="town"/></Hierarchy>
      <Hierarchy name="Towns" hasAll="true"><Level name="Town" column="town"/></Hierarchy>
    </Dimension>
    <Measure name="Pay" column="pay" aggregator="sum"/>
    <Measure name="Cost" column="cost" aggregator="sum"/>
  </Cube>
  <VirtualCube name="Virtual">
    <VirtualCubeDimension cubeName="Pay" name="Geo"/>
    <VirtualCubeMeasure cubeName="Pay" name="[Measures].[Pay]"/>
    <VirtualCubeMeasure cubeName="Pay" name="[Measures].[Cost]"/>
  </VirtualCube>
  <Role name="Key">
    <SchemaGrant access="all">
      <CubeGrant cube="Pay" access="all">
        <HierarchyGrant hierarchy="[Measures]" access="custom"><MemberGrant member="[Measures].[Pay]" access="all"/></HierarchyGrant>
        <HierarchyGrant hierarchy="[Geo]" access="custom" rollupPolicy="partial">
            <MemberGrant member="[Geo].[USA].&amp;[ab]" access="all"/></HierarchyGrant>
      </CubeGrant>
    </SchemaGrant>
  </Role>
  <Role name="Granted">
    <SchemaGrant access="none">
      <CubeGrant cube="Pay" access="all">
        <HierarchyGrant hierarchy="[Geo.Towns]" access="none"/>
        <HierarchyGrant hierarchy="[Geo]" access="all"/>
      </CubeGrant>
    </SchemaGrant>
  </Role>
</Schema>`

func TestMondriansRolesNameKeysAndGuardVirtualCubes(t *testing.T) {
	f := copyFirm(t)
	f.path = filepath.Join(f.dir, "firm.cub")
	f.rewrite(t, "firm.xml", func(string) string { return mondrianFirm })
	succeeds(t, f.build(t, "firm.xml"))
	connect(t, f.path, "Key").sees(measuresOf("Virtual"), "Pay=8")
	connect(t, f.path, "Granted").sees("SELECT Geo.France.Children ON 0 FROM Pay", "Lyon=2 Paris=1")
}
