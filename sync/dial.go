package sync

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// address is what a handshake sends.
type address struct {
	name   string // for messages: it has no password
	url    string
	header http.Header
}

func parseAddress(text string, o *Options) (address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "ws" && u.Scheme != "wss" {
		// The text may hold a password, so it is not repeated.
		return address{}, fmt.Errorf("%w: a server's URL looks like ws://HOST:PORT/sync or wss://HOST:PORT/sync", olap.ErrBadRequest)
	}
	login := http.Request{Header: http.Header{}}
	password, _ := u.User.Password()
	if user := cmp.Or(o.User, u.User.Username()); user != "" {
		login.SetBasicAuth(user, cmp.Or(o.Password, password))
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/sync"
	}
	query := u.Query()
	u.User = nil
	u.RawQuery = ""
	u.Fragment = ""
	name := u.String()
	if o.Database != "" {
		query.Set("database", o.Database)
	}
	for _, role := range o.Roles {
		query.Add("role", role)
	}
	u.RawQuery = query.Encode()
	return address{name, u.String(), login.Header}, nil
}

// dial shakes hands and reads the welcome.
func (a address) dial(caller context.Context, o *Options) (*link, error) {
	ctx, cancel := context.WithTimeout(caller, o.ConnectTimeout)
	defer cancel()
	// The dialer heeds only a deadline once it has a connection, so ctx closes that.
	spare := func() bool { return true }
	path := route{trust: o.TLS}
	dialer := websocket.Dialer{
		Proxy: path.choose, TLSClientConfig: o.TLS, Subprotocols: []string{wire.Protocol}, ReadBufferSize: wire.MaxPart,
		NetDialContext: func(_ context.Context, network, host string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, host)
			if err != nil {
				return nil, err
			}
			spare = context.AfterFunc(ctx, func() { conn.Close() })
			return path.secure(ctx, conn)
		},
	}
	socket, response, err := dialer.DialContext(context.WithoutCancel(ctx), a.url, a.header)
	if response != nil {
		defer response.Body.Close()
	}
	var welcome wire.Welcome
	if err == nil {
		if err = readWelcome(ctx, socket, &welcome); err != nil {
			socket.Close()
		}
	}
	var untrusted *tls.CertificateVerificationError
	switch {
	case !spare() || err != nil && ctx.Err() != nil:
		return nil, cmp.Or(caller.Err(), a.late(o))
	case err == nil:
		return newLink(socket, a.name, welcome, o.MaxReplyBytes), nil
	case errors.Is(err, websocket.ErrBadHandshake):
		return nil, a.refusal(response)
	case errors.As(err, &untrusted), errors.Is(err, olap.ErrUnsupported):
		return nil, fmt.Errorf("%s: %w", a.name, err)
	}
	return nil, fmt.Errorf("%w: cannot reach %s: %w", olap.ErrOffline, a.name, err)
}

func (a address) late(o *Options) error {
	return fmt.Errorf("%w: %s did not answer within the connect timeout of %v", olap.ErrOffline, a.name, o.ConnectTimeout)
}

func readWelcome(ctx context.Context, socket *websocket.Conn, welcome *wire.Welcome) error {
	if socket.Subprotocol() != wire.Protocol {
		return fmt.Errorf("%w: the server does not speak %s", olap.ErrUnsupported, wire.Protocol)
	}
	socket.SetReadLimit(wire.MaxHeader + wire.MaxPart)
	frame, err := readFrame(socket)
	if err != nil {
		return err
	}
	if frame.Kind != wire.KindWelcome {
		return fmt.Errorf("%w: the server began without a welcome", wire.ErrMalformed)
	}
	if err := wire.Decode(ctx, frame.Body, welcome); err != nil {
		return err
	}
	return feature.Check("the server", welcome.Requires)
}

func readFrame(socket *websocket.Conn) (wire.Frame, error) {
	_, data, err := socket.ReadMessage()
	if err != nil {
		return wire.Frame{}, err
	}
	return wire.ParseFrame(data)
}

// refusals pairs the statuses of a refused handshake with kinds of error. The
// first status of a kind is the one that a handler sends.
var refusals = []struct {
	status int
	kind   error
}{
	{http.StatusForbidden, olap.ErrDenied},
	{http.StatusUnauthorized, olap.ErrDenied},
	{http.StatusNotFound, olap.ErrUnknownName},
	{http.StatusTooManyRequests, olap.ErrBusy},
	{http.StatusUpgradeRequired, olap.ErrUnsupported},
	{http.StatusServiceUnavailable, olap.ErrOffline},
	{http.StatusBadGateway, olap.ErrOffline},
	{http.StatusGatewayTimeout, olap.ErrOffline},
}

func (a address) refusal(response *http.Response) error {
	refusal := &olap.Error{Kind: olap.ErrBadRequest}
	for _, r := range refusals {
		if r.status == response.StatusCode {
			refusal.Kind = r.kind
		}
	}
	reason := "it answered " + response.Status + ", as no pivot server does at /sync"
	body, _ := io.ReadAll(response.Body) // the dialer has read it, and kept at most 1 KiB
	if text := strings.TrimSpace(string(body)); text != "" && !strings.HasPrefix(text, "<") {
		reason = text
	}
	if strings.Contains(reason, wire.ProtocolFamily) && !strings.Contains(reason, wire.Protocol) {
		reason += " (this client speaks " + wire.Protocol + ": upgrade whichever is older)"
	}
	refusal.Message = a.name + " refused the connection: " + reason
	return refusal
}
