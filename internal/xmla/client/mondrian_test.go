package client

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

func dialMondrian(t *testing.T) *Client {
	t.Helper()
	url := os.Getenv("PIVOT_TEST_MONDRIAN")
	if url == "" {
		t.Skip("set PIVOT_TEST_MONDRIAN to the XMLA URL of a Mondrian that serves FoodMart")
	}
	return connect(t, url, Options{})
}

func TestMondrianStatements(t *testing.T) {
	c := dialMondrian(t)
	const text = `WITH MEMBER Measures.Echo AS '@text' MEMBER Measures.Twice AS @n * 2
		MEMBER Measures.Bad AS Gender.CurrentMember.Properties("none")
		SELECT {Measures.Echo, Measures.Twice, Measures.Bad} ON 0, [Store].[USA].[OR] ON 1 FROM Sales;`
	params := map[string]olap.Value{"TEXT": olap.TextValue(`it's "<so>"`), "n": olap.IntValue(-4)}
	result, err := c.Execute(t.Context(), statementOf(text, params))
	if err != nil {
		t.Fatal(err)
	}
	if got := result.At(0, 0).Value; got != params["TEXT"] {
		t.Errorf("the text came back as %q", got)
	}
	if got := result.At(1, 0).Value.Float(); got != -8 {
		t.Errorf("twice -4 = %v", got)
	}
	if got := result.At(2, 0); got.Err == nil || !got.Value.IsEmpty() {
		t.Errorf("the failed cell is %+v", got)
	}
	if m := result.Axes[1].Tuples[0][0]; m.Name != "OR" || m.Parent != "[Store].[USA]" || m.Hierarchy != "[Store]" {
		t.Errorf("the row is %+v", m)
	}
	for text, kind := range map[string]error{"SELECT FRO": olap.ErrSyntax, "SELECT [Nobody].[X] ON 0 FROM Sales": olap.ErrUnknownName} {
		if _, err := c.Execute(t.Context(), statementOf(text, nil)); !errors.Is(err, kind) {
			t.Errorf("%s: %v, want %v", text, err, kind)
		}
	}
}

func TestMondrianMetadata(t *testing.T) {
	c := dialMondrian(t)
	cube, err := c.Cube(t.Context(), "sales")
	if err != nil {
		t.Fatal(err)
	}
	if cube.Dimensions[0].Name != "Measures" || cube.Measures[0].Name != "Unit Sales" {
		t.Errorf("the cube starts with %s and %s", cube.Dimensions[0].Name, cube.Measures[0].Name)
	}
	for want, q := range map[string]olap.MemberQuery{
		"All Stores,Canada,BC,Vancouver": {Of: "Store", Limit: 4},
		"All Stores,USA,CA,WA":           {Of: "[Store].[USA].[OR]", Relatives: olap.Ancestors | olap.Siblings},
		"San Diego,San Francisco":        {Of: "[Store].[Store City]", Search: "sán", Prefix: true, Offset: 1},
	} {
		q.Cube = "Sales"
		members, err := c.Members(t.Context(), q)
		var names []string
		for _, m := range members {
			names = append(names, m.Name)
		}
		if got := strings.Join(names, ","); got != want || err != nil {
			t.Errorf("%+v: %s, %v; want %s", q, got, err, want)
		}
	}
	members, err := c.Members(t.Context(), olap.MemberQuery{Cube: "Sales", Of: "[Store].[Store Name]", Search: "HQ", Properties: true})
	if err != nil || len(members) != 1 || members[0].Properties["Store Type"].String() != "HeadQuarters" {
		t.Errorf("properties: %v, %v", members, err)
	}
	members, err = c.Members(t.Context(), olap.MemberQuery{
		Cube: "Sales Ragged", Of: "[Store].[Store Name]", Search: "Store 22", Properties: true,
	})
	if err != nil || len(members) != 1 || members[0].Properties["Store Type"].String() != "Small Grocery" {
		t.Errorf("properties below a gap: %v, %v", members, err)
	}
	functions, err := c.Functions(t.Context())
	if !slices.ContainsFunc(functions, func(f olap.FunctionInfo) bool { return f.Name == "Head" }) {
		t.Errorf("no function Head: %v", err)
	}
}
