package filetest

import (
	"os"
	"testing"
)

func hiveSite(t *testing.T, extension string) *site {
	content := func(amount int) string {
		if extension == ".csv" {
			return csvOf(1, amount)
		}
		return parquetOf(sale{"a", int64(amount)})
	}
	return newSite(t,
		"sales/yr=2024/city=S%C3%A3o Paulo/part-0"+extension, content(1),
		"sales/yr=2024/city=a%2Fb+c/part-0"+extension, content(1), // the same bytes, and other facts
		"sales/yr=2025/city=__HIVE_DEFAULT_PARTITION__/part-0"+extension, content(4),
		"sales/yr=2025/city=__HIVE_DEFAULT_PARTITION__/.part-0"+extension+".crc", "crc",
		"sales/_temporary/0/part-0"+extension, content(100),
		"sales/yr=2025/_temporary/part-0"+extension, content(100),
		"sales/_SUCCESS", "")
}

func TestHiveFoldersAreOneTable(t *testing.T) {
	for _, extension := range []string{".parquet", ".csv", ""} {
		s := hiveSite(t, extension)
		for _, from := range []string{"sales", "sales/*/*/*" + extension, "sales/yr=*", "sal*"} {
			s.expect(s.build(sums(from, "yr")), "2024=2 2025=4")
			s.expect(s.build(sums(from, "city", byFile)), "(blank)=4 a/b+c=1 São Paulo=1")
		}
		s.expect(s.build(sums("sales/yr=2024", "yr")), "2024=2")
		s.expect(s.build(sums("sales", "yr")+"source: sales"), "2024=2 2025=4")
		for _, location := range []string{s.dir, s.path("sales")} {
			s.expect(s.query(location, "SELECT Measures.Amount ON 0, Yr.Children ON 1 FROM Sales"), "2024=2 2025=4")
		}
	}
}

func TestAHiveFolderIsRefreshed(t *testing.T) {
	s := hiveSite(t, ".csv")
	s.build(sums("sales", "yr", byFile))
	s.write("sales/yr=2026/city=Oslo/part-0.csv", "") // as Spark leaves a task with no rows
	s.write("sales/yr=2026/city=Oslo/part-1.csv", csvOf(1, 8))
	s.must(os.RemoveAll(s.path("sales/yr=2025")))
	s.expect(s.refresh(), "2024=2 2026=8")
	s.expectRead(1)
	s.write("sales/yr=2026/city=Oslo/part-2.csv", csvOf(1, 8))
	s.expect(s.refresh(), "error: have the same content")
}

func TestSQLSeesTheColumnsOfPaths(t *testing.T) {
	s := hiveSite(t, ".csv")
	s.expect(s.build(`{tables: [{name: t, sql: "SELECT yr + 1 AS next, amount FROM sales WHERE city IS NOT NULL"}],
	  cubes: [{name: C, from: t, dimensions: [{name: Key, levels: [{name: Day, column: next}]}],
	  	measures: [{name: Amount, sum: amount}]}]}`),
		"2025=2")
}

func TestNoPartIsPassedOver(t *testing.T) {
	for name, want := range map[string]string{
		"sales/yr=2024/part-1.orc":       "error: part-1.orc: not supported",
		"sales/yr=2024/extra/part-1.csv": "error: sales/yr=2024/extra is a folder inside a partition",
		"sales/part-1.csv":               `error: sales/part-1.csv has no column "yr"`,
	} {
		s := hiveSite(t, ".csv")
		s.write(name, csvOf(1, 16))
		s.expect(s.build(sums("sales", "yr")), want)
	}
}

func TestFoldersWithOtherLogsAreRefused(t *testing.T) {
	for marker, kind := range map[string]string{
		"metadata/v1.metadata.json": "an Iceberg table", ".hoodie/hoodie.properties": "a Hudi table",
		"_spark_metadata/0": "the output of a Spark stream",
	} {
		s := newSite(t, "sales/"+marker, "", "sales/data/a.parquet", parquetOf(sale{"a", 1}))
		for _, from := range []string{"sales", "sales/data", "sales/*/*.parquet"} {
			s.expect(s.build(sums(from, "shop")), "error: sales is "+kind)
		}
		s.expect(s.query(s.path("sales"), ""), "error: sales is "+kind)
	}
}
