package sync

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// job is the server's side of one call.
type job struct {
	session *session
	request wire.Frame
	refusal error // why it is not to be answered, or nil
	held    remote.Holding
	floor   int64 // what it holds besides its request or its reply
	cancel  context.CancelCauseFunc
	unused  chan struct{} // has an entry for each chunk that the client has yet to use
	ticket  remote.Ticket // nil until it is admitted
}

func (j *job) run(ctx context.Context) {
	defer j.held.Release()
	defer j.cancel(nil)
	start := time.Now()
	kind, body, err := j.answer(ctx)
	if kind != "" {
		j.session.host.Observe(ctx, kind, time.Since(start), err)
	}
	if err == nil {
		j.send(ctx, wire.KindResult, body)
	} else {
		j.send(context.WithoutCancel(ctx), wire.KindFailure, wire.Append(nil, wire.FailureOf(err)))
	}
}

// send splits a body, so that other calls' frames go between its parts. Once
// ctx has ended it leaves out the rest, which the client would throw away.
func (j *job) send(ctx context.Context, kind wire.Kind, body []byte) {
	for ; len(body) > wire.MaxPart; body = body[wire.MaxPart:] {
		if ctx.Err() != nil {
			body = nil
			break
		}
		j.session.write(wire.Frame{Kind: wire.KindPart, Call: j.request.Call, Body: body[:wire.MaxPart]})
	}
	j.session.write(wire.Frame{Kind: kind, Call: j.request.Call, Body: body})
}

func (j *job) answer(ctx context.Context) (kind string, body []byte, err error) {
	defer func() {
		j.rest()
		if ctx.Err() != nil {
			err = ctx.Err() // however the socket broke, the call itself is not at fault
			if reason, ok := errors.AsType[*olap.Error](context.Cause(ctx)); ok {
				err = reason
			}
		}
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error on the server: %v", fault)
		}
	}()
	var work func(context.Context) (wire.Message, error)
	timeout := j.session.handler.options.Timeout
	switch j.request.Kind {
	case wire.KindCheck:
		work = j.check
	case wire.KindRead:
		kind = "read"
		work = j.read
	case wire.KindFacts:
		kind = "facts"
		work = j.facts
		timeout = 0
	case wire.KindExecute:
		kind = "execute"
		work = j.execute
	default:
		return "", nil, fmt.Errorf("%w: the server knows no request of kind %d", olap.ErrUnsupported, j.request.Kind)
	}
	if j.refusal != nil {
		return kind, nil, j.refusal
	}
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	body, err = j.perform(limited, work)
	if err != nil && limited.Err() != nil {
		err = fmt.Errorf("%w: the request took longer than the server's time limit of %v", olap.ErrLimit, timeout)
	}
	j.held.Shrink(j.floor)
	if err == nil {
		err = j.held.Add(int64(cap(body)))
	}
	if err != nil {
		return kind, nil, err
	}
	return kind, body, nil
}

func (j *job) encode(ctx context.Context, reply wire.Message) ([]byte, error) {
	limit := j.session.handler.options.MaxReplyBytes
	body, whole := wire.Encode(ctx, reply, limit)
	if err := ctx.Err(); err != nil {
		return nil, err
	} else if !whole {
		return nil, fmt.Errorf("%w: the reply has more than the server's limit of %d bytes; ask for less", olap.ErrLimit, limit)
	}
	return body, nil
}

// perform does some work by turns, and encodes its reply. A check waits for no worker.
func (j *job) perform(ctx context.Context, work func(context.Context) (wire.Message, error)) (body []byte, err error) {
	if j.request.Kind != wire.KindCheck {
		ctx, j.ticket, err = j.session.host.Admit(ctx, shapeOf(j.request), j.cancel)
		if err != nil {
			return nil, err
		}
	}
	reply, err := work(ctx)
	if err != nil {
		return nil, err
	}
	return j.encode(ctx, reply)
}

// shapeOf tells calls apart before they are decoded. A read begins with its version
// and its first slice's measures and grain. The members that follow vary within a burst.
func shapeOf(call wire.Frame) remote.Shape {
	const measuresAndGrain = 8 // bytes, or about
	body := call.Body
	if call.Kind == wire.KindExecute || len(body) == 0 {
		return remote.ShapeOf(len(body), body)
	}
	version := 1 + int(body[0])
	return remote.Shape{Bytes: len(body), Words: uint64(crc32.ChecksumIEEE(body[:min(len(body), version+measuresAndGrain)]))}
}

// rest gives back the worker, if the job has one.
func (j *job) rest() {
	if j.ticket != nil {
		j.ticket.Release()
	}
}

func (j *job) decode(ctx context.Context, request wire.Message) error {
	body := j.request.Body
	j.request.Body = nil
	err := wire.Decode(ctx, body, request)
	if errors.Is(err, wire.ErrMalformed) {
		return fmt.Errorf("%w: %w", olap.ErrBadRequest, err)
	}
	return err
}

// begin reads the request and finds the version that it names.
func (j *job) begin(ctx context.Context, request wire.Message, version *string) (*pin, error) {
	if err := j.decode(ctx, request); err != nil {
		return nil, err
	}
	return j.session.pins.find(ctx, *version)
}

func (j *job) check(ctx context.Context) (wire.Message, error) {
	var known wire.Check
	if err := j.decode(ctx, &known); err != nil {
		return nil, err
	}
	p, err := j.session.pins.current(ctx)
	if err != nil {
		return nil, err
	}
	defer p.drop()
	return wire.StateOf(p, known), nil
}

func (j *job) read(ctx context.Context) (wire.Message, error) {
	var request wire.Read
	p, err := j.begin(ctx, &request, &request.Version)
	if err != nil {
		return nil, err
	}
	defer p.drop()
	if err := check.Batch(p.Schema(), request.Batch); err != nil {
		return nil, err
	}
	reply, err := p.Read(ctx, request.Batch)
	return (*wire.Reply)(&reply), err
}

func (j *job) execute(ctx context.Context) (wire.Message, error) {
	var request wire.Execute
	p, err := j.begin(ctx, &request, &request.Version)
	if err != nil {
		return nil, err
	}
	defer p.drop()
	result, err := j.session.host.Execute(ctx, p.Snapshot, remote.Statement(request))
	return (*wire.Cellset)(result), err
}

func (j *job) facts(ctx context.Context) (wire.Message, error) {
	var request wire.Facts
	p, err := j.begin(ctx, &request, &request.Version)
	if err != nil {
		return nil, err
	}
	defer p.drop()
	if err := check.FactRequest(p.Schema(), request.Request); err != nil {
		return nil, err
	}
	const streamBytes = 2 << 20 // about what a stream keeps while it waits for its client
	if err := j.held.Add(streamBytes); err != nil {
		return nil, err
	}
	for chunk, err := range p.Facts(ctx, request.Request) {
		if err == nil {
			err = j.pass(ctx, (*wire.Chunk)(chunk))
		}
		if err != nil {
			return nil, err
		}
	}
	return &wire.End{}, nil
}

// pass sends a chunk once the client has room for it, and holds no worker meanwhile.
func (j *job) pass(ctx context.Context, chunk *wire.Chunk) error {
	body, err := j.encode(ctx, chunk)
	if err != nil {
		return err
	}
	j.rest()
	if ctx.Err() != nil { // the server may have stopped it, while the client still listens
		return ctx.Err()
	}
	select {
	case j.unused <- struct{}{}:
		j.send(ctx, wire.KindChunk, body)
	case <-ctx.Done():
	}
	return j.ticket.Resume(ctx, j.cancel)
}
