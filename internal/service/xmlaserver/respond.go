package xmlaserver

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// compressors spares each reply the megabyte that a new one takes.
var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return compressor
}}

// writer streams a reply as the request's properties ask.
type writer struct {
	*soap.Writer
	*settings
	gone func() bool // the client has left, so long loops may stop
	// javaInfinity spells infinity as olap4j and browsers can read it, which
	// is not as XML Schema does.
	javaInfinity bool
}

func (c *call) respond(ctx context.Context, response http.ResponseWriter, body content, failed error) {
	if failed != nil {
		ctx = context.WithoutCancel(ctx) // the client is to hear why its call was ended
		body = markup(nil)
	}
	header := response.Header()
	header.Set("Content-Type", body.mediaType())
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Transport-Caps-Negotiation-Flags", "0,0,0,0,0") // keeps Excel to plain XML
	header.Add("Vary", "Accept, Accept-Encoding")

	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	controller := http.NewResponseController(response)
	defer controller.SetWriteDeadline(time.Time{}) //nolint:errcheck // not every host has deadlines
	var out io.Writer = &impatientWriter{response, patience{ctx, controller, c.handler.options.Patience}, giveUp}
	if _, isPacked := body.(packed); isPacked {
		compressor := wire.NewPackedWriter(out)
		defer compressor.Close()
		out = compressor
	} else if acceptsGzip(c.http) {
		header.Set("Content-Encoding", "gzip")
		compressor, _ := compressors.Get().(*gzip.Writer)
		defer compressors.Put(compressor)
		compressor.Reset(out)
		defer compressor.Close()
		out = compressor
	}
	pieces := &turnWriter{ctx: ctx, stop: giveUp, ticket: c.ticket, out: out}
	defer pieces.release()
	whole := false
	switch body := body.(type) {
	case packed:
		whole = body.writeTo(pieces)
	case markup:
		whole = c.writeXML(ctx, pieces, body, failed)
	}
	if whole {
		_ = pieces.flush() // there is nobody to tell
	}
}

// writeXML reports whether it got to the end.
func (c *call) writeXML(ctx context.Context, out io.Writer, body markup, failed error) bool {
	agent := c.http.UserAgent()
	w := &writer{
		Writer: soap.NewWriter(out), settings: &c.request.settings, gone: func() bool { return ctx.Err() != nil },
		javaInfinity: strings.HasPrefix(agent, "Olap4j") || strings.HasPrefix(agent, "Mozilla"),
	}
	c.writeEnvelope(w, body, failed)
	return !w.gone() && w.Flush() == nil // or else the closing tags would make a part look whole
}

func (c *call) writeEnvelope(w *writer, body markup, failed error) {
	w.Open("soap:Envelope", "xmlns:soap", soap.EnvelopeSpace)
	if c.session != nil {
		w.Open("soap:Header")
		w.Empty("Session", "xmlns", soap.AnalysisSpace, "SessionId", c.session.id)
		w.Close()
	}
	w.Open("soap:Body")
	if failed != nil {
		w.Fault(failed)
		return
	}
	w.Open(c.request.method+"Response", "xmlns", soap.AnalysisSpace)
	w.Open("return")
	body(w)
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, weight, _ := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q="); name == "gzip" {
			return weight == "" || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}

func writeEmpty(w *writer) { w.Empty("root", "xmlns", soap.EmptySpace) }

func (w *writer) openRoot(space string) {
	w.Open("root", "xmlns", space, "xmlns:xsi", soap.InstanceSpace, "xmlns:xsd", soap.SchemaSpace)
}

// value writes an element that holds v, naming v's type if the schema does not.
func (w *writer) value(element string, v olap.Value, nameType bool) {
	typeName, text := soap.FormatValue(v)
	if w.javaInfinity && v.Type() == olap.Float {
		text = v.String()
	}
	if nameType {
		w.Leaf(element, text, "xsi:type", typeName)
	} else {
		w.Leaf(element, text)
	}
}

func (w *writer) warnings(warnings []string) {
	if len(warnings) == 0 {
		return
	}
	w.Open("Messages", "xmlns", soap.ExceptionSpace)
	for _, warning := range warnings {
		w.Empty("Warning", "WarningCode", "0", "Description", warning, "Source", soap.Provider, "HelpFile", "")
	}
	w.Close()
}
