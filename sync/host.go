package sync

import (
	"context"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// hostOf returns the services that come with a source.
func hostOf(source olap.Source) remote.Host {
	if host, ok := source.(remote.Host); ok {
		return host
	}
	return bareHost{Source: source}
}

// bareHost is a source that comes with none.
type bareHost struct {
	olap.Source
	remote.OpenGate
}

func (bareHost) Execute(context.Context, olap.Snapshot, remote.Statement) (*olap.Cellset, error) {
	return nil, fmt.Errorf("%w: this server evaluates no statements; set Execution Location to Client", olap.ErrUnsupported)
}

func (bareHost) Observe(context.Context, string, time.Duration, error) {}
