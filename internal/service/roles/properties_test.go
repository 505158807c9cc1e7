package roles_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// property returns the query for a property of some members of a hierarchy of Staff.
func property(hierarchy, name, members string) string {
	return fmt.Sprintf(`WITH MEMBER Measures.P AS Staff.%[1]s.CurrentMember.Properties("%[2]s") SELECT %[3]s ON 0 `+
		`FROM Pay WHERE Measures.P`, hierarchy, name, members)
}

const (
	chiefAndMid = "{Staff.Org.Chief, Staff.Org.Chief.Mid}"
	departments = "Staff.Dept.Dept.Members"
)

// listedProperties returns what DIMENSION PROPERTIES and the list of members tell of a hierarchy of Staff.
func (u user) listedProperties(hierarchy, name string) (text string) {
	u.Helper()
	for _, tuple := range u.ask(fmt.Sprintf("SELECT Staff.%s.Members DIMENSION PROPERTIES [%s] ON 0 FROM Pay",
		hierarchy, name)).Axes[0].Tuples {
		text += fmt.Sprintln(tuple[0].Name, tuple[0].Properties)
	}
	members, err := u.conn.Members(u.Context(), provider.MemberQuery{Cube: "Pay", Of: "[Staff].[" + hierarchy + "]", Properties: true})
	succeeds(u.T, err)
	for _, m := range members {
		text += fmt.Sprintln(m.Name, m.Properties)
	}
	return text + u.table("SELECT * FROM $SYSTEM.MDSCHEMA_MEMBERS")
}

func TestABossWhoIsOnlyAPathHasNoProperties(t *testing.T) {
	f := newFirm(t,
		onPay("Full", `{dimension: Staff, hierarchy: Org, fullTotals: true, members: [{allow: "[Staff].[Org].[Chief].[Mid]"}]}`))
	try := func(u user) {
		u.sees(property("Org", "Wage", chiefAndMid), "Chief=hidden Mid=500")
		u.sees(property("Org", "Salary", chiefAndMid), "Chief=hidden Mid=500")
		u.sees(`WITH MEMBER Measures.P AS Staff.Org.Chief.DataMember.Properties("Wage") SELECT Measures.P ON 0 FROM Pay`, "P=hidden")
		u.sees(`WITH MEMBER Measures.P AS IIf(IsError(Staff.Org.Chief.Wage), 0, 1) SELECT Measures.P ON 0 FROM Pay`, "P=hidden")
		u.sees("SELECT "+chiefAndMid+" ON 0 FROM Pay WHERE Measures.Raised", "Chief=hidden Mid=501")
		u.sees("SELECT "+chiefAndMid+" ON 0 FROM Pay WHERE Measures.Weighted", "Chief=hidden Mid=14")
		for _, set := range []string{"Order(%s, Staff.Org.CurrentMember.Wage, BDESC)", "Filter(%s, Staff.Org.CurrentMember.Wage < 1000)"} {
			mdx := "SELECT " + fmt.Sprintf(set, chiefAndMid) + " ON 0 FROM Pay"
			if _, err := u.conn.Query(u.Context(), mdx); err == nil || !strings.Contains(err.Error(), "the role hides") {
				u.Errorf("%s gives %v", mdx, err)
			}
		}
		listed := u.listedProperties("Org", "Wage")
		u.neverSees(listed+u.listedProperties("Org", "Salary")+u.table("DRILLTHROUGH SELECT Measures.Pay ON 0 FROM Pay"), "9000")
		if !strings.Contains(listed, "Wage:500") {
			u.Errorf("the wage of Mid is not among %s", listed)
		}
	}
	f.throughEachDoor(t, "Mid", "Pay", try)
	f.throughEachDoor(t, "Full", "", try)
	t.Run("a copy of a copy", func(t *testing.T) {
		first := connect(t, connect(t, f.path, "Mid").save("Pay"), "")
		try(connect(t, first.save("Pay"), ""))
	})
}

func TestAParentHasItsOwnAttributeAndNoDescendants(t *testing.T) {
	connect(t, newFirm(t, "").path, "").sees(property("Org", "Dept", chiefAndMid), "Chief=Board Mid=Sales")
}

