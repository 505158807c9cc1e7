package sync_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// behindProxy is a name that only the test's proxy knows.
const behindProxy = "cubes.invalid"

// tunnel is a proxy that knows two addresses, both of servers on loopback.
type tunnel struct {
	targets map[string]string
	made    atomic.Int64
}

func (p *tunnel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:secret")) {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	target, known := p.targets[r.Host]
	if r.Method != http.MethodConnect || !known {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	p.made.Add(1)
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// A process reads the proxy variables once, so the test runs in one of its own.
func TestAnHTTPSProxy(t *testing.T) {
	const inChild = "PIVOT_TEST_PROXY_CHILD"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAnHTTPSProxy$")
		child.Env = append(os.Environ(), inChild+"=1")
		if said, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, said)
		}
		return
	}
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	plain := httptest.NewServer(r.handler)
	secure := httptest.NewTLSServer(r.handler)
	defer plain.Close()
	defer secure.Close()
	tunnels := &tunnel{targets: map[string]string{
		behindProxy + ":80": plain.Listener.Addr().String(), behindProxy + ":443": secure.Listener.Addr().String(),
	}}
	proxy := httptest.NewUnstartedServer(tunnels)
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()
	for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
		t.Setenv(name, strings.Replace(proxy.URL, "://", "://ann:secret@", 1))
	}
	t.Setenv("no_proxy", "")
	t.Setenv("NO_PROXY", "")
	authorities := x509.NewCertPool()
	authorities.AddCert(proxy.Certificate())

	for i, scheme := range []string{"ws", "wss"} {
		client, err := pivotsync.Dial(t.Context(), scheme+"://"+behindProxy, pivotsync.Options{
			TLS: &tls.Config{RootCAs: authorities, ServerName: secure.Certificate().DNSNames[0]},
		})
		if err != nil {
			t.Fatalf("%s: %v", scheme, err)
		}
		olaptest.Check(t, r.db, olaptest.Pin(t, client), r.by("Year"))
		client.Close()
		if made := tunnels.made.Load(); made != int64(i+1) {
			t.Errorf("%s: the proxy has made %d tunnels", scheme, made)
		}
	}
	_, err := pivotsync.Dial(t.Context(), "ws://"+behindProxy, pivotsync.Options{})
	if err == nil || errors.Is(err, olap.ErrOffline) || !strings.Contains(err.Error(), "the proxy 127.0.0.1: tls") ||
		strings.Contains(err.Error(), "secret") {
		t.Errorf("a proxy that is not trusted gives %v", err)
	}
	_, err = pivotsync.Dial(t.Context(), "ws://"+behindProxy+":81", pivotsync.Options{TLS: &tls.Config{RootCAs: authorities}})
	if !errors.Is(err, olap.ErrOffline) || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("a tunnel that is refused gives %v", err)
	}
}
