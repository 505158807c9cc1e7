package shell

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/shell/complete"
	"github.com/pivotkit/pivotkit/internal/app/shell/editor"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

// completion offers the ways to go on with a command's argument, at its end.
type completion func(ctx context.Context, l language, argument string) editor.Menu

// completeCommand completes at the end of a line that starts with a backslash.
func (l language) completeCommand(ctx context.Context, line string) editor.Menu {
	name, argument, hasArgument := strings.Cut(line, " ")
	if !hasArgument {
		var items []editor.Item
		for _, c := range allCommands() {
			item := editor.Item{Text: `\` + c.names[0], Label: `\` + c.names[0], Detail: c.help}
			if c.argument != "" {
				item.Text += " "
			}
			items = append(items, item)
		}
		return starting(line, items)
	}
	c, _, err := findCommand(name)
	if err != nil || c.complete == nil {
		return editor.Menu{}
	}
	argument = strings.TrimLeft(argument, " ")
	menu := c.complete(ctx, l, argument)
	menu.Start += len(line) - len(argument)
	menu.End = len(line)
	return menu
}

// starting keeps the items whose label starts with what was typed.
func starting(typed string, items []editor.Item) editor.Menu {
	menu := editor.Menu{End: len(typed)}
	for _, item := range items {
		if strings.HasPrefix(suggest.Fold(item.Label), suggest.Fold(typed)) && !slices.Contains(menu.Items, item) {
			menu.Items = append(menu.Items, item)
		}
	}
	if common := complete.Common(menu.Items); len(common) > len(typed) {
		menu.Common = common
	}
	return menu
}

func oneOf(choices ...string) completion {
	return func(_ context.Context, _ language, argument string) editor.Menu {
		var items []editor.Item
		for _, choice := range choices {
			items = append(items, editor.Item{Text: choice, Label: choice})
		}
		return starting(argument, items)
	}
}

func cubeNames(ctx context.Context, l language, argument string) editor.Menu {
	return l.completer().CubeName(ctx, argument, len(argument))
}

func objectNames(ctx context.Context, l language, argument string) editor.Menu {
	return l.completer().Name(ctx, argument, len(argument))
}

func parameterNames(ctx context.Context, l language, argument string) editor.Menu {
	return oneOf(l.completer().Parameters...)(ctx, l, argument)
}

func helpTopics(ctx context.Context, l language, argument string) editor.Menu {
	var topics []string
	for _, f := range l.functions {
		topics = append(topics, f.Name)
	}
	for _, c := range allCommands() {
		topics = append(topics, `\`+c.names[0])
	}
	return oneOf(topics...)(ctx, l, argument)
}

func files(_ context.Context, _ language, argument string) editor.Menu {
	folder, base := filepath.Split(argument)
	entries, _ := os.ReadDir(filepath.Clean(expandHome(folder))) // what cannot be read is not offered
	var items []editor.Item
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += string(filepath.Separator)
		}
		if base != "" || name[0] != '.' {
			items = append(items, editor.Item{Text: name, Label: name})
		}
	}
	menu := starting(base, items)
	menu.Start = len(folder)
	return menu
}

// headings offers those of the last result.
func headings(ctx context.Context, l language, argument string) editor.Menu {
	if l.selected == nil {
		return editor.Menu{}
	}
	start := strings.LastIndexByte(argument, ' ') + 1
	if open := strings.LastIndexByte(argument, '['); open > strings.LastIndexByte(argument, ']') {
		start = open
	}
	typed := strings.TrimPrefix(argument[start:], "[")
	grid, err := render.NewGrid(ctx, l.selected.result)
	if err != nil {
		return editor.Menu{}
	}
	var items []editor.Item
	for _, heads := range slices.Concat(grid.Columns, grid.Rows) {
		for _, head := range heads {
			if len(items) < listPage && strings.HasPrefix(suggest.Fold(head.Text), suggest.Fold(typed)) {
				items = append(items, editor.Item{Text: syntax.Quote(head.Text), Label: head.Text})
			}
		}
	}
	menu := starting(typed, items)
	menu.Start = start
	return menu
}
