// Package valuetext reads values from the text that they are stored and sent as.
package valuetext

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Parse reads what [olap.Value.String] wrote for a value of type t.
func Parse(t olap.Type, s string) (olap.Value, error) {
	switch t {
	case olap.Integer:
		n, err := strconv.ParseInt(s, 10, 64)
		return olap.IntValue(n), err
	case olap.Decimal:
		whole, fraction, _ := strings.Cut(s, ".")
		if len(fraction) > olap.MaxScale {
			return olap.Value{}, fmt.Errorf("%q has more than %d decimal places", s, olap.MaxScale)
		}
		n, err := strconv.ParseInt(whole+fraction, 10, 64)
		return olap.DecimalValue(n, uint8(len(fraction))), err
	case olap.Float:
		f, err := strconv.ParseFloat(s, 64)
		return olap.FloatValue(f), err
	case olap.Boolean:
		b, err := strconv.ParseBool(s)
		return olap.BoolValue(b), err
	case olap.Date:
		layout := time.DateTime // which takes a fraction of a second too
		if !strings.Contains(s, " ") {
			layout = time.DateOnly
		}
		date, err := time.Parse(layout, s)
		return olap.DateValue(date), err
	default:
		return olap.TextValue(s), nil
	}
}
