package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// foreign is the backend of an XMLA server, which takes statements whole. It
// connects when first used, so that an offline file can answer before then.
type foreign struct{ client *client.Client }

// foreignPeriod is how long the server's version is trusted. The default is longer
// than that of our own protocol, whose checks cost a server nothing.
func foreignPeriod(config *Config) time.Duration {
	if config.checksEachStatement() {
		return 0
	}
	return cmp.Or(config.SyncPeriod, 2*time.Second)
}

func newXMLAClient(config *Config) (*client.Client, error) {
	tlsConfig, err := config.tlsConfig()
	if err != nil {
		return nil, err
	}
	options := client.Options{
		Catalog: config.Catalog, User: config.User, Password: config.Password, Token: config.Token, Roles: config.Roles,
		TLS: tlsConfig, ConnectTimeout: config.ConnectTimeout, CacheBytes: config.CacheBytes, NoCache: config.NoCache,
		CheckPeriod: foreignPeriod(config), Expiry: config.CacheExpiry, Recall: config.OfflineFile != "",
		MaxCells: config.Limits.Cells, MaxReplyBytes: config.Limits.Memory,
		Language: config.Language, CustomData: config.CustomData, IgnoreMissingMembers: config.IgnoreMissingMembers,
	}
	if config.CacheBytes < 0 { // Unlimited
		options.CacheBytes = 1 << 62
	}
	return client.New(config.DataSource, options)
}

// ask runs a request, and connects first if it must.
func ask[T any](ctx context.Context, f *foreign, request func(context.Context) (T, error)) (result T, err error) {
	if err := f.client.Connect(ctx); err != nil {
		return result, err
	}
	return request(ctx)
}

func (f *foreign) lastHeard(ctx context.Context) (at time.Time, away bool) {
	status, err := f.Status(ctx)
	return status.Freshness.AsOf, status.Freshness.Offline || errors.Is(err, olap.ErrOffline)
}

func (f *foreign) Execute(ctx context.Context, s *run.Statement) (*Cellset, error) {
	if errors.Is(s.Mistake(), olap.ErrLimit) {
		return nil, s.Mistake()
	}
	return ask(ctx, f, func(ctx context.Context) (*Cellset, error) {
		return f.client.Execute(ctx, client.Statement{Text: s.Text, Params: s.Params, Tree: s.Tree(), Effect: effectOf(s.Class())})
	})
}

func effectOf(class run.Class) client.Effect {
	switch class {
	case run.Reads:
		return client.Reads
	case run.Defines:
		return client.Defines
	case run.WritesData:
		return client.Writes
	default:
		return client.Unknown
	}
}

func (f *foreign) Why(context.Context, *run.Statement, int) (*olap.Derivation, error) {
	return nil, &Error{Kind: olap.ErrUnsupported, Message: "an XMLA server does not say how it computed a cell"}
}

// DrillThrough asks for the facts of the same SELECT, with each axis cut down to the cell's tuple.
func (f *foreign) DrillThrough(ctx context.Context, s *run.Statement, cell, maxRows int) (*Cellset, error) {
	query, ok := s.Tree().(*syntax.Select)
	if !ok {
		return nil, cmp.Or(s.Mistake(), error(badSetting("only a SELECT has cells to drill through")))
	}
	result, err := f.Execute(ctx, s)
	if err != nil {
		return nil, err
	}
	if cell < 0 || cell >= len(result.Cells) {
		return nil, badSetting("there is no cell %d; the result has %d", cell, len(result.Cells))
	}
	one := *query
	one.Axes = nil
	one.CellProperties = nil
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
	bound := engine.MaxRows(maxRows)
	facts, err := f.Execute(ctx, s.Rewritten(&syntax.DrillThrough{MaxRows: bound.ToFetch(), Select: &one}))
	if err != nil || facts.Table == nil {
		return facts, err
	}
	rows, warning := bound.Cut(facts.Table.Rows)
	facts.Table = &olap.Table{Columns: facts.Table.Columns, Rows: rows} // the client's cache keeps the other
	if warning != "" {
		facts.Warnings = append(slices.Clip(facts.Warnings), warning)
	}
	return facts, nil
}

func (f *foreign) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	return ask(ctx, f, f.client.Cubes)
}

func (f *foreign) Members(ctx context.Context, query MemberQuery) ([]*Member, error) {
	return ask(ctx, f, func(ctx context.Context) ([]*Member, error) { return f.client.Members(ctx, query) })
}

func (f *foreign) Functions(ctx context.Context) ([]olap.FunctionInfo, error) {
	return ask(ctx, f, f.client.Functions)
}

func (f *foreign) Status(ctx context.Context) (discover.Status, error) {
	return ask(ctx, f, f.client.Status)
}

func (f *foreign) Refresh(ctx context.Context) error {
	if _, err := ask(ctx, f, f.client.DataVersion); err != nil { // while the server is away, the cache is all that there is
		return err
	}
	f.client.ClearCache()
	_, err := f.client.Status(ctx)
	return err
}
