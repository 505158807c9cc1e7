// Package rounding keeps decimals exact in the SQL that SQLite runs over files.
//
// SQLite computes in floats, where 1000.01 - 1000 is 0.00999999999999. But a sum
// of decimals has as many places as its finest term, and a product as many as its
// factors together, so rounding to those gives the exact result back, as long as
// that has at most 15 digits. This package works the places out from the SQL.
//
// With a price of 2 places and a rate of 3,
//
//	SELECT SUM(price * rate) AS fee, price / 3 AS third FROM t WHERE price - 1 > 0.1
//
// has 5 places for fee and a float for third, and is run as
//
//	SELECT ROUND(SUM(price * rate), 5) AS fee, price * 1.0 / 3 AS third FROM t WHERE ROUND(price - 1, 2) > 0.1
package rounding

import (
	"math"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	// moneyPlaces is the most places that must be exact. Finer values with too many digits are floats, as they are in a file.
	moneyPlaces = 4
	// finestPlaces is the most that are worth rounding to.
	finestPlaces = 12
	// FloatLimit is the least decimal that a float may not hold exactly.
	FloatLimit = 1e15
)

// Precision is what is known of the values of an expression.
type Precision struct {
	exact  bool // a number among them has at most places decimals
	places int
	text   bool // some may be text, which arithmetic would read as any number
	noisy  bool // arithmetic has made them
}

var (
	wholePrecision = Precision{exact: true}
	textPrecision  = Precision{exact: true, text: true}
)

// or is the precision of a value that may be either.
func (p Precision) or(q Precision) Precision {
	return Precision{p.exact && q.exact, max(p.places, q.places), p.text || q.text, p.noisy || q.noisy}
}

// computed is the precision of a sum of such values.
func (p Precision) computed() Precision {
	return Precision{exact: p.exact && !p.text && p.places <= finestPlaces, places: p.places, noisy: true}
}

func (p Precision) times(q Precision) Precision {
	product := p.or(q)
	product.places = p.places + q.places
	return product.computed()
}

func (p Precision) mustBeExact() bool { return p.exact && !p.text && p.places <= moneyPlaces }

// RoundsTo returns the places to round to, or 0 if there is no need or no way.
func (p Precision) RoundsTo() int {
	if !p.exact {
		return 0
	}
	return p.places
}

// Restore returns the decimal that a result stands for. It reports false if digits that must be exact are lost.
func (p Precision) Restore(v olap.Value) (olap.Value, bool) {
	if !p.exact || v.Type() != olap.Float || p.places > finestPlaces {
		return v, true
	}
	power := math.Pow10(p.places)
	scaled := v.Float() * power
	whole := math.Round(scaled)
	switch {
	case math.Abs(whole) >= FloatLimit:
		return v, p.places > moneyPlaces
	case !p.noisy || p.places == 0:
		return v, true
	}
	return olap.FloatValue(whole / power), true
}

// Denoise rounds a float to some places, if it is all but that already. It is
// for a database of SQLite's own, whose columns promise no number of places.
func Denoise(v olap.Value, places int) olap.Value {
	if places == 0 || v.Type() != olap.Float || places > olap.MaxScale {
		return v
	}
	power := math.Pow10(places)
	scaled := v.Float() * power
	if whole := math.Round(scaled); math.Abs(whole) < FloatLimit && math.Abs(whole-scaled) < 0.05 {
		return olap.FloatValue(whole / power)
	}
	return v
}
