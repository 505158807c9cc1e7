package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/olap"
)

// A file of a later release may hold what this one does not know:
//
//	                      Reading       Editing    Replacing
//	a feature to read     refused       refused    refused
//	an enumerated value   refused       refused    refused
//	a feature to write    allowed       refused    refused
//	a field               passed over   refused    refused
//	an attachment         passed over   kept       refused
//
// A field is not simply written back, since it may number or sum up what the edit changes.

// Attachment is an object other than a cube, such as a mining model. It stays valid
// whatever happens to the rest of the file, so a commit keeps it without knowing its kind.
// It names its blobs only by their places in Blobs, since a move to a new file gives them other ids.
type Attachment struct {
	Kind  string          `json:"kind"`
	Name  string          `json:"name"`
	Data  json.RawMessage `json:"data,omitempty"`
	Blobs []Ref           `json:"blobs,omitempty"` // all that it needs, directly or not
}

// features returns those that the catalog uses.
func (c *Catalog) features() feature.Required {
	content := feature.Content{Schema: &c.Schema, SavedCopy: c.isSavedCopy()}
	for _, g := range c.Groups {
		content.KeyAliases = content.KeyAliases || len(g.Aliases) > 0
		content.FactsInDatabase = content.FactsInDatabase || slices.ContainsFunc(g.Partitions, (*Partition).InDatabase)
	}
	return feature.Of(content)
}

// unknownValues returns those of the catalog, which need not have been checked.
func (c *Catalog) unknownValues() feature.Values {
	unknown := feature.UnknownValues(&c.Schema)
	for _, keys := range c.Keys {
		keys.noteTypes(&unknown)
	}
	for _, t := range c.DimensionTables {
		if t != nil {
			t.noteValues(&unknown)
		}
	}
	for _, g := range c.Groups {
		if g != nil {
			g.noteValues(&unknown)
		}
	}
	return unknown
}

func (r Rows) noteTypes(unknown *feature.Values) {
	for _, column := range r {
		unknown.NoteTypes(column.Type)
	}
}

func (t *DimensionTable) noteValues(unknown *feature.Values) {
	t.Input.Rows.noteTypes(unknown)
	for _, level := range slices.Concat(t.Hierarchies...) {
		unknown.NoteTypes(level.Keys...)
		unknown.NoteTypes(level.Properties...)
	}
}

func (g *Group) noteValues(unknown *feature.Values) {
	for _, kind := range g.Values {
		unknown.NoteTypes(kind.Type)
	}
	for _, b := range g.Bridges {
		if b != nil {
			b.Input.Rows.noteTypes(unknown)
		}
	}
	modes := []definition.Storage{"", definition.MOLAP, definition.HOLAP, definition.ROLAP}
	for _, p := range g.Partitions {
		if p != nil && !slices.Contains(modes, p.Storage) {
			unknown.Add("storage " + string(p.Storage))
		}
	}
}

