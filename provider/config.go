package provider

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// Config is the settings of a connection. A zero field stands for its default.
// Each comment starts with the field's key in a connection string.
type Config struct {
	// Data Source: a cube file; a data file, a folder, a definition or a database
	// URL, from which a temporary cube is built; or a server's URL.
	DataSource string
	Catalog    string // Initial Catalog: which of a server's databases; the first by default
	Cube       string // Cube: the one that [Conn.Cube] and [Conn.Members] take "" for

	User       string   // User ID
	Password   string   // Password
	Token      string   // Bearer Token: for an XMLA server, in place of a password
	Roles      []string // Roles: put only these in force
	CustomData string   // CustomData: what the MDX function of that name returns

	TLS      *tls.Config // the basis of the next three, or nil
	CAFile   string      // TLS CA File: PEM certificates to trust in place of the system's
	CertFile string      // TLS Certificate File: the client's certificate
	KeyFile  string      // TLS Key File: its key, unless CertFile holds it

	CacheBytes  int64         // Client Cache Size: a quarter of the memory by default, or [Unlimited]
	NoCache     bool          // Client Cache=Off: keep nothing computed between statements
	CacheExpiry time.Duration // Cache Expiry: for the results of another maker's XMLA server
	LargeLevel  int           // Large Level Threshold: fetch a level of this many members by pages
	SyncPeriod  time.Duration // Auto Synch Period: between checks for new data; 250 ms by default, or [NoSync]
	Isolated    bool          // Default Isolation Mode: stay at one version until REFRESH CUBE
	OnServer    bool          // Execution Location=Server: evaluate formulas there where possible
	OfflineFile string        // Offline File: the cube file that answers while the server is away
	// Partial Answers: let an OfflineFile that is a part of the cube answer as it does
	// by itself, with totals of that part. [olap.Freshness].Covers says which it is.
	PartialAnswers bool

	ConnectTimeout time.Duration // Connect Timeout
	Timeout        time.Duration // Timeout: for each call; none by default
	Limits         Limits

	IgnoreMissingMembers bool // MDX Missing Member Mode=Ignore
	Language             int  // Locale Identifier: a Windows locale id, for formatting

	// Allow Sources: let a cube file contact the sources named in it, to read facts
	// that were left there and to be rebuilt by REFRESH CUBE.
	AllowSources bool

	// CreateCube, InsertInto: statements that build the file DataSource on opening.
	CreateCube, InsertInto string
	SourceDSN              string // Source_DSN: where INSERT INTO reads its rows
	SourceDSNSuffix        string // Source_DSN_Suffix: more of it, not stored in the file
	UseExistingFile        bool   // UseExistingFile: skip the two statements if the file exists
}

const (
	// Unlimited, as [Config.CacheBytes], lets the cache grow without bound.
	Unlimited = cache.Unlimited
	// NoSync, as [Config.SyncPeriod], checks for new data before each statement
	// and never in the background.
	NoSync time.Duration = -1

	defaultSyncPeriod = 250 * time.Millisecond
)

// Limits bounds one statement. A zero field stands for its default. A statement
// past a limit fails with [olap.ErrLimit].
type Limits struct {
	Statement int   // Max Statement Size: in bytes
	Tokens    int   // Max Tokens: names, numbers and symbols
	Nesting   int   // Max Nesting: of brackets and calls
	Terms     int   // Max Terms: operators and chained methods
	Tuples    int   // Max Tuples: in one set
	Cells     int   // Max Cells: in one result
	Recursion int   // Max Recursion: of formulas
	Memory    int64 // Max Query Memory: in bytes; it also bounds one reply of a server
}

func (l Limits) syntax() mdxparse.Limits {
	return mdxparse.Limits{Size: l.Statement, Tokens: l.Tokens, Nesting: l.Nesting, Terms: l.Terms}
}

func (c *Config) engineOptions() engine.Options {
	l := c.Limits
	return engine.Options{
		IgnoreMissingMembers: c.IgnoreMissingMembers,
		User:                 c.User,
		CustomData:           c.CustomData,
		Language:             c.Language,
		Limits:               engine.Limits{Tuples: l.Tuples, Cells: l.Cells, Recursion: l.Recursion, Memory: l.Memory},
	}
}

func (c *Config) syncPeriod() time.Duration { return cmp.Or(c.SyncPeriod, defaultSyncPeriod) }

// checksEachStatement reports whether the period is [NoSync].
func (c *Config) checksEachStatement() bool { return c.SyncPeriod < 0 }

func (c *Config) tlsConfig() (*tls.Config, error) {
	if c.CAFile == "" && c.CertFile == "" && c.KeyFile == "" {
		return c.TLS, nil
	}
	config := cmp.Or(c.TLS.Clone(), &tls.Config{})
	if c.CAFile != "" {
		pem, err := safefile.ReadOther(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("TLS CA File: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("TLS CA File: %s holds no PEM certificate", c.CAFile)
		}
	}
	switch {
	case c.CertFile != "":
		certificate, err := tls.LoadX509KeyPair(c.CertFile, cmp.Or(c.KeyFile, c.CertFile))
		if err != nil {
			return nil, fmt.Errorf("TLS Certificate File: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	case c.KeyFile != "":
		return nil, errors.New("TLS Key File needs a TLS Certificate File")
	}
	return config, nil
}
