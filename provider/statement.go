package provider

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/olap"
)

// Param is the value of one @name in a statement. It is data, never MDX: to
// pass a member, write StrToMember(@name, CONSTRAINED).
type Param struct {
	Name string // with or without its @
	// Value is nil, a string, a bool, any integer or float, a [time.Time], a
	// [Value], or a [*Member], which stands for its unique name.
	Value any
}

// Named returns a parameter.
func Named(name string, value any) Param { return Param{name, value} }

// The trees of this many statements of at most this many bytes are kept.
const keptStatements, keptStatementSize = 128, 16 << 10

// parse reads a statement, unless it has done so lately.
func (db *database) parse(ctx context.Context, text string) (run.Statement, error) {
	keep := db.parsed != nil && len(text) <= keptStatementSize
	if keep {
		if s, ok := db.parsed.Get(text); ok {
			return s, nil
		}
	}
	s, err := run.Parse(ctx, db.config.Limits.syntax(), text)
	if keep && err == nil && s.Mistake() == nil {
		db.parsed.Add(text, s)
	}
	return s, err
}

func valuesOf(params []Param) (map[string]Value, error) {
	if len(params) == 0 {
		return nil, nil
	}
	values := make(map[string]Value, len(params))
	seen := make(map[string]bool, len(params))
	for _, p := range params {
		name := strings.TrimPrefix(p.Name, "@")
		folded := strings.ToUpper(name)
		value, err := valueOf(p.Value)
		switch {
		case name == "":
			return nil, badSetting("a parameter has no name; MDX has only named ones, such as @year")
		case seen[folded]:
			return nil, badSetting("parameter @%s is given twice", name)
		case err != nil:
			return nil, fmt.Errorf("parameter @%s: %w", name, err)
		}
		values[name] = value
		seen[folded] = true
	}
	return values, nil
}

func valueOf(value any) (Value, error) {
	switch value := value.(type) {
	case nil:
		return Value{}, nil
	case Value:
		return value, nil
	case time.Time:
		return olap.DateValue(value), nil
	case Member:
		return olap.TextValue(value.UniqueName), nil
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return olap.TextValue(v.String()), nil
	case v.Kind() == reflect.Bool:
		return olap.BoolValue(v.Bool()), nil
	case v.CanInt():
		return olap.IntValue(v.Int()), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return olap.IntValue(int64(v.Uint())), nil
	case v.CanUint():
		return Value{}, fmt.Errorf("%d: %w", v.Uint(), olap.ErrOverflow)
	case v.CanFloat():
		return olap.FloatValue(v.Float()), nil
	case v.Kind() == reflect.Pointer && v.IsNil():
		return Value{}, nil
	case v.Kind() == reflect.Pointer:
		return valueOf(v.Elem().Interface())
	}
	return Value{}, &Error{Kind: olap.ErrType, Message: fmt.Sprintf("a %T is not a text, a number, a boolean or a time", value)}
}
