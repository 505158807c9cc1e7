package xmlaserver

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/cube/footprint"
	"github.com/pivotkit/pivotkit/olap"
)

// These are about what each thing keeps alive, in bytes.
const (
	elementBytes = 80 // for each tag or attribute of a request
	memberBytes  = 400
	valueBytes   = 48
)

// hold counts a result against the server's budget until its client has read it.
func (c *call) hold(ctx context.Context, result *olap.Cellset) error {
	if c.held.Budget == nil {
		return nil
	}
	size, err := footprint.Of(ctx, result)
	if err != nil {
		return err
	}
	return c.held.Add(size)
}
