package roles_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

const totalPay = "SELECT Measures.Pay ON 0 FROM Pay"

// memberRole returns a role with one rule, which allows or denies a member.
func memberRole(role, verb, dimension, member string) string {
	return onPay(role, fmt.Sprintf("{dimension: %s, members: [{%s: %q}]}", dimension, verb, member))
}

// refusal returns why a role lets nobody in.
func refusal(t *testing.T, door, role string) string {
	t.Helper()
	conn, err := provider.Open(t.Context(), "Data Source="+door+";Roles="+role)
	if err == nil {
		defer conn.Close()
		_, err = conn.Query(t.Context(), totalPay)
	}
	if !errors.Is(err, olap.ErrDenied) {
		t.Fatalf("the role %s gives %v on %s; want a denial", role, err, door)
	}
	return err.Error()
}

func TestARuleNamesAMemberByKeyAsAQueryDoes(t *testing.T) {
	cases := []struct {
		dimension, member string
		pay               int
	}{
		{"Staff", "[Staff].[Units].[Sales].&[4]", 8},
		{"Staff", "[Staff].[Units].[All].&[Sales].&[3]", 4},
		{"Staff", "[Staff].[Units].[Who].&[4]", 8},
		{"Staff", "[Staff].[Who].&[4.0]", 8},
		{"Staff", "Staff.Units.&[4]", 8},
		{"Staff", "[Units].&[Sales].[Mid]", 2},
		{"Staff", "[Who].&[5]", 16},
		{"Staff", "[Staff].[Units].[Who].[Ann]", 16},
		{"Staff", "[Staff].[Org].&[2]", 14},
		{"Staff", "[Staff].[Org].[Level 03].&[3]", 4},
		{"Staff", "[Staff].[Org].[Chief].&[2].&[4]", 8},
		{"Staff", "[Staff].[Salary].&[600]", 16},
		{"Staff", "[Staff].[Salary].[Salary].&[600]", 16},
		{"Geo", "[Geo].[Town].&[USA]&[Paris]", 4},
		{"Geo", "[Geo].[Town].&[Paris]&[France]", 1},
		{"Geo", "[Geo].[USA].&[ab]", 8},
		{"Geo", "[Geo].[USA].&[AB]", 16},
	}
	var yaml string
	for i, c := range cases {
		yaml += memberRole(fmt.Sprint("Allow", i), "allow", c.dimension, c.member) +
			memberRole(fmt.Sprint("Deny", i), "deny", c.dimension, c.member)
	}
	f := newFirm(t, yaml)
	for i, c := range cases {
		t.Run(c.member, func(t *testing.T) {
			connect(t, f.path, "").sees(totalPay+" WHERE "+c.member, fmt.Sprint("Pay=", c.pay))
			connect(t, f.path, fmt.Sprint("Allow", i)).sees(totalPay, fmt.Sprint("Pay=", c.pay))
			connect(t, f.path, fmt.Sprint("Deny", i)).sees(totalPay, fmt.Sprint("Pay=", 31-c.pay))
		})
	}
	f.throughEachDoor(t, "Allow0", "Pay", func(u user) {
		u.sees("SELECT Staff.Units.Who.Members ON 0 FROM Pay", "John Smith=8")
		u.lacks("SELECT Staff.Units.Who.&[3] ON 0 FROM Pay")
		if rows := u.ask("DRILLTHROUGH " + totalPay).Table.Rows; len(rows) != 1 {
			u.Errorf("drill-through gives %v", rows)
		}
	})
}

func TestARuleNamesAKeyOfSeveralColumns(t *testing.T) {
	f := newFirm(t, memberRole("Town", "allow", "Geo", "[Geo].[Town].&[USA]&[Paris]"), "[{name: Country}, {name: Town}]",
		"[{name: Country}, {name: Town, columns: [country, town]}]")
	connect(t, f.path, "Town").sees(totalPay, "Pay=4")
}

