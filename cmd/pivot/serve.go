package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/localcube"
)

// serveCommands run a server.
type serveCommands struct {
	Serve serveCommand `cmd:"" help:"Serve cube files to pivotkit and XMLA clients."`
	User  userCommands `cmd:"" help:"Keep a server's users file."`
}

type serveCommand struct {
	Files  []string `arg:"" name:"file" help:"The cube files. The first is the default database."`
	Listen string   `default:"localhost:8790" placeholder:"HOST:PORT" help:"The address to listen on (default: ${default}). Port 0 picks a free one."`

	Users        string   `group:"Access" placeholder:"FILE" help:"Ask for passwords, and apply roles, as this users file says."`
	TLSCert      string   `group:"Access" name:"tls-cert" and:"tls" placeholder:"FILE" help:"Serve over TLS, with this PEM certificate."`
	TLSKey       string   `group:"Access" name:"tls-key" and:"tls" placeholder:"FILE" help:"The certificate's PEM key."`
	Insecure     bool     `group:"Access" help:"Listen beyond this computer even without TLS or a users file."`
	Host         []string `group:"Access" placeholder:"NAME" help:"Another host name that clients call the server by."`
	Origin       []string `group:"Access" placeholder:"URL" help:"A site whose pages may call the server, such as https://app.example."`
	Proxy        []string `group:"Access" placeholder:"ADDRESS" help:"A reverse proxy, or a network of them, whose X-Forwarded-For header names the client."`
	AllowSources bool     `group:"Access" help:"Let ROLAP and HOLAP partitions query the databases that the files name."`
	XMLAProcess  bool     `group:"Access" name:"xmla-process" help:"Let administrators process the files through XMLA."`

	Workers     uint16        `group:"Limits" placeholder:"N" help:"Requests that run at one moment; the others take turns with them (default: twice the cores)."`
	Queue       uint16        `group:"Limits" default:"1000" placeholder:"N" help:"Requests that may wait for a turn; past that, one of the user who has most is told that the server is busy (default: ${default})."`
	Connections uint16        `group:"Limits" default:"1000" placeholder:"N" help:"Clients that may be connected to /sync, and XMLA requests and sessions that may be open (default: ${default})."`
	MaxRequest  byteSize      `group:"Limits" default:"16MiB" placeholder:"SIZE" help:"The largest request (default: ${default})."`
	Timeout     time.Duration `group:"Limits" default:"5m" placeholder:"DURATION" help:"The longest that a request may take, or 0 (default: ${default})."`
	SessionIdle time.Duration `group:"Limits" default:"1h" placeholder:"DURATION" help:"How long an unused XMLA session lasts (default: ${default})."`
	Memory      byteSize      `group:"Limits" placeholder:"SIZE" help:"The memory to stay within, such as 2GiB (default: half of the machine's)."`
	Grace       time.Duration `group:"Limits" default:"30s" placeholder:"DURATION" help:"How long running requests get when the server is stopped (default: ${default})."`

	LogFormat      string     `group:"Logs" enum:"text,json" default:"text" placeholder:"FORMAT" help:"text or json."`
	LogLevel       slog.Level `group:"Logs" placeholder:"LEVEL" help:"debug, info, warn or error. At debug every request is logged."`
	QueryLog       string     `group:"Logs" placeholder:"FILE" help:"Append slice requests to this file, for pivot optimize."`
	QueryLogSample float64    `group:"Logs" default:"1" placeholder:"SHARE" help:"The share of them to write, such as 0.1 (default: all)."`

	Schedule scheduleFlags `embed:""`
}

func (*serveCommand) Help() string {
	return `It answers at /sync, /xmla, /metrics and /healthz, and follows each file when that is processed or replaced.

Examples:

  pivot serve shop.cub
  pivot serve shop.cub hr.cub --listen :8790 --users users.yaml --tls-cert cert.pem --tls-key key.pem`
}

