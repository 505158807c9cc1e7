package load

import (
	"context"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// fragmentWriter gathers the facts of one fragment into segments. One goroutine at
// a time gives it rows, and any number may seal the segments that it has reserved.
type fragmentWriter struct {
	encoder  *encoder
	put      segment.Put // nil if no segments are kept
	segments []*segment.Segment

	// The rows that wait for their segment to fill: first those on disk, then those in memory.
	spilled     []segment.Segment
	spilledRows int
	buffer      *segment.Rows // or nil

	mu       sync.Mutex // guards fragment.Digest and used
	fragment catalog.Fragment
	used     staging.Usage
}

// newFragmentWriter starts an empty fragment of a base partition. ROLAP needs no segments.
func newFragmentWriter(e *encoder, base string) *fragmentWriter {
	g := e.group
	w := &fragmentWriter{encoder: e, fragment: catalog.Fragment{Held: true}, used: make(staging.Usage, len(g.Layout.Keys))}
	if g.Settings(g.PartitionOf(base)).Storage != definition.ROLAP {
		w.put = e.file.Putter(g.InFile(base))
	}
	return w
}

// buffered returns how many rows wait in memory.
func (w *fragmentWriter) buffered() int {
	if w.buffer == nil {
		return 0
	}
	return w.buffer.Len
}

// room returns how many more rows the next segment takes.
func (w *fragmentWriter) room() int { return segment.MaxRows - w.spilledRows - w.buffered() }

// spill moves the rows that wait in memory to disk.
func (w *fragmentWriter) spill() error {
	spilled, err := segment.Seal(w.buffer, w.encoder.file.Putter(false))
	if err != nil {
		return err
	}
	w.spilled = append(w.spilled, spilled)
	w.spilledRows += w.buffer.Len
	w.buffer = nil
	return nil
}

// flush gives all rows that wait the next segment.
func (w *fragmentWriter) flush() *pendingSegment {
	rows := w.buffer
	if rows == nil {
		rows = newRows(w.encoder.group.Layout)
	}
	w.buffer = nil
	return w.reserve(rows)
}

// reserve gives the rows on disk, and some rows after them, the next segment.
func (w *fragmentWriter) reserve(rows *segment.Rows) *pendingSegment {
	p := &pendingSegment{writer: w, spilled: w.spilled, rows: rows, place: &segment.Segment{}}
	w.segments = append(w.segments, p.place)
	w.fragment.Rows += int64(w.spilledRows + rows.Len)
	w.spilled = nil
	w.spilledRows = 0
	return p
}

// pendingSegment is rows that have their place in a fragment, and are yet to be sealed.
type pendingSegment struct {
	writer  *fragmentWriter
	spilled []segment.Segment // come before rows
	rows    *segment.Rows
	place   *segment.Segment
}

func (p *pendingSegment) seal(ctx context.Context) (err error) {
	w := p.writer
	rows := p.rows
	if len(p.spilled) > 0 {
		rows = newRows(w.encoder.group.Layout)
		for i := range p.spilled {
			earlier, err := w.encoder.unseal(ctx, &p.spilled[i])
			if err != nil {
				return err
			}
			appendRows(rows, earlier, 0, earlier.Len)
		}
		if p.rows.Len > 0 {
			appendRows(rows, p.rows, 0, p.rows.Len)
		}
	}
	if w.put != nil {
		if *p.place, err = segment.Seal(rows, w.put); err != nil {
			return err
		}
	}
	digest := w.encoder.digest(rows)
	used := make(staging.Usage, len(rows.Keys))
	for column, ids := range rows.Keys {
		used[column] = used[column].With(ids[:rows.Len]...)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fragment.Digest += digest
	w.used.Add(used)
	return nil
}

// prepend puts the facts of a stored fragment before those that were written.
func (w *fragmentWriter) prepend(ctx context.Context, old *catalog.Fragment) error {
	used, err := w.encoder.group.ReadUsage(ctx, old.Used)
	if err != nil {
		return err
	}
	w.used.Add(used)
	w.fragment.Rows += old.Rows
	w.fragment.Digest += old.Digest
	if old.Facts.IsZero() {
		w.put = nil
		return nil
	}
	facts, err := catalog.ReadTable(w.encoder.file, old.Facts)
	if err != nil {
		return err
	}
	earlier := make([]*segment.Segment, len(facts.Segments))
	for i := range facts.Segments {
		earlier[i] = &facts.Segments[i]
	}
	w.segments = append(earlier, w.segments...)
	return nil
}

// store writes which ids the fragment holds, and the directory of its segments.
func (w *fragmentWriter) store() (err error) {
	if w.fragment.Used, err = w.encoder.group.PutUsage(catalog.Ref{}, w.used); err != nil || w.put == nil {
		return err
	}
	facts := &segment.Table{Segments: make([]segment.Segment, len(w.segments))}
	for i, s := range w.segments {
		facts.Segments[i] = *s
	}
	w.fragment.Facts, err = staging.PutTable(w.put, facts)
	return err
}
