package xmlaserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// call is one request on its way to an answer.
type call struct {
	handler *Handler
	http    *http.Request
	end     context.CancelCauseFunc // ends the call, reply and all
	caller  Caller
	sender  string // whose share it is part of: the user, or else the address
	request request
	detail  string   // what it is, for Observe
	session *session // or nil
	opened  []*database
	size    int            // of the request's body
	held    remote.Holding // that, and the reply
	leave   func()         // gives back its place among the open requests
	ticket  remote.Ticket  // nil until the gate has admitted it
}

// content is the body of a reply. It needs no snapshot, so a client that reads slowly holds none.
type content interface{ mediaType() string }

// markup writes what goes inside the return element.
type markup func(*writer)

func (markup) mediaType() string { return "text/xml; charset=utf-8" }

func (c *call) serve(ctx context.Context, w http.ResponseWriter) (body content, err error) {
	if err := c.enter(); err != nil {
		return nil, err
	}
	ctx = remote.WithUser(ctx, c.sender)
	if c.request, err = c.receive(ctx, w); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if c.request.sessionVerb != "" {
		if c.session, err = c.handler.sessions.enter(c, cancel); err != nil {
			return nil, err
		}
		defer func() { c.handler.sessions.leave(c, err != nil) }()
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = errs.New(olap.ErrEvaluation, "internal error: %v", fault)
		}
	}()
	body, err = c.dispatch(ctx)
	return body, explain(ctx, err)
}

// enter finds out who is calling, and takes a place among the open requests.
func (c *call) enter() (err error) {
	options := &c.handler.options
	if options.Identify != nil {
		if c.caller, err = options.Identify(c.http); err != nil {
			return err
		}
	}
	c.sender = cmp.Or(c.caller.User, remote.SenderOf(c.http))
	c.held = remote.Holding{Budget: options.Gate.Budget(), User: c.sender, Evict: c.end}
	leave := c.handler.open.Take(c.sender, c.displace)
	if leave == nil {
		return c.tooMany()
	}
	c.leave = leave
	return nil
}

func (c *call) displace() { c.end(c.tooMany()) }

func (c *call) tooMany() error {
	return errs.New(olap.ErrBusy, "the server has reached its limit of %d open requests; try again shortly", c.handler.options.MaxRequests)
}

func (c *call) finish() {
	c.held.Release()
	c.leave()
}

// receive reads a request to its end, from which on net/http notices if the
// client goes. Parsing can take 40 times a request's size, so large ones take turns.
func (c *call) receive(ctx context.Context, w http.ResponseWriter) (request, error) {
	const large = 256 << 10
	options := &c.handler.options
	in := &impatientReader{
		http.MaxBytesReader(w, c.http.Body, options.MaxRequestBytes), patience{ctx, http.NewResponseController(w), options.Patience},
	}
	body, err := c.held.ReadAll(in)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return request{}, errs.New(olap.ErrLimit, "the request is longer than the limit of %d bytes", options.MaxRequestBytes)
	} else if errors.Is(err, olap.ErrBusy) {
		c.held.Release()
		_, _ = io.Copy(io.Discard, in) // or the client might lose the fault in a reset
		return request{}, err
	} else if err != nil {
		return request{}, errs.New(olap.ErrBadRequest, "the request did not come whole: %v", err)
	}
	c.size = len(body)
	if c.size > large {
		done, err := c.handler.parsing.Take(ctx, c.sender)
		if err != nil {
			return request{}, explain(ctx, err)
		}
		defer done()
	}
	r, err := readRequest(bytes.NewReader(body), options.MaxRequestBytes)
	if err == nil {
		err = c.held.Add(elementBytes * int64(bytes.Count(body, []byte("<"))+bytes.Count(body, []byte("="))))
	}
	if err != nil {
		return request{method: r.method}, err
	}
	return r, nil
}

