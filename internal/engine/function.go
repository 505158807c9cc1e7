package engine

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/funcs"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/olap"
)

// UserFunction is a scalar function of an application's own.
type UserFunction struct {
	Name   string
	Doc    string
	Params []olap.Type // olap.Empty takes any type
	Call   func(args []olap.Value) (olap.Value, error)
}

var functionName = regexp.MustCompile(`^\pL[\pL\pN_]*$`)

// Register adds a function, or replaces one that was registered under its name.
func (s *Session) Register(f UserFunction) error {
	refuse := func(why string) error {
		return &olap.Error{Kind: olap.ErrBadRequest, Message: fmt.Sprintf("cannot register the function %q: %s", f.Name, why)}
	}
	switch library := funcs.Standard(); {
	case !functionName.MatchString(f.Name):
		return refuse("a name is a letter followed by letters, digits and underscores")
	case library.Forms(f.Name, eval.Call) != nil || library.Forms(f.Name, eval.Method) != nil:
		return refuse("MDX has a function of that name; choose another")
	case f.Call == nil:
		return refuse("it has no Call")
	}
	declared := &eval.Func{Name: f.Name, Doc: f.Doc, Compile: f.compile}
	for _, t := range f.Params {
		name := "value"
		if t != olap.Empty {
			name = t.String()
		}
		declared.Params = append(declared.Params, eval.Param{Name: name})
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	next := s.created.Load().clone()
	next.functions[strings.ToUpper(f.Name)] = declared
	s.adopt(next)
	return nil
}

func (f UserFunction) compile(a *eval.Args) eval.Expr {
	return eval.ScalarExpr(func(e *eval.Eval) scalar.Value {
		args := make([]olap.Value, len(f.Params))
		misses := e.Misses()
		for i, t := range f.Params {
			args[i] = coerce(a.Scalar(i)(e), t)
		}
		if e.Misses() != misses {
			return scalar.Pending()
		}
		e.CallOut()
		v, err := f.guarded(args)
		if err != nil {
			fault.At(a.Span, olap.ErrEvaluation, "%s: %v", f.Name, err)
		}
		return scalar.Of(v)
	})
}

func (f UserFunction) guarded(args []olap.Value) (v olap.Value, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return f.Call(args)
}

// coerce converts an argument to its parameter's type. An empty one stays empty.
func coerce(v scalar.Value, t olap.Type) olap.Value {
	if !v.IsPresent() {
		return olap.Value{}
	}
	switch t {
	case olap.Text:
		return olap.TextValue(v.String())
	case olap.Integer:
		return scalar.Round(v.Number(), 0, scalar.Truncate).Export()
	case olap.Decimal:
		return v.Number().Export()
	case olap.Float:
		return olap.FloatValue(v.Float())
	case olap.Boolean:
		return olap.BoolValue(v.Bool())
	case olap.Date:
		return olap.DateValue(v.Time())
	default:
		return v.Export()
	}
}

// Functions describes every function.
func (s *Session) Functions() []olap.FunctionInfo {
	own := funcs.Topic{Name: "Registered"}
	registered := s.created.Load().functions
	for _, name := range slices.Sorted(maps.Keys(registered)) {
		own.Funcs = append(own.Funcs, registered[name])
	}
	var infos []olap.FunctionInfo
	for _, topic := range append(slices.Clone(funcs.Standard().Topics), own) {
		for _, f := range topic.Funcs {
			info := olap.FunctionInfo{
				Name:      f.Name,
				Family:    topic.Name,
				Signature: f.Signature(),
				Returns:   f.Returns.String(),
				Doc:       f.Doc,
				Example:   f.Example.MDX,
			}
			if f.Syntax == eval.Method {
				info.Receiver = f.Params[0].Type.String()
			}
			infos = append(infos, info)
		}
	}
	return infos
}
