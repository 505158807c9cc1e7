package input

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/pinned"
)

// keepCopies is the one value of the setting "copies".
const keepCopies = "keep"

// suspect is a file that may be a copy of another.
type suspect struct {
	part
	set   *fileSet
	table *table
	// kind is the same for files that give the same facts if they have the same content.
	kind string
}

// suspects lists the files of a table that must not be copies. Parts under different
// partition values are different rows, and a Delta log says itself which files count.
func (t *table) suspects(where string) (files []suspect) {
	set, ok := t.relation.(*fileSet)
	if !ok || t.settings.Copies == keepCopies {
		return nil
	}
	for _, p := range set.parts {
		if !p.logged {
			files = append(files, suspect{p, set, t, fmt.Sprintf("%#v %q %q", p.constants, t.settings.Sheet, where)})
		}
	}
	return files
}

// checkCopies fails if two files of a table have the same rows, as a file that
// was sent or downloaded twice has. The caller holds t.learning.
func (t *table) checkCopies(ctx context.Context, query Query) error {
	set, ok := t.relation.(*fileSet)
	if !ok || set.distinct || len(set.parts) < 2 || query.Keyed {
		return nil
	}
	groups, err := findCopies(ctx, t.suspects(""))
	if err != nil {
		return err
	}
	for _, group := range groups {
		if err := t.refuseCopy(ctx, group[0].name, group[0].name+" and "+group[1].name); err != nil {
			return err
		}
	}
	set.distinct = true
	return nil
}

// SourceQuery is a query, and the source to put it to.
type SourceQuery struct {
	Source *Source
	Query  Query
}

// CheckCopies fails if two of some queries, whose rows will be added up, ask the
// same of two files with the same content. A file that both name is no copy.
func CheckCopies(ctx context.Context, queries []SourceQuery) error {
	var files []suspect
	seen := map[string]bool{}
	for _, r := range queries {
		t, err := r.Source.table(ctx, r.Query.Table)
		if err != nil {
			return err
		}
		for _, file := range t.suspects(r.Query.Where) {
			if key := absolute(file.pin.Path) + file.kind; !seen[key] {
				seen[key] = true
				files = append(files, file)
			}
		}
	}
	groups, err := findCopies(ctx, files)
	for i := 0; err == nil && i < len(groups); i++ {
		first := groups[i][0]
		second := groups[i][1]
		if err := first.table.learning.Acquire(ctx, 1); err != nil {
			return err
		}
		err = first.table.refuseCopy(ctx, first.name, first.pin.Path+" and "+second.pin.Path)
		first.table.learning.Release(1)
	}
	return err
}

// refuseCopy fails unless a file, which has a copy, has no rows. The caller holds t.learning.
func (t *table) refuseCopy(ctx context.Context, file, both string) error {
	filled, err := t.hasRows(ctx, file)
	if err != nil || !filled {
		return err
	}
	return fmt.Errorf("%s have the same content, which would count twice: remove one, or %w if they are separate facts",
		both, errs.ReadAdvice{Key: "copies", Value: keepCopies})
}

// findCopies returns the groups of files that have the same kind and content.
func findCopies(ctx context.Context, files []suspect) (groups [][]suspect, err error) {
	groups = [][]suspect{files}
	// Each test costs more than the last, and is put only to the files that are still alike.
	for _, test := range []func(suspect) (uint64, error){
		func(s suspect) (uint64, error) { return xxhash.Sum64String(s.kind), nil },
		func(s suspect) (uint64, error) { return contentSize(s.part) },
		func(s suspect) (uint64, error) { return s.set.contentSum(ctx, s.part, headBytes) },
		func(s suspect) (uint64, error) { return s.set.contentSum(ctx, s.part, math.MaxInt64) },
	} {
		if groups, err = refine(ctx, groups, test); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// refine divides groups of files by a test, and leaves out the files that end up alone.
func refine(ctx context.Context, groups [][]suspect, test func(suspect) (uint64, error)) (finer [][]suspect, err error) {
	for _, group := range groups {
		alike := map[uint64][]suspect{}
		var results []uint64
		for _, file := range group {
			result, err := test(file)
			if err != nil {
				return nil, file.set.explain(ctx, fmt.Errorf("%s: %w", file.name, err))
			}
			alike[result] = append(alike[result], file)
			if len(alike[result]) == 2 {
				results = append(results, result)
			}
		}
		for _, result := range results {
			finer = append(finer, alike[result])
		}
	}
	return finer, nil
}

// contentSize returns the size of a file once it is unpacked, modulo 2^32, which is what gzip records at its end.
func contentSize(p part) (uint64, error) {
	trailer := make([]byte, 4)
	if !isGzipped(p.name) || p.pin.Size < int64(len(trailer)) {
		return uint64(uint32(p.pin.Size)), nil
	}
	file, err := p.pin.Open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	_, err = file.ReadAt(trailer, p.pin.Size-int64(len(trailer)))
	return uint64(binary.LittleEndian.Uint32(trailer)), err
}

// contentSum hashes the first bytes of a file once it is unpacked.
func (f *fileSet) contentSum(ctx context.Context, p part, most int64) (uint64, error) {
	if !isGzipped(p.name) {
		return p.pin.SumOf(ctx, min(most, p.pin.Size))
	}
	file, err := p.pin.Open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(io.NewSectionReader(file, 0, p.pin.Size))
	if err != nil { // it has only the name
		return p.pin.SumOf(ctx, min(most, p.pin.Size))
	}
	digest := xxhash.New()
	err = pinned.Skip(ctx, io.TeeReader(&bounded{Reader: unpacked, limit: f.settings.unpackedLimit(p.pin.Size)}, digest), most)
	return digest.Sum64(), err
}

func (t *table) hasRows(ctx context.Context, file string) (found bool, err error) {
	p, err := t.plan(ctx, Query{File: file, Limit: 1}, nil)
	if err != nil {
		return false, err
	}
	_, _, err = p.run(ctx, 1, func(_ int, b *Batch) error {
		found = found || b.Rows > 0
		return nil
	})
	return found, err
}
