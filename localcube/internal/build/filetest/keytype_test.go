package filetest

import "testing"

func TestFactsFollowTheTypeOfTheirKeys(t *testing.T) {
	const shops = "id,name\n7,seven\n"
	s := newSite(t, "shop.csv", shops, "t.csv", "id,amount\n007,1\n7,2\n")
	s.expect(s.build(`cubes: [{name: C, from: t, measures: [{name: Amount, sum: amount}],
	  dimensions: [{name: Key, from: shop, key: id, levels: [{name: Day, column: name}]}]}]`), "seven=3")
	s.append("shop.csv", "007,other\n")
	s.expect(s.refresh(), "other=1 seven=2")
	s.write("shop.csv", shops)
	s.expect(s.refresh(), "seven=3")
}
