package feature

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/pivotkit/pivotkit/olap"
)

// Stamp hashes parts of a schema or of a version in their stored form. A field that a
// later release adds then changes the stamp only where it is used.
func Stamp(parts ...any) olap.Stamp {
	data, _ := json.Marshal(parts) // plain data
	return stampOf(data)
}

// Digest returns a stamp of numbers and texts. For a struct, which may gain fields, use [Stamp].
func Digest(parts ...any) olap.Stamp { return stampOf(fmt.Appendf(nil, "%#v", parts)) }

func stampOf(data []byte) olap.Stamp {
	sum := sha256.Sum256(data)
	return olap.Stamp(binary.BigEndian.Uint64(sum[:]))
}
