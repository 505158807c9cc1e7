package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/olap"
)

// command is declared once, for running, help and completion.
type command struct {
	names    []string // the full one first
	argument string   // required unless it starts with [
	help     string
	run      func(s *shell, ctx context.Context, argument string) error
	complete completion
	// takesStatement is set if the command acts on an unfinished statement before it.
	takesStatement bool
}

type commandGroup struct {
	title    string
	commands []command
}

func commandGroups() []commandGroup {
	names := strings.Fields
	return []commandGroup{
		{"Explore", []command{
			{names: names("cubes l"), help: "List the cubes.", run: (*shell).listCubes},
			{
				names:    names("use"),
				argument: "CUBE",
				help:     "Choose the cube to explore. So does a query.",
				run:      (*shell).use,
				complete: cubeNames,
			},
			{
				names:    names("describe d"),
				argument: "[NAME]",
				help:     "Describe the cube, or anything in it.",
				run:      (*shell).describe,
				complete: objectNames,
			},
			{names: names("measures"), help: "List the measures.", run: (*shell).listMeasures},
			{
				names:    names("tree"),
				argument: "NAME [DEPTH]",
				help:     "Draw the members under a hierarchy or a member.",
				run:      (*shell).tree,
				complete: objectNames,
			},
			{
				names:    names("members"),
				argument: "NAME [PAGE]",
				help:     "List a level, a hierarchy or a member's children.",
				run:      (*shell).listMembers,
				complete: objectNames,
			},
			{names: names("find"), argument: "TEXT", help: "Search all members by name.", run: (*shell).find},
			{names: names("functions"), argument: "[TEXT]", help: "List or search the MDX functions.", run: (*shell).listFunctions},
		}},
		{"The last result", []command{
			{
				names:    names("why"),
				argument: "[CELL]",
				help:     "Show a cell's formula, inputs and filter.",
				run:      (*shell).why,
				complete: headings,
			},
			{names: names("drill"), argument: "[CELL]", help: "List the facts behind a cell.", run: (*shell).drill, complete: headings},
			{
				names:    names("chart"),
				argument: "[bar|line] [COLUMN]",
				help:     "Draw it here.",
				run:      (*shell).chart,
				complete: oneOf("bar", "line"),
			},
			{
				names:    names("export"),
				argument: "FILE",
				help:     "Write it as csv, xlsx, md, json, txt, svg or png.",
				run:      (*shell).export,
				complete: files,
			},
		}},
		{"Statements", []command{
			{names: names("go g"), help: "Run the last statement again.", run: (*shell).again, takesStatement: true},
			{
				names:          names("edit e"),
				argument:       "[FILE]",
				help:           "Open it, or a file, in $EDITOR.",
				run:            (*shell).edit,
				complete:       files,
				takesStatement: true,
			},
			{names: names("fmt"), help: "Lay it out.", run: (*shell).layOut, takesStatement: true},
			{
				names:    names("run i"),
				argument: "FILE",
				help:     "Run a file of statements and commands.",
				run:      (*shell).runFile,
				complete: files,
			},
			{
				names:    names("set"),
				argument: "[NAME VALUE]",
				help:     "Set @NAME, or list the parameters.",
				run:      (*shell).set,
				complete: parameterNames,
			},
			{names: names("unset"), argument: "NAME", help: "Remove a parameter.", run: (*shell).unset, complete: parameterNames},
			{names: names("history"), argument: "[TEXT]", help: "List or search past entries.", run: (*shell).listHistory},
		}},
		{"The session", []command{
			{
				names:    names("connect c"),
				argument: "[CONNECTION]",
				help:     "Open another connection, or describe this one.",
				run:      (*shell).reconnect,
				complete: files,
			},
			{
				names:    names("save"),
				argument: "FILE.cub [SET ...]",
				help:     "Copy the cube, or a part of it, for use offline.",
				run:      (*shell).save,
				complete: files,
			},
			{
				names:    names("format"),
				argument: "[FORMAT]",
				help:     "Write results as table, csv, json or markdown.",
				run:      (*shell).setFormat,
				complete: oneOf("table", "csv", "json", "markdown"),
			},
			{
				names:    names("timing"),
				argument: "[on|off]",
				help:     "Say what each statement cost.",
				run:      (*shell).setTiming,
				complete: oneOf("on", "off"),
			},
			{
				names:    names("cache"),
				argument: "[clear]",
				help:     "Show the cache's counters, or empty it.",
				run:      (*shell).cache,
				complete: oneOf("clear"),
			},
			{
				names:    names("pager"),
				argument: "[on|off]",
				help:     "Send long output through $PAGER.",
				run:      (*shell).setPager,
				complete: oneOf("on", "off"),
			},
			{
				names:    names("help ? h"),
				argument: "[NAME]",
				help:     "Explain a function or a command.",
				run:      (*shell).help,
				complete: helpTopics,
			},
			{names: names("quit q"), help: "Leave.", run: func(*shell, context.Context, string) error { return errQuit }},
		}},
	}
}

