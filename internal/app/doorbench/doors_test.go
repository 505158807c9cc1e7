//go:build unix

package doorbench

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/script"
	"github.com/pivotkit/pivotkit/internal/app/shell"
	"github.com/pivotkit/pivotkit/internal/app/ui"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/provider"
)

// step uses a feature once.
type step func(feature)

// door prepares an interface for a feature. It returns nil if the interface lacks that.
type door func(b *testing.B, connection string, f feature) step

func open(b *testing.B, connection string) *provider.Conn {
	conn, err := provider.Open(b.Context(), connection)
	check(b, err)
	b.Cleanup(func() { check(b, conn.Close()) })
	return conn
}

func openFor(b *testing.B, connection string, f feature) *provider.Conn {
	conn := open(b, connection)
	if f.session != "" {
		_, err := conn.Query(b.Context(), f.session)
		check(b, err)
	}
	return conn
}

func throughProvider(b *testing.B, connection string, f feature) step {
	conn := openFor(b, connection, f)
	saved := filepath.Join(b.TempDir(), "saved.cub")
	return func(f feature) {
		var err error
		switch {
		case f.members != nil:
			_, err = conn.Members(b.Context(), *f.members)
		case f.save != nil:
			_, err = conn.Save(b.Context(), saved, *f.save)
		default:
			_, err = conn.Query(b.Context(), f.mdx)
		}
		check(b, err)
	}
}

func throughSQL(b *testing.B, connection string, f feature) step {
	if f.mdx == "" {
		return nil
	}
	db, err := sql.Open("pivot", connection)
	check(b, err)
	conn, err := db.Conn(b.Context())
	check(b, err)
	b.Cleanup(func() {
		check(b, conn.Close())
		check(b, db.Close())
	})
	if f.session != "" {
		_, err = conn.ExecContext(b.Context(), f.session)
		check(b, err)
	}
	return func(f feature) {
		rows, err := conn.QueryContext(b.Context(), f.mdx)
		check(b, err)
		defer rows.Close()
		columns, err := rows.Columns()
		check(b, err)
		values := make([]any, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		for err == nil && rows.Next() {
			err = rows.Scan(values...)
		}
		check(b, err)
		check(b, rows.Err())
	}
}

// onlyXML returns the address of a proxy that has an XMLA server answer in XML, as other makers' do.
func onlyXML(b *testing.B, address string) string {
	target, err := url.Parse(address)
	check(b, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = target
		r.Out.Header.Del("Accept")
	}})
	b.Cleanup(proxy.Close)
	return proxy.URL + "/xmla"
}

// post checks the start of a reply, and drops the rest.
func post(b *testing.B, address, body string) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, address, strings.NewReader(body))
	check(b, err)
	response, err := http.DefaultClient.Do(request)
	check(b, err)
	defer response.Body.Close()
	start, err := io.ReadAll(io.LimitReader(response.Body, 500))
	check(b, err)
	if response.StatusCode != http.StatusOK || bytes.HasPrefix(start, []byte(`{"error"`)) || bytes.Contains(start, []byte("Fault>")) {
		b.Fatalf("%s: %s", response.Status, start)
	}
	_, err = io.Copy(io.Discard, response.Body)
	check(b, err)
}

// throughPost asks as Excel does, and unzips the XML without parsing it.
func throughPost(address string) door {
	return func(b *testing.B, _ string, f feature) step {
		if f.mdx == "" || f.session != "" {
			return nil
		}
		return func(f feature) {
			post(b, address, fmt.Sprintf(`<Envelope xmlns=%q><Body><Execute xmlns=%q><Command><Statement>%s</Statement></Command>`+
				`</Execute></Body></Envelope>`, soap.EnvelopeSpace, soap.AnalysisSpace, html.EscapeString(f.mdx)))
		}
	}
}

func throughPage(b *testing.B, connection string, f feature) step {
	if f.save != nil || f.members != nil && f.members.Properties {
		return nil
	}
	page, err := ui.Listen(openFor(b, connection, f), 0)
	check(b, err)
	background(b, page.Serve)
	return func(f feature) {
		path := "api/query"
		request := map[string]any{"MDX": f.mdx}
		if q := f.members; q != nil {
			path = "api/members"
			request = map[string]any{"Cube": q.Cube, "Of": q.Of, "Search": q.Search, "Offset": q.Offset, "Children": q.Relatives != 0}
		}
		body, err := json.Marshal(request)
		check(b, err)
		post(b, page.URL()+path, string(body))
	}
}

func throughCommand(format render.Format) door {
	return func(b *testing.B, connection string, f feature) step {
		if f.mdx == "" {
			return nil
		}
		conn := openFor(b, connection, f)
		return func(f feature) {
			var complaints strings.Builder
			run := script.Run{Format: format, Stdout: io.Discard, Stderr: &complaints}
			if failed, err := run.Statements(b.Context(), conn, strings.NewReader(f.mdx)); failed || err != nil {
				b.Fatal(complaints.String(), err)
			}
		}
	}
}

// throughShell runs a script of one entry, so its time includes opening the file. A page there has 500 members.
func throughShell(b *testing.B, connection string, f feature) step {
	if f.save != nil || f.session != "" || f.members != nil && f.members.Properties {
		return nil
	}
	return func(f feature) {
		entry := f.mdx + ";"
		if q := f.members; q != nil && q.Search != "" {
			entry = `\find ` + q.Search
		} else if q != nil {
			entry = fmt.Sprintf(`\members %s %d`, q.Of, 1+q.Offset/500)
		}
		var complaints strings.Builder
		options := shell.Options{Stdin: strings.NewReader(entry + "\n"), Stdout: io.Discard, Stderr: &complaints}
		if err := shell.Run(b.Context(), connection, options); err != nil {
			b.Fatal(complaints.String(), err)
		}
	}
}
