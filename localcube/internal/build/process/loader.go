package process

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// mostParts is the most partitions that one feed may be divided into.
const mostParts = 5000

// loader carries out one reading. Workers encode batches as they come; the
// results join their drafts in the source's order, and any worker seals them.
type loader struct {
	*encoder
	*reading
	queries []*input.Rows
	// inserted is the field of that watermark, or -1.
	inserted int
	// summer gives the rows their checksum. It is nil without watermarks, and for rows from another source.
	summer *input.Hasher

	mu       sync.Mutex
	drafts   map[string]*draft
	next     int // the index of the batch whose turn it is
	early    map[int]*parcel
	buffered int64 // rows in the drafts' open segments
	most     int64
	spare    []*scan.Rows
	counts   Counts
	strays   bool // some rows were rejected for their keys
}

// parcel is an encoded batch, in the order of its portions.
type parcel struct {
	rows     *scan.Rows
	owned    bool // rows is not a worker's scratch
	portions []portion
	bad      []*badRow
	counts   Counts
}

// portion is the rows of a parcel that belong to one part.
type portion struct {
	part   string
	seen   catalog.Fragment
	lo, hi int
}

func (e *encoder) newLoader(ctx context.Context, r *reading, fields []input.Field) (*loader, error) {
	l := &loader{encoder: e, reading: r, drafts: map[string]*draft{}, early: map[int]*parcel{}}
	if !r.foreign() {
		if err := r.askVersion(ctx); err != nil {
			return nil, err
		}
	}
	fields, err := l.withWatermarks(ctx, fields)
	if err != nil {
		return nil, err
	}
	if r.foreign() {
		fields = r.intake.withColumns(fields)
	}
	filters := r.filters
	if filters == nil {
		filters = [][]input.Bound{nil}
	}
	for _, bounds := range filters {
		q := r.query(fields...)
		q.Bounds, q.Since = bounds, r.since
		rows, err := r.table.Source.Read(ctx, q)
		if err != nil {
			return nil, err
		}
		l.queries = append(l.queries, rows)
		e.batch.journal.advance(Progress{Total: rows.Size})
	}
	if r.part != "" {
		l.draftOf(r.part)
	}
	return l, nil
}

// withWatermarks returns the facts' fields, and after them those that a later refresh goes by.
func (l *loader) withWatermarks(ctx context.Context, fields []input.Field) (_ []input.Field, err error) {
	l.inserted = -1
	marks := l.watermarks(l.table)
	if len(marks) == 0 || l.foreign() && !l.table.Has(ctx, marks...) { // rows from elsewhere may come without them
		return fields, nil
	}
	if !l.Inserted.IsZero() {
		l.inserted = len(fields)
	}
	fields = slices.Concat(fields, marks)
	if l.otherSource {
		return fields, nil
	}
	if l.summer, err = l.group.hasher(ctx, l.feed); err != nil {
		return nil, err
	}
	return append(fields, l.summer.Fields()...), nil
}

// takes reports whether the facts of a part are to be loaded.
func (l *loader) takes(part string) bool {
	if !l.covers(part) || l.ledger.Dropped[part] {
		return false
	}
	record := l.ledger.Sources[l.name]
	return !l.appends || record == nil || record.Fragments[part] == nil || record.Fragments[part].Held || part == ""
}

func (l *loader) draftOf(part string) *draft {
	if l.drafts[part] == nil {
		l.drafts[part] = l.newDraft(part)
		l.drafts[part].Held = part != "" && l.takes(part)
	}
	return l.drafts[part]
}

// run reads on some cores, and holds back at most about so many bytes of rows to fill segments. The others wait on disk.
func (l *loader) run(ctx context.Context, cores int, memory int64) error {
	l.most = max(scan.SegmentRows, memory/int64(1+4*len(l.keys)+8*len(l.codes)))
	scratches := make([]*scratch, cores)
	for i := range scratches {
		scratches[i] = l.newScratch()
	}
	for _, rows := range l.queries {
		l.next = 0
		err := rows.Each(ctx, cores, func(worker int, batch *input.Batch) error {
			return l.receive(ctx, scratches[worker], batch, rows.Header)
		})
		if err != nil {
			return err
		}
	}
	var last []unsealed
	for _, d := range l.drafts {
		if d.open != nil || d.runs != nil {
			last = append(last, l.close(d))
		}
	}
	err := l.sealAll(ctx, last)
	l.spare = nil
	return err
}

func (l *loader) receive(ctx context.Context, s *scratch, batch *input.Batch, header []string) error {
	p := &parcel{rows: &s.rows}
	if batch.Rows > 0 {
		if err := l.encode(ctx, s, batch); err != nil {
			return err
		}
		if err := l.sort(p, s, batch, header); err != nil {
			return err
		}
	}
	full, err := l.deliver(batch.Index, p)
	if err != nil {
		return err
	}
	l.batch.journal.advance(Progress{Doing: "reading " + l.Name, Rows: int64(batch.Rows), Done: batch.Bytes})
	return l.sealAll(ctx, full)
}

