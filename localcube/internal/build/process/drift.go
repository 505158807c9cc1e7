package process

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// followDefinition records the file that a new definition came from. With the
// stored definition, it reports if that file has been edited since.
func (s *session) followDefinition(ledger *catalog.Ledger) {
	if def := s.options.Definition; def != nil {
		ledger.Definition = s.definitionFile(def)
		return
	}
	stored := ledger.Definition
	if stored.Path == "" || !isRegularFile(stored.Path) {
		return
	}
	if digest, _ := s.digestDefinition(stored.Path); digest != stored.Digest {
		s.journal.Differs("%s has been edited since the cube took its definition from it, and the edit does not apply: "+
			"to apply it, refresh with --definition (ProcessOptions.Definition in Go)", stored.Path)
	}
}

// definitionFile returns the file that a definition was read from, if any.
func (s *session) definitionFile(def *definition.Definition) catalog.DefinitionFile {
	path := filepath.Join(s.recipe.Dir, filepath.Base(def.At.File))
	if def.At.File == "" || !isRegularFile(path) {
		return catalog.DefinitionFile{}
	}
	digest, valid := s.digestDefinition(path)
	if !valid { // a namesake of text that was parsed from memory
		return catalog.DefinitionFile{}
	}
	return catalog.DefinitionFile{Path: path, Digest: digest}
}

// digestDefinition returns a hash of what a file defines, which comments, layout
// and passwords have no part in, and whether it holds a valid definition.
func (s *session) digestDefinition(path string) (digest uint64, valid bool) {
	def, err := s.options.ReadDefinition(path)
	if err != nil {
		return 0, false
	}
	return staging.Hash(redacted(*def)), true
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// reportDrift names what commands have done that a refresh keeps, and that a new build would not have.
func reportDrift(journal *report.Journal, v *staging.Version) {
	for _, d := range v.Dimensions {
		if d.Stored.Input.Added {
			journal.Differs(`dimension %s has rows that were added by command: `+
				`they stay until its source changes, or it is processed with "update"`, d.Name)
		}
	}
	for _, g := range v.Groups {
		if slices.ContainsFunc(slices.Collect(maps.Values(g.Ledger.Sources)), func(s *catalog.Source) bool { return s.Added }) {
			journal.Differs(
				`%s has facts that were added by command: they stay until its source changes, or it is processed with "full"`, g.Name)
		}
		for _, base := range slices.Sorted(maps.Keys(g.Ledger.Dropped)) {
			if hasRowsFor(g, base) {
				journal.Differs(`partition %s/%s was dropped: its rows are passed over until it is processed with "full"`, g.Name, base)
			}
		}
	}
}

// hasRowsFor reports whether a source had rows for a base partition when it was last read.
func hasRowsFor(g *staging.Group, base string) bool {
	for f := range g.Fragments() {
		if f.Base == base && f.Seen > 0 {
			return true
		}
	}
	return false
}
