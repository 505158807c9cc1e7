package load

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// mostPartitions is the most base partitions that one source may be divided into.
const mostPartitions = 5000

// factReader carries out one read. Workers encode batches as they come; the results
// go to their fragments in the source's order, and any worker seals a full segment.
type factReader struct {
	*read
	loader  *Loader
	group   *staging.Group
	encoder *encoder
	queries []*input.Rows
	buffers *rowBuffers

	// The source's rows have the watermark "inserted" if hasInserted, and then in this field.
	hasInserted   bool
	insertedField int
	// hasher gives the rows their checksum. It is nil without watermarks, and for rows from another source.
	hasher *input.Hasher

	mu           sync.Mutex
	writers      map[string]*fragmentWriter // by base partition
	next         int                        // the index of the batch whose turn it is
	early        map[int]*encodedBatch      // those that wait for their turn
	buffered     int64                      // the rows that writers hold in memory
	mostBuffered int64
	counts       report.Counts
	rejectedKeys bool // some rows were rejected for their keys
}

func newFactReader(ctx context.Context, l *Loader, e *encoder, planned *read, fields []input.Field) (*factReader, error) {
	r := &factReader{
		read: planned, loader: l, group: e.group, encoder: e, buffers: &rowBuffers{layout: e.group.Layout},
		writers: map[string]*fragmentWriter{}, early: map[int]*encodedBatch{},
	}
	fields, err := r.withWatermarks(ctx, fields)
	if err != nil {
		return nil, err
	}
	if r.added != nil {
		fields = r.added.withColumns(fields)
	}
	filters := r.Filters
	if filters == nil {
		filters = [][]input.Bound{nil}
	}
	for _, bounds := range filters {
		q := r.source.Query(fields...)
		q.Bounds = bounds
		q.Since = r.Since
		rows, err := r.source.Source.Read(ctx, q)
		if err != nil {
			return nil, err
		}
		r.queries = append(r.queries, rows)
		l.Journal.Advance(report.Progress{Total: rows.Size})
	}
	if r.Base != "" { // it gets a fragment even if it has no rows
		r.writerOf(r.Base)
	}
	return r, nil
}

// withWatermarks returns the facts' fields, and after them those that a later refresh goes by.
func (r *factReader) withWatermarks(ctx context.Context, fields []input.Field) (_ []input.Field, err error) {
	marks := r.source.Watermarks(r.group)
	if len(marks) == 0 || r.added != nil && !r.source.Has(ctx, marks...) { // rows from elsewhere may come without them
		return fields, nil
	}
	r.hasInserted = !r.group.Inserted.IsZero()
	r.insertedField = len(fields)
	fields = slices.Concat(fields, marks)
	if r.Addition != nil && r.Addition.OtherSource {
		return fields, nil
	}
	if r.hasher, err = r.source.Hasher(ctx, r.group); err != nil {
		return nil, err
	}
	return append(fields, r.hasher.Fields()...), nil
}

// loads reports whether the facts of a base partition are loaded. The others' rows are only counted.
func (r *factReader) loads(base string) bool {
	ledger := r.group.Ledger
	if !r.Scope.Has(base) || ledger.Dropped[base] {
		return false
	}
	record := ledger.Sources[r.Source]
	return !r.Appends || record == nil || record.Fragments[base] == nil || record.Fragments[base].Held || base == ""
}

func (r *factReader) writerOf(base string) *fragmentWriter {
	w := r.writers[base]
	if w == nil {
		w = newFragmentWriter(r.encoder, base)
		w.fragment.Held = base != "" && r.loads(base)
		r.writers[base] = w
	}
	return w
}

