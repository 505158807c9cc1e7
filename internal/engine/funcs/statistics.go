package funcs

import (
	"cmp"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

func statistics() []*eval.Func {
	const (
		units = "([Geo].[City].Members, [Units]"
		both  = "([Geo].[City].Members, [Revenue], [Units])"
	)
	overSet := empty(eval.OverSet())
	all := []*eval.Func{
		statistic("Median", func(e *eval.Eval, x []float64) float64 { return quantile(e, x, 0.5) },
			doc("Gives the middle value, or the mean of the two in the middle.", "Median"+units+")", "25")),
		call("Percentile", "set value percent", percentile, operates(percentiles), overSet,
			doc("Gives the value that a share of the others lie below, interpolating between two.", "Percentile"+units+", 75)", "32.5")),
		statistic("FirstQ", func(e *eval.Eval, x []float64) float64 { return quartile(e, x, 1) },
			doc("Gives the first quartile as Mondrian does. Percentile has the usual rule.", "FirstQ"+units+")", "25")),
		statistic("ThirdQ", func(e *eval.Eval, x []float64) float64 { return quartile(e, x, 3) },
			doc("Gives the third quartile, likewise.", "ThirdQ"+units+")", "40")),
		call("Covariance", "set y x?", ofPairs(func(m moments) float64 { return m.xy / m.n }), overSet,
			doc("Gives the covariance of two values, taking the set as the whole population.", "Covariance"+both, "250")),
		call("CovarianceN", "set y x?", ofPairs(func(m moments) float64 { return m.xy / (m.n - 1) }), overSet,
			doc("Gives the covariance of two values, taking the set as a sample.", "Round(CovarianceN"+both+")", "333")),
		call("Correlation", "set y x?", ofPairs(func(m moments) float64 { return m.xy / math.Sqrt(m.xx*m.yy) }), overSet,
			doc("Gives Pearson's correlation of two values, over the tuples that have both.", "Correlation"+both, "1")),
		call("LinRegSlope", "set y x?", ofPairs(moments.slope), overSet,
			doc("Gives the slope of the least-squares line of y on x.", "LinRegSlope"+both, "2")),
		call("LinRegIntercept", "set y x?", ofPairs(moments.intercept), overSet,
			doc("Gives the value of that line where x is 0.", "LinRegIntercept"+both, "0")),
		call("LinRegR2", "set y x?", ofPairs(func(m moments) float64 { return m.xy * m.xy / (m.xx * m.yy) }), overSet,
			doc("Gives the share of the variation in y that the line explains.", "LinRegR2"+both, "1")),
		call("LinRegVariance", "set y x?", ofPairs(func(m moments) float64 { return max(0, m.yy-m.slope()*m.xy) }), overSet,
			doc("Gives the sum of the squared distances from the line.", "LinRegVariance"+both, "0")),
		call("LinRegPoint", "at set y x?", linRegPoint, doc("Gives the value of the line at some x.", "LinRegPoint(7, "+both[1:], "14")),
	}
	spread := func(about, want string, lost float64, root bool, names ...string) {
		for _, name := range names {
			all = append(all, statistic(name, func(e *eval.Eval, x []float64) float64 {
				variance := momentsOf(x, x).xx / (float64(len(x)) - lost)
				if root {
					return math.Sqrt(variance)
				}
				return variance
			}, doc(about, "Round("+name+units+"))", want)))
		}
	}
	spread("Gives the variance, taking the set as a sample.", "167", 1, false, "Var", "Variance")
	spread("Gives the variance, taking the set as the whole population.", "125", 0, false, "VarP", "VarianceP")
	spread("Gives the standard deviation, taking the set as a sample.", "13", 1, true, "Stdev", "Stddev")
	spread("Gives the standard deviation, taking the set as the whole population.", "11", 0, true, "StdevP", "StddevP")
	return all
}

// statistic declares a function of the values that a set has.
func statistic(name string, of func(*eval.Eval, []float64) float64, about trait) *eval.Func {
	return call(name, "set value?", ofSample(of), operates(ofSamples(of)), empty(eval.OverSet()), about)
}

// ofSamples is the operator of [ofSample].
func ofSamples(statistic func(*eval.Eval, []float64) float64) func(*eval.Args) eval.Operator {
	return func(a *eval.Args) eval.Operator {
		return iterating(a, func(it *eval.Iteration) *sparse.Column {
			relation := it.Values(a.Column(1))
			if relation.IsPending() {
				return sparse.Pending()
			}
			groups := it.Group(relation)
			var sample []float64
			return it.Shared(it.Each(groups, func(group int) scalar.Value {
				sample = sample[:0]
				for i := range groups.Size(group) {
					sample = append(sample, groups.At(group, i).Float())
				}
				it.Step(len(sample))
				return scalar.Float(statistic(it.Eval(), sample))
			}))
		})
	}
}

// ofSample compiles a statistic of the values that are not empty, which has at least one.
func ofSample(statistic func(*eval.Eval, []float64) float64) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		set := a.Lazy(0)
		loop := a.Loop(0, 1)
		return settled(func(e *eval.Eval) scalar.Value {
			var sample []float64
			if !loop.Present(e, set(e), func(v scalar.Value) { sample = append(sample, v.Float()) }) || sample == nil {
				return scalar.Empty()
			}
			return scalar.Float(statistic(e, sample))
		})
	}
}

