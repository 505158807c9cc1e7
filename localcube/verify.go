package localcube

import (
	"context"
	"errors"
	"fmt"

	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Damage is a part of a cube file that fails its checks.
type Damage struct {
	Object string // for people: "partition Sales/Jan 2024"
	Cause  string
	// Repair makes the object again. It is nil where only a new build does.
	Repair *Command
}

// Verify reads and checks all of a cube file, and lists what is damaged. It
// contacts no source. The error is for a file that could not be checked.
func Verify(ctx context.Context, path string) ([]Damage, error) {
	target, err := blobfile.Resolve(path)
	if err != nil {
		return nil, err
	}
	found, err := verify(ctx, target)
	if errors.Is(err, olap.ErrDamaged) {
		return append(found, Damage{Object: "the file", Cause: err.Error()}), nil
	} else if err != nil {
		return nil, fmt.Errorf("verify %s: %w", path, err)
	}
	return found, nil
}

func verify(ctx context.Context, path string) (found []Damage, err error) {
	file, err := blobfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer blobfile.Pin(path, file.Head().Generation)()
	c, err := catalog.Decode(file.Head().Catalog)
	if err != nil {
		return nil, err
	}
	objects := c.Objects()
	if ledger, err := c.ReadLedger(file); err == nil { // or else one of the objects reports it
		objects = append(objects, c.Fragments(ledger))
	}
	for _, object := range objects {
		if err := verifyObject(ctx, file, object); errors.Is(err, olap.ErrDamaged) {
			damage := Damage{Object: object.Name, Cause: err.Error()}
			if object.Type != "" {
				damage.Repair = &Command{Type: ProcessType(object.Type), Object: object.Target}
			}
			found = append(found, damage)
		} else if err != nil {
			return nil, err
		}
	}
	return found, file.Check()
}

func verifyObject(ctx context.Context, blobs blobfile.Blobs, object catalog.Object) error {
	refs, tables, err := object.Open(blobs)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := ref.Read(blobs); err != nil {
			return err
		}
	}
	for _, table := range tables {
		if err := segment.Verify(ctx, reader.Segments{Blobs: blobs}, table); err != nil {
			return err
		}
	}
	return nil
}
