package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/pivotkit/pivotkit/internal/app/shell"
)

// shellCommands are for people who write MDX.
type shellCommands struct {
	Repl replCommand `cmd:"" interactive:"" help:"Explore a cube at an MDX prompt."`
	Fmt  fmtCommand  `cmd:"" help:"Lay out MDX files, keeping their comments."`
}

type replCommand struct {
	Connection string `arg:"" help:"A cube file, a data file, a URL or a connection string."`
	History    string `env:"PIVOT_HISTORY" placeholder:"FILE" help:"Keep past entries here, or nowhere with \"off\". By default they are in the user's configuration folder."`
}

func (*replCommand) Help() string {
	return `Examples:

  pivot repl shop.cub
  pivot repl ws://ada@localhost:8790/sync
  pivot repl shop.cub < report.txt

At the prompt, \? lists the commands.`
}

func (r *replCommand) Run(ctx context.Context, env *environment) error {
	options := shell.Options{
		Stdin: env.stdin, Stdout: env.stdout, Stderr: env.stderr,
		Interactive: isTerminal(env.stdin) && isTerminal(env.stdout),
		Color:       terminalOptions(env).Color && isTerminal(env.stderr),
		History:     r.historyFile(),
		Password:    os.Getenv("PIVOT_PASSWORD"),
	}
	if !options.Interactive {
		var stop context.CancelFunc
		ctx, stop = untilInterrupted(ctx)
		defer stop()
		options.Stdin = untilDone(ctx, env.stdin)
	}
	err := shell.Run(ctx, r.Connection, options)
	if errors.Is(err, shell.ErrFailed) {
		return errReported
	}
	return err
}

func (r *replCommand) historyFile() string {
	if r.History == "off" {
		return ""
	}
	if folder, err := os.UserConfigDir(); err == nil && r.History == "" {
		return filepath.Join(folder, "pivot", "history")
	}
	return r.History
}
