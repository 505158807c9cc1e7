package main

import (
	"context"
	"fmt"

	"github.com/cli/browser"

	"github.com/pivotkit/pivotkit/internal/app/ui"
)

type uiCommand struct {
	Connection string `arg:"" help:"A cube file, a data file, a URL or a connection string."`
	Port       uint16 `placeholder:"PORT" help:"The loopback port to listen on. By default a free one."`
	NoBrowser  bool   `help:"Only print the address."`
}

func (*uiCommand) Help() string {
	return `Examples:

  pivot ui shop.cub
  pivot ui sales.xlsx
  pivot ui "ws://localhost:8790/sync;Offline File=shop.cub"`
}

func (u *uiCommand) Run(ctx context.Context, env *environment) error {
	conn, err := connect(ctx, u.Connection)
	if err != nil {
		return err
	}
	defer conn.Close()
	server, err := ui.Listen(conn, int(u.Port))
	if err != nil {
		return err
	}
	fmt.Fprintln(env.stdout, server.URL())
	fmt.Fprintln(env.stderr, "Open that address in a browser on this computer. Ctrl-C stops the page.")
	if !u.NoBrowser && isTerminal(env.stdout) {
		// Some browsers return only when they are closed. If none starts, the address is on the screen.
		go func() { _ = browser.OpenURL(server.URL()) }()
	}
	return server.Serve(ctx)
}
