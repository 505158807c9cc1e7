package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/provider"
)

const newer = "error: run pivot refresh"

func TestFactsWithNoPartitionYetCount(t *testing.T) {
	for _, watch := range []string{"", `, versionQuery: "SELECT COUNT(*) FROM f"`} {
		forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
			newShops(db)
			path := build(t, db.Location, sales("partitions: {storage: rolap, by: Date.Month"+watch+"}"))
			conn := open(t, path, db.Location)
			expect(t, conn, grandTotal+" WHERE Date.[Mar 2025]", "∅")
			db.Exec("INSERT INTO f VALUES ('2025-03-03', 'A', 400)")
			expect(t, conn, grandTotal+" WHERE Date.[Mar 2025]", "400")
			expect(t, conn, eachShop, "430 410 20")

			db.Exec("INSERT INTO f VALUES ('2026-01-01', 'B', 5000)")
			expect(t, conn, grandTotal+" WHERE Date.[Q1 2025]", "430")
			expect(t, conn, grandTotal, "5430")
			expect(t, conn, eachShop, "5430 410 5020")
			expect(t, conn, "SELECT Measures.Amt ON 0, Date.Members ON 1 FROM C", newer)
			refresh(t, path, db.Location)
			expect(t, conn, eachMonth, "10 20 400 5000")
		})
	}
}

func TestAnEmptyTableGetsFacts(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	db.Exec("CREATE TABLE f (sold date, shop text, amt int)")
	conn := open(t, build(t, db.Location, sales("partitions: {storage: rolap, by: Date.Month}")), db.Location)
	expect(t, conn, grandTotal, "∅")
	db.Exec("INSERT INTO f VALUES ('2025-03-03', 'A', 400)")
	expect(t, conn, grandTotal, "400")
}

func TestFactsThatWereLeftOutStayOut(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	newShops(db)
	db.Exec("INSERT INTO f VALUES ('2023-05-05', 'A', 1), ('2025-03-03', 'A', 400), (NULL, 'A', 7000)")
	rejecting := "badRows: {nullKey: reject}\n"
	expect(t, open(t, build(t, db.Location, rejecting+sales("partitions: {storage: rolap}")), db.Location), grandTotal, "431")

	path := build(t, db.Location, rejecting+sales("partitions: {storage: rolap, by: Date.Month, keep: 2}"))
	conn := open(t, path, db.Location)
	expect(t, conn, grandTotal, "420")
	_, err := localcube.Process(t.Context(), path, []localcube.Command{{Object: "C/Mar 2025", Type: "drop"}}, localcube.ProcessOptions{})
	inputtest.Must(t, err)
	expect(t, conn, grandTotal, "20")
}

func TestFactsOutsideTheBoundsAreRefused(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
		newShops(db)
		conn := open(t,
			build(t, db.Location, sales(`partitions: {storage: rolap, list: [{name: Now, slice: ["[Date].[2025]"]}]}`)), db.Location)
		db.Exec("INSERT INTO f VALUES ('2025-03-03', 'A', 400)")
		expect(t, conn, grandTotal, "430")
		db.Exec("INSERT INTO f VALUES ('2026-01-01', 'B', 5000)")
		expect(t, conn, grandTotal, "error: outside its bounds on Date")
	})
}

func TestAQueryForWhatNoPartitionHasSeesAFactThere(t *testing.T) {
	for _, watch := range []string{"", `versionQuery: "SELECT COUNT(*) FROM f", `} {
		db := inputtest.NewDatabase(t, "sqlite")
		newShops(db)
		db.Exec("INSERT INTO f VALUES ('2024-05-05', 'A', 1)")
		conn := open(t,
			build(t, db.Location, sales(`partitions: {`+watch+`list: [{name: Old, where: "sold < '2025-01-01'", slice: ["[Date].[2024]"]},
      {name: Now, storage: rolap, where: "sold >= '2025-01-01'", slice: ["[Date].[2025].[Q1 2025]"]}]}`)), db.Location)
		expect(t, conn, grandTotal+" WHERE Date.[Jun 2025]", "∅")
		db.Exec("INSERT INTO f VALUES ('2025-06-06', 'B', 5000)")
		expect(t, conn, grandTotal+" WHERE Date.[Jun 2025]", "error: outside its bounds on Date")
		expect(t, conn, grandTotal+" WHERE Date.[2024]", "1")
	}
}

const byCountry = `
cubes:
  - name: C
    from: f
    dimensions:
      - {name: Date, date: sold}
      - {name: Buyer, from: buyer, key: buyer, levels: [{name: Country, column: country}, {name: Buyer, column: buyer}]}
    measures: [{name: Amt, sum: amt}]
    partitions: {storage: rolap}
`

func newBuyers(db *inputtest.Database) {
	db.Exec("CREATE TABLE buyer (buyer int, country varchar(9))", "INSERT INTO buyer VALUES (1, 'Norway'), (2, 'Norway'), (3, 'Peru')",
		"CREATE TABLE f (sold date, buyer int, amt int)",
		"INSERT INTO f VALUES ('2025-01-01', 1, 1), ('2025-01-01', 2, 10), ('2025-01-01', 3, 100)")
}

