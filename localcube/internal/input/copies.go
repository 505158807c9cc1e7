package input

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/advice"
)

// keepCopies is the one value of the setting "copies".
const keepCopies = "keep"

// checkCopies fails if two files of a table have the same rows, as a file that
// was sent or downloaded twice has. The caller holds t.learning.
//
// Parts under different partition values are different rows, and a Delta log
// says itself which files count.
func (t *table) checkCopies(ctx context.Context) error {
	files, ok := t.relation.(*fileSet)
	if !ok || files.distinct || len(files.parts) < 2 || t.settings.Copies == keepCopies {
		return nil
	}
	alike := map[string][]part{}
	var partitions []string
	for _, p := range files.parts {
		if p.logged {
			continue
		}
		key := fmt.Sprintf("%#v", p.constants)
		if alike[key] == nil {
			partitions = append(partitions, key)
		}
		alike[key] = append(alike[key], p)
	}
	var groups [][]part
	for _, key := range partitions {
		groups = append(groups, alike[key])
	}
	// Each test costs more than the last, and is put only to the files that are still alike.
	for _, test := range []func(part) (uint64, error){
		contentSize,
		func(p part) (uint64, error) { return files.contentSum(ctx, p, headBytes) },
		func(p part) (uint64, error) { return files.contentSum(ctx, p, math.MaxInt64) },
	} {
		var err error
		if groups, err = refine(groups, test); err != nil {
			return files.explain(ctx, err)
		}
	}
	for _, group := range groups {
		filled, err := t.hasRows(ctx, group[0].name)
		if err != nil {
			return err
		}
		if filled {
			return fmt.Errorf("%s and %s have the same content, which would count twice: remove one, or %w if they are separate facts",
				group[0].name, group[1].name, advice.Read{Key: "copies", Value: keepCopies})
		}
	}
	files.distinct = true
	return nil
}

// refine divides groups of files by a test, and leaves out the files that end up alone.
func refine(groups [][]part, test func(part) (uint64, error)) (finer [][]part, err error) {
	for _, group := range groups {
		if len(group) < 2 {
			continue
		}
		alike := map[uint64][]part{}
		var results []uint64
		for _, p := range group {
			result, err := test(p)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			if alike[result] = append(alike[result], p); len(alike[result]) == 2 {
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
	if !isGzipped(p.name) || p.pin.size < int64(len(trailer)) {
		return uint64(uint32(p.pin.size)), nil
	}
	file, err := p.pin.open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	_, err = file.ReadAt(trailer, p.pin.size-int64(len(trailer)))
	return uint64(binary.LittleEndian.Uint32(trailer)), err
}

// contentSum hashes the first bytes of a file once it is unpacked.
func (f *fileSet) contentSum(ctx context.Context, p part, most int64) (uint64, error) {
	if !isGzipped(p.name) {
		return p.pin.sumOf(ctx, min(most, p.pin.size))
	}
	file, err := p.pin.open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(io.NewSectionReader(file, 0, p.pin.size))
	if err != nil { // it has only the name
		return p.pin.sumOf(ctx, min(most, p.pin.size))
	}
	digest := xxhash.New()
	err = skip(ctx, io.TeeReader(&bounded{Reader: unpacked, limit: f.settings.unpackedLimit(p.pin.size)}, digest), most)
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
