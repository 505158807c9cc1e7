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
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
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
	refused atomic.Pointer[failedDial] // the last dial, if the server was away
}

type failedDial struct {
	at  time.Time
	err error
}

const (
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
	if last := f.refused.Load(); last != nil && time.Since(last.at) < client.RetryPause {
		return nil, last.err
	}
	tlsConfig, err := config.tlsConfig()
	if err != nil {
		return nil, err
	}
	options := client.Options{
		Catalog: config.Catalog, User: config.User, Password: config.Password, Token: config.Token, Roles: config.Roles,
		TLS: tlsConfig, ConnectTimeout: config.ConnectTimeout, CacheBytes: config.CacheBytes,
		CheckPeriod: foreignPeriod(config), Expiry: config.CacheExpiry, Recall: config.OfflineFile != "",
		MaxCells: config.Limits.Cells, MaxReplyBytes: config.Limits.Memory,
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
	} else if errors.Is(err, olap.ErrOffline) {
		f.refused.Store(&failedDial{time.Now(), err})
	}
	return c, err
}

// ask runs a request, and connects first if it must.
func ask[T any](ctx context.Context, f *foreign, request func(*client.Client) (T, error)) (result T, err error) {
	c, err := f.connect(ctx)
	if err != nil {
		return result, err
	}
	return request(c)
}

func (f *foreign) lastHeard(ctx context.Context) (at time.Time, away bool) {
	status, err := f.status(ctx)
	return status.Freshness.AsOf, status.Freshness.Offline || errors.Is(err, olap.ErrOffline)
}

func (f *foreign) execute(ctx context.Context, s *statement) (*Cellset, error) {
	if errors.Is(s.mistake, olap.ErrLimit) {
		return nil, s.mistake
	}
	return ask(ctx, f, func(c *client.Client) (*Cellset, error) { return c.Execute(ctx, s.text, s.params) })
}

func (f *foreign) why(context.Context, *statement, int) (*olap.Derivation, error) {
	return nil, &Error{Kind: olap.ErrUnsupported, Message: "an XMLA server does not say how it computed a cell"}
}

// drillThrough asks for the facts of the same SELECT, with each axis cut down to the cell's tuple.
func (f *foreign) drillThrough(ctx context.Context, s *statement, cell, maxRows int) (*Cellset, error) {
	query, ok := s.tree.(*syntax.Select)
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
		tuple := &syntax.Tuple{}
		for _, member := range axis.Tuples[cell%len(axis.Tuples)] {
			name, err := mdxparse.ParseExpr(member.UniqueName)
			if err != nil {
				return nil, fmt.Errorf("the server's name %s: %w", member.UniqueName, err)
			}
			tuple.Items = append(tuple.Items, name)
		}
		one.Axes = append(one.Axes, &syntax.Axis{Number: number, Set: &syntax.Set{Items: []syntax.Expr{tuple}}})
		cell /= len(axis.Tuples)
	}
	text := syntax.Print(&syntax.DrillThrough{MaxRows: cmp.Or(maxRows, defaultDrillRows+1), Select: &one})
	facts, err := f.execute(ctx, &statement{text: text, params: s.params})
	if err != nil || maxRows != 0 || facts.Table == nil || len(facts.Table.Rows) <= defaultDrillRows {
		return facts, err
	}
	facts.Table = &olap.Table{Columns: facts.Table.Columns, Rows: facts.Table.Rows[:defaultDrillRows]}
	facts.Warnings = append(slices.Clip(facts.Warnings),
		fmt.Sprintf("only the first %d facts are listed; ask for more with MAXROWS", defaultDrillRows))
	return facts, nil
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
	c, err := f.connect(ctx)
	if err != nil {
		return err
	}
	if _, err := c.DataVersion(ctx); err != nil { // while the server is away, the cache is all that there is
		return err
	}
	c.ClearCache()
	_, err = f.status(ctx)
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
