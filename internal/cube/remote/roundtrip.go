package remote

import (
	"context"
	"sync/atomic"
)

type roundTripKey struct{}

// WithRoundTrips returns a context under which [CountRoundTrip] adds to n.
func WithRoundTrips(ctx context.Context, n *atomic.Int64) context.Context {
	return context.WithValue(ctx, roundTripKey{}, n)
}

// CountRoundTrip notes that the work of ctx waited for a server.
func CountRoundTrip(ctx context.Context) {
	if n, ok := ctx.Value(roundTripKey{}).(*atomic.Int64); ok {
		n.Add(1)
	}
}
