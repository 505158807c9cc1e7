package process

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/olap"
)

// warnOfDefinition passes on what is odd about a new definition.
func warnOfDefinition(journal *report.Journal, model *resolve.Database) {
	journal.Append(model.Warnings...)
	idle := func(p resolve.Partition) bool { return p.Storage == definition.HOLAP && p.VersionQuery == "" }
	for _, g := range model.Groups {
		if slices.ContainsFunc(g.Partitions, idle) || (g.By != nil || g.ByFile) && idle(g.Default) {
			journal.Warnf(`%s is "holap" with no "versionQuery", so queries on its database will not use its aggregations: `+
				`nothing tells that they are current`, g.Name)
		}
	}
}

// redacted returns a copy of a definition without its passwords.
func redacted(def definition.Definition) *definition.Definition {
	def.Source = connstring.Redact(def.Source)
	def.Tables = slices.Clone(def.Tables)
	for i, t := range def.Tables {
		def.Tables[i].Source = connstring.Redact(t.Source)
	}
	def.Cubes = slices.Clone(def.Cubes)
	for i := range def.Cubes {
		cube := &def.Cubes[i]
		redactPartitions(&cube.Partitions)
		cube.Groups = slices.Clone(cube.Groups)
		for j := range cube.Groups {
			redactPartitions(&cube.Groups[j].Partitions)
		}
	}
	return &def
}

func redactPartitions(p *definition.Partitions) {
	var list []definition.Partition
	for _, listed := range p.List {
		listed.Source = connstring.Redact(listed.Source)
		list = append(list, listed)
	}
	p.List = list
}

// keepRepetitions leaves each group the rule that it was built with, whatever
// the default is now, so that a refresh changes no answer.
func keepRepetitions(model *resolve.Database, stored *olap.Schema) {
	for i := range model.Groups {
		g := &model.Groups[i]
		if at := slices.IndexFunc(stored.Groups, func(old olap.MeasureGroup) bool { return old.Name == g.Name }); at >= 0 {
			g.Repeats = stored.Groups[at].Repeats
		}
	}
}
