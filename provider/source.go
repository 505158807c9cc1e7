package provider

import (
	"context"
	"sync"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// connectedSource is where an evaluator reads.
type connectedSource struct {
	olap.Source
	raw    olap.Source   // below the cache, which may be holding an old version
	cache  *cache.Cache  // nil for a borrowed source
	client remote.Client // nil unless raw is a server
}

// leastLargeLevel is the floor of Large Level Threshold.
const leastLargeLevel = 10

func newConnectedSource(source olap.Source, config *Config) *connectedSource {
	client, _ := source.(remote.Client)
	options := cache.Options{MaxBytes: config.CacheBytes, Transient: config.NoCache, Hold: config.Isolated}
	if config.LargeLevel > 0 {
		options.LargeLevel = max(config.LargeLevel, leastLargeLevel)
	}
	cached := cache.New(source, options)
	return &connectedSource{Source: cached, raw: source, cache: cached, client: client}
}

func localSource(source olap.Source, config *Config) *connectedSource {
	return newConnectedSource(roles.Restrict(source, config.Roles), config)
}

// borrowedSource wraps a source that stays the caller's.
func borrowedSource(source olap.Source, config *Config) *connectedSource {
	source = roles.Restrict(unowned{source}, config.Roles)
	if !config.Isolated {
		return &connectedSource{Source: source, raw: source}
	}
	holding := cache.New(source, cache.Options{Transient: true, Hold: true})
	return &connectedSource{Source: holding, raw: source, cache: holding}
}

type unowned struct{ olap.Source }

func (unowned) Close() error { return nil }

func dialSource(ctx context.Context, config *Config) (*connectedSource, error) {
	tlsConfig, err := config.tlsConfig()
	if err != nil {
		return nil, err
	}
	options := pivotsync.Options{
		Database: config.Catalog, User: config.User, Password: config.Password, Roles: config.Roles,
		TLS: tlsConfig, ConnectTimeout: config.ConnectTimeout,
		Redial: config.OfflineFile != "", MaxReplyBytes: config.Limits.Memory,
	}
	if config.checksEachStatement() {
		options.NoPing = true
	} else {
		options.PingPeriod = config.syncPeriod()
	}
	source, err := pivotsync.Dial(ctx, config.DataSource, options)
	if err != nil {
		return nil, err
	}
	return newConnectedSource(source, config), nil
}

// lateFile is a cube file that need not exist until it is first read.
type lateFile struct {
	path    string
	options localcube.OpenOptions

	mu   sync.Mutex
	file *localcube.File
}

func (l *lateFile) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		file, err := localcube.Open(l.path, l.options)
		if err != nil {
			return nil, err
		}
		l.file = file
	}
	return l.file.Snapshot(ctx)
}

func (l *lateFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