func TestAnAmbiguousAllowLetsNobodyIn(t *testing.T) {
	f := newFirm(t, memberRole("Case", "allow", "Geo", "[Geo].[USA].[ab]")+memberRole("Paris", "allow", "Geo", "[Geo].[Town].&[Paris]")+
		memberRole("Clerk", "allow", "Staff", "[Staff].[Org].[Chief].[Mid].[John Smith]")+
		memberRole("Lower", "allow", "Geo", "[Geo].&[usa]"))
	for role, want := range map[string]string{
		"John":  "allow one of [Staff].[Units].[Who].&[3], [Staff].[Units].[Who].&[4]",
		"Clerk": "allow one of [Staff].[Org].&[3], [Staff].[Org].&[4]",
		"Case":  "[Geo].[Town].&[AB]",
		"Paris": "allow one of [Geo].[Country].&[France].&[Paris], [Geo].[Country].&[USA].&[Paris]",
		"Lower": "does not exist",
	} {
		for _, door := range []string{f.path, f.ws(), f.xmla()} {
			if got := refusal(t, door, role); !strings.Contains(got, want) {
				t.Errorf("the role %s gives %s; want %s", role, got, want)
			}
		}
	}
	refusal(t, firmOfFormat1(t).path, "John")

	file, err := localcube.Open(f.path, localcube.OpenOptions{})
	succeeds(t, err)
	defer file.Close()
	_, err = roles.ForUser(file, []string{"John"}).Snapshot(t.Context())
	if !errors.Is(err, olap.ErrDenied) || !strings.Contains(err.Error(), "member rule 1 is ambiguous") ||
		strings.ContainsAny(err.Error(), "[34") {
		t.Errorf("a user of the role is told: %v", err)
	}
}

func TestANamesakeWhoIsHiredLaterIsNotAdmitted(t *testing.T) {
	f := newFirm(t, memberRole("ByKey", "allow", "Staff", "[Staff].[Who].&[5]")+
		memberRole("NoAnn", "deny", "Staff", "[Staff].[Units].[Audit].[Ann]"))
	f.rewrite(t, "staff.csv", func(rows string) string { return rows + "0,ANN,1,Audit,7200,700\n" })
	f.rewrite(t, "pay.csv", func(rows string) string { return rows + "0,USA,Paris,Actual,64,0\n" })
	_, err := localcube.Refresh(t.Context(), f.path, localcube.ProcessOptions{})
	succeeds(t, err)
	refusal(t, f.ws(), "Ann")
	connect(t, f.ws(), "ByKey").sees(totalPay, "Pay=16")
	connect(t, f.ws(), "NoAnn").sees(totalPay, "Pay=15")
}

func TestAKeyOfOneHierarchyIsNotTakenForAnothers(t *testing.T) {
	f := newFirm(t, "")
	f.rewrite(t, "firm.yaml", func(text string) string {
		return text + onPay("Astray", `{dimension: Staff, hierarchy: Units, members: [{allow: "[Staff].[Org].&[2]"}]}`)
	})
	if err := f.build(t, "firm.yaml"); err == nil || !strings.Contains(err.Error(), `is not in the hierarchy "Units"`) {
		t.Errorf("the build gives %v", err)
	}
}

func TestAProgramNamesAKey(t *testing.T) {
	f := copyFirm(t)
	def, err := localcube.ReadDefinition(filepath.Join(f.dir, "firm.yaml"))
	succeeds(t, err)
	rule := definition.DimensionRule{Dimension: "Staff", Members: []definition.MemberRule{{Allow: "[Staff].[Who].&[3]"}}}
	def.Roles = []definition.Role{
		{Name: "Three", Cubes: []definition.CubeRule{{Cube: "Pay", Dimensions: []definition.DimensionRule{rule}}}},
	}
	path := filepath.Join(f.dir, "firm.cub")
	_, err = localcube.Build(t.Context(), def, path, localcube.BuildOptions{})
	succeeds(t, err)
	connect(t, path, "Three").sees(totalPay, "Pay=4")
}
