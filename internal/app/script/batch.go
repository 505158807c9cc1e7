// Package script runs a stream of statements and writes each result as it comes.
package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// Run says how statements are run and where their results go.
type Run struct {
	Name      string // of the statements' file, for errors; or ""
	Params    []provider.Param
	MaxSize   int    // of a statement, in bytes; 0 for the default
	KeepGoing bool   // after a statement fails
	Stats     bool   // say what each statement cost
	Between   func() // is called between two statements, unless it is nil

	Format         render.Format
	Options        render.Options
	Path           string // the file to write in place of Stdout, or ""
	Stdout, Stderr io.Writer
}

// Statements runs what it reads. A statement's failure is reported on Stderr and
// in failed, as is a cell's where the format cannot say why it failed; err is for
// what went wrong in reading or writing.
func (r *Run) Statements(ctx context.Context, conn *provider.Conn, statements io.Reader) (failed bool, err error) {
	out := &output{Run: r}
	unexplained := false // a cell has failed; the results are written all the same
	defer func() {
		err = errors.Join(err, out.close(ctx, err == nil && (!failed || r.KeepGoing && out.results > 0)))
		failed = failed || unexplained
	}()

	decoded := transform.NewReader(statements, unicode.BOMOverride(transform.Nop))
	scanner := lex.NewScanner(decoded, r.MaxSize)
	empty := true
	for (!failed || r.KeepGoing) && scanner.Scan() {
		if !empty && r.Between != nil {
			r.Between()
		}
		empty = false
		result, err := conn.Query(ctx, scanner.Text(), r.Params...)
		switch {
		case ctx.Err() != nil:
			return failed, ctx.Err()
		case err != nil:
			failed = true
			err = r.fail(out, err, scanner)
		default:
			err = out.add(ctx, result)
			r.remark(result)
			unexplained = unexplained || !r.Format.ExplainsFailures() && slices.ContainsFunc(result.Cells, hasFailed)
		}
		if err != nil {
			return failed, err
		}
	}
	if scanner.Err() == nil && empty {
		return false, errors.New("there is no statement to run")
	}
	return failed, scanner.Err()
}

func hasFailed(cell olap.Cell) bool { return cell.Err != nil }

// fail reports an error at its place in the whole stream.
func (r *Run) fail(out *output, err error, scanner *lex.Scanner) error {
	if mistake, ok := errors.AsType[*olap.Error](err); ok && mistake.Span.Start.Line > 0 {
		placed := *mistake
		start := scanner.Start()
		if placed.Span.Start.Line == 1 {
			placed.Span.Start.Column += start.Column - 1
		}
		placed.Span.Start.Line += start.Line - 1
		prefix, suffix, _ := strings.Cut(err.Error(), mistake.Error())
		if prefix == "" && r.Name != "" {
			prefix = r.Name + ":"
		}
		err = fmt.Errorf("%s%w%s", prefix, &placed, suffix)
	}
	fmt.Fprint(r.Stderr, render.Error(err, scanner.Text()))
	if !r.KeepGoing || r.Format != render.JSON {
		return nil
	}
	// A reader of the lines can still pair them with the statements.
	w, openErr := out.writer()
	if openErr != nil {
		return openErr
	}
	return json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
}

func (r *Run) remark(result *olap.Cellset) {
	warnings := result.Warnings
	if r.Path != "" || r.Format != render.Table && r.Format != render.Markdown {
		warnings = append(render.Notes(result), warnings...)
	}
	for _, warning := range warnings {
		fmt.Fprintln(r.Stderr, "warning:", render.Lines(warning))
	}
	s := result.Stats
	if r.Stats {
		fmt.Fprintf(r.Stderr, "%.2f ms; slice requests: %d, cache hits: %d, round trips: %d\n",
			s.Elapsed.Seconds()*1000, s.SliceRequests, s.CacheHits, s.RoundTrips)
	}
}

// ParseParams reads NAME=VALUE pairs. A value is a number if it is written as
// we would write that number, so that a code such as 007 stays text.
func ParseParams(pairs []string) ([]provider.Param, error) {
	var params []provider.Param
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("parameter %q is not NAME=VALUE", pair)
		}
		params = append(params, provider.Named(name, parseValue(text)))
	}
	return params, nil
}

func parseValue(text string) olap.Value {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return olap.TextValue(text[1 : len(text)-1])
	}
	kind := olap.Integer
	shortest := text
	if strings.Contains(text, ".") {
		kind = olap.Decimal
		shortest = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if number, err := valuetext.Parse(kind, text); err == nil && number.String() == shortest {
		return number
	}
	return olap.TextValue(text)
}
