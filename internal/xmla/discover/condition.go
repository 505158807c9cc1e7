package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

type (
	condition func(row []olap.Value) bool
	operand   func(row []olap.Value) olap.Value
)

func everything([]olap.Value) bool { return true }

// where binds a WHERE clause, and passes on as restrictions the equalities that
// every row must meet.
func (b *binder) where(e syntax.Expr) condition {
	if e == nil {
		return everything
	}
	if binary, ok := ungrouped(e).(*syntax.Binary); ok {
		if binary.Op == syntax.And {
			left := b.where(binary.Left)
			right := b.where(binary.Right)
			return func(row []olap.Value) bool { return left(row) && right(row) }
		}
		if binary.Op == syntax.Equal && b.restrict(binary) {
			return everything
		}
	}
	return b.condition(e)
}

// restrict makes a restriction of column = constant, and reports whether that
// says all there is to say.
func (b *binder) restrict(e *syntax.Binary) bool {
	name, isName := e.Left.(*syntax.Name)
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

func ungrouped(e syntax.Expr) syntax.Expr {
	if group, ok := e.(*syntax.Tuple); ok && len(group.Items) == 1 {
		return ungrouped(group.Items[0])
	}
	return e
}

func (b *binder) condition(e syntax.Expr) condition {
	switch e := ungrouped(e).(type) {
	case *syntax.Unary:
		if e.Op == syntax.Not {
			inner := b.condition(e.X)
			return func(row []olap.Value) bool { return !inner(row) }
		}
	case *syntax.Binary:
		if e.Op != syntax.And && e.Op != syntax.Or {
			return b.comparison(e)
		}
		left := b.condition(e.Left)
		right := b.condition(e.Right)
		decides := e.Op == syntax.Or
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

func (b *binder) comparison(e *syntax.Binary) condition {
	orders, ok := map[syntax.Operator][]int{
		syntax.Equal: {0}, syntax.Is: {0}, syntax.NotEqual: {-1, 1},
		syntax.Less: {-1}, syntax.LessEqual: {-1, 0}, syntax.Greater: {1}, syntax.GreaterEqual: {0, 1},
	}[e.Op]
	if !ok {
		b.fail(e, &olap.Error{
			Kind: olap.ErrUnsupported, Message: "a $SYSTEM query has comparisons, AND, OR and NOT, but not " + string(e.Op),
		})
		return everything
	}
	left := b.operand(e.Left)
	right := b.operand(e.Right)
	return func(row []olap.Value) bool { return slices.Contains(orders, compare(left(row), right(row))) }
}

func (b *binder) operand(e syntax.Expr) operand {
	if v, ok := b.constant(e); ok {
		return func([]olap.Value) olap.Value { return v }
	}
	i := b.column(ungrouped(e))
	return func(row []olap.Value) olap.Value { return row[i] }
}

func (b *binder) constant(e syntax.Expr) (olap.Value, bool) {
	switch e := ungrouped(e).(type) {
	case *syntax.String:
		return olap.TextValue(e.Value), true
	case *syntax.Number:
		v, err := soap.ParseValue(olap.Integer, e.Text)
		return v, err == nil
	case *syntax.Unary:
		v, ok := b.constant(e.X)
		return olap.FloatValue(-v.Float()), ok && v.IsNumber() && e.Op == syntax.Minus
	case *syntax.Null:
		return olap.Value{}, true
	case *syntax.Name:
		return olap.BoolValue(e.Last().Is("TRUE")), e.Last().Is("TRUE") || e.Last().Is("FALSE")
	case *syntax.Parameter:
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
