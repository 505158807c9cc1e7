package provider

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/olap"
)

// Functions describes the MDX functions that statements may call.
func (c *Conn) Functions(ctx context.Context) ([]olap.FunctionInfo, error) {
	return call(ctx, c, func(ctx context.Context, b backend) ([]olap.FunctionInfo, error) { return b.Functions(ctx) })
}

// Function is an MDX function written in Go.
type Function struct {
	Name   string
	Doc    string
	Params []olap.Type // [olap.Empty] accepts any
	// Call may run on several goroutines at once, and more than once for a cell.
	// Its error, or its panic, fails the cell.
	Call func(args []Value) (Value, error)
}

// Register adds a function to this connection. Its statements are then always
// evaluated on the client. An XMLA server gives [olap.ErrUnsupported].
func (c *Conn) Register(f Function) error {
	_, err := call(context.Background(), c, func(context.Context, backend) (struct{}, error) {
		switch {
		case c.db.xmla != nil:
			return struct{}{}, &Error{
				Kind: olap.ErrUnsupported, Message: "an XMLA server evaluates statements itself, and cannot call a Go function",
			}
		case f.Call == nil:
			return struct{}{}, badSetting("function %s has no Call", f.Name)
		}
		return struct{}{}, c.session.Register(engine.UserFunction{Name: f.Name, Doc: f.Doc, Params: f.Params, Call: f.guarded})
	})
	return err
}

func (f Function) guarded(args []Value) (value Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s panicked: %v", f.Name, cause)
		}
	}()
	return f.Call(args)
}
