package main

import (
	"context"
	"fmt"
	"os"

	"github.com/pivotkit/pivotkit/internal/app/demo"
	"github.com/pivotkit/pivotkit/internal/app/render"
)

type demoCommand struct {
	Dir string `placeholder:"FOLDER" help:"Keep the data, the definition and shop.cub in this folder. By default they are removed at the end."`
	UI  bool   `name:"ui" help:"Open the pivot table in a browser, in place of the shell."`
}

func (d *demoCommand) Run(ctx context.Context, env *environment) (err error) {
	showing, stop := untilInterrupted(ctx) // until the shell takes Ctrl-C over
	defer stop()
	dir := d.Dir
	if dir == "" {
		if dir, err = os.MkdirTemp("", "pivot-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if err := demo.Prepare(dir); err != nil {
		return err
	}
	path, err := demo.Build(showing, dir)
	if err != nil {
		return err
	}
	fmt.Fprintln(env.stdout, "The cube [Sales] holds two years of an imaginary chain of coffee shops.")
	if d.UI {
		return (&uiCommand{Connection: path}).Run(showing, env)
	}
	if err := tour(showing, env, path); err != nil {
		return err
	}
	if d.Dir == "" {
		fmt.Fprintln(env.stdout,
			"\nFor a pivot table in your browser: pivot demo --ui\nTo keep the data and the cube:     pivot demo --dir shop")
	} else {
		fmt.Fprintf(env.stdout, "\nThe cube is in %s. Try: pivot ui %s\n", render.Visible(path), render.Visible(shellWord(path)))
	}
	if !isTerminal(env.stdin) || !isTerminal(env.stdout) {
		return nil
	}
	fmt.Fprintln(env.stdout)
	return (&replCommand{Connection: path, History: os.Getenv("PIVOT_HISTORY")}).Run(ctx, env)
}

func tour(ctx context.Context, env *environment, path string) error {
	conn, err := connect(ctx, path)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, question := range demo.Tour() {
		result, err := conn.Query(ctx, question.MDX)
		if err != nil {
			return err
		}
		fmt.Fprintf(env.stdout, "\n-- %s\n%s;\n", question.Title, question.MDX)
		if err := render.Write(ctx, env.stdout, result, render.Table, terminalOptions(env)); err != nil {
			return err
		}
	}
	return nil
}
