// Package complete offers what may come next in an unfinished MDX statement.
package complete

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/app/shell/editor"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/olap"
)

// maxMembers is the most members that one completion asks for.
const maxMembers = 100

// Catalog is the metadata of a connection.
type Catalog interface {
	Cubes(context.Context) ([]*olap.CubeInfo, error)
	Members(context.Context, olap.MemberQuery) ([]*olap.Member, error)
}

// Completer completes statements for one connection.
type Completer struct {
	Catalog    Catalog
	Functions  []olap.FunctionInfo
	Cube       string   // for a statement that has no FROM yet
	Parameters []string // without their @
}

// offer gathers the items of one completion.
type offer struct {
	*Completer
	*site
	ctx   context.Context
	cubes []*olap.CubeInfo
	info  *olap.CubeInfo // the statement's cube
	items []editor.Item
	weak  []editor.Item // those that only contain what was typed
	note  string
}

// Statement returns the ways to go on with text at the cursor, a byte offset.
func (c *Completer) Statement(ctx context.Context, text string, cursor int) editor.Menu {
	return c.complete(ctx, text, cursor, (*offer).byClause)
}

// Name is like Statement for a text that is only the name of something in a cube.
func (c *Completer) Name(ctx context.Context, text string, cursor int) editor.Menu {
	namesOnly := *c
	namesOnly.Functions = nil
	return namesOnly.complete(ctx, text, cursor, (*offer).operand)
}

// CubeName is like Statement for a text that is only the name of a cube.
func (c *Completer) CubeName(ctx context.Context, text string, cursor int) editor.Menu {
	return c.complete(ctx, text, cursor, (*offer).cubeNames)
}

func (c *Completer) complete(ctx context.Context, text string, cursor int, gather func(*offer)) editor.Menu {
	o := &offer{Completer: c, site: locate(text, cursor), ctx: ctx, info: &olap.CubeInfo{}}
	if o.literal {
		return editor.Menu{}
	}
	var err error
	if o.cubes, err = c.Catalog.Cubes(ctx); err != nil {
		o.fail(err)
	}
	for _, name := range []string{c.Cube, o.cube()} {
		if i := slices.IndexFunc(o.cubes, func(cube *olap.CubeInfo) bool { return strings.EqualFold(cube.Name, name) }); i >= 0 {
			o.info = o.cubes[i]
		}
	}
	gather(o)
	return o.menu()
}

func (o *offer) menu() editor.Menu {
	menu := editor.Menu{Start: o.start, End: o.end, Note: o.note}
	if len(o.items) == 0 {
		o.items = o.weak
	}
	seen := map[string]bool{}
	for _, item := range o.items {
		if o.quoted {
			item.Text = strings.ReplaceAll(item.Text, "'", "''")
		}
		if !seen[item.Text] {
			menu.Items = append(menu.Items, item)
			seen[item.Text] = true
		}
	}
	if len(menu.Items) == 0 && menu.Note == "" {
		menu.Note = "nothing fits here"
	}
	// With a note the list may be partial, and then says nothing of what all choices share.
	// A bracket alone is no help, and someone who types on would leave it open.
	common := Common(menu.Items)
	typed := letters(o.text[o.start:o.end])
	if o.note == "" && strings.HasPrefix(letters(common), typed) && letters(common) != typed {
		menu.Common = common
	}
	return menu
}

// fail notes why something cannot be offered, less any place in a text that the user did not write.
func (o *offer) fail(err error) {
	o.note = err.Error()
	if mistake, ok := errors.AsType[*olap.Error](err); ok {
		o.note = mistake.Message
	}
}

// add offers text if its name fits what was typed.
func (o *offer) add(name, text, detail string) {
	item := editor.Item{Text: text, Label: name, Detail: detail}
	if name, typed := suggest.Fold(name), suggest.Fold(o.typed); strings.HasPrefix(name, typed) {
		o.items = append(o.items, item)
	} else if strings.Contains(name, typed) {
		o.weak = append(o.weak, item)
	}
}

func letters(name string) string {
	return strings.NewReplacer("[", "", "]", "").Replace(suggest.Fold(name))
}

// Common returns what the texts of all items start with, less half of a
// character or of an escape.
func Common(items []editor.Item) string {
	if len(items) == 0 {
		return ""
	}
	first := items[0].Text
	n := len(items[0].Text)
	for _, item := range items {
		for !strings.HasPrefix(item.Text, first[:n]) {
			n--
		}
	}
	for n > 0 && n < len(first) && (!utf8.RuneStart(first[n]) || first[n] == first[n-1] && strings.IndexByte("]'", first[n]) >= 0) {
		n--
	}
	return first[:n]
}
