package rounding

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/olap"
)

// wrapping is SQL to put around a range of tokens.
type wrapping struct {
	from, to      int
	before, after string
	check         bool // it only refuses a value with too many digits
}

// round takes the noise off the expression that has just been read.
func (e *Estimate) round(from int, p Precision) {
	e.wrapped = append(e.wrapped, wrapping{from: from, to: e.at, before: " ROUND(", after: fmt.Sprintf(", %d) ", p.places)})
}

// roundHalves makes a decimal round as it is written. SQLite rounds 2.675 to 2.67,
// since the nearest float is a little less. But 2675 / 10 is exactly 267.5, which gives 268.
func (e *Estimate) roundHalves(from, to int, p Precision, places int) {
	if from >= to || p.text || p.RoundsTo() <= places {
		return
	}
	e.uncheck(from)
	after := fmt.Sprintf(") * 1e%d) / 1e%d) / 1e%d ", p.places, p.places-places, places)
	e.wrapped = append(e.wrapped, wrapping{from: from, to: to, before: " ROUND(ROUND((", after: after})
}

// StepFunction is the name of [CheckStep] in SQL.
const StepFunction = "PIVOT_STEP"

// checkTerm has a computed term of a sum refused if it has too many digits. The
// sum itself may not show that, as in a * b - c * d. The term is written out again,
// since a call into Go for each row takes three times as long.
func (e *Estimate) checkTerm(from int, p Precision) {
	if p.noisy && p.mustBeExact() {
		term := e.spell(from, e.at, false)
		before := fmt.Sprintf(" CASE WHEN ABS(%s) >= %g THEN %s(%[1]s, %[4]d) ELSE ",
			term, FloatLimit/math.Pow10(p.places), StepFunction, p.places)
		e.wrapped = append(e.wrapped, wrapping{from: from, to: e.at, before: before, after: " END ", check: true})
	}
}

// uncheck drops the checks from some token on, since their last digits turn out not to matter.
func (e *Estimate) uncheck(from int) {
	e.wrapped = slices.DeleteFunc(e.wrapped, func(w wrapping) bool { return w.check && w.from >= from })
}

// CheckStep returns a value, unless it is a float that cannot hold some places.
func CheckStep(value any, places int) (any, error) {
	if f, ok := value.(float64); ok && math.Abs(f)*math.Pow10(places) >= FloatLimit {
		return nil, TooManyDigits(f)
	}
	return value, nil
}

// TooManyDigits is the error of a result that a float cannot hold exactly.
func TooManyDigits(result float64) error {
	return fmt.Errorf("%w: SQL over files keeps 15 digits, and a result of about %.6g has more; "+
		"compute it in a measure, or multiply it by 1e0 if a float will do",
		olap.ErrOverflow, result)
}

// SQL writes the SQL to run over staged rows.
func (e *Estimate) SQL() string { return dialect.SQLite.Embed(e.spell(0, len(e.tokens), true)) }

// spell writes some tokens with their wrappings. Whether a file's column is of
// whole numbers is an accident of its values, so division never rounds.
func (e *Estimate) spell(from, to int, checks bool) string {
	before := map[int]string{}
	after := map[int]string{}
	for _, w := range e.wrapped { // inner ones come first
		if checks || !w.check {
			before[w.from] = w.before + before[w.from]
			after[w.to-1] += w.after
		}
	}
	var b strings.Builder
	for i := from; i < to; i++ {
		t := e.tokens[i]
		if t.Spaced {
			b.WriteByte(' ')
		}
		if t.Text == "/" {
			b.WriteString(" * 1.0 ")
		}
		b.WriteString(before[i] + t.Text + after[i])
	}
	return b.String()
}
