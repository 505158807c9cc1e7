package filetest

import (
	"os"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
)

func TestACopyIsRefused(t *testing.T) {
	const january, refusal = "shop,amount\na,1\nb,2\n", "error: s/jan (1).csv and s/jan.csv have the same content"
	for _, yaml := range []string{sums("s/*.csv", "shop"), sums("s", "shop"), sums("s/*.csv", "shop", byFile)} {
		s := newSite(t, "s/jan.csv", january, "s/feb.csv", "shop,amount\na,3\nb,4\n",
			"s/none1.csv", "shop,amount\n", "s/none2.csv", "shop,amount\n")
		s.expect(s.build(yaml), "a=4 b=6")
		s.write("s/jan (1).csv", january)
		s.expect(s.refresh(), refusal)
		s.expect(s.build(yaml), refusal)
		s.must(os.Remove(s.path("s/jan.csv")))
		s.expect(s.refresh(), "a=4 b=6")

		s.write("s/jan.csv", january)
		s.expect(s.build(yaml+"read: {copies: keep}"), "a=5 b=8")
	}
}

func TestACopyInAnotherPartitionIsRefused(t *testing.T) {
	const january = "shop,amount\na,1\nb,2\n"
	s := newSite(t, "jan.csv", january, "feb.csv", "shop,amount\na,3\nb,4\n", "none1.csv", "shop,amount\n", "none2.csv", "shop,amount\n")
	yaml := sums("jan", "shop", "partitions: {list: [{name: A}, {name: B, from: feb}, {name: C, from: none1}, {name: D, from: none2}]}")
	s.expect(s.build(yaml), "a=4 b=6")
	s.write("feb.csv", january)
	s.expect(s.refresh(), "error: feb.csv have the same content")
	s.expect(s.build(yaml), "error: feb.csv have the same content")
	s.expect(s.build(yaml+"read: {copies: keep}"), "a=2 b=4")
	s.expect(s.build(sums("jan", "shop",
		`partitions: {list: [{name: A, where: "amount = 1"}, {name: B, from: feb, where: "amount = 2"}]}`)), "a=1 b=2")
}

func TestTheFilesOfADimensionMayBeCopies(t *testing.T) {
	const shops, cities = "shop,city\na,1\nb,1\n", "city,name\n1,Oslo\n"
	s := newSite(t, "t.csv", "shop,amount\na,1\nb,2\n",
		"shops/1.csv", shops, "shops/2.csv", shops, "cities/1.csv", cities, "cities/2.csv", cities)
	s.expect(s.build(`cubes: [{name: C, from: t, measures: [{name: Amount, sum: amount}], dimensions: [
  {name: Key, from: shops, key: shop, joins: [{table: cities, key: city}], levels: [{name: Day, column: cities.name}]}]}]`), "Oslo=3")
	s.write("shops/3.csv", shops)
	s.expect(s.refresh(), "Oslo=3")
}

func TestCopiesOfOtherKinds(t *testing.T) {
	long := csvOf(20_000, 1)
	for want, files := range map[string][]string{
		"error: t1.csv and t1.csv.gz have":      {"t1.csv", long, "t1.csv.gz", gzipped(long)},
		"error: t1.parquet and t2.parquet have": {"t1.parquet", parquetOf(sale{"a", 1}), "t2.parquet", parquetOf(sale{"a", 1})},
		"a=40003":                               {"t1.csv", long + "a,1\n", "t2.csv", long + "a,2\n"},
		"a=1": {
			"t1.parquet", parquetOf(sale{"a", 1}), "t2.parquet", parquetOf[sale](), "t3.parquet", parquetOf[sale](),
		},
	} {
		s := newSite(t, files...)
		s.expect(s.build(sums("t*", "shop")), want)
	}
}

func TestInferenceRefusesACopy(t *testing.T) {
	s := newSite(t, "sales_1.csv", csvOf(2, 1), "sales_2.csv", csvOf(2, 1), "other.csv", csvOf(3, 1))
	for _, location := range []string{s.dir, s.path("sales_*.csv")} {
		_, err := localcube.Infer(t.Context(), location, localcube.InferOptions{})
		if err == nil {
			t.Fatalf("%s is taken", location)
		}
		s.expect("error: "+err.Error(), "error: sales_1.csv and sales_2.csv have the same content")
	}
}
