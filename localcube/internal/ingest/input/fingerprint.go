package input

import (
	"context"
	"encoding/json"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/pinned"
)

// Fingerprint identifies the content of the files that a read saw, and the way
// that it read their values. It is text to store, and "" where the rows did not come from files.
type Fingerprint string

// Change is what has become of some files.
type Change uint8

// The changes.
const (
	Unknown   Change = iota // there is no fingerprint to go by
	Unchanged               // the same content
	Appended                // the same, and more lines or files: see [Query.Since]
	Rewritten               // other content, or the same that now means something else
)

// fileMark is one file's part of a fingerprint.
type fileMark struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Sum  uint64 `json:"sum,string"`
	// These are from the file's stamp, if that vouches for its content.
	Modified int64  `json:"modified,omitempty"`
	Changed  int64  `json:"changed,omitempty"`
	Inode    uint64 `json:"inode,string,omitempty"`
	// NextLine is the number of the line that would follow. It is 0 if more
	// bytes would change the meaning of these.
	NextLine int64 `json:"nextLine,omitempty"`
	// Table is on the first mark of a fingerprint. Cube files of format 1 have none.
	Table *tableMark `json:"table,omitempty"`
}

func markOf(p *pinned.File, sum uint64) fileMark {
	m := fileMark{Name: p.Name, Size: p.Size, Sum: sum}
	if p.Vouched {
		m.Modified = p.Stamp.Modified
		m.Changed = p.Stamp.Changed
		m.Inode = p.Stamp.Inode
	}
	return m
}

// finish ends a pass over a whole file: see [pinned.File.Finish].
func finish(p *pinned.File, read *pinned.Reader) (fileMark, error) {
	sum, err := p.Finish(read)
	return markOf(p, sum), err
}

// reread marks a file whose rows were not read through a [pinned.Reader].
func reread(ctx context.Context, p *pinned.File) (fileMark, error) {
	sum, err := p.Reread(ctx)
	return markOf(p, sum), err
}

func fingerprintOf(marks []fileMark, table *tableMark) Fingerprint {
	if len(marks) == 0 {
		return ""
	}
	marks[0].Table = table
	text, _ := json.Marshal(marks) // plain data
	return Fingerprint(text)
}

func (f Fingerprint) parse() (byName map[string]fileMark, table *tableMark) {
	var marks []fileMark
	if json.Unmarshal([]byte(f), &marks) != nil || len(marks) == 0 {
		return nil, nil
	}
	table = marks[0].Table
	marks[0].Table = nil
	byName = map[string]fileMark{}
	for _, m := range marks {
		byName[m.Name] = m
	}
	return byName, table
}

// Changed compares the files of a query with those that an earlier read saw.
// It reads only those whose stamp differs. It may fail with [ErrRetyped].
func (s *Source) Changed(ctx context.Context, query Query, old Fingerprint) (Change, error) {
	change, _, err := s.Recheck(ctx, query, old)
	return change, err
}

// Recheck is [Source.Changed] for a caller that can store a fingerprint in the
// place of old. Where files were touched or copied and are Unchanged, that one
// spares the next check their reading. Otherwise it is old itself.
func (s *Source) Recheck(ctx context.Context, query Query, old Fingerprint) (Change, Fingerprint, error) {
	earlier, then := old.parse()
	if len(earlier) == 0 {
		return Unknown, old, nil
	}
	t, err := s.table(ctx, query.Table)
	if err != nil {
		return Unknown, old, err
	}
	files, ok := t.relation.(*fileSet)
	if !ok {
		return Unknown, old, nil
	}
	change, marks, err := files.compare(ctx, query.File, earlier)
	if err != nil || change == Rewritten || then != nil && then.Stamps != 0 && then.Stamps == files.stamps {
		return change, old, err
	}
	// Some file of the table is new, other or gone, and so may bear on these.
	if err := t.learning.Acquire(ctx, 1); err != nil {
		return Unknown, old, err
	}
	defer t.learning.Release(1)
	if err := t.checkCopies(ctx, query); err != nil {
		return Unknown, old, err
	}
	requests, same, err := t.readsAsBefore(ctx, files, then)
	switch {
	case err != nil:
		return Unknown, old, err
	case !same:
		return Rewritten, old, nil
	case change == Appended:
		return Appended, old, nil
	}
	return Unchanged, fingerprintOf(marks, t.mark(files, requests)), nil
}

// compare returns what has become of the content of some files, and their marks if it is the same.
func (f *fileSet) compare(ctx context.Context, only string, earlier map[string]fileMark) (Change, []fileMark, error) {
	parts, err := f.chosen(only)
	if err != nil {
		return Unknown, nil, err
	}
	change := Unchanged
	var marks []fileMark
	for _, part := range parts {
		old, seen := earlier[part.name]
		if !seen {
			change = max(change, Appended)
			continue
		}
		one, err := old.compare(ctx, part.pin)
		if err != nil {
			return Unknown, nil, err
		}
		mark := markOf(part.pin, old.Sum)
		mark.Name = part.name
		mark.NextLine = old.NextLine
		change = max(change, one)
		marks = append(marks, mark)
	}
	if len(marks) < len(earlier) {
		return Rewritten, nil, nil
	}
	return change, marks, nil
}

func (m fileMark) compare(ctx context.Context, p *pinned.File) (Change, error) {
	switch {
	case p.Vouched && p.Size == m.Size && p.Stamp.Modified == m.Modified && p.Stamp.Changed == m.Changed && p.Stamp.Inode == m.Inode:
		return Unchanged, nil
	case p.Size < m.Size || p.Size > m.Size && m.NextLine == 0:
		return Rewritten, nil
	}
	sum, err := p.SumOf(ctx, m.Size)
	switch {
	case err != nil:
		return Unknown, err
	case sum != m.Sum:
		return Rewritten, nil
	case p.Size > m.Size:
		return Appended, nil
	}
	return Unchanged, nil
}