// run reads on some cores, and holds back at most about so many bytes of rows to fill segments. The others wait on disk.
func (r *factReader) run(ctx context.Context, cores int, memory int64) error {
	layout := r.group.Layout
	r.mostBuffered = max(segment.MaxRows, memory/int64(1+4*len(layout.Keys)+8*len(layout.Values)))
	scratches := make([]*scratch, cores)
	for i := range scratches {
		scratches[i] = r.encoder.newScratch()
	}
	for _, rows := range r.queries {
		r.next = 0
		err := rows.Each(ctx, cores, func(worker int, batch *input.Batch) error {
			return r.receive(ctx, scratches[worker], batch, rows.Header)
		})
		if err != nil {
			return err
		}
	}
	var last []*pendingSegment
	for _, w := range r.writers {
		if w.room() < segment.MaxRows {
			last = append(last, w.flush())
		}
	}
	err := r.sealAll(ctx, last)
	r.buffers = nil
	return err
}

// receive is a worker's share of the work on one batch.
func (r *factReader) receive(ctx context.Context, s *scratch, batch *input.Batch, header []string) error {
	encoded := &encodedBatch{rows: &s.rows}
	if batch.Rows > 0 {
		if err := r.encoder.encode(ctx, s, batch); err != nil {
			return err
		}
		if err := (&splitter{factReader: r, scratch: s, batch: batch, header: header, out: encoded}).split(); err != nil {
			return err
		}
	}
	full, err := r.deliver(batch.Index, encoded)
	if err != nil {
		return err
	}
	r.loader.Journal.Advance(report.Progress{Doing: "reading " + r.group.Name, Rows: int64(batch.Rows), Done: batch.Bytes})
	return r.sealAll(ctx, full)
}

// deliver hands in a batch, writes all whose turn has come, and returns the segments that are full.
func (r *factReader) deliver(index int, b *encodedBatch) (full []*pendingSegment, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if index != r.next && !b.owned && len(b.runs) > 0 { // the worker needs its scratch back
		kept := r.buffers.get()
		appendRows(kept, b.rows, 0, b.rows.Len)
		b.rows = kept
		b.owned = true
	}
	r.early[index] = b
	for ; r.early[r.next] != nil; r.next++ {
		if full, err = r.write(full, r.early[r.next]); err != nil {
			return nil, err
		}
		delete(r.early, r.next)
	}
	for r.buffered > r.mostBuffered {
		w := r.fullest()
		r.buffered -= int64(w.buffered())
		if err := w.spill(); err != nil {
			return nil, err
		}
	}
	return full, nil
}

// write gives a batch's rows to their fragments, and appends the segments that they fill to full.
func (r *factReader) write(full []*pendingSegment, b *encodedBatch) ([]*pendingSegment, error) {
	for _, bad := range b.bad {
		if err := r.loader.Rejects.Add(r.group.Name, r.group.BadRows, bad); err != nil {
			return nil, err
		}
		r.rejectedKeys = r.rejectedKeys || bad.Action == definition.Reject && bad.Setting == "unknownKey"
	}
	for _, run := range b.runs {
		w := r.writerOf(run.base)
		sources.AddSeen(&w.fragment, &run.seen)
		w.fragment.Key = run.seen.Key
		for from := run.lo; from < run.hi; {
			if w.buffer == nil {
				w.buffer = r.buffers.get()
			}
			n := min(run.hi-from, w.room())
			appendRows(w.buffer, b.rows, from, from+n)
			from += n
			r.buffered += int64(n)
			if w.room() == 0 {
				r.buffered -= int64(w.buffered())
				full = append(full, w.flush())
			}
		}
	}
	if len(r.writers) > mostPartitions {
		return nil, fmt.Errorf(`%w: "by" gives over %s: name a higher level`, olap.ErrLimit, report.Counted(mostPartitions, "partition"))
	}
	r.counts.Add(b.counts)
	if b.owned {
		r.buffers.putBatch(b.rows)
	}
	return full, nil
}

// fullest returns the writer that holds most rows in memory.
func (r *factReader) fullest() (fullest *fragmentWriter) {
	for _, w := range r.writers {
		if fullest == nil || w.buffered() > fullest.buffered() {
			fullest = w
		}
	}
	return fullest
}

func (r *factReader) sealAll(ctx context.Context, full []*pendingSegment) error {
	for _, p := range full {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := p.seal(ctx); err != nil {
			return err
		}
		r.buffers.putSegment(p.rows)
	}
	return nil
}