func (c *call) dispatch(ctx context.Context) (content, error) {
	if c.request.method == "Discover" {
		return c.query(ctx, c.discover)
	}
	switch command := c.request.command; command.Name {
	case "Statement":
		c.detail = command.Name
		if command.Value() == "" { // how a client opens and ends a session
			return markup(writeEmpty), nil
		}
		return c.query(ctx, c.execute)
	case "Cancel":
		c.detail = command.Name
		return markup(writeEmpty), c.cancel(command)
	case "Process", "Batch", "Parallel":
		c.detail = command.Name
		return c.process(ctx)
	default:
		return nil, errs.New(olap.ErrUnsupported,
			"the command %s is not supported: there are Statement, Cancel, Process, Batch and Parallel", command.Name)
	}
}

func (c *call) cancel(command *soap.Element) error {
	if command.Child("SPID") != nil || command.Child("ConnectionID") != nil {
		return errs.New(olap.ErrUnsupported, "Cancel takes a SessionID, not a SPID or a ConnectionID")
	}
	id := cmp.Or(command.Value("SessionID"), c.request.sessionID)
	if id == "" {
		return errs.New(olap.ErrBadRequest, "Cancel needs a session: send it in one, or name its SessionID")
	}
	return c.handler.sessions.cancel(c, id)
}

// query does some reading by turns, within the time allowed.
func (c *call) query(ctx context.Context, read func(context.Context) (content, error)) (body content, err error) {
	for _, limit := range []time.Duration{c.handler.options.Timeout, c.request.timeout} {
		if limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx,
				limit, errs.New(olap.ErrLimit, "the request took longer than the time limit of %s", limit))
			defer cancel()
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if c.handler.gated {
		c.leave()
		defer func() { c.leave = c.handler.open.Retake(c.sender, c.displace) }()
	}
	working, ticket, err := c.handler.options.Gate.Admit(ctx, remote.ShapeOf(c.size, c.request.command.Value()), stop)
	if err != nil {
		return nil, explain(ctx, err)
	}
	ctx = working
	c.ticket = ticket
	defer ticket.Release()
	defer c.closeDatabases()
	body, err = read(ctx)
	if err != nil {
		return nil, explain(ctx, err)
	}
	return body, nil
}

// restarting calls read, and again on the databases' new versions if one that it opened is gone.
func (c *call) restarting(read func() (content, error)) (content, error) {
	return run.Restarting(func() (content, error) {
		c.closeDatabases()
		return read()
	})
}

func (c *call) discover(ctx context.Context) (content, error) {
	return c.restarting(func() (content, error) { return c.readRowset(ctx) })
}

func (c *call) readRowset(ctx context.Context) (content, error) {
	if c.request.rowset == soap.MembersRequest && c.packs() {
		return c.listMembers(ctx)
	}
	server, err := c.view()
	if err != nil {
		return nil, err
	}
	result, err := discover.Discover(ctx, server, c.request.rowset, c.request.restrictions)
	if err != nil {
		return nil, err
	}
	c.detail = result.Name
	if c.packs() {
		return c.packRowset(ctx, result)
	}
	listed := 0
	for _, db := range c.opened {
		listed += db.listed
	}
	return markup(func(w *writer) { w.rowset(discovered(result)) }), c.held.Add(int64(listed) * memberBytes)
}

// view is the server as the caller may see it.
func (c *call) view() (server *discover.Server, err error) {
	scheme := "http"
	if c.http.TLS != nil {
		scheme = "https"
	}
	server = &discover.Server{
		URL: scheme + "://" + c.http.Host + c.http.URL.Path, Authenticated: c.handler.options.Authenticated, User: c.caller.User,
		Catalogs: c.handler.options.Databases(c.http),
		Open: func(ctx context.Context, name string) (*discover.Database, error) {
			db, err := c.database(name)
			if err != nil {
				return nil, err
			}
			return db.describe(ctx)
		},
	}
	if c.request.catalog != "" {
		server.Catalog, err = c.databaseNamed(c.request.catalog)
	}
	return server, err
}
