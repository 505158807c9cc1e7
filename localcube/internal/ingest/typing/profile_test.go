package typing_test

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// FuzzFloats holds that the format found for some floats takes each of them, and keeps its value.
func FuzzFloats(f *testing.F) {
	f.Add(0.0, 1.0/7)
	f.Add(12.34, 1e17)
	f.Add(0.1+0.2, -5.0)
	f.Fuzz(func(t *testing.T, a, b float64) {
		if sum := a + b; math.IsNaN(sum) || math.IsInf(sum, 0) {
			return
		}
		var p typing.Profile
		p.AddValue(olap.FloatValue(a))
		p.AddValue(olap.FloatValue(b))
		format, _ := p.Format(typing.Request{Number: true})
		for _, want := range []float64{a, b} {
			if format.Type != olap.Float && math.Abs(want)*math.Pow10(int(format.Scale)) > 9e18 {
				continue // money stays exact, and an amount that 64 bits cannot hold is refused
			}
			bits, ok := format.Convert(olap.FloatValue(want))
			got := float64(bits) / math.Pow10(int(format.Scale))
			if format.Type == olap.Float {
				got = math.Float64frombits(uint64(bits))
			}
			if !ok || math.Abs(got-want) > 1e-14*math.Abs(want) {
				t.Errorf("%+v takes %v for %v (%v)", format, want, got, ok)
			}
		}
	})
}

// FuzzSpellings holds that a type is found for a column only if its format reads every value.
func FuzzSpellings(f *testing.F) {
	for _, seed := range []string{"1,234.50|($2)|n/a", "1.234,5 €|7", "1e3|5%|0.001", "03/04/25|13/04/25",
		"Jan 5, 2024 8:30 PM|2024-01-15", "true|FALSE"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, column []byte) {
		var p typing.Profile
		var values [][]byte
		for value := range bytes.SplitSeq(column, []byte("|")) {
			if value = bytes.TrimSpace(value); len(value) > 0 && !typing.IsMissing(value) {
				p.Add(value)
				values = append(values, value)
			}
		}
		format, doubt := p.Format(typing.Request{})
		if doubt != nil || format.Type == olap.Text {
			return
		}
		for _, value := range values {
			if _, ok := format.Parse(value); !ok && !errors.Is(format.Explain(value), typing.ErrTooLarge) {
				t.Errorf("%+v: %q %v", format, value, format.Explain(value))
			}
		}
	})
}
