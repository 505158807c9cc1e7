package frame

import (
	"bytes"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
)

const (
	auditedClaims = 64  // that many rows speak for all that have their claim
	recentRows    = 200 // the longest run of rows that may start anywhere
)

// audit finds out whether the rows that make a claim are totals: whether most
// of them have, in one column, the sum of several rows on one side. Some of the
// rows of a firm called Total do so by chance, but not most.
//
// The rows of a sum reach to the next row with that claim, or to the end of
// the table. Where chance is unlikely, any run of the rows just above will do.
type audit struct {
	frame *Frame
	claim claim

	claims       int
	first, last  verdict   // rows with the claim
	lastNumbers  []float64 // nil before the first of them
	above, below tally
	optional     map[int]bool // the fields that some other row has left empty

	// The rest is of the rows since the last claim.
	rows     int
	sums     []sum
	recent   [recentRows][]float64 // a ring
	previous [][]byte              // the fields of the last
}

// verdict is the outcome of an audit, with a row that shows it.
type verdict struct {
	addsUp bool
	line   int64
	text   string
}

// sum is of one reading of a column. Reading 2n takes column n with a decimal
// point, and reading 2n+1 with a decimal comma.
type sum struct {
	value float64
	terms int
}

func (s *sum) add(n float64) {
	if n != 0 {
		s.value += n
		s.terms++
	}
}

// is allows for terms that were rounded.
func (s sum) is(total float64) bool {
	return s.terms > 1 && total != 0 && math.Abs(s.value-total) <= 1e-4*math.Abs(total)
}

// tally counts the claims that have several rows on one side, and by reading
// those that are their sum.
type tally struct {
	tried int
	hits  map[int][]verdict
}

func newAudit(f *Frame, c claim) *audit {
	return &audit{
		frame:    f,
		claim:    c,
		optional: map[int]bool{},
		above:    tally{hits: map[int][]verdict{}},
		below:    tally{hits: map[int][]verdict{}},
	}
}

// add takes the next row, and reports whether more are needed.
func (a *audit) add(line int64, fields [][]byte) bool {
	if c, place := a.frame.claimOf(fields); c == a.claim {
		a.closeBelow()
		a.last = verdict{line: line, text: typing.Quote(string(bytes.TrimSpace(bytes.Join(fields, []byte(",")))))}
		a.lastNumbers = readings(nil, fields)
		a.claims++
		if a.claims == 1 {
			a.first = a.last
		}
		a.checkAbove(a.lacksLabel(fields, place))
		a.rows = 0
		a.sums = a.sums[:0]
		return a.claims < auditedClaims
	}
	if !slices.ContainsFunc(fields, HasText) {
		return true
	}
	numbers := readings(a.recent[a.rows%recentRows][:0], fields)
	a.recent[a.rows%recentRows] = numbers
	a.rows++
	a.sums = append(a.sums, make([]sum, max(0, len(numbers)-len(a.sums)))...)
	for i, n := range numbers {
		a.sums[i].add(n)
	}
	a.previous = slices.Grow(a.previous[:0], len(fields))[:len(fields)]
	for i, field := range fields {
		a.previous[i] = append(a.previous[i][:0], field...)
		if !HasText(field) {
			a.optional[i] = true
		}
	}
	return true
}

// HasText reports whether a field is more than blanks.
func HasText(field []byte) bool { return len(bytes.TrimSpace(field)) > 0 }

// readings appends two numbers for each field, with 0 for what is no number.
func readings(numbers []float64, fields [][]byte) []float64 {
	for _, field := range fields {
		both, _ := typing.Approximate(bytes.TrimSpace(field))
		numbers = append(numbers, both[0], both[1])
	}
	return numbers
}

// lacksLabel reports whether a row leaves out something that all rows above have,
// and says either no more than "Total" or, as "Oslo Total" does, what it is the total of.
func (a *audit) lacksLabel(fields [][]byte, place int) bool {
	if place >= len(a.previous) || !a.claim.Plain && !bytes.Contains(fields[place], bytes.TrimSpace(a.previous[place])) {
		return false
	}
	for i := range a.previous {
		if !a.optional[i] && (i >= len(fields) || !HasText(fields[i])) {
			return true
		}
	}
	return false
}

func (a *audit) checkAbove(lacksLabel bool) {
	if a.rows < 2 {
		return
	}
	a.above.tried++
	for i, total := range a.lastNumbers[:min(len(a.lastNumbers), len(a.sums))] {
		if i < 2 && total == 3 { // the first column may number the rows: 1, 2, 3
			continue
		}
		if run := a.runOf(i, total); a.sums[i].is(total) || a.claim.looksLikeTotal() && run.is(total) && (lacksLabel || run.isTelling()) {
			a.above.hits[i] = append(a.above.hits[i], a.last)
		}
	}
}

// runOf adds up a reading of the recent rows, from the last, until it has the total.
func (a *audit) runOf(reading int, total float64) (run sum) {
	for row := a.rows - 1; row >= max(0, a.rows-recentRows) && !run.is(total); row-- {
		if numbers := a.recent[row%recentRows]; reading < len(numbers) {
			run.add(numbers[reading])
		}
	}
	return run
}

// isTelling reports whether a member's own number would hardly equal s: it is
// many times those around it, or has many digits that had to agree.
func (s sum) isTelling() bool {
	steps := math.Abs(s.value)
	if steps != math.Round(steps) {
		steps *= 100
	}
	return s.terms >= 10 || steps >= 1000*float64(s.terms)
}

// closeBelow compares the last claim with the rows that have followed it.
func (a *audit) closeBelow() {
	if a.claims == 0 || a.rows < 2 {
		return
	}
	a.below.tried++
	for i, total := range a.lastNumbers[:min(len(a.lastNumbers), len(a.sums))] {
		if a.sums[i].is(total) {
			a.below.hits[i] = append(a.below.hits[i], a.last)
		}
	}
}

// verdict ends the audit.
func (a *audit) verdict() verdict {
	a.closeBelow()
	best := a.first
	for _, side := range []tally{a.above, a.below} {
		for _, hits := range side.hits {
			if 2*len(hits) > side.tried && (len(hits) > 1 || a.claim.looksLikeTotal()) && (!best.addsUp || hits[0].line < best.line) {
				best = hits[0]
				best.addsUp = true
			}
		}
	}
	return best
}
