package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

type (
	condition func(row []olap.Value) bool
	operand   func(row []olap.Value) olap.Value
)

func everything([]olap.Value) bool { return true }

// where binds a WHERE clause, and passes on as restrictions the equalities that
// every row must meet.
func (b *binder) where(e mdxparse.Expr) condition {
	if e == nil {
		return everything
	}
	if binary, ok := ungrouped(e).(*mdxparse.Binary); ok {
		if binary.Op == mdxparse.And {
			left, right := b.where(binary.Left), b.where(binary.Right)
			return func(row []olap.Value) bool { return left(row) && right(row) }
		}
		if binary.Op == mdxparse.Equal && b.restrict(binary) {
			return everything
		}
	}
	return b.condition(e)
}

// restrict makes a restriction of column = constant, and reports whether that
// says all there is to say.
func (b *binder) restrict(e *mdxparse.Binary) bool {
	name, isName := e.Left.(*mdxparse.Name)
	value, isConstant := b.constant(e.Right)
	if !isName || !isConstant {
		return false
	}
	i := indexFold(b.table.restrictions, name.Last().Text)
	if i < 0 || value.String() == "" {
		return false
	}
	restriction := b.table.restrictions[i]
	isColumn := b.table.column(restriction) >= 0
	if _, taken := b.restrictions[restriction]; taken || isColumn && value.Type() != olap.Text {
		return false
	}
	b.restrictions[restriction] = []string{value.String()}
	return !isColumn || b.table.name == membersRowset && restriction == memberRestriction
}

func ungrouped(e mdxparse.Expr) mdxparse.Expr {
	if group, ok := e.(*mdxparse.Tuple); ok && len(group.Items) == 1 {
		return ungrouped(group.Items[0])
	}
	return e
}

func (b *binder) condition(e mdxparse.Expr) condition {
	switch e := ungrouped(e).(type) {
	case *mdxparse.Unary:
		if e.Op == mdxparse.Not {
			inner := b.condition(e.X)
			return func(row []olap.Value) bool { return !inner(row) }
		}
	case *mdxparse.Binary:
		if e.Op != mdxparse.And && e.Op != mdxparse.Or {
			return b.comparison(e)
		}
		left := b.condition(e.Left)
		right := b.condition(e.Right)
		decides := e.Op == mdxparse.Or
		return func(row []olap.Value) bool {
			if left(row) == decides {
				return decides
			}
			return right(row)
		}
	}
	value := b.operand(e)
	return func(row []olap.Value) bool {
		v := value(row)
		return v.Bool() || v.Float() != 0
	}
}

func (b *binder) comparison(e *mdxparse.Binary) condition {
	orders, ok := map[mdxparse.Operator][]int{
		mdxparse.Equal: {0}, mdxparse.Is: {0}, mdxparse.NotEqual: {-1, 1},
		mdxparse.Less: {-1}, mdxparse.LessEqual: {-1, 0}, mdxparse.Greater: {1}, mdxparse.GreaterEqual: {0, 1},
	}[e.Op]
	if !ok {
		b.fail(e, &olap.Error{
			Kind: olap.ErrUnsupported, Message: "a $SYSTEM query has comparisons, AND, OR and NOT, but not " + string(e.Op),
		})
		return everything
	}
	left, right := b.operand(e.Left), b.operand(e.Right)
	return func(row []olap.Value) bool { return slices.Contains(orders, compare(left(row), right(row))) }
}

func (b *binder) operand(e mdxparse.Expr) operand {
	if v, ok := b.constant(e); ok {
		return func([]olap.Value) olap.Value { return v }
	}
	i := b.column(ungrouped(e))
	return func(row []olap.Value) olap.Value { return row[i] }
}

func (b *binder) constant(e mdxparse.Expr) (olap.Value, bool) {
	switch e := ungrouped(e).(type) {
	case *mdxparse.String:
		return olap.TextValue(e.Value), true
	case *mdxparse.Number:
		v, err := soap.ParseValue(olap.Integer, e.Text)
		return v, err == nil
	case *mdxparse.Unary:
		v, ok := b.constant(e.X)
		return olap.FloatValue(-v.Float()), ok && v.IsNumber() && e.Op == mdxparse.Minus
	case *mdxparse.Null:
		return olap.Value{}, true
	case *mdxparse.Name:
		return olap.BoolValue(e.Last().Is("TRUE")), e.Last().Is("TRUE") || e.Last().Is("FALSE")
	case *mdxparse.Parameter:
		for name, v := range b.params {
			if strings.EqualFold(name, e.Name) {
				return v, true
			}
		}
		b.fail(e, &olap.Error{Kind: olap.ErrUnknownName, Message: "the parameter @" + e.Name + " has no value"})
		return olap.Value{}, true
	}
	return olap.Value{}, false
}

// numeric returns a number or, as 0 or 1, a Boolean.
func numeric(v olap.Value) (n float64, ok bool) {
	if v.Bool() {
		return 1, true
	}
	return v.Float(), v.IsNumber() || v.Type() == olap.Boolean
}

// compare orders numbers and Booleans by value and all else as text, in which null is "".
func compare(x, y olap.Value) int {
	if a, ok := numeric(x); ok {
		if b, ok := numeric(y); ok {
			return cmp.Compare(a, b)
		}
	}
	return strings.Compare(strings.ToLower(x.String()), strings.ToLower(y.String()))
}
