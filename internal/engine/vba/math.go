package vba

import (
	"math"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

func rounding() []function {
	return []function{
		{"Abs(number)", "Drops the sign of a number.", "Abs(-3)", "3", sameUnit, abs},
		{"Int(number)", "Rounds down to a whole number.", "Int(-2.5)", "-3", sameUnit, whole(scalar.Floor)},
		{"Fix(number)", "Drops the fraction of a number.", "Fix(-2.5)", "-2", sameUnit, whole(scalar.Truncate)},
		{"Round(number, digits?)",
			"Rounds to so many digits after the point; a half goes to the even neighbour, or up in Mondrian's dialect.",
			"Round(2.347, 2)", "2.35", sameUnit, round},
		{"Sgn(number)", "Gives -1, 0 or 1 for the sign of a number.", "Sgn(-8)", "-1", ifFirst, sign},
		{"Mod(number, divisor)", "Gives the remainder of a division, with the sign of the divisor.", "Mod(-7, 3)", "2", ifRequired, mod},
	}
}

func mathematics() []function {
	return []function{
		{"Sqr(number)", "Gives the square root.", "Sqr(81)", "9", ifFirst, unary(math.Sqrt)},
		{"Exp(number)", "Raises e to a power.", "Exp(0)", "1", ifFirst, unary(math.Exp)},
		{"Log(number)", "Gives the natural logarithm.", "Log(1)", "0", ifFirst, unary(math.Log)},
		{"Log10(number)", "Gives the logarithm to base 10.", "Log10(1000)", "3", ifFirst, unary(log10)},
		{"Power(number, exponent)", "Raises a number to a power.", "Power(2, 10)", "1024", ifRequired, binary(math.Pow)},
		{"Pi()", "Gives the ratio of a circle's circumference to its diameter.",
			"Pi()", "3.141592653589793", never, func(*call) scalar.Value { return scalar.Float(math.Pi) }},
		{"SqrtPi(number)", "Gives the square root of a number times pi.",
			"Round(SqrtPi(2), 4)", "2.5066", ifFirst, unary(func(x float64) float64 { return math.Sqrt(x * math.Pi) })},
		{"Degrees(radians)", "Converts an angle to degrees.",
			"Degrees(Pi())", "180", ifFirst, unary(func(x float64) float64 { return x / math.Pi * 180 })},
		{"Radians(degrees)", "Converts an angle to radians.",
			"Round(Radians(90), 4)", "1.5708", ifFirst, unary(func(x float64) float64 { return x / 180 * math.Pi })},
		{"Sin(radians)", "Gives the sine.", "Round(Sin(1), 4)", "0.8415", ifFirst, unary(math.Sin)},
		{"Cos(radians)", "Gives the cosine.", "Round(Cos(1), 4)", "0.5403", ifFirst, unary(math.Cos)},
		{"Tan(radians)", "Gives the tangent.", "Round(Tan(1), 4)", "1.5574", ifFirst, unary(math.Tan)},
		{"Asin(number)", "Gives the arcsine, in radians.", "Round(Asin(0.5), 4)", "0.5236", ifFirst, unary(math.Asin)},
		{"Acos(number)", "Gives the arccosine, in radians.", "Round(Acos(0.5), 4)", "1.0472", ifFirst, unary(math.Acos)},
		{"Atn(number)", "Gives the arctangent, in radians.", "Round(Atn(1), 4)", "0.7854", ifFirst, unary(math.Atan)},
		{"Atan2(y, x)", "Gives the angle of the point (x, y), in radians.",
			"Round(Atan2(1, 2), 4)", "0.4636", ifRequired, binary(math.Atan2)},
		{"Sinh(number)", "Gives the hyperbolic sine.", "Round(Sinh(1), 4)", "1.1752", ifFirst, unary(math.Sinh)},
		{"Cosh(number)", "Gives the hyperbolic cosine.", "Round(Cosh(1), 4)", "1.5431", ifFirst, unary(math.Cosh)},
		{"Tanh(number)", "Gives the hyperbolic tangent.", "Round(Tanh(1), 4)", "0.7616", ifFirst, unary(math.Tanh)},
		{"Asinh(number)", "Gives the inverse hyperbolic sine.", "Round(Asinh(1), 4)", "0.8814", ifFirst, unary(math.Asinh)},
		{"Acosh(number)", "Gives the inverse hyperbolic cosine.", "Round(Acosh(3), 4)", "1.7627", ifFirst, unary(math.Acosh)},
		{"Atanh(number)", "Gives the inverse hyperbolic tangent.", "Round(Atanh(0.5), 4)", "0.5493", ifFirst, unary(math.Atanh)},
		{"InverseNormal(probability)", "Gives the value below which a standard normal variable falls with this probability.",
			"Round(InverseNormal(0.975), 5)", "1.95996", ifFirst, inverseNormal},
		{"RGB(red, green, blue)", "Makes a colour for FORE_COLOR or BACK_COLOR from parts of 0 to 255.",
			"RGB(255, 128, 0)", "33023", never, rgb},
	}
}

func unary(f func(float64) float64) func(*call) scalar.Value {
	return func(c *call) scalar.Value { return scalar.Float(f(c.float(0))) }
}

func binary(f func(a, b float64) float64) func(*call) scalar.Value {
	return func(c *call) scalar.Value { return scalar.Float(f(c.float(0), c.float(1))) }
}

func whole(mode scalar.Rounding) func(*call) scalar.Value {
	return func(c *call) scalar.Value { return scalar.Round(c.args[0], 0, mode) }
}

func abs(c *call) scalar.Value {
	n := c.args[0].Number()
	if math.Signbit(n.Float()) {
		return scalar.Negate(n)
	}
	return n
}

func round(c *call) scalar.Value {
	mode := scalar.HalfUp
	if c.eval.Cube.Rules.RoundHalfEven {
		mode = scalar.HalfEven
	}
	const beyondFloats = 400
	return scalar.Round(c.args[0], max(-beyondFloats, min(c.intOr(1, 0), beyondFloats)), mode)
}

func sign(c *call) scalar.Value {
	switch x := c.float(0); {
	case x > 0:
		return scalar.Int(1)
	case x < 0:
		return scalar.Int(-1)
	case x == 0:
		return scalar.Int(0)
	default:
		return scalar.Float(x)
	}
}

func mod(c *call) scalar.Value {
	a := c.args[0].Number()
	b := c.args[1].Number()
	if b.Float() == 0 {
		c.refuse(1, "other than 0")
	}
	// Adding the other's zero brings both to one scale, or to floats.
	a, b = scalar.Add(a, zeroLike(b)), scalar.Add(b, zeroLike(a))
	var rest scalar.Value
	if a.Kind() == scalar.KindExact && b.Kind() == scalar.KindExact {
		n, scale := a.Export().Decimal()
		divisor, _ := b.Export().Decimal()
		rest = scalar.Decimal(n%divisor, scale)
	} else {
		rest = scalar.Float(math.Mod(a.Float(), b.Float()))
	}
	if r := rest.Float(); r != 0 && r < 0 != (b.Float() < 0) {
		return scalar.Add(rest, b)
	}
	return rest
}

func zeroLike(n scalar.Value) scalar.Value {
	if n.Kind() != scalar.KindExact {
		return scalar.Float(0)
	}
	_, scale := n.Export().Decimal()
	return scalar.Decimal(0, scale)
}

// log10 is exact at the powers of ten, so that Int(Log10(1000)) is 3.
func log10(x float64) float64 {
	y := math.Log10(x)
	if n := math.Round(y); math.Abs(n) <= 308 && math.Pow10(int(n)) == x {
		return n
	}
	return y
}

func inverseNormal(c *call) scalar.Value {
	p := c.float(0)
	if p < 0 || p > 1 {
		c.refuse(0, "from 0 to 1")
	}
	if p == 0 || p >= 0.01 {
		return scalar.Float(math.Sqrt2 * math.Erfinv(2*p-1))
	}
	// 2p-1 loses the digits of a small p, so solve Erfc for it by Newton's method on its logarithm.
	x := -math.Sqrt(-2 * math.Log(p))
	for range 8 {
		below := math.Erfc(-x/math.Sqrt2) / 2
		density := math.Exp(-x*x/2) / math.Sqrt(2*math.Pi)
		x -= math.Log(below/p) * below / density
	}
	return scalar.Float(x)
}

func rgb(c *call) scalar.Value {
	part := func(i int) int { return min(c.atLeast(i, 0, 0), 255) }
	return scalar.Int(part(0) | part(1)<<8 | part(2)<<16)
}
