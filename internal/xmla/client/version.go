package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// version names the server's data, for as long as it is trusted.
type version struct {
	id      string
	updated time.Time
	dialect olap.Dialect
	packs   bool // the server sends packed replies, and so answers a [soap.MembersRequest]
	checked time.Time
	trusted time.Duration
	away    error // why the server could not be asked for a later one, or nil
}

// metadataExpiry is how long metadata is kept from a server that cannot say when its data changed.
const metadataExpiry = time.Minute

type versions struct {
	last   atomic.Pointer[version]
	schema atomic.Pointer[schemaLoad] // of Mondrian
}

func (v *versions) forget() { v.last.Store(nil) }

// version returns the current version. Where the server cannot say when its data
// changed, a version is made up and lasts for the expiry time.
func (c *Client) version(ctx context.Context) (version, error) {
	last := c.versions.last.Load()
	if last != nil && time.Since(last.checked) < last.trusted {
		return *last, nil
	}
	v, err := c.serverVersion(ctx)
	if c.options.Recall && last != nil && errors.Is(err, olap.ErrOffline) {
		v = *last
		v.away = err
		return v, nil
	}
	if err != nil {
		return version{}, err
	}
	if v.id == "" {
		v.id = "as of " + v.checked.UTC().Format(time.RFC3339Nano)
		v.trusted = cmp.Or(c.options.Expiry, metadataExpiry)
	}
	c.adopt(v)
	return v, nil
}

// adopt makes a version the latest that is known.
func (c *Client) adopt(v version) {
	last := c.versions.last.Swap(&v)
	if last != nil && last.id != v.id {
		c.cache.clear()
	}
}

func (c *Client) serverVersion(ctx context.Context) (v version, err error) {
	v = version{checked: time.Now(), trusted: c.options.CheckPeriod}
	switch c.maker {
	case Pivotkit:
		err = c.askVersion(ctx, &v)
	case Microsoft:
		err = c.askTimestamps(ctx, &v)
	case Mondrian: // its LAST_DATA_UPDATE, if it has one, is the time of the call
		v.dialect = olap.Mondrian
		err = c.recentOutage()
	}
	return v, err
}

func (c *Client) askVersion(ctx context.Context, v *version) error {
	answer, err := c.exchange(ctx, request{rowset: "DBSCHEMA_CATALOGS", restrictions: []field{{"CATALOG_NAME", c.options.Catalog}}})
	if err != nil {
		return err
	}
	v.packs = answer.packed
	for _, row := range rowsOf(answer.result.Table) {
		v.id = row.Text(soap.VersionProperty)
		v.updated = row.value("DATE_MODIFIED").Time()
		if row.Text(soap.DialectProperty) == "Mondrian" {
			v.dialect = olap.Mondrian
		}
	}
	return nil
}

// askTimestamps digests the cubes' timestamps. They are only compared for
// equality, since their zone is not known.
func (c *Client) askTimestamps(ctx context.Context, v *version) error {
	cubes, err := c.discover(ctx, "MDSCHEMA_CUBES", c.within(""))
	if err != nil {
		return err
	}
	digest := sha256.New()
	for _, cube := range cubes {
		data := cube.value("LAST_DATA_UPDATE")
		if data.IsEmpty() {
			return nil
		}
		fmt.Fprintln(digest, cube.Text("CUBE_NAME"), cube.Text("LAST_SCHEMA_UPDATE"), data)
		if data.Time().After(v.updated) {
			v.updated = data.Time()
		}
	}
	v.id = fmt.Sprintf("%x", digest.Sum(nil)[:8])
	return nil
}

// DataVersion asks the server for its version now. It is "" if the server
// cannot say when its data changed.
func (c *Client) DataVersion(ctx context.Context) (string, error) {
	v, err := c.serverVersion(ctx)
	return v.id, err
}
