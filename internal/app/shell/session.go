package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/script"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// connect replaces the connection, once the new one has answered.
func (s *shell) connect(ctx context.Context, connection string) error {
	config, err := provider.ParseConfig(connection)
	if err != nil {
		return err
	}
	conn, err := s.open(ctx, config)
	if err != nil {
		return err
	}
	status, err := conn.Status(ctx)
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	s.disconnect()
	s.conn = conn
	s.config = config
	s.database = cmp.Or(status.Database, "pivot")
	s.cube = config.Cube
	s.selected = nil
	s.offline.Store(status.Freshness.Offline)
	if s.functions, err = conn.Functions(ctx); err != nil {
		s.warn("there is no help on functions: " + err.Error())
	}
	if cube, err := conn.Cube(ctx, ""); err != nil {
		s.warn(err.Error())
	} else {
		s.cube = cube.Name
		s.remark("Connected to %s, cube %s.", s.database, syntax.Quote(s.cube))
	}
	if note := render.FreshnessNote(status.Freshness); note != "" {
		s.remark("The data: %s.", note)
	}
	if s.Interactive {
		conn.Subscribe(s.notice)
	}
	return nil
}

// open asks for a password if a server wants one.
func (s *shell) open(ctx context.Context, config provider.Config) (*provider.Conn, error) {
	config.Password = cmp.Or(config.Password, s.Password)
	conn, err := provider.OpenConfig(ctx, config)
	if !errors.Is(err, olap.ErrDenied) || !s.Interactive || config.User == "" || config.Password != "" {
		return conn, err
	}
	if config.Password, err = s.askPassword(config.User); err != nil {
		return nil, err
	}
	return provider.OpenConfig(ctx, config)
}

// askPassword reads in raw mode, where Ctrl-C is a key and ends the read at once.
func (s *shell) askPassword(user string) (string, error) {
	input := int(os.Stdin.Fd())
	state, err := term.MakeRaw(input)
	if err != nil {
		return "", err
	}
	password, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{s.Stdin, s.Stdout}, "").ReadPassword("Password for " + render.Visible(user) + ": ")
	if errors.Is(err, io.EOF) {
		err = context.Canceled
	}
	return password, errors.Join(err, term.Restore(input, state))
}

func (s *shell) disconnect() {
	if s.conn == nil {
		return
	}
	if err := s.conn.Close(); err != nil {
		s.warn(err.Error())
	}
}

// notice runs on the connection's goroutine.
func (s *shell) notice(event provider.Event) {
	text := `The data has changed; \g runs the last statement again.`
	switch event.Kind {
	case provider.Offline:
		s.offline.Store(true)
		text = "The server cannot be reached."
	case provider.Online:
		s.offline.Store(false)
		text = "The server is back."
	}
	text = time.Now().Format(time.TimeOnly) + " " + text
	if s.editor != nil {
		s.editor.Notify(s.paint.Paint(style.Yellow, text))
	} else {
		fmt.Fprintln(s.Stderr, "\n"+text)
	}
}

// spell shows a connection without its secrets, as a bare path or URL if it has no other settings.
func spell(config provider.Config) string {
	text := config.String()
	if bare := strings.TrimPrefix(text, "Data Source="); !strings.ContainsAny(bare, `;="'`) {
		return bare
	}
	return text
}

func (s *shell) reconnect(ctx context.Context, connection string) error {
	if connection != "" {
		return s.connect(ctx, expandHome(unquote(connection)))
	}
	status, err := s.conn.Status(ctx)
	if err != nil {
		return err
	}
	rows := [][]olap.Value{
		texts("Connection", spell(s.config)),
		texts("Database", status.Database),
		texts("Cube", s.cube),
		texts("State", cmp.Or(render.FreshnessNote(status.Freshness), "current")),
		texts("Version", status.Version),
	}
	if !status.Updated.IsZero() {
		rows = append(rows, texts("Updated", status.Updated.Local().Format(time.DateTime)))
	}
	return s.list(ctx, rows, "Property", "Value")
}

func (s *shell) set(ctx context.Context, argument string) error {
	if argument == "" {
		var rows [][]olap.Value
		for _, param := range s.params {
			value, _ := param.Value.(olap.Value)
			rows = append(rows, texts("@"+param.Name, value.String(), value.Type().String()))
		}
		return s.list(ctx, rows, "Parameter", "Value", "Type")
	}
	end := strings.IndexAny(argument, " =")
	if end < 0 {
		return fmt.Errorf(`give a value: \set %s VALUE`, argument)
	}
	name := strings.TrimPrefix(argument[:end], "@")
	value := strings.TrimSpace(argument[end:])
	value = strings.TrimSpace(strings.TrimPrefix(value, "="))
	if len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'' {
		value = `"` + value[1:len(value)-1] + `"`
	}
	param, err := script.ParseParams([]string{name + "=" + value})
	if err == nil {
		s.params = append(s.paramsWithout(name), param...)
	}
	return err
}

// paramsWithout returns a new slice, because a result keeps the one that it was run with.
func (s *shell) paramsWithout(name string) []provider.Param {
	return slices.DeleteFunc(slices.Clone(s.params), func(p provider.Param) bool { return strings.EqualFold(p.Name, name) })
}

func (s *shell) unset(_ context.Context, name string) error {
	name = strings.TrimPrefix(name, "@")
	rest := s.paramsWithout(name)
	if len(rest) == len(s.params) {
		return fmt.Errorf("there is no parameter @%s", name)
	}
	s.params = rest
	return nil
}

func (s *shell) setFormat(_ context.Context, name string) error {
	if name != "" {
		format, err := render.ParseFormat(name)
		if err != nil || !format.Textual() {
			return fmt.Errorf(`the format is table, csv, json or markdown, not %q; \export writes files`, name)
		}
		s.format = format
	}
	s.remark("The format is %s.", s.format)
	return nil
}

func (s *shell) setTiming(_ context.Context, argument string) error {
	return s.toggle(&s.timing, "Timing", argument)
}

func (s *shell) setPager(_ context.Context, argument string) error {
	return s.toggle(&s.paging, "The pager", argument)
}

func (s *shell) toggle(setting *bool, name, argument string) error {
	switch argument = strings.ToLower(argument); argument {
	case "on", "off":
		*setting = argument == "on"
	case "":
		*setting = !*setting
	default:
		return fmt.Errorf("expected on or off, not %q", argument)
	}
	s.remark("%s is %s.", name, map[bool]string{true: "on", false: "off"}[*setting])
	return nil
}

func (s *shell) cache(ctx context.Context, argument string) error {
	if strings.EqualFold(argument, "clear") {
		s.conn.ClearCache()
		s.remark("The cache is empty.")
		return nil
	}
	if argument != "" {
		return fmt.Errorf("expected clear or nothing, not %q", argument)
	}
	c := s.conn.Counters()
	row := func(name string, n int64) []olap.Value { return append(texts(name), olap.IntValue(n)) }
	return s.list(ctx, [][]olap.Value{
		row("Direct hits", c.DirectHits), row("Hits by filtering", c.FilterHits), row("Hits by rolling up", c.RollUpHits),
		row("Partial hits", c.PartialHits), row("Misses", c.Misses), row("Evictions", c.Evictions),
		row("Entries", c.Entries), row("Bytes", c.Bytes),
	}, "Counter", "Value")
}
