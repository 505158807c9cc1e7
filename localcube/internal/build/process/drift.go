package process

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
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
	if s.digestDefinition(stored.Path) != stored.Digest {
		s.journal.differs("%s has been edited since the cube took its definition from it, and the edit does not apply: "+
			"to apply it, refresh with --definition (ProcessOptions.Definition in Go)", stored.Path)
	}
}

// definitionFile returns the file that a definition was read from, if any.
func (s *session) definitionFile(def *definition.Definition) catalog.DefinitionFile {
	path := filepath.Join(s.recipe.Dir, filepath.Base(def.At.File))
	if def.At.File == "" || !isRegularFile(path) {
		return catalog.DefinitionFile{}
	}
	digest := s.digestDefinition(path)
	if digest == 0 { // a namesake of text that was parsed from memory
		return catalog.DefinitionFile{}
	}
	return catalog.DefinitionFile{Path: path, Digest: digest}
}

// digestDefinition returns a hash of what a file defines, which comments, layout
// and passwords have no part in, or 0 if it holds no valid definition.
func (s *session) digestDefinition(path string) uint64 {
	def, err := s.options.ReadDefinition(path)
	if err != nil {
		return 0
	}
	return hashOf(redacted(*def))
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// reportDrift names what commands have done that a refresh keeps, and that a new build would not have.
func (b *batch) reportDrift() {
	for _, o := range b.origins {
		if o.stored.Input.Added {
			b.journal.differs(`dimension %s has rows that were added by command: `+
				`they stay until its source changes, or it is processed with "update"`, o.Name)
		}
	}
	for _, g := range b.groups {
		if slices.ContainsFunc(slices.Collect(maps.Values(g.ledger.Sources)), func(f *catalog.Source) bool { return f.Added }) {
			b.journal.differs(
				`%s has facts that were added by command: they stay until its source changes, or it is processed with "full"`, g.Name)
		}
		for _, part := range slices.Sorted(maps.Keys(g.ledger.Dropped)) {
			if g.hasRowsFor(part) {
				b.journal.differs(`partition %s/%s was dropped: its rows are passed over until it is processed with "full"`, g.Name, part)
			}
		}
	}
}

// hasRowsFor reports whether the source had rows for a part when it was last read.
func (g *group) hasRowsFor(part string) bool {
	for p := range g.pieces() {
		if p.part == part && p.Seen > 0 {
			return true
		}
	}
	return false
}
