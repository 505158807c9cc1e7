package localcube_test

import (
	"fmt"
	"testing"
)

func TestAggregationsOfACubeAndOfItsGroups(t *testing.T) {
	f := newStar(t, january+february)
	f.write("plan.csv", "day,target\n2024-01-01,1\n2024-02-01,2\n")
	cube := func(aggregations, link, own string) string {
		return star("aggregations: "+aggregations,
			fmt.Sprintf("groups: [{from: plan, links: [{dimension: Date%s}], measures: [{name: Target, sum: target}]%s}]", link, own))
	}
	const list = "{list: [[Date.Month, Product.Category], [Product.Item], [Date.Month], [Date.Day]]}"
	for _, c := range []struct{ cube, link, own, want string }{
		{list, "", ", aggregations: {none: true}", "Sales:3****, plan:2"},
		{list, "", ", aggregations: {gain: 50}", "Sales:3****, plan:2"},
		{list, "", "", "Sales:3****, plan:2**"},
		{list, ", level: Month", "", "Sales:3****, plan:2*"},
		{"{none: true}", "", ", aggregations: {list: [[Date.Year]]}", "Sales:3, plan:2*"},
		{"{gain: 50}", "", ", aggregations: {none: true}", "Sales:3, plan:2"},
	} {
		f.build(cube(c.cube, c.link, c.own))
		f.equal(c.cube+c.link+c.own, f.partitions(), c.want)
	}
	f.fails(f.defineError(cube("{list: [[Date.Mnoth]]}", "", "")), `no level "Date.Mnoth"`)
	f.fails(f.defineError(cube(list, "", ", aggregations: {list: [[Product.Item]]}")), `the facts of plan have no level "Product.Item"`)
}
