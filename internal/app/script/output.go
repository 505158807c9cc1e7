package script

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/export"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/olap"
)

// output writes text at once, and holds other results until the end. Only a
// complete run that has something to write replaces an older file.
type output struct {
	*Run
	draft   *safefile.Draft
	results int // with data
	held    []*olap.Cellset
}

func (o *output) writer() (w io.Writer, err error) {
	if o.Path == "" {
		return o.Stdout, nil
	}
	if o.draft == nil {
		o.draft, err = safefile.StartDraft(o.Path)
	}
	return o.draft, err
}

func (o *output) add(ctx context.Context, result *olap.Cellset) error {
	if render.HasData(result) {
		o.results++
	} else if o.Format != render.JSON {
		return nil
	}
	if !o.Format.Textual() {
		o.held = append(o.held, result)
		if o.results > 1 && o.Format != render.XLSX {
			return fmt.Errorf("a chart shows one result, and there is a second; run one SELECT for each %s", o.Format)
		}
		return nil
	}
	w, err := o.writer()
	if err != nil {
		return err
	}
	if o.results > 1 && o.Format != render.JSON {
		fmt.Fprintln(w)
	}
	options := o.Options
	options.Alone = o.Path != ""
	return render.Write(ctx, w, result, o.Format, options)
}

// close writes what was held, and puts the file in place, if the run is complete.
func (o *output) close(ctx context.Context, complete bool) (err error) {
	if complete && !o.Format.Textual() {
		err = o.writeHeld(ctx)
	}
	if o.draft != nil {
		defer o.draft.Close()
		if complete && err == nil {
			return o.draft.Commit()
		}
	}
	return err
}

func (o *output) writeHeld(ctx context.Context) error {
	if len(o.held) == 0 {
		return errors.New("no statement gave cells or rows to export")
	}
	w, err := o.writer()
	switch {
	case err != nil:
		return err
	case o.Format == render.XLSX:
		return export.Workbook(ctx, w, o.held...)
	}
	return export.Write(ctx, w, o.held[0], o.Format, o.Options)
}
