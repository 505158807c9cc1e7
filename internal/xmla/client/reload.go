package client

import (
	"context"
	"errors"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// schemaLoad is when Mondrian loaded its schema, and so began to read members anew. That is
// all that it tells of changes. Results are kept too briefly to be worth asking it.
type schemaLoad struct {
	timestamps string // the cubes' LAST_SCHEMA_UPDATE
	checked    time.Time
}

// metadataVersion is [Client.version] for what is kept long. It begins a new one if Mondrian has loaded its schema again.
func (c *Client) metadataVersion(ctx context.Context) (version, error) {
	last := c.versions.schema.Load()
	if c.maker != Mondrian || last != nil && time.Since(last.checked) < c.options.CheckPeriod {
		return c.version(ctx)
	}
	now := &schemaLoad{checked: time.Now()}
	cubes, err := c.discover(ctx, "MDSCHEMA_CUBES", c.within(""))
	for _, cube := range cubes {
		now.timestamps += cube.Text("LAST_SCHEMA_UPDATE") + " "
	}
	switch {
	case errors.Is(err, olap.ErrOffline) && last != nil: // what is kept lasts until it expires
		now.timestamps = last.timestamps
	case err != nil:
		return version{}, err
	case last != nil && last.timestamps != now.timestamps:
		c.ClearCache()
	}
	c.versions.schema.Store(now)
	return c.version(ctx)
}
