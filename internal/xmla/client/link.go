package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// link carries requests over HTTP. The transport asks for gzip and undoes it.
type link struct {
	url     string
	shown   string // the URL without credentials or a query, for messages
	options Options
	http    *http.Client
	closed  atomic.Bool
}

func newLink(address string, options Options) (*link, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errs.New(olap.ErrBadRequest, "an XMLA server's address looks like http://HOST:PORT/xmla")
	}
	if u.User != nil && options.User == "" {
		options.User = u.User.Username()
		options.Password, _ = u.User.Password()
	}
	u.User = nil
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	return &link{url: u.String(), shown: u.Scheme + "://" + u.Host + u.Path, options: options, http: &http.Client{
		Jar: jar,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: options.ConnectTimeout}).DialContext,
			TLSClientConfig:     options.TLS.Clone(),
			TLSHandshakeTimeout: options.ConnectTimeout,
			MaxIdleConnsPerHost: 8,
			IdleConnTimeout:     30 * time.Second,
		},
		// A redirect would lose the body, or take it to a server that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (l *link) close() {
	l.closed.Store(true)
	l.http.CloseIdleConnections()
}

// post sends a request and reads its whole reply.
func (l *link) post(ctx context.Context, r *request) (*reply, error) {
	if l.closed.Load() {
		return nil, errs.New(olap.ErrClosed, "the connection is closed")
	}
	post, err := l.prepare(ctx, r)
	if err != nil {
		return nil, err
	}
	remote.CountRoundTrip(ctx)
	response, err := l.http.Do(post)
	if err != nil {
		return nil, l.unreachable(ctx, err)
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		const longest = 1 << 10
		reason, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // the status says enough without it
		return nil, l.refusal(response, strings.TrimSpace(string(reason)))
	}
	isPacked := response.Header.Get("Content-Type") == wire.MediaType
	body := response.Body
	if isPacked {
		body = io.NopCloser(wire.NewPackedReader(body))
	}
	body = http.MaxBytesReader(nil, body, l.options.MaxReplyBytes)
	var answer *reply
	if isPacked {
		answer, err = readPacked(ctx, body, r)
	} else {
		answer, err = readReply(body, r.maxCells)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, body) // checks gzip's checksum, and frees the connection
	}
	_, fault := errors.AsType[*olap.Error](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode != http.StatusOK && !fault:
		return nil, l.refusal(response, "")
	case tooLong:
		return nil, errs.New(olap.ErrLimit, "the reply is longer than the limit of %d bytes; ask for less", l.options.MaxReplyBytes)
	case errors.Is(err, errNotSOAP):
		return nil, errs.New(olap.ErrBadRequest,
			"%s does not answer as an XMLA server; check the path, which often ends in /xmla or /msmdpump.dll", l.shown)
	case err != nil && !fault:
		return nil, errs.New(olap.ErrOffline, "the reply from %s is cut off or garbled: %v", l.shown, err)
	}
	return answer, err
}

func (l *link) prepare(ctx context.Context, r *request) (*http.Request, error) {
	var body bytes.Buffer
	if err := r.write(&body); err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url, &body)
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "text/xml; charset=utf-8")
	post.Header.Set("SOAPAction", `"`+soap.AnalysisSpace+":"+r.method()+`"`)
	post.Header.Set("User-Agent", soap.Provider)
	if r.packed {
		post.Header.Set("Accept", wire.MediaType+", text/xml")
	}
	if r.repeatable {
		post.Header["Idempotency-Key"] = nil // lets the transport retry on a connection that had gone stale
	}
	if l.options.Token != "" {
		post.Header.Set("Authorization", "Bearer "+l.options.Token)
	} else if l.options.User != "" {
		post.SetBasicAuth(l.options.User, l.options.Password)
	}
	return post, nil
}

func (l *link) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the URL, whose query may hold a secret
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the certificate of %s is not trusted: %w", l.shown, err)
	}
	return errs.New(olap.ErrOffline, "cannot reach %s: %v", l.shown, err)
}

// refusal explains a status other than 200 that came with no fault.
func (l *link) refusal(response *http.Response, reason string) error {
	status := fmt.Sprintf("%s answered %d %s", l.shown, response.StatusCode, http.StatusText(response.StatusCode))
	if reason != "" {
		status += " (" + reason + ")"
	}
	switch response.StatusCode {
	case http.StatusUnauthorized:
		offered := strings.ToLower(strings.Join(response.Header.Values("WWW-Authenticate"), " "))
		if (strings.Contains(offered, "ntlm") || strings.Contains(offered, "negotiate")) && !strings.Contains(offered, "basic") {
			return errs.New(olap.ErrDenied, "%s: it takes only Windows authentication; enable Basic authentication on it", status)
		}
		return errs.New(olap.ErrDenied, "%s: check User ID and Password, or the token", status)
	case http.StatusForbidden:
		return errs.New(olap.ErrDenied, "%s", status)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return errs.New(olap.ErrBusy, "%s", status)
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return errs.New(olap.ErrOffline, "%s", status)
	case http.StatusRequestEntityTooLarge:
		return errs.New(olap.ErrLimit, "%s", status)
	}
	if target, err := response.Location(); err == nil {
		return errs.New(olap.ErrBadRequest, "%s: if you trust it, connect to %s://%s%s", status, target.Scheme, target.Host, target.Path)
	}
	return errs.New(olap.ErrBadRequest, "%s: check that this is the path of an XMLA server", status)
}