func (c *serveCommand) Run(ctx context.Context, env *environment) error {
	options, err := c.options(env)
	if err != nil {
		return err
	}
	address, err := c.address()
	if err != nil {
		return err
	}
	var databases []server.Database
	for _, path := range c.Files {
		file, err := localcube.Open(path, localcube.OpenOptions{AllowSources: c.AllowSources, CacheSize: options.FileCache(len(c.Files))})
		if err != nil {
			return err
		}
		defer file.Close()
		databases = append(databases, server.Database{Path: path, Source: file})
	}
	if c.QueryLog != "" {
		log, err := os.OpenFile(c.QueryLog, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		defer log.Close()
		options.QueryLog = log
	}
	s, err := server.New(ctx, databases, options)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	debug.SetMemoryLimit(options.Memory)
	c.announce(env, s.Names(), listener.Addr())
	defer c.Schedule.start(ctx, c.Files, options.Log)()
	return s.Serve(ctx, listener)
}

// announce names the host as --listen does, since a certificate is for a name.
func (c *serveCommand) announce(env *environment, databases []string, bound net.Addr) {
	_, port, _ := net.SplitHostPort(bound.String())
	address := net.JoinHostPort(cmp.Or(c.host(), "localhost"), port)
	secure := ""
	if c.TLSCert != "" {
		secure = "s"
	}
	fmt.Fprintf(env.stdout, "Serving %s at ws%[2]s://%[3]s/sync and http%[2]s://%[3]s/xmla\n",
		render.Lines(strings.Join(databases, ", ")), secure, address)
}

// host returns the one in --listen, or "".
func (c *serveCommand) host() string {
	host, _, _ := net.SplitHostPort(c.Listen)
	return host
}

// address resolves --listen once, so that what is checked is what is bound.
func (c *serveCommand) address() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return nil, usagef("--listen takes HOST:PORT, such as localhost:8790: %w", err)
	}
	var missing []string
	if c.TLSCert == "" {
		missing = append(missing, "--tls-cert with --tls-key")
	}
	if c.Users == "" {
		missing = append(missing, "--users (see pivot user add)")
	}
	if !address.IP.IsLoopback() && !c.Insecure && len(missing) > 0 {
		return nil, fmt.Errorf("other computers can reach %s, so it needs %s; or give --insecure", c.Listen, strings.Join(missing, " and "))
	}
	return address, nil
}

func (c *serveCommand) options(env *environment) (o server.Options, err error) {
	o = server.Options{
		Hosts: c.Host, Origins: c.Origin, Process: c.XMLAProcess, Sample: c.QueryLogSample,
		Workers: int(c.Workers), Queue: int(c.Queue), Connections: int(c.Connections), Timeout: c.Timeout,
		Grace: c.Grace, SessionIdle: c.SessionIdle,
	}
	if !(c.QueryLogSample > 0 && c.QueryLogSample <= 1) {
		return o, usagef("--query-log-sample is above 0 and at most 1")
	}
	if c.SessionIdle <= 0 {
		return o, usagef("--session-idle takes a time above 0, such as 8h")
	}
	if c.Timeout < 0 || c.Grace < 0 {
		return o, usagef("--timeout and --grace cannot be negative")
	}
	if o.Memory, o.MaxRequest = int64(c.Memory), int64(c.MaxRequest); o.Memory != 0 && o.Memory < 32<<20 || o.MaxRequest < 4<<10 {
		return o, usagef("--memory is at least 32MiB, and --max-request at least 4KiB")
	}
	o.Memory = o.MemoryLimit()
	if o.Proxies, err = server.ParseProxies(c.Proxy); err != nil {
		return o, usagef("--proxy: %w", err)
	}
	if host := c.host(); host != "" {
		o.Hosts = append(o.Hosts, host)
	}
	logging := &slog.HandlerOptions{Level: c.LogLevel}
	o.Log = slog.New(slog.NewTextHandler(env.stderr, logging))
	if c.LogFormat == "json" {
		o.Log = slog.New(slog.NewJSONHandler(env.stderr, logging))
	}
	if c.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return o, fmt.Errorf("read %s and %s: %w", c.TLSCert, c.TLSKey, err)
		}
		o.Certificate = &certificate
	}
	if c.Users != "" {
		o.Users, err = users.Open(c.Users)
	}
	return o, err
}
