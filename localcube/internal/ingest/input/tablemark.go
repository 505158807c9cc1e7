package input

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// tableMark is the part of a fingerprint that says how values were read.
//
// That depends on all the files of a table. Say jan.csv has only 01.02.2025, and
// is read day first. Then feb.csv comes, with 02.13.2025. A build would now read
// both month first, so a refresh must read jan.csv again, though not a byte of it
// has changed. So it is when feb.csv goes, and for decimal marks and types.
type tableMark struct {
	// Stamps is [stampsOf] all of the table's files. While it stays, so does the rest.
	Stamps  uint64       `json:"stamps,string,omitempty"`
	Formats []formatMark `json:"formats,omitempty"`
	// Survey is set if it took more than the first rows to find the formats.
	Survey *surveyMark `json:"survey,omitempty"`
}

// formatMark is a field, and the format that it got.
type formatMark struct {
	Column string        `json:"column,omitempty"`
	SQL    string        `json:"sql,omitempty"`
	As     Kind          `json:"as,omitempty"`
	Scale  uint8         `json:"scale,omitempty"`
	Format typing.Format `json:"format"`
}

// surveyMark is the files that were read whole to find types. What they proved
// still holds if later files were only added, and the newest has only grown.
type surveyMark struct {
	Newest fileMark `json:"newest"`
	Older  int      `json:"older,omitempty"`
	Stamps uint64   `json:"stamps,string"` // of those
}

// stampsOf hashes the names and stamps of some files. It is 0 unless they all vouch for their content.
func stampsOf(parts []part) uint64 {
	digest := xxhash.New()
	for _, part := range parts {
		if !part.pin.Vouched {
			return 0
		}
		fmt.Fprintln(digest, part.name, part.pin.Stamp)
	}
	return digest.Sum64() | 1
}

func (f *fileSet) oldestFirst() []part {
	return slices.SortedStableFunc(slices.Values(f.parts), func(a, b part) int {
		return cmp.Compare(a.pin.Stamp.Changed, b.pin.Stamp.Changed)
	})
}

// surveyed returns the mark of all the files, which have just been read whole.
func (f *fileSet) surveyed() *surveyMark {
	parts := f.oldestFirst()
	if len(parts) == 0 {
		return nil
	}
	older := parts[:len(parts)-1]
	newest := parts[len(parts)-1]
	sum, _ := newest.pin.Sum()
	return &surveyMark{Newest: fileMark{Name: newest.name, Size: newest.pin.Size, Sum: sum}, Older: len(older), Stamps: stampsOf(older)}
}

// stands reports whether all that a survey saw is still there.
func (m *surveyMark) stands(ctx context.Context, f *fileSet) (bool, error) {
	if m == nil || m.Stamps == 0 {
		return false, nil
	}
	at, ok := f.index[m.Newest.Name]
	others := slices.DeleteFunc(f.oldestFirst(), func(p part) bool { return p.name == m.Newest.Name })
	if !ok || m.Older < 0 || m.Older > len(others) || stampsOf(others[:m.Older]) != m.Stamps || f.parts[at].pin.Size < m.Newest.Size {
		return false, nil
	}
	sum, err := f.parts[at].pin.SumOf(ctx, m.Newest.Size)
	return sum == m.Newest.Sum, err
}

// mark records the formats of some requests.
func (t *table) mark(files *fileSet, requests []request) *tableMark {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := &tableMark{Stamps: files.stamps, Survey: t.survey}
	for _, r := range requests {
		k := t.known[r.pick]
		format, _ := t.format(r, &k.profile)
		if proven, ok := t.proven[r]; ok && k.extent != allRows {
			format = proven
		}
		one := formatMark{SQL: r.sql, As: r.kind, Scale: r.scale, Format: format}
		if !r.isExpression() {
			one.Column = t.names[r.column]
		}
		if r.kind != Text && !slices.Contains(m.Formats, one) {
			m.Formats = append(m.Formats, one)
		}
	}
	return m
}

// readsAsBefore reports whether rows that were read in the way of a mark have
// the values that a build would give them now. It returns the mark's requests.
// The caller holds t.learning.
func (t *table) readsAsBefore(ctx context.Context, files *fileSet, then *tableMark) ([]request, bool, error) {
	if then == nil {
		return t.readsOneWay(ctx)
	}
	outputs := make([]output, len(then.Formats))
	requests := make([]request, len(then.Formats))
	for i, m := range then.Formats {
		r, err := t.lookUp(ctx, Field{Column: m.Column, SQL: m.SQL, As: m.As, Scale: m.Scale})
		if err != nil { // reading will say so, if the column is still needed
			return nil, false, nil
		}
		requests[i] = r
		outputs[i] = output{request: r, format: m.Format}
	}
	if err := t.learn(ctx, requests); err != nil {
		return nil, false, err
	}
	same := true
	for _, old := range outputs {
		now, doubt, final := t.formatSoFar(old.request)
		switch {
		case final:
			same = same && now.Holds(old.format)
		case doubt != nil: // any column may settle it
			for _, r := range t.everyColumn() {
				outputs = append(outputs, output{request: r})
			}
			return nil, false, t.widen(ctx, outputs)
		case !now.Holds(old.format):
			proven, err := t.inherit(ctx, files, old, now, then.Survey)
			if err != nil {
				return nil, false, err
			}
			if !proven {
				return nil, false, t.widen(ctx, outputs)
			}
		}
	}
	return requests, same, nil
}

// formatSoFar also reports whether reading more of the column could change nothing.
func (t *table) formatSoFar(r request) (format typing.Format, doubt *typing.Doubt, final bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	k := t.known[r.pick]
	_, open := t.wish(r)
	format, doubt = t.format(r, &k.profile)
	return format, doubt, !open || k.extent == allRows
}

// inherit takes over a format that is wider than the first rows show, if the rows that called for it are still there.
func (t *table) inherit(ctx context.Context, files *fileSet, old output, sampled typing.Format, survey *surveyMark) (bool, error) {
	if old.format.Type != olap.Text && !old.format.Holds(sampled) {
		return false, nil
	}
	t.mu.Lock()
	proven, ok := t.proven[old.request]
	t.mu.Unlock()
	if ok && proven == old.format {
		return true, nil
	}
	if stands, err := survey.stands(ctx, files); err != nil || !stands {
		return false, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.proven[old.request] = old.format
	t.survey = cmp.Or(t.survey, survey)
	return true, nil
}

// readsOneWay stands in for readsAsBefore where a fingerprint does not say how
// values were read. They were read as now unless there are two ways.
func (t *table) readsOneWay(ctx context.Context) (requests []request, same bool, err error) {
	unseen := func(_ request, k *knowledge) bool { return k.extent == noRows }
	if err := t.observe(ctx, t.lacking(t.everyColumn(), unseen), sampleRows); err != nil {
		return nil, false, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.everyColumn() {
		profile := &t.known[r.pick].profile
		if profile.HasTwoReadings(t.settings.habits) {
			return nil, false, nil
		}
		if !profile.Blank() {
			requests = append(requests, r)
		}
	}
	return requests, true, nil
}
