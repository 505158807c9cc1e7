package typing

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

func TestTakeFloatAgreesWithTheSearchForAScale(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	taken := 0
	const tries = 200_000
	for range tries {
		f := Format{Type: olap.Decimal, Scale: uint8(random.IntN(12))}
		x := float64(random.Int64N(int64(powers[1+random.IntN(17)]))-5) / math.Pow10(random.IntN(12))
		if random.IntN(8) == 0 {
			x = math.Nextafter(x, 0)
		}
		got, ok := f.TakeFloat(x)
		if !ok {
			continue
		}
		taken++
		n := fromFloat(x)
		if want, fits := f.fit(&n); got != want || !fits {
			t.Fatalf("%v at scale %d is %d, and should be %d, %t", x, f.Scale, got, want, fits)
		}
	}
	if taken < tries/5 {
		t.Errorf("only %d floats were taken", taken)
	}
}
