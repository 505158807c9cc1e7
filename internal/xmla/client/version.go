package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	// These are for a server that cannot say when its data changed.
	schemaStamp string    // a digest of when its cubes' schemas did
	madeUp      time.Time // when the id was

	away error // why the server could not be asked for a later one, or nil
}

// metadataExpiry is how long metadata is kept from a server that cannot say when its data changed.
const metadataExpiry = time.Minute

type versions struct{ last atomic.Pointer[version] }

func (v *versions) forget() { v.last.Store(nil) }

// version returns the current version. Where the server cannot say when its data
// changed, a version is made up. That lasts for the expiry time, or until a schema changes.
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
		v.makeUp(last, cmp.Or(c.options.Expiry, metadataExpiry))
	}
	c.adopt(v)
	return v, nil
}

// makeUp gives v the id of the last version, if there is one and it has not expired, or else a new one.
func (v *version) makeUp(last *version, expiry time.Duration) {
	v.madeUp = v.checked
	if last != nil && last.schemaStamp == v.schemaStamp && v.checked.Sub(last.madeUp) < expiry {
		v.madeUp = last.madeUp
	}
	v.id = "as of " + v.madeUp.UTC().Format(time.RFC3339Nano)
	v.trusted = min(v.trusted, expiry-v.checked.Sub(v.madeUp))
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
	case Mondrian:
		v.dialect = olap.Mondrian
		err = c.askTimestamps(ctx, &v)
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

// askTimestamps digests the cubes' timestamps. They are only compared for equality, since their
// zone is not known. Mondrian's LAST_SCHEMA_UPDATE is when it loaded the schema, and so began
// to read members anew. Its LAST_DATA_UPDATE, if it has one, is the time of the call.
func (c *Client) askTimestamps(ctx context.Context, v *version) error {
	cubes, err := c.discover(ctx, "MDSCHEMA_CUBES", c.within(""))
	if err != nil {
		return err
	}
	v.schemaStamp = digest(cubes, "CUBE_NAME", "LAST_SCHEMA_UPDATE")
	if c.maker == Mondrian || slices.ContainsFunc(cubes, func(cube Row) bool { return cube.value("LAST_DATA_UPDATE").IsEmpty() }) {
		return nil
	}
	v.id = digest(cubes, "CUBE_NAME", "LAST_SCHEMA_UPDATE", "LAST_DATA_UPDATE")
	for _, cube := range cubes {
		if updated := cube.value("LAST_DATA_UPDATE").Time(); updated.After(v.updated) {
			v.updated = updated
		}
	}
	return nil
}

func digest(rows []Row, columns ...string) string {
	hash := sha256.New()
	for _, row := range rows {
		texts := make([]string, len(columns))
		for i, column := range columns {
			texts[i] = row.Text(column)
		}
		fmt.Fprintln(hash, strings.Join(texts, " "))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// DataVersion asks the server for its version now. It is "" if the server
// cannot say when its data changed.
func (c *Client) DataVersion(ctx context.Context) (string, error) {
	v, err := c.serverVersion(ctx)
	return v.id, err
}