func TestAPathHasNoPropertiesInAnyHierarchy(t *testing.T) {
	f := newFirm(t, onPay("Low", `{dimension: Staff, hierarchy: Units, topLevel: Who}`)+
		onPay("NotAnn", `{dimension: Staff, hierarchy: Org, members: [{deny: "[Staff].[Org].[Chief].[Ann]"}]}`)+
		onPay("NotChief", `{dimension: Staff, hierarchy: Org, members: [{deny: "[Staff].[Org].[Chief].[Chief]"}]}`))
	f.throughEachDoor(t, "Ann", "Pay", func(u user) {
		u.sees(property("Units", "Budget", "{Staff.Units.Audit, Staff.Units.Audit.Ann}"), "Audit=hidden Ann=hidden")
		u.sees(property("Dept", "Budget", departments), "Audit=hidden")
		u.sees(property("Org", "Wage", "{Staff.Org.Chief, Staff.Org.Chief.Ann}"), "Chief=hidden Ann=600")
		u.neverSees(u.listedProperties("Units", "Budget")+u.listedProperties("Bands", "Budget"), "7200")
	})
	connect(t, f.path, "Audit").sees(property("Dept", "Budget", departments), "Audit=7200")
	connect(t, f.path, "Low").sees(property("Units", "Budget", "Staff.Units.Who.Ann"), "Ann=hidden")
	connect(t, f.path, "NotAnn").sees(property("Dept", "Budget", departments), "Board=77000 Sales=7100")
	connect(t, f.path, "NotAnn").sees(property("Org", "Wage", chiefAndMid), "Chief=9000 Mid=500")
	connect(t, f.path, "NotChief").sees(property("Org", "Wage", chiefAndMid), "Chief=hidden Mid=500")
}

func TestPropertiesAddUpOverRoles(t *testing.T) {
	f := newFirm(t, "")
	connect(t, f.ws(), "Ann,Audit").sees(property("Dept", "Budget", departments), "Audit=7200")
	connect(t, f.ws(), "Ann,Mid").sees(property("Dept", "Budget", departments), "Audit=hidden Sales=7100")
	connect(t, f.ws(), "Mid,France").sees(property("Org", "Wage", chiefAndMid), "Chief=9000 Mid=500")
	// One role shows the chief, and the other shows wages. Neither shows the chief's wage.
	u := connect(t, f.ws(), "Mid,NoSalary")
	u.sees(property("Org", "Wage", chiefAndMid), "Chief=hidden Mid=500")
	u.neverSees(u.listedProperties("Org", "Salary")+u.listedProperties("Bands", "Band"), "9000")
}

func TestASearchDoesNotFindAWithheldProperty(t *testing.T) {
	file, err := localcube.Open(newFirm(t, "").path, localcube.OpenOptions{})
	succeeds(t, err)
	source := roles.Restrict(file, []string{"Mid"})
	t.Cleanup(func() { succeeds(t, source.Close()) })
	snap := olaptest.Pin(t, source)
	found := map[string]int{}
	for l, level := range snap.Schema().Levels {
		for _, wage := range []string{"9000", "500"} {
			if len(level.Properties) > 0 {
				search := olap.Search{Level: olap.LevelID(l), Within: olap.Range{Hi: level.Count}, Text: wage, Limit: 1}
				found[wage] += olaptest.Read(t, snap, olap.Batch{Searches: []olap.Search{search}}).Found[0].Len()
			}
		}
	}
	if found["9000"] != 0 || found["500"] == 0 {
		t.Errorf("the searches find %v", found)
	}
}

func TestAHiddenAttributeShowsNowhereInItsDimension(t *testing.T) {
	f := newFirm(t, onPay("Bands", `{dimension: Staff, hierarchy: Salary, deny: true}, {dimension: Staff, hierarchy: Bands}`)+
		onPay("Coarse", `{dimension: Staff, hierarchy: Bands, bottomLevel: Dept}`))
	try := func(u user) {
		u.sees("SELECT Staff.Bands.Members ON 0 FROM Pay", "All=31 Audit=16 Board=1 Sales=14")
		u.lacks("SELECT Staff.Salary.Members ON 0 FROM Pay", "SELECT Measures.Raised ON 0 FROM Pay",
			"SELECT Staff.Bands.Members DIMENSION PROPERTIES Wage ON 0 FROM Pay")
		u.neverSees(u.table("DRILLTHROUGH SELECT Measures.Pay ON 0 FROM Pay")+u.table("SELECT * FROM $SYSTEM.MDSCHEMA_MEMBERS"), "9000")
		u.neverSees(u.table("SELECT * FROM $SYSTEM.MDSCHEMA_PROPERTIES"), "Wage")
	}
	f.throughEachDoor(t, "NoSalary", "Pay", try)
	try(connect(t, f.path, "Coarse"))
	try(connect(t, firmOfFormat1(t).ws(), "NoSalary"))
	connect(t, f.path, "NoSalary").sees("SELECT "+chiefAndMid+" ON 0 FROM Pay WHERE Measures.Weighted", "Chief=hidden Mid=14")
	connect(t, f.path, "Bands").sees("SELECT Staff.Bands.Board.Children ON 0 FROM Pay", "9000=1")
}
