package discover

import (
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

func TestBooleansCompareWithNumbersAsBits(t *testing.T) {
	yes := olap.BoolValue(true)
	no := olap.BoolValue(false)
	for _, c := range []struct {
		x, y olap.Value
		want int
	}{{yes, olap.IntValue(1), 0}, {olap.IntValue(0), no, 0}, {no, olap.IntValue(1), -1}, {yes, olap.TextValue("TRUE"), 0}} {
		if got := compare(c.x, c.y); got != c.want {
			t.Errorf("%v against %v is %d, not %d", c.x, c.y, got, c.want)
		}
	}
}