func allCommands() []command {
	var all []command
	for _, group := range commandGroups() {
		all = append(all, group.commands...)
	}
	return all
}

func (c command) usage() string { return strings.TrimSpace(`\` + c.names[0] + " " + c.argument) }

func (c command) misused() error { return fmt.Errorf("usage: %s", c.usage()) }

// findCommand reads a line that starts with a backslash. The command that it
// returns refuses a missing or an unwanted argument.
func findCommand(line string) (c command, argument string, err error) {
	name := line
	if i := strings.IndexAny(line, " \t["); i >= 0 {
		name = line[:i]
		argument = strings.TrimSpace(strings.TrimRight(line[i:], "; \t"))
	}
	name = strings.ToLower(strings.TrimSuffix(name, ";"))
	var known []string
	for _, c := range allCommands() {
		known = append(known, c.names[0])
		if !strings.HasPrefix(name, `\`) || !slices.Contains(c.names, name[1:]) {
			continue
		}
		if c.argument == "" && argument != "" || c.argument != "" && c.argument[0] != '[' && argument == "" {
			c.run = func(*shell, context.Context, string) error { return c.misused() }
		}
		return c, argument, nil
	}
	if nearest := suggest.Nearest(strings.TrimPrefix(name, `\`), slices.Values(known)); nearest != "" {
		return c, "", fmt.Errorf(`there is no command %s; did you mean \%s?`, name, nearest)
	}
	return c, "", fmt.Errorf(`there is no command %s; \? lists them`, name)
}

const helpEnding = `A CELL is its headings, as in \why Norway Margin, or its row and column, as in \why 3 2.
Tab completes, Ctrl-R searches the history, Alt-Enter adds a line, Ctrl-C cancels.
`

func (s *shell) help(ctx context.Context, topic string) error {
	if topic != "" {
		return s.helpOn(ctx, topic)
	}
	var text strings.Builder
	for _, group := range commandGroups() {
		text.WriteString(s.paint.Paint(style.Bold, group.title) + "\n")
		for _, c := range group.commands {
			text.WriteString(s.helpLine(c))
		}
	}
	return s.page(ctx, text.String()+"\n"+helpEnding)
}

func (s *shell) helpLine(c command) string {
	short := ""
	if len(c.names) > 1 {
		short = `\` + c.names[1]
	}
	return fmt.Sprintf("  %-2s %s %-*s %s\n", short, s.paint.Paint(style.Keyword, `\`+c.names[0]), 24-len(c.names[0]), c.argument, c.help)
}

func (s *shell) helpOn(ctx context.Context, topic string) error {
	name := strings.Trim(topic, ".()")
	var forms, known []string
	for _, f := range s.functions {
		known = append(known, f.Name)
		if strings.EqualFold(f.Name, name) {
			forms = append(forms, s.functionHelp(f))
		}
	}
	if c, _, err := findCommand(`\` + strings.TrimPrefix(topic, `\`)); err == nil {
		forms = append(forms, s.helpLine(c))
	}
	if len(forms) == 0 {
		return &olap.Error{
			Kind: olap.ErrUnknownName, Message: "there is no function or command " + topic,
			Suggestion: suggest.Nearest(name, slices.Values(known)),
		}
	}
	return s.page(ctx, strings.Join(forms, "\n"))
}

func (s *shell) functionHelp(f olap.FunctionInfo) string {
	text := s.paint.Paint(style.Bold, render.Visible(f.Signature))
	if f.Returns != "" {
		text += s.paint.Paint(style.Dim, " → "+render.Visible(f.Returns))
	}
	text += "\n" + s.wrap(render.Visible(f.Doc), "  ")
	if f.Example != "" {
		text += "  " + s.paint.Paint(style.Dim, "Example: ") + s.paint.MDX(render.Lines(f.Example)) + "\n"
	}
	return text
}
