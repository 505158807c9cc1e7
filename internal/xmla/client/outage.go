package client

import (
	"context"
	"errors"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// retryPause is how long a server that was away is left alone, under [Options.Recall].
// Each try may take the whole Connect Timeout.
const retryPause = 2 * time.Second

// outage is a failure to reach the server.
type outage struct {
	at    time.Time
	cause error
}

func (c *Client) noteOutcome(ctx context.Context, err error) {
	switch {
	case errors.Is(err, olap.ErrOffline):
		c.outage.Store(&outage{time.Now(), err})
	case ctx.Err() == nil:
		c.outage.Store(nil)
	}
}

// recentOutage returns why the server is not to be tried now, or nil.
func (c *Client) recentOutage() error {
	last := c.outage.Load()
	if !c.options.Recall || last == nil || time.Since(last.at) >= retryPause {
		return nil
	}
	return last.cause
}
