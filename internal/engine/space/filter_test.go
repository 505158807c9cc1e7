package space_test

import (
	"context"
	"errors"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// lateMeter is that of a statement which was cancelled just after its last check.
type lateMeter struct{ *fault.Watcher }

func (lateMeter) Check()        {}
func (lateMeter) Step(int)      {}
func (lateMeter) Reserve(int64) {}

func TestMakingALongFilterEndsWithItsStatement(t *testing.T) {
	products := make([]olap.Product, 5000)
	for i := range products {
		members := olap.SetOf(uint32(i))
		products[i] = olap.Product{{Level: 0, Members: members}, {Level: 1, Members: members}}
	}
	short := olap.AnyOf(olap.Product{{Level: 2, Members: olap.SetOf(0)}})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	watcher, release := fault.Watch(ctx)
	defer release()
	for name, work := range map[string]func(){
		"AnyOf": func() { space.AnyOf(lateMeter{watcher}, products) },
		"And":   func() { space.And(lateMeter{watcher}, olap.AnyOf(products...), short) },
	} {
		err := func() (err error) {
			defer fault.Recover(&err)
			work()
			return nil
		}()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
