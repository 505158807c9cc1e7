package provider

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// Open connects to a cube file, a data file, a server's URL, or what a
// connection string names; see [ParseConfig]. The context bounds the opening only.
func Open(ctx context.Context, connection string) (*Conn, error) {
	config, err := ParseConfig(connection)
	if err != nil {
		return nil, err
	}
	return OpenConfig(ctx, config)
}

// OpenConfig is [Open] with the settings as a struct.
func OpenConfig(ctx context.Context, config Config) (*Conn, error) {
	if isHostAndPort(config.DataSource) {
		config.DataSource = "ws://" + config.DataSource + "/sync"
	}
	if err := config.liftCredentials(); err != nil {
		return nil, err
	}
	return open(ctx, config, func(db *database) error { return db.connect(ctx) })
}

// OpenBytes connects to the content of a cube file, such as one that go:embed
// provides. The caller must not change it. Config.DataSource is not used.
func OpenBytes(ctx context.Context, file []byte, config Config) (*Conn, error) {
	return open(ctx, config, func(db *database) error {
		source, err := localcube.OpenBytes(file, localcube.OpenOptions{AllowSources: config.AllowSources})
		if err == nil {
			db.main = localSource(source, &db.config)
		}
		return err
	})
}

// OpenSource connects to any source, and is cheap. It adds no cache and never
// closes the source. Config.Roles puts roles of the source's schema in force. The
// connection refuses statements that write files, so a server may hand it its
// users' statements.
func OpenSource(ctx context.Context, source olap.Source, config Config) (*Conn, error) {
	return open(ctx, config, func(db *database) error {
		if source == nil {
			return errNoDataSource
		}
		db.main = borrowedSource(source, &db.config)
		db.door = run.Borrowed
		return nil
	})
}

// database is what [Open] has opened. One of main and xmla is set.
type database struct {
	config  Config
	door    run.Door
	main    *connectedSource
	xmla    *client.Client   // for a server that takes statements whole
	offline *connectedSource // or nil

	path    string // of main's cube file, or ""
	scratch string // the folder of a temporary cube, or ""
	rows    string // the location that Source_DSN names, with its password

	parsed *lru.Cache[string, run.Statement] // recent statements, or nil

	mu       sync.Mutex
	warnings []string // from opening or building, for the next result
}

func (db *database) warn(warnings ...string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.warnings = append(db.warnings, warnings...)
}

func (db *database) takeWarnings() (warnings []string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	warnings, db.warnings = db.warnings, nil
	return warnings
}

func open(ctx context.Context, config Config, connect func(*database) error) (conn *Conn, err error) {
	db := &database{config: config, door: run.Embedded}
	db.config.Roles = slices.Clone(config.Roles)
	closeAll := db.release
	defer func() {
		if err != nil {
			conn = nil
			_ = closeAll() // err says more than a failure to close would
		}
	}()
	defer contain(&err)

	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if config.OfflineFile != "" && kindOfServer(config.DataSource) == noServer {
		return nil, badSetting("Offline File stands in for a server, and Data Source is not a server's URL")
	}
	if err := connect(db); err != nil {
		return nil, err
	}
	if !config.NoCache {
		db.parsed, _ = lru.New[string, run.Statement](keptStatements) // fails only on a size below 1
	}
	conn = newConn(db)
	closeAll = conn.Close
	return conn, conn.check(ctx)
}

// check finds the mistakes in the settings that only the database can show,
// and fixes the version of an isolated connection.
func (c *Conn) check(ctx context.Context) error {
	config := &c.db.config
	remote := kindOfServer(config.DataSource) != noServer
	if config.SourceDSN != "" && !exists(c.db.path) {
		return nil // INSERT INTO is still to come
	}
	if remote || config.Isolated || len(config.Roles) > 0 || config.SourceDSN != "" {
		if _, err := c.Status(ctx); err != nil {
			return err
		}
	}
	if c.fallback != nil {
		if err := c.fallback.checkAgainst(ctx, c.primary); err != nil {
			return err
		}
	}
	if config.Cube != "" {
		_, err := c.Cube(ctx, "")
		return err
	}
	return nil
}

func (db *database) connect(ctx context.Context) (err error) {
	config := &db.config
	kind := kindOfServer(config.DataSource)
	switch {
	case config.DataSource == "":
		return errNoDataSource
	case kind != noServer && config.CreateCube+config.InsertInto+config.SourceDSN != "":
		return badSetting("CreateCube, InsertInto and Source_DSN build a file, and Data Source is a server")
	case kind == noServer:
		return db.openLocal(ctx)
	case kind == xmlaServer && config.Isolated:
		return &Error{Kind: olap.ErrUnsupported, Message: "an XMLA server cannot hold one version; leave out Default Isolation Mode"}
	case kind == syncServer && config.Token != "":
		return &Error{Kind: olap.ErrUnsupported, Message: "a Bearer Token is for an XMLA server; over ws, log in with User ID and Password"}
	case kind == syncServer:
		db.main, err = dialSource(ctx, config)
	default:
		db.xmla, err = newXMLAClient(config)
	}
	if err == nil && config.OfflineFile != "" {
		db.offline, err = db.offlineSource(ctx)
	}
	return err
}

func (db *database) release() error {
	var errs []error
	if db.xmla != nil {
		errs = append(errs, db.xmla.Close())
	}
	for _, source := range db.sources() {
		errs = append(errs, source.Close())
	}
	return errors.Join(append(errs, db.removeScratch())...)
}

func (db *database) sources() []*connectedSource {
	return slices.DeleteFunc([]*connectedSource{db.main, db.offline}, func(s *connectedSource) bool { return s == nil })
}

type serverKind uint8

const (
	noServer serverKind = iota
	syncServer
	xmlaServer
)

func kindOfServer(source string) serverKind {
	scheme, _, isURL := strings.Cut(source, "://")
	switch {
	case isURL && oneOf(scheme, []string{"ws", "wss"}):
		return syncServer
	case isURL && oneOf(scheme, []string{"http", "https"}):
		return xmlaServer
	}
	return noServer
}

func isHostAndPort(source string) bool {
	host, port, err := net.SplitHostPort(source)
	if err != nil || host == "" || strings.ContainsAny(host, `/\`) {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil && !exists(source)
}