// deliver hands in a parcel, and returns the segments that are full.
func (l *loader) deliver(index int, p *parcel) (full []unsealed, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if index != l.next && !p.owned && len(p.portions) > 0 {
		kept := l.buffer()
		appendRows(kept, p.rows, 0, p.rows.Len)
		p.rows, p.owned = kept, true
	}
	for l.early[index] = p; l.early[l.next] != nil; l.next++ {
		p := l.early[l.next]
		delete(l.early, l.next)
		for _, bad := range p.bad {
			if err := l.batch.rejects.add(l.Name, l.BadRows, bad); err != nil {
				return nil, err
			}
			l.strays = l.strays || bad.action == definition.Reject && bad.setting == "unknownKey"
		}
		for _, portion := range p.portions {
			full = l.pour(full, p.rows, portion)
		}
		if len(l.drafts) > mostParts {
			return nil, fmt.Errorf(`%w: "by" gives over %s: name a higher level`, olap.ErrLimit, counted(mostParts, "partition"))
		}
		l.counts.add(p.counts)
		if p.owned {
			l.spare = append(l.spare, p.rows)
		}
	}
	for err == nil && l.buffered > l.most {
		err = l.spill(l.fullest())
	}
	return full, err
}

func (l *loader) pour(full []unsealed, rows *scan.Rows, p portion) []unsealed {
	d := l.draftOf(p.part)
	tallyPiece(&d.Fragment, &p.seen)
	for d.Key = p.seen.Key; p.lo < p.hi; {
		if d.open == nil {
			d.open = l.buffer()
		}
		n := min(p.hi-p.lo, scan.SegmentRows-d.inRuns-d.open.Len)
		appendRows(d.open, rows, p.lo, p.lo+n)
		p.lo, l.buffered = p.lo+n, l.buffered+int64(n)
		if d.inRuns+d.open.Len == scan.SegmentRows {
			full = append(full, l.close(d))
		}
	}
	return full
}

func (l *loader) fullest() (fullest *draft) {
	for _, d := range l.drafts {
		if d.open != nil && (fullest == nil || d.open.Len > fullest.open.Len) {
			fullest = d
		}
	}
	return fullest
}

// spill moves a draft's open rows to disk, until their segment is full.
func (l *loader) spill(d *draft) error {
	run, err := scan.Seal(d.open, l.batch.store.putter(false))
	d.runs, d.inRuns = append(d.runs, run), d.inRuns+d.open.Len
	l.buffered, d.open = l.buffered-int64(d.open.Len), nil
	return err
}

func (l *loader) close(d *draft) unsealed {
	if d.open == nil {
		d.open = l.newRows()
	}
	u := d.reserve(d.open)
	l.buffered, d.open = l.buffered-int64(d.open.Len), nil
	return u
}

// buffer returns no rows, in memory that was used before if there is some.
func (l *loader) buffer() *scan.Rows {
	if len(l.spare) == 0 {
		return l.newRows()
	}
	rows := l.spare[len(l.spare)-1]
	l.spare, rows.Len = l.spare[:len(l.spare)-1], 0
	for i, ids := range rows.Keys {
		rows.Keys[i] = ids[:0]
	}
	for i, v := range rows.Values {
		rows.Values[i] = scan.Values{Ints: v.Ints[:0], Floats: v.Floats[:0]}
	}
	return rows
}

// mostSpare bounds the buffers that are kept for use again.
const mostSpare = 4

func (l *loader) sealAll(ctx context.Context, full []unsealed) error {
	for _, u := range full {
		if err := cmp.Or(ctx.Err(), l.seal(ctx, u)); err != nil {
			return err
		}
		l.mu.Lock()
		if len(l.spare) < mostSpare {
			l.spare = append(l.spare, u.rows)
		}
		l.mu.Unlock()
	}
	return nil
}

// appendRows appends the rows of from that lie between two places.
func appendRows(to, from *scan.Rows, lo, hi int) {
	for i, ids := range from.Keys {
		to.Keys[i] = append(to.Keys[i], ids[lo:hi]...)
	}
	for i, v := range from.Values {
		t := &to.Values[i]
		if v.Floats != nil {
			t.Floats = append(t.Floats, v.Floats[lo:hi]...)
		} else {
			t.Ints = append(t.Ints, v.Ints[lo:hi]...)
		}
		if v.Nulls != nil {
			t.Nulls = append(append(t.Nulls, make([]bool, to.Len-len(t.Nulls))...), v.Nulls[lo:hi]...)
		} else if t.Nulls != nil {
			t.Nulls = append(t.Nulls, make([]bool, hi-lo)...)
		}
	}
	to.Len += hi - lo
}

// gather makes to hold some rows of from.
func gather(to, from *scan.Rows, rows []uint32) {
	to.Len = len(rows)
	for i, ids := range from.Keys {
		to.Keys[i] = gathered(to.Keys[i], ids, rows)
	}
	for i, v := range from.Values {
		t := &to.Values[i]
		t.Ints, t.Floats, t.Nulls = gathered(t.Ints, v.Ints, rows), gathered(t.Floats, v.Floats, rows), gathered(t.Nulls, v.Nulls, rows)
	}
}

func gathered[T any](buf, from []T, rows []uint32) []T {
	if from == nil {
		return nil
	}
	buf = slices.Grow(buf[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		buf[i] = from[row]
	}
	return buf
}
