package feature

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"

	"github.com/pivotkit/pivotkit/olap"
)

// Stamp hashes parts of a schema or of a version in their stored form. A field that a
// later release adds then changes the stamp only where it is used.
func Stamp(parts ...any) olap.Stamp {
	data, _ := json.Marshal(parts) // plain data
	sum := sha256.Sum256(data)
	return olap.Stamp(binary.BigEndian.Uint64(sum[:]))
}
