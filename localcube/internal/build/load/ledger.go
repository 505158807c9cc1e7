package load

import (
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// record enters what a finished read gave in the ledger.
func (r *factReader) record(ctx context.Context) error {
	g := r.group
	record := g.Ledger.Sources[r.Source]
	if record == nil {
		record = &catalog.Source{}
		g.Ledger.Sources[r.Source] = record
	}
	old := record.Fragments
	record.Fragments = map[string]*catalog.Fragment{}
	for base, fragment := range old {
		if r.Appends || !r.Scope.Has(base) {
			record.Fragments[base] = fragment
		}
	}
	for _, base := range slices.Sorted(maps.Keys(r.writers)) {
		if err := r.finishFragment(ctx, base, old[base]); err != nil {
			return err
		}
		record.Fragments[base] = &r.writers[base].fragment
	}
	if r.Replaces() {
		record.Members = 0
	}
	if digest := g.MemberDigest(); r.rejectedKeys && record.Members != digest {
		record.Members += digest // with rejections under two sets of members, it equals neither
	}
	r.loader.Journal.Count(r.counts)
	if r.added != nil {
		return r.added.record(g, r.encoder.file, record)
	}
	return r.recordFreshness(ctx, record)
}

// finishFragment completes the fragment of a base partition, which follows or replaces old. That may be nil.
func (r *factReader) finishFragment(ctx context.Context, base string, old *catalog.Fragment) error {
	g := r.group
	w := r.writers[base]
	fragment := &w.fragment
	partition := g.PartitionOf(base)
	done := staging.Load{Action: "loaded", Why: r.Why, Rows: fragment.Rows}
	if stored := g.Stored.Partition(partition); stored == nil || !stored.Processed {
		done.Why = "" // it needs no reason
	} else if r.Appends || old == nil {
		done.Action = "added to"
	}
	follows := r.Appends && old != nil
	if follows {
		sources.AddSeen(fragment, old)
	}
	if !fragment.Held {
		return nil
	}
	if follows {
		if err := w.prepend(ctx, old); err != nil {
			return err
		}
	}
	g.Loads.Rows[fragment] = done.Rows
	if old == nil || g.Missing(staging.Fragment{Fragment: old, Base: base}) || old.Rows != fragment.Rows || old.Digest != fragment.Digest {
		g.Loads.Add(partition, done)
	} else if g.InFile(base) { // the same facts are stored already
		fragment.Facts = old.Facts
		fragment.Used = old.Used
		return nil
	}
	return w.store()
}

// recordFreshness records how up to date a source's fragments are, for the next plan to go by.
func (r *factReader) recordFreshness(ctx context.Context, record *catalog.Source) error {
	record.Binding = r.loader.Sources.Binding(r.source.Spec)
	switch {
	case r.Replaces():
		if record.Added {
			r.loader.Journal.WarnAdditionsGo(r.group.Name, r.Source)
		}
		record.Version = r.Version
		record.Fingerprint = string(r.queries[0].Fingerprint())
		record.Uneven = false
		sources.ForgetAdditions(record)
	case r.Since != "":
		record.Fingerprint = string(r.queries[0].Fingerprint())
	case r.Completes:
		record.Version = r.Version
		record.Uneven = false
		if sources.Summed(record) { // checksums have shown what commands added to be the source's own
			sources.ForgetAdditions(record)
		}
	case !r.Appends: // some fragments are newer than others, unless the source is as it was
		change, err := r.source.Source.Changed(ctx, r.source.Query(), input.Fingerprint(record.Fingerprint))
		if err != nil {
			return err
		}
		if change != input.Unchanged && (r.Version == "" || r.Version != record.Version) {
			record.Fingerprint = ""
			record.Version = ""
			record.Uneven = true
		}
	}
	return nil
}
