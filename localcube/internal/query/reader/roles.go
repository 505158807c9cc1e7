package reader

import (
	"fmt"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// readCatalog returns the catalog of an open file. One of format 1 has the rules of
// its roles only as they were written, so what they imply for other cubes and
// hierarchies is worked out from its definition.
func readCatalog(r *blobfile.Reader) (*catalog.Catalog, error) {
	c, err := catalog.Decode(r.Head().Catalog)
	if err != nil || r.Head().Format > 1 || len(c.Schema.Roles) == 0 {
		return c, err
	}
	def, err := catalog.ReadJSON[definition.Definition](r, c.Recipe)
	if err != nil {
		return nil, err
	}
	db, err := resolve.Resolve(def)
	if err != nil {
		return nil, fmt.Errorf("its roles cannot be enforced, as its definition has a mistake: %w; "+
			"correct that, and build the cube again", err)
	}
	c.Schema.Roles = db.Roles
	return c, nil
}
