package blobfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/mattn/go-sqlite3"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// Format is the version of the file format that this code writes, and the latest that it reads.
const Format = 2

// applicationID is "PVTK", in the place that SQLite's header has for it.
const applicationID = 0x5056544b

// tables are the whole SQL schema, in order of name.
var tables = [...]string{
	"CREATE TABLE blob(id INTEGER PRIMARY KEY, data BLOB NOT NULL)",
	"CREATE TABLE head(generation INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, blobs BLOB NOT NULL, catalog BLOB NOT NULL)",
	"CREATE TABLE retired(generation INTEGER PRIMARY KEY, since INTEGER NOT NULL, blobs BLOB NOT NULL)",
}

// Ref names a blob and vouches for its content. The zero Ref names none.
type Ref struct {
	ID   int64  `json:"id"`
	Size uint32 `json:"size"`
	Sum  uint32 `json:"sum"` // CRC-32C
}

// Head is the current version of a file.
type Head struct {
	Format     int
	Generation int64 // counts the commits
	Checksum   uint32
	Catalog    []byte
	blobs      []byte // the ids of the version's blobs, as idRanges encodes them
}

func checksum(parts ...[]byte) (sum uint32) {
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, table, part)
	}
	return sum
}

func (h *Head) sum() uint32 {
	return checksum(binary.AppendVarint(nil, h.Generation), h.blobs, h.Catalog)
}

// Damaged returns an error of kind [olap.ErrDamaged].
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", olap.ErrDamaged, fmt.Sprintf(format, args...))
}

// explain turns SQLite's complaints about a file's content into [olap.ErrDamaged].
// Our statements are fixed, so a plain SQL error is one of those too.
func explain(err error) error {
	switch code, extended := codeOf(err); {
	case code == sqlite3.ErrCorrupt, code == sqlite3.ErrNotADB, code == sqlite3.ErrError, code == sqlite3.ErrTooBig,
		code == sqlite3.ErrFormat, extended == sqlite3.ErrIoErrShortRead:
		return Damaged("%v", err)
	case code == sqlite3.ErrBusy:
		return errs.New(olap.ErrBusy, "another program keeps the file locked")
	}
	return err
}

// checkFormat refuses a database that is not a cube file of a known format. A
// file whose schema is exactly ours has no view or trigger that reading could run.
func checkFormat(c *conn) error {
	id, err := c.number("PRAGMA application_id")
	if err != nil {
		return explain(err)
	}
	version, err := c.number("PRAGMA user_version")
	if err != nil {
		return explain(err)
	}
	if id == applicationID && version > Format {
		return newerFormat(version)
	}
	rows, err := c.query("SELECT sql FROM sqlite_schema ORDER BY name")
	if err != nil {
		return explain(err)
	}
	found := make([]string, len(rows))
	for i, row := range rows {
		found[i], _ = row[0].(string)
	}
	switch {
	case slices.Equal(found, tables[:]):
		return nil
	case id == applicationID:
		return Damaged("its tables are not those of format %d", Format)
	case len(rows) == 0:
		return Damaged("it is empty")
	}
	return errOtherDatabase
}

// newerFormat is the error of a file that has such a format.
type newerFormat int64

func (f newerFormat) Error() string {
	return fmt.Sprintf("%v: the file has format %d, which is newer than format %d that this pivotkit reads: "+
		"upgrade pivotkit (if no newer one wrote it, the file is damaged)", olap.ErrUnsupported, int64(f), Format)
}

func (newerFormat) Unwrap() error { return olap.ErrUnsupported }

var errOtherDatabase = fmt.Errorf("%w: this is a SQLite database, not a cube file: make a cube of its tables with pivot build",
	olap.ErrUnsupported)

// explainHeader says what a file is that SQLite does not recognise, from its first bytes.
func explainHeader(start []byte) error {
	switch {
	case bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")): // a compound file
		return fmt.Errorf("%w: this is not a pivotkit cube file; it looks like one of Microsoft's, such as an "+
			"Analysis Services local cube, whose format is closed: build the cube again from its data", olap.ErrUnsupported)
	case len(start) >= 72 && binary.BigEndian.Uint32(start[68:]) == applicationID, bytes.HasPrefix(start, []byte("SQLite f")):
		return Damaged("its header is unreadable")
	}
	return fmt.Errorf("%w: this is not a pivotkit cube file, or it is damaged "+
		"(Microsoft's .cub files have another, closed format): make one with pivot build", olap.ErrUnsupported)
}

// explainOtherFile may open the file, since SQLite holds no lock on one that it refused.
func explainOtherFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // only read
	start, err := io.ReadAll(io.LimitReader(f, 100))
	if err != nil {
		return err
	}
	return explainHeader(start)
}

func readHead(c *conn) (*Head, error) {
	rows, err := c.query("SELECT generation, checksum, blobs, catalog, user_version FROM head, pragma_user_version LIMIT 2")
	if err != nil {
		return nil, explain(err)
	}
	if len(rows) != 1 {
		return nil, Damaged("it has no catalog")
	}
	format, _ := rows[0][4].(int64)
	h := &Head{Format: int(format)}
	h.Generation, _ = rows[0][0].(int64)
	stored, _ := rows[0][1].(int64)
	h.blobs, _ = rows[0][2].([]byte)
	h.Catalog, _ = rows[0][3].([]byte)
	if h.Checksum = h.sum(); int64(h.Checksum) != stored {
		return nil, Damaged("its catalog fails its checksum")
	}
	return h, nil
}

// readBlob relies on SQLite to refuse a length that is greater than the file's.
func readBlob(c *conn, id int64) ([]byte, error) {
	rows, err := c.query("SELECT data FROM blob WHERE id = ?", id)
	if err != nil {
		return nil, explain(err)
	}
	if len(rows) == 0 {
		return nil, Damaged("blob %d is missing", id)
	}
	data, _ := rows[0][0].([]byte)
	return data, nil
}

// Read returns the checked bytes of a blob.
func (ref Ref) Read(blobs Blobs) ([]byte, error) {
	data, err := blobs.Blob(ref.ID)
	if err != nil {
		return nil, err
	}
	if len(data) != int(ref.Size) || checksum(data) != ref.Sum {
		return nil, Damaged("blob %d fails its checksum", ref.ID)
	}
	return data, nil
}

// IsZero reports whether ref names no blob.
func (ref Ref) IsZero() bool { return ref.ID == 0 }
