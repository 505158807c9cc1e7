package render

import (
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/flatten"
	"github.com/pivotkit/pivotkit/olap"
)

// maxErrorNotes is the most distinct cell errors that [Notes] spells out.
const maxErrorNotes = 3

// Footnotes returns what a result that travels alone must say: its filters, and its [Notes].
func Footnotes(result *olap.Cellset) []string {
	var notes []string
	for _, filter := range result.Filters {
		notes = append(notes, "Filter: "+filter)
	}
	if slicer := result.Slicer; len(slicer.Hierarchies) > 0 {
		first := slicer.Tuples[:min(len(slicer.Tuples), flatten.MostListed)]
		notes = append(notes, "Filter: "+flatten.Listing(first, len(slicer.Tuples)))
	}
	return append(notes, Notes(result)...)
}

// Notes returns what a reader must know beside the numbers: that they are
// offline or of part of a cube, and why cells failed.
func Notes(result *olap.Cellset) []string {
	var notes, failures []string
	if note := FreshnessNote(result.Freshness); note != "" {
		notes = append(notes, note)
	}
	for _, cell := range result.Cells {
		if cell.Err == nil {
			continue
		}
		if note := "#ERR: " + cell.Err.Message; !slices.Contains(failures, note) {
			if failures = append(failures, note); len(failures) == maxErrorNotes {
				break
			}
		}
	}
	return append(notes, failures...)
}

// FreshnessNote says that data is offline or partial, or returns "".
func FreshnessNote(f olap.Freshness) string {
	var parts []string
	if f.Offline && f.AsOf.IsZero() {
		parts = append(parts, "offline")
	} else if f.Offline {
		parts = append(parts, "offline, as of "+f.AsOf.Local().Format(time.DateTime))
	}
	if f.Covers != "" {
		parts = append(parts, "covers "+f.Covers)
	}
	return strings.Join(parts, "; ")
}
