package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// foreign is the backend of an XMLA server, which takes statements whole. It
// connects when first used, so that an offline file can answer before then.
type foreign struct {
	config *Config

	dialing sync.Mutex
	client  atomic.Pointer[client.Client]
	lostAt  atomic.Pointer[time.Time] // when the server last failed to answer

	// Whether statements have defined something there, and in the offline file.
	definedOnServer, definedOffline atomic.Bool
}

const (
	// foreignRetry is how long the offline file answers before the server is tried again.
	foreignRetry = 2 * time.Second
	// defaultForeignPeriod is longer than that of our own protocol, whose checks cost a server nothing.
	defaultForeignPeriod = 2 * time.Second
	defaultDrillRows     = 10_000
)

func foreignPeriod(config *Config) time.Duration {
	return max(cmp.Or(config.SyncPeriod, defaultForeignPeriod), 0)
}

func (f *foreign) connect(ctx context.Context) (*client.Client, error) {
	f.dialing.Lock()
	defer f.dialing.Unlock()
	if c := f.client.Load(); c != nil {
		return c, nil
	}
	config := f.config
	tlsConfig, err := config.tlsConfig()
	if err != nil {
		return nil, err
	}
	options := client.Options{
		Catalog: config.Catalog, User: config.User, Password: config.Password, Token: config.Token, Roles: config.Roles,
		TLS: tlsConfig, ConnectTimeout: config.ConnectTimeout, CacheBytes: config.CacheBytes,
		CheckPeriod: foreignPeriod(config), Expiry: config.CacheExpiry, MaxCells: config.Limits.Cells, MaxReplyBytes: config.Limits.Memory,
		Language: config.Language, CustomData: config.CustomData, IgnoreMissingMembers: config.IgnoreMissingMembers,
	}
	if config.NoCache {
		options.CacheBytes = -1
	} else if config.CacheBytes < 0 {
		options.CacheBytes = 1 << 62
	}
	c, err := client.Dial(ctx, config.DataSource, options)
	if err == nil {
		f.client.Store(c)
	}
	return c, err
}

// ask runs a request, and remembers if the server was away.
func ask[T any](ctx context.Context, f *foreign, request func(*client.Client) (T, error)) (result T, err error) {
	c, err := f.connect(ctx)
	if err == nil {
		result, err = request(c)
	}
	if errors.Is(err, olap.ErrOffline) {
		f.lostAt.Store(new(time.Now()))
	} else if err == nil {
		f.lostAt.Store(nil)
	}
	return result, err
}

func (f *foreign) away(context.Context) bool {
	lostAt := f.lostAt.Load()
	return lostAt != nil && time.Since(*lostAt) < foreignRetry
}

func (f *foreign) execute(ctx context.Context, s *statement) (*Cellset, error) {
	if errors.Is(s.mistake, olap.ErrLimit) {
		return nil, s.mistake
	}
	return ask(ctx, f, func(c *client.Client) (*Cellset, error) { return c.Execute(ctx, s.text, s.params) })
}

// noteSession warns where a result lacks what the session defined on the other
// side: the server's session and the offline file's know nothing of each other.
func (f *foreign) noteSession(s *statement, offline bool, result *Cellset) *Cellset {
	here, there, where := &f.definedOnServer, &f.definedOffline, "while offline"
	if offline {
		here, there, where = there, here, "on the server"
	}
	switch s.tree.(type) {
	case *mdxparse.Create, *mdxparse.CreateSubcube:
		here.Store(true)
	}
	if !there.Load() {
		return result
	}
	noted := *result
	noted.Warnings = append(slices.Clip(noted.Warnings), "the members, sets and subcubes created "+where+" do not apply to this result")
	return &noted
}

func (f *foreign) why(context.Context, *statement, int) (*olap.Derivation, error) {
	return nil, &Error{Kind: olap.ErrUnsupported, Message: "an XMLA server does not say how it computed a cell"}
}

// drillThrough asks for the facts of the same SELECT, with each axis cut down to the cell's tuple.
func (f *foreign) drillThrough(ctx context.Context, s *statement, cell, maxRows int) (*Cellset, error) {
	query, ok := s.tree.(*mdxparse.Select)
	if !ok {
		return nil, cmp.Or(s.mistake, error(badSetting("only a SELECT has cells to drill through")))
	}
	result, err := f.execute(ctx, s)
	if err != nil {
		return nil, err
	}
	if cell < 0 || cell >= len(result.Cells) {
		return nil, badSetting("there is no cell %d; the result has %d", cell, len(result.Cells))
	}
	one := *query
	one.Axes, one.CellProperties = nil, nil
	for number, axis := range result.Axes {
		tuple := &mdxparse.Tuple{}
		for _, member := range axis.Tuples[cell%len(axis.Tuples)] {
			name, err := mdxparse.ParseExpr(member.UniqueName)
			if err != nil {
				return nil, fmt.Errorf("the server's name %s: %w", member.UniqueName, err)
			}
			tuple.Items = append(tuple.Items, name)
		}
		one.Axes = append(one.Axes, &mdxparse.Axis{Number: number, Set: &mdxparse.Set{Items: []mdxparse.Expr{tuple}}})
		cell /= len(axis.Tuples)
	}
	text := mdxparse.Print(&mdxparse.DrillThrough{MaxRows: cmp.Or(maxRows, defaultDrillRows), Select: &one})
	return f.execute(ctx, &statement{text: text, params: s.params})
}

func (f *foreign) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	return ask(ctx, f, func(c *client.Client) ([]*olap.CubeInfo, error) { return c.Cubes(ctx) })
}

func (f *foreign) Members(ctx context.Context, query MemberQuery) ([]*Member, error) {
	return ask(ctx, f, func(c *client.Client) ([]*Member, error) { return c.Members(ctx, query) })
}

func (f *foreign) Functions(ctx context.Context) ([]olap.FunctionInfo, error) {
	return ask(ctx, f, func(c *client.Client) ([]olap.FunctionInfo, error) { return c.Functions(ctx) })
}

func (f *foreign) status(ctx context.Context) (Status, error) {
	return ask(ctx, f, func(c *client.Client) (Status, error) {
		status, err := c.Status(ctx)
		return Status(status), err
	})
}

func (f *foreign) refresh(ctx context.Context) error {
	f.clearCache()
	_, err := f.status(ctx)
	return err
}

func (f *foreign) clearCache() {
	if c := f.client.Load(); c != nil {
		c.ClearCache()
	}
}

func (f *foreign) counters() cache.Stats {
	if c := f.client.Load(); c != nil {
		return c.Stats()
	}
	return cache.Stats{}
}

func (f *foreign) close() error {
	if c := f.client.Load(); c != nil {
		return c.Close()
	}
	return nil
}
