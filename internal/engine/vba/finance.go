package vba

import (
	"math"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

func annuities() []function {
	return []function{
		{"FV(rate, periods, payment, present?, due?)", "Gives the future value of regular payments; money paid out is negative, and " +
			"due is 1 if payments open each period.", "Round(FV(0.01, 12, -100), 2)", "1268.25", ifRequired, func(c *call) scalar.Value {
			return scalar.Float(c.annuity(4).future(c.float(1), c.float(2), c.float(3)))
		}},
		{"PV(rate, periods, payment, future?, due?)", "Gives the present value of regular payments.",
			"Round(PV(0.01, 12, -100), 2)", "1125.51", ifRequired, func(c *call) scalar.Value {
				return scalar.Float(c.annuity(4).future(-c.float(1), -c.float(2), c.float(3)))
			}},
		{"Pmt(rate, periods, present, future?, due?)", "Gives the regular payment that settles a loan.",
			"Round(Pmt(0.01, 12, 1000), 2)", "-88.85", ifRequired, func(c *call) scalar.Value {
				return scalar.Float(c.annuity(4).payment(c.positive(1), c.float(2), c.float(3)))
			}},
		{"IPmt(rate, period, periods, present, future?, due?)", "Gives the part of one period's payment that is interest.",
			"Round(IPmt(0.01, 2, 12, 1000), 2)", "-9.21", ifRequired, func(c *call) scalar.Value {
				_, interest := splitPayment(c)
				return scalar.Float(interest)
			}},
		{"PPmt(rate, period, periods, present, future?, due?)", "Gives the part of one period's payment that repays the loan.",
			"Round(PPmt(0.01, 2, 12, 1000), 2)", "-79.64", ifRequired, func(c *call) scalar.Value {
				principal, _ := splitPayment(c)
				return scalar.Float(principal)
			}},
		{"NPer(rate, payment, present, future?, due?)", "Gives the number of payments that settle a loan.",
			"Round(NPer(0.01, -100, 1000), 2)", "10.59", ifRequired, periods},
		{"Rate(periods, payment, present, future?, due?, guess?)",
			"Gives the interest rate per period at which regular payments settle a loan.",
			"Round(Rate(12, -100, 1000), 4)", "0.0292", ifRequired, rate},
	}
}

func depreciation() []function {
	return []function{
		{"SLN(cost, salvage, life)", "Gives one period's straight-line depreciation.", "SLN(1000, 100, 5)", "180",
			ifRequired, func(c *call) scalar.Value {
				return scalar.Float((c.float(0) - c.float(1)) / c.positive(2))
			}},
		{"SYD(cost, salvage, life, period)", "Gives a period's depreciation by the sum of the years' digits.",
			"SYD(1000, 100, 5, 2)", "240", ifRequired, func(c *call) scalar.Value {
				life := c.positive(2)
				return scalar.Float((c.float(0) - c.float(1)) * (life - c.period(3, life) + 1) * 2 / (life * (life + 1)))
			}},
		{"DDB(cost, salvage, life, period, factor?)",
			"Gives a period's depreciation by the declining balance, doubled unless told otherwise.",
			"DDB(1000, 100, 4, 2)", "250", ifRequired, decliningBalance},
	}
}

func (c *call) positive(i int) float64 {
	if c.float(i) <= 0 {
		c.refuse(i, "above 0")
	}
	return c.float(i)
}

func (c *call) period(i int, last float64) float64 {
	if c.float(i) < 1 || c.float(i) > last {
		c.refuse(i, "from 1 to %v", last)
	}
	return c.float(i)
}

// annuity is the terms of a series of equal payments.
type annuity struct {
	rate float64
	due  bool // at the start of each period, and not its end
}

func (c *call) annuity(due int) annuity { return annuity{c.float(0), c.args[due].Bool()} }

// timing returns what a payment of 1 is worth at the end of its period.
func (a annuity) timing() float64 {
	if a.due {
		return 1 + a.rate
	}
	return 1
}

// growth returns what 1 now, and 1 each period, come to after n periods.
func (a annuity) growth(n float64) (once, each float64) {
	if a.rate == 0 {
		return 1, n
	}
	gain := math.Expm1(n * math.Log1p(a.rate))
	return math.Pow(1+a.rate, n), a.timing() * gain / a.rate
}

func (a annuity) future(n, payment, present float64) float64 {
	once, each := a.growth(n)
	return 0 - (present*once + payment*each) // unlike negation, never -0
}

func (a annuity) payment(n, present, future float64) float64 {
	once, each := a.growth(n)
	return (0 - present*once - future) / each
}

func splitPayment(c *call) (principal, interest float64) {
	a := c.annuity(5)
	n := c.positive(2)
	present := c.float(3)
	period := c.period(1, n)
	payment := a.payment(n, present, c.float(4))
	if a.rate != 0 && (period > 1 || !a.due) {
		interest = a.future(period-1, payment, present) * a.rate / a.timing()
	}
	return payment - interest, interest
}

func periods(c *call) scalar.Value {
	a := c.annuity(4)
	payment := c.float(1)
	present := c.float(2)
	future := c.float(3)
	n := -(present + future) / payment
	if a.rate != 0 {
		perpetuity := payment * a.timing() / a.rate
		n = math.Log((perpetuity-future)/(perpetuity+present)) / math.Log1p(a.rate)
	}
	if math.IsNaN(n) || math.IsInf(n, 0) {
		fault.Raise("NPer: no number of such payments settles the amount; money paid out must be negative, and exceed the interest")
	}
	return scalar.Float(n)
}

// rate solves for the rate by Newton's method, on the logarithm of 1+rate so
// that no step leaves the rates above -100%.
func rate(c *call) scalar.Value {
	n := c.positive(0)
	payment := c.float(1)
	present := c.float(2)
	future := c.float(3)
	due := c.args[4].Bool()
	guess := 0.1
	if c.args[5].IsPresent() {
		guess = c.float(5)
	}
	atEnd := func(x float64) float64 { return annuity{math.Expm1(x), due}.future(n, payment, present) - future }
	atStart := func(x float64) float64 { return annuity{math.Expm1(x), due}.future(-n, -payment, future) - present }
	for _, start := range []float64{math.Log1p(guess), 0} {
		for _, gap := range []func(float64) float64{atStart, atEnd} {
			if x, ok := root(gap, start); ok {
				return scalar.Float(math.Expm1(x))
			}
		}
	}
	fault.Raise("Rate: no rate was found; money paid out must be negative, and another guess may help")
	return scalar.Empty()
}

func root(f func(float64) float64, x float64) (float64, bool) {
	const h, farthest = 1e-7, 15
	for range 100 {
		step := f(x) * 2 * h / (f(x+h) - f(x-h))
		if x -= step; math.IsNaN(x) || math.Abs(x) > farthest {
			break
		}
		if math.Abs(step) < 1e-13 {
			return x, f(x-h)*f(x+h) <= 0
		}
	}
	return 0, false
}

func decliningBalance(c *call) scalar.Value {
	life := c.positive(2)
	factor := 2.0
	if c.args[4].IsPresent() {
		factor = c.positive(4)
	}
	share := min(factor/life, 1)
	balance := c.float(0) * math.Pow(1-share, c.period(3, life)-1)
	return scalar.Float(max(0, min(balance*share, balance-c.float(1))))
}