func TestANewerKeyIsNeverLeftOutOfItsAncestor(t *testing.T) {
	for _, rule := range []string{"stop", "unknown", "reject"} {
		for _, by := range []string{"", ", by: Buyer.Country"} {
			t.Run(rule+by, func(t *testing.T) {
				forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
					newBuyers(db)
					if rule == "reject" {
						db.Exec("INSERT INTO f VALUES ('2025-01-01', 77, 70000)")
					}
					path := build(t, db.Location, "badRows: {unknownKey: "+rule+"}\n"+strings.Replace(byCountry, "rolap", "rolap"+by, 1))
					conn := open(t, path, db.Location)
					expect(t, conn, grandTotal, "111")
					expect(t, conn, grandTotal+" WHERE Buyer.Norway", "11")

					db.Exec("INSERT INTO buyer VALUES (4, 'Norway')", "INSERT INTO f VALUES ('2025-02-01', 4, 1000)")
					expect(t, conn, grandTotal, "1111")
					expect(t, conn, grandTotal+" WHERE Buyer.Norway", newer)
					expect(t, conn, grandTotal+" WHERE Buyer.Norway.[2]", "10")
					expect(t, conn, grandTotal+" WHERE (Buyer.Norway, Date.[Jan 2025])", "11")
					refresh(t, path, db.Location)
					expect(t, conn, grandTotal+" WHERE Buyer.Norway", "1011")
				})
			})
		}
	}
}

func TestANewerKeyIsNotUnderAllTheOldMembers(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	newBuyers(db)
	conn := open(t, build(t, db.Location, byCountry), db.Location)
	db.Exec("INSERT INTO buyer VALUES (4, 'Chile')", "INSERT INTO f VALUES ('2026-02-01', 4, 1000)")
	for _, mdx := range []string{
		grandTotal + " WHERE {Buyer.Norway, Buyer.Peru}",
		grandTotal + " WHERE Date.[2025]",
		grandTotal + " WHERE {Buyer.Norway.[1], Buyer.Norway.[2], Buyer.Peru.[3]}",
		"SELECT Measures.Amt ON 0 FROM (SELECT {Buyer.Norway, Buyer.Peru} ON 0 FROM C)",
		"SELECT Measures.Amt ON 0 FROM (SELECT Date.[2025] ON 0 FROM C)",
		"WITH MEMBER Buyer.Both AS Aggregate({Buyer.Norway, Buyer.Peru}) " + grandTotal + " WHERE Buyer.Both",
	} {
		if got := ask(t, conn, mdx); got != "111" && !strings.Contains(got, "run pivot refresh") {
			t.Errorf("%s: got %s", mdx, got)
		}
	}
}

// TestALiveCubeAnswersAsARefreshedOneOrRefuses adds facts with old and new keys, and asks for random cells.
func TestALiveCubeAnswersAsARefreshedOneOrRefuses(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
		newBuyers(db)
		db.Exec("INSERT INTO f VALUES ('2024-06-01', 1, 3), ('2025-01-01', 77, 70000)")
		const rules = "badRows: {unknownKey: reject}\n"
		var conns []*provider.Conn
		for _, settings := range []string{"rolap", "rolap, by: Date.Month", "rolap, by: Buyer.Country",
			`holap, by: Date.Year, versionQuery: "SELECT COUNT(*) FROM f"`} {
			conns = append(conns, open(t, build(t, db.Location, rules+strings.Replace(byCountry, "rolap", settings, 1)), db.Location))
		}
		r := olaptest.Rand(1)
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		db.Exec("INSERT INTO buyer VALUES (4, 'Norway'), (5, 'Chile')")
		answered := 0
		for round := range 5 {
			db.Exec(fmt.Sprintf("INSERT INTO f VALUES ('%s-%s-01', %s, %d)",
				pick("2024", "2025", "2025", "2026"), pick("01", "02", "06"), pick("1", "3", "4", "5", "77"), 1000<<round))
			whole := connect(t, build(t, db.Location, rules+strings.Replace(byCountry, "rolap", "molap", 1)))
			for range 8 {
				mdx := fmt.Sprintf("SELECT {%s, %s} ON 0 FROM C WHERE %s",
					pick("Date.[All]", "Date.[2024]", "Date.[Jan 2025]"), pick("Date.[2025]", "Date.[Feb 2025]", "Date.[2024-06-01]"),
					pick("Measures.Amt", "Buyer.Norway", "Buyer.Peru.[3]", "{Buyer.Peru, Buyer.Norway.[1]}"))
				want := ask(t, whole, mdx)
				for i, conn := range conns {
					if got := ask(t, conn, mdx); got == want && !strings.HasPrefix(got, "error") {
						answered++
					} else if !strings.Contains(got, "run pivot refresh") {
						t.Errorf("cube %d, %s: got %s, want %s", i, mdx, got, want)
					}
				}
			}
		}
		if answered < 40 {
			t.Errorf("only %d of 160 queries were answered", answered)
		}
	})
}

func TestARoleSeesNoFactsOfANewerMember(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	newBuyers(db)
	path := build(t, db.Location, byCountry+`roles: [{name: Both, cubes: [{cube: C, dimensions: [{dimension: `+
		`Buyer, members: [{allow: "[Buyer].[Norway]"}, {allow: "[Buyer].[Peru]"}]}]}]}]`)
	conn := connect(t, path+";Allow Sources=True;Roles=Both")
	expect(t, conn, grandTotal, "111")
	db.Exec("INSERT INTO buyer VALUES (4321, 'Chile')", "INSERT INTO f VALUES ('2025-02-01', 4321, 1000)")
	for _, mdx := range []string{grandTotal, "SELECT Buyer.Members ON 0 FROM C"} {
		if got := ask(t, conn, mdx); !strings.HasPrefix(got, "111") && !strings.Contains(got, "run pivot refresh") ||
			strings.Contains(got, "4321") {
			t.Errorf("%s: got %s", mdx, got)
		}
	}
}
