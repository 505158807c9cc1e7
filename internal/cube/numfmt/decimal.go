package numfmt

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pivotkit/pivotkit/olap"
)

// decimal is the size of a number, as 0.digits times ten to the power point.
type decimal struct {
	digits [20]byte
	count  int // of digits; the last is not 0, and zero has none
	point  int
}

// precision is the digits of x to trust. A float's last ones are the noise of its
// sums, and are dropped as spreadsheets do, unless cents would go with them.
func precision(x float64) int {
	if math.Abs(x) < 1e11 {
		return 14
	}
	return -1 // to strconv, as many as tell x from every other float
}

func withoutNoise(x float64) float64 {
	clean, err := strconv.ParseFloat(strconv.FormatFloat(x, 'e', precision(x), 64), 64)
	if err != nil {
		return x
	}
	return clean
}

// decimalOf returns the size of a finite number.
func decimalOf(v olap.Value) decimal {
	var d decimal
	var room [32]byte
	if v.Type() == olap.Float {
		text := strconv.AppendFloat(room[:0], math.Abs(v.Float()), 'e', precision(v.Float()), 64)
		mantissa, exponent, _ := bytes.Cut(text, []byte("e"))
		power, _ := strconv.Atoi(string(exponent))
		d.digits[0] = mantissa[0]
		d.count = 1 + copy(d.digits[1:], mantissa[min(2, len(mantissa)):])
		d.point = power + 1
	} else {
		unscaled, scale := v.Decimal()
		d.count = copy(d.digits[:], bytes.TrimPrefix(strconv.AppendInt(room[:0], unscaled, 10), []byte("-")))
		d.point = d.count - int(scale)
	}
	d.dropTrailing('0')
	return d
}

func (d *decimal) dropTrailing(digit byte) {
	for d.count > 0 && d.digits[d.count-1] == digit {
		d.count--
	}
}

// round keeps so many digits after the point.
func (d *decimal) round(places int) {
	keep := d.point + places
	if keep >= d.count {
		return
	}
	up := keep >= 0 && d.digits[keep] >= '5'
	d.count = max(keep, 0)
	if !up {
		d.dropTrailing('0')
		return
	}
	d.dropTrailing('9')
	if d.count == 0 {
		d.digits[0] = '1'
		d.count = 1
		d.point++
		return
	}
	d.digits[d.count-1]++
}

// digit returns the one that is worth ten to the given power.
func (d *decimal) digit(power int) byte {
	if i := d.point - 1 - power; i >= 0 && i < d.count {
		return d.digits[i]
	}
	return '0'
}

// size returns how many digits are significant before and after the point.
func (d *decimal) size() (whole, fraction int) {
	if d.count == 0 {
		return 0, 0
	}
	return max(d.point, 0), max(d.count-d.point, 0)
}
