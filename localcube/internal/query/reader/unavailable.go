package reader

import (
	"context"
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// unavailable is a partition that fails the requests that may touch it.
type unavailable struct {
	schema *olap.Schema
	bounds olap.Product
	err    error
}

func (u *unavailable) Touches(filter olap.Filter) bool { return Touches(u.schema, u.bounds, filter) }

func (u *unavailable) Slices(context.Context, []olap.Request) ([]*olap.Slice, []olap.Origin, error) {
	return nil, nil, u.err
}

func (u *unavailable) Facts(context.Context, olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return failing(u.err)
}

func failing(err error) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) { yield(nil, err) }
}

// Touches reports whether a filter may admit a fact that lies within some bounds.
func Touches(schema *olap.Schema, bounds olap.Product, filter olap.Filter) bool {
	apart := func(term olap.Term) bool {
		return slices.ContainsFunc(bounds, func(bound olap.Term) bool { return rollup.Apart(schema, term, bound) })
	}
	return slices.ContainsFunc(filter.Products(), func(p olap.Product) bool { return !slices.ContainsFunc(p, apart) })
}
