package catalog

import (
	"context"
	"encoding/json"
	"errors"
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
//	a feature to write    allowed       refused    refused
//	a field               passed over   refused    refused
//	an attachment         passed over   kept       refused
//
// A field is not simply written back, since it may number or sum up what the edit changes.

// Attachment is an object other than a cube, such as a mining model. It stays valid
// whatever happens to the rest of the file, so a commit keeps it without knowing its kind.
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
	unknown := findUnknown(head, blobs)
	unknown.attachments = nil
	return unknown.refusal("upgrade it to change the file")
}

// Create is [blobfile.Create], but that it refuses to replace a file which holds
// what this release does not know, and so could not make again.
func Create(ctx context.Context, path string, options blobfile.WriteOptions) (*blobfile.Writer, error) {
	w, err := blobfile.Create(ctx, path, options)
	if err != nil {
		return nil, err
	}
	if err := checkReplaceable(path); err != nil { // under the writer's lock
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func checkReplaceable(path string) error {
	path, err := blobfile.Resolve(path)
	if err != nil {
		return err
	}
	old, err := blobfile.Open(path)
	if err != nil {
		return nil // there is no file, or blobfile.Create has found that it may go
	}
	defer old.Close()
	return findUnknown(old.Head(), old).refusal("upgrade it, or remove the file to start anew")
}

// unknownParts names what a version holds and this release does not know.
type unknownParts struct{ features, fields, attachments []string }

// findUnknown passes over damage, which a writer reports or repairs when it meets it.
func findUnknown(head *blobfile.Head, blobs blobfile.Blobs) (u unknownParts) {
	c, fields, _ := feature.Unmarshal[Catalog](head.Catalog)
	u.features = feature.Unknown(slices.Concat(c.Requires.Read, c.Requires.Write))
	u.fields = slices.Concat(fields, unknownFields[Ledger](blobs, c.Ledger, "ledger."))
	if c.isSavedCopy() {
		u.fields = append(u.fields, unknownFields[SavedRecipe](blobs, c.Recipe, "recipe.")...)
	} else {
		u.fields = append(u.fields, unknownFields[definition.Definition](blobs, c.Recipe, "definition.")...)
	}
	for _, a := range c.Attachments {
		u.attachments = append(u.attachments, a.String())
	}
	return u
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