// inPlace returns the value that has i before it in a sample's order, and the next one, if it is asked for that.
func inPlace(e *eval.Eval, x []float64, i int, withNext bool) (value, next float64) {
	e.AbortOn(cancel.Select(e.Context(), x, i))
	if withNext {
		next = slices.MinFunc(x[i+1:], cmp.Compare)
	}
	return x[i], next
}

// quantile interpolates at a fraction of the way through a sample's order.
func quantile(e *eval.Eval, x []float64, fraction float64) float64 {
	whole, part := math.Modf(fraction * float64(len(x)-1))
	value, next := inPlace(e, x, int(whole), part != 0)
	if part == 0 {
		return value
	}
	return value + part*(next-value)
}

// quartile gives the first value after so many quarters of a sample's order. Where
// the quarters are whole, Mondrian takes the mean of that value and the next.
func quartile(e *eval.Eval, x []float64, which int) float64 {
	i := which * len(x) / 4
	between := len(x)%4 == 0 && i+1 < len(x)
	value, next := inPlace(e, x, i, between)
	if between {
		return (value + next) / 2
	}
	return value
}

func percentile(a *eval.Args) eval.ScalarExpr { return ofSample(atPercent(a))(a) }

func percentiles(a *eval.Args) eval.Operator {
	if !a.Nodes[2].Constant {
		return nil
	}
	return ofSamples(atPercent(a))(a)
}

func atPercent(a *eval.Args) func(*eval.Eval, []float64) float64 {
	percent := a.Scalar(2)
	return func(e *eval.Eval, x []float64) float64 {
		p := percent(e).Float()
		if math.IsNaN(p) {
			fault.Raise("the percent of Percentile is not a number")
		}
		return quantile(e, x, min(max(p/100, 0), 1))
	}
}

// moments is the means of some pairs, and the sums of products of their deviations.
type moments struct{ n, meanX, meanY, xx, yy, xy float64 }

func momentsOf(x, y []float64) moments {
	m := moments{n: float64(len(x))}
	for i := range x {
		m.meanX += x[i]
		m.meanY += y[i]
	}
	m.meanX /= m.n
	m.meanY /= m.n
	for i := range x {
		dx := x[i] - m.meanX
		dy := y[i] - m.meanY
		m.xx += dx * dx
		m.yy += dy * dy
		m.xy += dx * dy
	}
	return m
}

func (m moments) slope() float64     { return m.xy / m.xx }
func (m moments) intercept() float64 { return m.meanY - m.slope()*m.meanX }

// pairs compiles the moments of two values over the tuples that have both.
func pairs(a *eval.Args, setArg int) func(*eval.Eval) moments {
	set := a.Set(setArg)
	first := a.Loop(setArg, setArg+1)
	second := a.Loop(setArg, setArg+2)
	memo := &eval.Memo[moments]{}
	compute := func(e *eval.Eval) moments {
		s := set(e)
		ys, hasY := first.Values(e, s)
		xs, hasX := second.Values(e, s)
		var x, y []float64
		for i := 0; hasX && hasY && i < s.Len(); i++ {
			e.Step(1)
			if xs[i].IsPresent() && ys[i].IsPresent() {
				x = append(x, xs[i].Float())
				y = append(y, ys[i].Float())
			}
		}
		return momentsOf(x, y)
	}
	return func(e *eval.Eval) moments { return memo.Get(e, compute) }
}

func ofPairs(statistic func(moments) float64) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		observe := pairs(a, 0)
		return settled(func(e *eval.Eval) scalar.Value {
			if m := observe(e); m.n > 0 {
				return scalar.Float(statistic(m))
			}
			return scalar.Empty()
		})
	}
}

func linRegPoint(a *eval.Args) eval.ScalarExpr {
	at := a.Scalar(0)
	observe := pairs(a, 1)
	return settled(func(e *eval.Eval) scalar.Value {
		if x, m := at(e), observe(e); m.n > 0 && x.IsPresent() {
			return scalar.Float(m.intercept() + m.slope()*x.Float())
		}
		return scalar.Empty()
	})
}
