package process

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// edit executes a step that reads no rows, and only changes the catalog or the ledger.
func edit(v *staging.Version, journal *report.Journal, step plan.Step) error {
	switch step := step.(type) {
	case plan.ClearDimension:
		v.Dimension(step.Dimension).Clear()
		if !step.Reload {
			journal.Note(report.Change{Kind: "dimension", Object: step.Dimension, Action: "cleared"})
		}
	case plan.KeepDimension:
		d := v.Dimension(step.Dimension)
		if step.Skipped {
			d.Skipped = true
		} else {
			d.Stored.Input.Fingerprints = step.Fingerprints
		}
	case plan.KeepBridge:
		v.Group(step.Group).Link(step.Dimension).StoredBridge.Input.Fingerprints = step.Fingerprints
	case plan.ClearGroup:
		clearGroup(v.Group(step.Group), journal, step.Why)
	case plan.ResetGroup:
		resetGroup(v.Group(step.Group), journal, step.Why)
	case plan.ClearPartition:
		clearPartition(v.Group(step.Group), journal, step)
	case plan.DropPartition:
		dropPartition(v.Group(step.Group).Ledger, step)
	case plan.MergePartition:
		mergePartition(v.Group(step.Group), journal, step)
	case plan.Unload:
		staging.Unload(v.Group(step.Group).Ledger.Sources[step.Source].Fragments[step.Base])
	case plan.ForgetSource:
		delete(v.Group(step.Group).Ledger.Sources, step.Source)
	case plan.KeepSource:
		keepSource(v.Group(step.Group).Ledger.Sources[step.Source], step)
	case plan.MarkListed:
		v.Group(step.Group).Ledger.Listed = true
	case plan.ForgetGaps:
		v.Group(step.Group).Ledger.Gaps = nil
	case plan.DropAggregations:
		dropAggregations(v.Group(step.Group), step.Partition)
	case plan.Redesign:
		p := v.Group(step.Group).Stored.Partition(step.Partition)
		p.Optimized = !step.Reset
		p.Plan = nil
		p.Indexed = 0
	default:
		return fmt.Errorf("%w: nothing executes a %T", job.ErrInternal, step)
	}
	return nil
}

func clearGroup(g *staging.Group, journal *report.Journal, why string) {
	for _, p := range g.Stored.Partitions {
		if p.Processed {
			journal.Note(report.PartitionChange(g.Name, p.Name, "cleared", why))
		}
	}
	g.Reset()
}

func resetGroup(g *staging.Group, journal *report.Journal, why string) {
	if why != "" {
		journal.Warnf("%s is read again, as %s", g.Name, why)
		for _, name := range slices.Sorted(maps.Keys(g.Ledger.Sources)) {
			if g.Ledger.Sources[name].Added {
				journal.WarnAdditionsGo(g.Name, name)
			}
		}
	}
	g.Reset()
}

func clearPartition(g *staging.Group, journal *report.Journal, step plan.ClearPartition) {
	for f := range g.Fragments() {
		if g.PartitionOf(f.Base) == step.Partition {
			staging.Unload(f.Fragment)
		}
	}
	if p := g.Stored.Partition(step.Partition); p != nil {
		staging.Invalidate(p)
	}
	if step.Reload {
		maps.DeleteFunc(g.Ledger.Dropped, func(base string, _ bool) bool { return g.PartitionOf(base) == step.Partition })
	} else {
		journal.Note(report.PartitionChange(g.Name, step.Partition, "cleared", ""))
	}
}

func dropPartition(ledger *catalog.GroupLedger, step plan.DropPartition) {
	if ledger.Dropped == nil {
		ledger.Dropped = map[string]bool{}
	}
	for _, base := range step.Bases {
		ledger.Dropped[base] = true
	}
}

func mergePartition(g *staging.Group, journal *report.Journal, step plan.MergePartition) {
	if g.Ledger.Merged == nil {
		g.Ledger.Merged = map[string]string{}
	}
	for _, base := range step.Bases {
		g.Ledger.Merged[base] = step.Into
	}
	g.Stored.Partitions = slices.DeleteFunc(g.Stored.Partitions, func(p *catalog.Partition) bool { return p.Name == step.Partition })
	journal.Note(report.PartitionChange(g.Name, step.Partition, "merged", "into "+step.Into))
}

func keepSource(record *catalog.Source, step plan.KeepSource) {
	record.Fingerprint = step.Fingerprint
	record.Version = step.Version
	if step.Confirms {
		sources.ForgetAdditions(record)
	}
}

// dropAggregations drops those of a partition or, with "", of all.
func dropAggregations(g *staging.Group, partition string) {
	for _, p := range g.Stored.Partitions {
		if partition == "" || partition == p.Name {
			p.Aggregations = nil
			p.Indexed = 0
		}
	}
}
