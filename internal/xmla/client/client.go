// Package client talks to an XMLA server: Analysis Services, Mondrian or ours.
// Statements go to the server whole, since it has calculations and security
// that a client cannot see, and metadata comes from Discover.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// Options adjusts a client. The zero value works.
type Options struct {
	Catalog        string // "" for the server's first
	User, Password string // for Basic authentication
	Token          string // for Bearer authentication
	Roles          []string
	TLS            *tls.Config
	ConnectTimeout time.Duration // 0 stands for 15 s

	CacheBytes int64 // 0 stands for 64 MiB
	NoCache    bool  // keep nothing
	// CheckPeriod is how long the server's version is trusted before it is
	// asked for again. With 0 each statement asks.
	CheckPeriod time.Duration
	// Expiry is how long results are kept from another maker's server, which may
	// not know when its data changed. 0 stands for CheckPeriod.
	Expiry time.Duration
	// Recall lets the cache answer while the server is away. Its results are then marked offline.
	Recall bool

	MaxCells      int   // in one result; 0 stands for 10 million
	MaxReplyBytes int64 // after decompression; 0 stands for 1 GiB

	Language             int // a Windows locale id, or 0 for the server's
	CustomData           string
	IgnoreMissingMembers bool
}

// Maker tells apart the servers that need different handling.
type Maker uint8

// The makers. Any server that is not known is treated as Analysis Services.
const (
	Microsoft Maker = iota
	Mondrian
	Pivotkit
)

// Client is one session with one database. It is safe for concurrent use.
type Client struct {
	options Options
	link    *link

	connecting  sync.Mutex // held by Connect, which sets the fields down to properties
	connected   atomic.Bool
	maker       Maker
	catalogs    []string
	description string
	properties  []field // sent with every request

	session  session
	versions versions
	outage   atomic.Pointer[outage] // the latest, if the server has not answered since
	cache    *entryCache
}

// New returns a client for an http or https URL. It contacts nothing: call [Client.Connect]
// before any other method but Stats, ClearCache and Close.
func New(url string, options Options) (*Client, error) {
	options.ConnectTimeout = cmp.Or(options.ConnectTimeout, 15*time.Second)
	options.MaxCells = cmp.Or(options.MaxCells, 10_000_000)
	options.MaxReplyBytes = cmp.Or(options.MaxReplyBytes, 1<<30)
	options.CacheBytes = cmp.Or(options.CacheBytes, 64<<20)
	if options.NoCache {
		options.CacheBytes = 0
	}
	link, err := newLink(url, options)
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, link: link, cache: newCache(options.CacheBytes)}
	c.session.turn = make(chan struct{}, 1)
	return c, nil
}

// Connect finds out what kind of server it is, and chooses a database. After a failure
// it may be called again. After a success it does nothing.
func (c *Client) Connect(ctx context.Context) error {
	if c.connected.Load() {
		return nil
	}
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.connected.Load() {
		return nil
	}
	timeout := c.options.ConnectTimeout
	greeting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := c.identify(greeting)
	if err == nil {
		err = c.chooseCatalog(greeting)
	}
	if err != nil && greeting.Err() != nil && ctx.Err() == nil {
		err = errs.New(olap.ErrOffline, "%s did not answer within the Connect Timeout of %s", c.link.shown, timeout)
		c.noteOutcome(ctx, err)
	}
	c.connected.Store(err == nil)
	return err
}

func (c *Client) identify(ctx context.Context) error {
	c.maker = Microsoft
	c.properties = nil // of an earlier attempt
	sources, err := c.discover(ctx, "DISCOVER_DATASOURCES", nil)
	if err != nil {
		return err
	}
	for _, source := range sources[:min(len(sources), 1)] {
		switch name := source.Text("ProviderName"); {
		case name == soap.Provider:
			c.maker = Pivotkit
			c.properties = []field{{soap.DetailProperty, "true"}}
		case strings.Contains(strings.ToLower(name+source.Text("DataSourceInfo")), "mondrian"):
			c.maker = Mondrian
			c.properties = []field{{"DataSourceInfo", source.Text("DataSourceName")}}
		}
	}
	return c.addSettings()
}

// addSettings turns the options into properties. Mondrian refuses those that it
// does not know, and a role that it ignored would show more than was asked for.
func (c *Client) addSettings() error {
	o := c.options
	if o.Language != 0 {
		c.properties = append(c.properties, field{"LocaleIdentifier", strconv.Itoa(o.Language)})
	}
	if c.maker == Mondrian {
		if len(o.Roles) > 0 {
			return errs.New(olap.ErrUnsupported, "Mondrian takes its role from the login, not from the client: remove Roles")
		}
		if o.CustomData != "" {
			return errs.New(olap.ErrUnsupported, "Mondrian takes no custom data from the client: remove CustomData")
		}
		return nil
	}
	if len(o.Roles) > 0 {
		c.properties = append(c.properties, field{"Roles", strings.Join(o.Roles, ",")})
	}
	if o.CustomData != "" {
		c.properties = append(c.properties, field{"CustomData", o.CustomData})
	}
	mode := "Error"
	if o.IgnoreMissingMembers {
		mode = "Ignore"
	}
	c.properties = append(c.properties, field{"MdxMissingMemberMode", mode})
	return nil
}

func (c *Client) chooseCatalog(ctx context.Context) error {
	rows, err := c.discover(ctx, "DBSCHEMA_CATALOGS", nil)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return errs.New(olap.ErrUnknownName, "%s offers no database to this user", c.link.shown)
	}
	c.catalogs = nil
	for _, row := range rows {
		c.catalogs = append(c.catalogs, row.Text("CATALOG_NAME"))
	}
	wanted := cmp.Or(c.options.Catalog, c.catalogs[0])
	i := slices.IndexFunc(c.catalogs, func(name string) bool { return strings.EqualFold(name, wanted) })
	if i < 0 {
		err := errs.New(olap.ErrUnknownName, "%s has no database %q", c.link.shown, wanted)
		err.Suggestion = suggest.Nearest(wanted, slices.Values(c.catalogs))
		return err
	}
	c.options.Catalog = c.catalogs[i]
	c.description = rows[i].Text("DESCRIPTION")
	c.properties = append(c.properties, field{"Catalog", c.catalogs[i]})
	return nil
}

// Maker returns the kind of server that c talks to.
func (c *Client) Maker() Maker { return c.maker }

// Status describes the database.
func (c *Client) Status(ctx context.Context) (discover.Status, error) {
	v, err := c.version(ctx)
	return discover.Status{
		Database: c.options.Catalog, Description: c.description, Databases: c.catalogs,
		Dialect: v.dialect, Version: v.id, Updated: v.updated, Freshness: olap.Freshness{AsOf: v.checked, Offline: v.away != nil},
	}, err
}

// ClearCache forgets all results and metadata.
func (c *Client) ClearCache() {
	c.cache.clear()
	c.versions.forget()
}

// Close ends the server's session, if there is one, and the connections.
func (c *Client) Close() error {
	c.endSession()
	c.link.close()
	c.cache.clear()
	return nil
}
