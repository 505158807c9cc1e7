package input

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// This file finds types from values. Its methods are called with t.learning held,
// but for widens and relearn.

// sampleRows is how many rows the types of a table are first taken from.
const sampleRows = 4096

// errWider stops a read at a value that its column's format would have been
// made to hold, had it been seen in time.
var errWider = errors.New("a value needs a wider type")

// lacking returns the picks of the requests that values have a say in, and
// whose knowledge meets a condition.
func (t *table) lacking(requests []request, condition func(request, *knowledge) bool) []pick {
	t.mu.Lock()
	defer t.mu.Unlock()
	var picks []pick
	seen := map[pick]bool{}
	for _, r := range requests {
		k := t.known[r.pick]
		if _, open := t.wish(r); open && k.extent != allRows && !seen[r.pick] && condition(r, k) {
			picks = append(picks, r.pick)
			seen[r.pick] = true
		}
	}
	return picks
}

func always(request, *knowledge) bool { return true }

// learn samples the picks of some requests, and surveys those that the sample
// has no value of.
func (t *table) learn(ctx context.Context, requests []request) error {
	unseen := func(_ request, k *knowledge) bool { return k.extent == noRows }
	if _, files := t.relation.(*fileSet); files { // one column may settle another
		if err := t.observe(ctx, t.lacking(t.everyColumn(), unseen), sampleRows); err != nil {
			return err
		}
	}
	if err := t.observe(ctx, t.lacking(requests, unseen), sampleRows); err != nil {
		return err
	}
	return t.observe(ctx, t.lacking(requests, func(_ request, k *knowledge) bool { return k.profile.Blank() }), 0)
}

// settle returns the outputs for some requests. Before it gives up on a value
// that can be read two ways, it looks at all of the column and then of the table.
func (t *table) settle(ctx context.Context, requests []request) ([]output, error) {
	if err := t.learn(ctx, requests); err != nil {
		return nil, err
	}
	doubtful := func(r request, k *knowledge) bool {
		_, doubt := t.format(r, &k.profile)
		return doubt != nil
	}
	if picks := t.lacking(requests, doubtful); len(picks) > 0 {
		if _, files := t.relation.(*fileSet); files {
			picks = t.lacking(slices.Concat(requests, t.everyColumn()), always)
		}
		if err := t.observe(ctx, picks, 0); err != nil {
			return nil, err
		}
	}
	outputs := make([]output, len(requests))
	for i, r := range requests {
		format, doubt := t.tell(r)
		if err := t.judge(r.pick, doubt); err != nil {
			return nil, err
		}
		found := t.findingFor(r, format.Type)
		format.Found = format.Found || found.format.Found
		outputs[i] = output{request: r, format: format, found: found}
	}
	return outputs, nil
}

// judge lets a doubt pass, with a warning, where a decimal comma is far-fetched.
func (t *table) judge(p pick, doubt *typing.Doubt) error {
	if doubt == nil {
		return nil
	}
	files, isFiles := t.relation.(*fileSet)
	if doubt.Date || isFiles && !files.commas && !p.isExpression() {
		return fmt.Errorf("%s, %s: %w", t.title(t.relation), t.label(p), doubt)
	}
	t.source.warn("%s, %s: took the point for the decimal mark in %s (the setting is `decimal`)",
		t.title(t.relation), t.label(p), typing.Quote(doubt.Value))
	return nil
}

// observe profiles some picks over the first rows, or over all for a limit of 0.
func (t *table) observe(ctx context.Context, picks []pick, limit int64) error {
	if len(picks) == 0 {
		return nil
	}
	outputs := make([]output, len(picks))
	for i, p := range picks {
		outputs[i] = output{request: request{pick: p}, observe: true}
	}
	p, err := t.plan(ctx, Query{Limit: limit}, outputs)
	if err != nil {
		return err
	}
	seen := make([]int64, runtime.GOMAXPROCS(0))
	decoders, _, err := p.run(ctx, len(seen), func(worker int, b *Batch) error {
		seen[worker] += int64(b.Rows)
		return nil
	})
	if errors.Is(err, errWider) { // in an operand of an expression
		if err := t.widen(ctx, p.outputs[len(picks):]); !errors.Is(err, ErrRetyped) {
			return err
		}
		if err := t.observe(ctx, picks, limit); err != nil {
			return err
		}
		return ErrRetyped
	} else if err != nil {
		return err
	}
	reached := allRows
	if limit > 0 && seen[0] >= limit {
		reached = firstRows
	}
	if files, ok := t.relation.(*fileSet); ok && limit == 0 {
		t.mu.Lock()
		t.survey = files.surveyed()
		t.mu.Unlock()
	}
	return t.remember(picks, decoders, reached)
}

// remember keeps new profiles. It fails with [ErrRetyped] if they change a type
// that a caller was told.
func (t *table) remember(picks []pick, decoders []*decoder, reached extent) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, p := range picks {
		k := t.known[p]
		k.profile = typing.Profile{}
		k.extent = reached
		for _, d := range decoders {
			k.profile.Merge(&d.sinks[i].profile)
		}
	}
	for r, told := range t.told {
		if now, _ := t.format(r, &t.known[r.pick].profile); told != (source.Column{Type: now.Type, Scale: now.Scale}) {
			clear(t.told)
			return fmt.Errorf("%s, %s: %w", t.title(t.relation), t.label(r.pick), ErrRetyped)
		}
	}
	return nil
}

// widens reports whether a value that an output cannot hold may change its format.
func (t *table) widens(o *output, v olap.Value) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	k := t.known[o.pick]
	profile := k.profile
	if _, open := t.wish(o.request); !open {
		return false
	}
	if k.extent != allRows {
		if v.Type() == olap.Text {
			profile.Add([]byte(v.String()))
		} else {
			profile.AddValue(v)
		}
	}
	if o.found != (finding{}) {
		if format, _ := t.format(o.found.request, &profile); format != o.found.format {
			return true
		}
	}
	format, _ := t.format(o.request, &profile)
	format.Found = format.Found || o.found.format.Found
	return format != o.format
}

// widen surveys the picks of a read that has failed with errWider. Unless that
// fails, it returns [ErrRetyped].
func (t *table) widen(ctx context.Context, outputs []output) error {
	var columns, expressions []request
	for _, o := range outputs {
		if !o.isExpression() {
			columns = append(columns, o.request)
		} else {
			expressions = append(expressions, o.request)
		}
	}
	for _, requests := range [][]request{columns, expressions} {
		if err := t.observe(ctx, t.lacking(requests, always), 0); err != nil && !errors.Is(err, ErrRetyped) {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.told)
	return fmt.Errorf("%s: %w", t.title(t.relation), ErrRetyped)
}

func (t *table) relearn(ctx context.Context, outputs []output) error {
	if err := t.learning.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.learning.Release(1)
	return t.widen(ctx, outputs)
}
