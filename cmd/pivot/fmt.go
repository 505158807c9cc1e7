package main

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/mdx/pretty"
)

type fmtCommand struct {
	Files []string `arg:"" optional:"" name:"file" help:"MDX files. By default standard input is read."`
	Write bool     `short:"w" xor:"mode" help:"Rewrite the files instead of printing them."`
	Check bool     `xor:"mode" help:"List the files that would change, and fail if there are any."`
	Width int      `default:"80" help:"The length of line to aim for."`
}

func (*fmtCommand) Help() string {
	return `Examples:

  pivot fmt report.mdx
  pivot fmt -w *.mdx
  pivot fmt --check *.mdx`
}

func (f *fmtCommand) Run(ctx context.Context, env *environment) error {
	if len(f.Files) == 0 {
		if f.Write {
			return usagef("--write needs the files to rewrite")
		}
		text, err := io.ReadAll(untilDone(ctx, env.stdin))
		if err != nil {
			return err
		}
		return f.format(env, "stdin", text)
	}
	var failed error
	for _, path := range f.Files {
		if err := ctx.Err(); err != nil {
			return err
		}
		text, err := safefile.ReadOther(path)
		if err != nil {
			env.report(err, "")
		}
		if err != nil || f.format(env, path, text) != nil {
			failed = errReported
		}
	}
	return failed
}

// format deals with one file, and reports its own failures.
func (f *fmtCommand) format(env *environment, path string, content []byte) error {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content)) // Format reports what is not text
	formatted, err := pretty.Format(text, f.Width)
	switch {
	case err != nil:
		err = fmt.Errorf("%s:%w", path, err)
	case !f.Check && !f.Write:
		_, err = io.WriteString(env.stdout, formatted)
	case formatted == text:
	case f.Check:
		fmt.Fprintln(env.stdout, render.Visible(path))
		return errReported
	default:
		err = safefile.Replace(path, []byte(formatted), 0o666)
	}
	if err != nil {
		env.report(err, text)
		return errReported
	}
	return nil
}