// Edit is [blobfile.Edit], but that it refuses a file of which a commit would lose something.
func Edit(ctx context.Context, path string, options blobfile.WriteOptions) (*blobfile.Writer, error) {
	w, err := blobfile.Edit(ctx, path, options)
	if err != nil {
		return nil, err
	}
	if err := CheckEditable(w.Head(), w); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// CheckEditable returns the error with which [Edit] would refuse a version, or nil.
func CheckEditable(head *blobfile.Head, blobs blobfile.Blobs) error {
	_, unknown := findUnknown(head, blobs)
	unknown.attachments = nil
	return unknown.refusal("upgrade it to change the file")
}

// Create is [blobfile.Create], but that it refuses to replace a file which holds
// what this release does not know, and so could not make again.
func Create(ctx context.Context, path string, options blobfile.WriteOptions) (*blobfile.Writer, error) {
	return create(ctx, path, options, func(old *blobfile.Reader, _ *blobfile.Writer) error {
		_, unknown := findUnknown(old.Head(), old)
		return unknown.refusal(adviceOnReplacing)
	})
}

// CreateCopy is [Create] for a saved copy, which is always written anew. If it
// replaces another, it returns that one's attachments, with their blobs in the new file.
func CreateCopy(ctx context.Context, path string, options blobfile.WriteOptions) (w *blobfile.Writer, kept []Attachment, err error) {
	w, err = create(ctx, path, options, func(old *blobfile.Reader, to *blobfile.Writer) error {
		c, unknown := findUnknown(old.Head(), old)
		if c.isSavedCopy() {
			kept = c.Attachments
			unknown.attachments = nil
		}
		if err := unknown.refusal(adviceOnReplacing); err != nil {
			return err
		}
		for _, a := range kept {
			if err := a.move(old, to); err != nil {
				return fmt.Errorf("keep the attachment %.100q: %w; remove the file to start anew", a, err)
			}
		}
		return nil
	})
	return w, kept, err
}

const adviceOnReplacing = "upgrade it, or remove the file to start anew"

// create starts a new file. If there is an old one, it calls replace under the writer's lock.
func create(
	ctx context.Context, path string, options blobfile.WriteOptions, replace func(old *blobfile.Reader, to *blobfile.Writer) error,
) (*blobfile.Writer, error) {
	target, err := blobfile.Resolve(path)
	if err != nil {
		return nil, err
	}
	w, err := blobfile.Create(ctx, path, options)
	if err != nil {
		return nil, err
	}
	old, err := blobfile.Open(target)
	if err != nil {
		return w, nil // there is no file, or blobfile.Create has found that it may go
	}
	if err := errors.Join(replace(old, w), old.Close()); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// move copies the attachment's blobs to another file, and makes it refer to those.
func (a *Attachment) move(from blobfile.Blobs, to *blobfile.Writer) error {
	for i, ref := range a.Blobs {
		data, err := ref.Read(from)
		if err != nil {
			return err
		}
		if a.Blobs[i], err = to.Put(data); err != nil {
			return err
		}
	}
	return nil
}

// retired has the fields that an earlier release wrote, and that a commit may drop. No new field may take their names.
var retired = []string{"ledger.groups.feeds.pieces.updated"}

// unknownParts names what a version holds and this release does not know.
type unknownParts struct{ features, values, fields, attachments []string }

// findUnknown also returns the catalog, unchecked. It passes over damage, which a writer reports or repairs when it meets it.
func findUnknown(head *blobfile.Head, blobs blobfile.Blobs) (c *Catalog, u unknownParts) {
	c, fields, _ := feature.Unmarshal[Catalog](head.Catalog)
	u.features = feature.Unknown(slices.Concat(c.Requires.Read, c.Requires.Write))
	u.values = c.unknownValues()
	u.fields = slices.Concat(fields, unknownFields[Ledger](blobs, c.Ledger, "ledger."))
	if c.isSavedCopy() {
		u.fields = append(u.fields, unknownFields[SavedRecipe](blobs, c.Recipe, "recipe.")...)
	} else {
		u.fields = append(u.fields, unknownFields[definition.Definition](blobs, c.Recipe, "definition.")...)
	}
	u.fields = slices.DeleteFunc(u.fields, func(path string) bool { return slices.Contains(retired, path) })
	for _, a := range c.Attachments {
		u.attachments = append(u.attachments, a.String())
	}
	return c, u
}

// unknownFields lists, each after a prefix, those in a blob of JSON.
func unknownFields[T any](blobs blobfile.Blobs, ref Ref, prefix string) []string {
	data, err := ref.Read(blobs)
	if err != nil {
		return nil
	}
	_, fields, _ := feature.Unmarshal[T](data)
	for i, field := range fields {
		fields[i] = prefix + field
	}
	return fields
}

// refusal returns nil if nothing is unknown.
func (u unknownParts) refusal(advice string) error {
	var parts []string
	add := func(noun string, names []string) {
		if len(names) > 0 {
			parts = append(parts, feature.List(noun, names))
		}
	}
	add("feature", u.features)
	add("value", u.values)
	add("field", u.fields)
	add("attachment", u.attachments)
	if parts == nil {
		return nil
	}
	return errs.New(olap.ErrUnsupported, "the file has %s, which this release of pivotkit does not know and would lose: %s",
		strings.Join(parts, " and "), advice)
}

// String names the attachment for people: "mining model Buyer".
func (a Attachment) String() string { return a.Kind + " " + a.Name }
