package sync

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// route is the way of one connection, through the proxy that the environment
// names, if any. The WebSocket library speaks only plain HTTP to a proxy. So it is
// told of an https one as if that were http, and given a connection that has TLS.
type route struct {
	trust    *tls.Config // the client's, or nil
	tlsProxy string      // the host name of an https proxy, or ""
}

// choose returns the proxy for a handshake, or nil.
func (r *route) choose(handshake *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(handshake)
	if proxy == nil || proxy.Scheme != "https" {
		return proxy, err
	}
	r.tlsProxy = proxy.Hostname()
	return &url.URL{Scheme: "http", User: proxy.User, Host: net.JoinHostPort(r.tlsProxy, cmp.Or(proxy.Port(), "443"))}, nil
}

// secure adds TLS to a connection to an https proxy, and returns any other as it is.
//
// As in net/http, the client's authorities are those for the proxy too. The rest
// of its settings, such as its own certificate, are for the server alone.
func (r *route) secure(ctx context.Context, conn net.Conn) (net.Conn, error) {
	if r.tlsProxy == "" {
		return conn, nil
	}
	config := &tls.Config{ServerName: r.tlsProxy, MinVersion: tls.VersionTLS12}
	if r.trust != nil {
		config.RootCAs = r.trust.RootCAs
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy %s: %w", r.tlsProxy, err)
	}
	return secured, nil
}
