package frame

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
)

// The values of the setting "totals", in lower case.
const (
	KeepTotals    = "keep"
	SkipLastTotal = "skip"
	SkipAllTotals = "skipall"
)

// claim is the way in which a row with numbers may be a total: by a word, or
// else by having no label at all. It is no proof, since a firm or an account
// may have such a name. The rows of one claim are judged together, by an [audit].
type claim struct {
	typing.Total
	gaps bool // some of its fields are empty
}

// looksLikeTotal reports whether a reader would take the row for a total by its looks.
func (c claim) looksLikeTotal() bool { return c.Plain || c.gaps && c.Word != "" }

// MayBeTotal reports whether one field gives reason to ask [Frame.IsSkipped] about its row.
func MayBeTotal(field []byte, isFirstLabel bool) bool {
	return typing.TotalIn(field).Word != "" || isFirstLabel && !HasText(field)
}

// claimOf returns the claim of a row, which is zero for most, and the place of its word.
func (f *Frame) claimOf(fields [][]byte) (c claim, place int) {
	for i, field := range fields {
		if total := typing.TotalIn(field); total.Word != "" && (c.Word == "" || total.Plain && !c.Plain) {
			c.Total = total
			place = i
		}
	}
	if c.Word == "" && (!f.hasLabel || f.firstLabel < len(fields) && HasText(fields[f.firstLabel])) {
		return claim{}, 0
	}
	numbers := 0
	labels := 0
	for _, field := range fields {
		if field = bytes.TrimSpace(field); len(field) == 0 {
			continue
		}
		if _, ok := typing.Approximate(field); ok {
			numbers++
		} else {
			labels++
		}
	}
	if numbers == 0 || c.Word == "" && labels > 0 {
		return claim{}, 0
	}
	c.gaps = numbers+labels < len(f.Header)
	return c, place
}

// verdicts remembers the audits of a table's files, which take a pass of their own.
type verdicts struct {
	mu    sync.Mutex
	found map[auditKey]verdict
}

type auditKey struct {
	file string
	claim
}

// Walk shows the rows of a file to visit, until that returns false.
type Walk func(ctx context.Context, visit func(line int64, fields [][]byte) bool) error

// IsSkipped reports whether a row is a total that the settings leave out. It
// fails if the row's like are totals, and the settings do not say what to do.
func (f *Frame) IsSkipped(ctx context.Context, fields [][]byte, rows Walk) (bool, error) {
	if f.settings.Totals == KeepTotals {
		return false, nil
	}
	c, _ := f.claimOf(fields)
	if c == (claim{}) {
		return false, nil
	}
	v, err := f.judge(ctx, c, rows)
	switch {
	case err != nil:
		return false, err
	case f.settings.Totals == SkipAllTotals:
		return v.addsUp || c.looksLikeTotal(), nil
	case v.addsUp:
		return false, fmt.Errorf("%s, %s %d looks like a total of the rows next to it (%s), which would count them twice: "+
			"%w to leave out all such rows, or `keep` if they are data",
			f.Name, f.Unit, v.line, v.text, errs.ReadAdvice{Key: "totals", Value: "skipAll"})
	}
	return false, nil
}

func (f *Frame) judge(ctx context.Context, c claim, rows Walk) (verdict, error) {
	known := &f.settings.verdicts
	key := auditKey{f.Name, c}
	known.mu.Lock()
	defer known.mu.Unlock()
	if v, ok := known.found[key]; ok {
		return v, nil
	}
	a := newAudit(f, c)
	if err := rows(ctx, a.add); err != nil {
		return verdict{}, err
	}
	v := a.verdict()
	if !v.addsUp && v.line > 0 && c.looksLikeTotal() && (!c.Plain || !c.gaps) && f.settings.Totals == SkipAllTotals {
		f.settings.Warn("%s, %s %d: left out %s and its like as totals, "+
			"though they are no sums of the rows next to them (the setting is `totals`)", f.Name, f.Unit, v.line, v.text)
	}
	if known.found == nil {
		known.found = map[auditKey]verdict{}
	}
	known.found[key] = v
	return v, nil
}
