package input

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/olap"
)

// Checksum is the sum of a hash of each of some rows, modulo 2^60. It does not
// depend on their order, and the checksums of two sets of rows add up to that of both.
type Checksum uint64

// checksumModulus keeps a checksum, and the hash of a row, within a signed integer of SQL.
const checksumModulus = 1 << 60

// Plus returns the checksum of both sets of rows.
func (c Checksum) Plus(more Checksum) Checksum { return (c + more) % checksumModulus }

// Hasher hashes the rows of a query by the values of its fields as the source
// has them, whatever types they are read as. PostgreSQL and MySQL do the work
// themselves, so that [Hasher.Total] transfers no rows.
type Hasher struct {
	source *Source
	query  Query
	table  *sqlTable // nil unless the database computes the hash
	sql    string    // of a row's hash
	// picks is how many cells of a database's row are the query's own, or 0 for a source that gives whole rows.
	picks int
}

// Hasher returns the hasher of a query's rows.
func (s *Source) Hasher(ctx context.Context, query Query) (*Hasher, error) {
	query.Fields = slices.Clone(query.Fields)
	for i := range query.Fields {
		query.Fields[i].As = Text // which every value fits
	}
	h := &Hasher{source: s, query: query}
	rows, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	table, ok := rows.plan.table.relation.(*sqlTable)
	if !ok {
		return h, nil
	}
	h.picks = len(rows.plan.picks)
	var values []string
	for _, p := range rows.plan.picks {
		values = append(values, table.expression(p))
	}
	switch table.Dialect {
	case dialect.Postgres:
		h.sql, err = table.postgresHash(ctx, values)
	case dialect.MySQL:
		h.sql, err = table.mysqlHash(ctx, values)
	default:
	}
	if h.sql != "" {
		h.table = table
	}
	return h, err
}

// postgresHash returns "" for a server that speaks the dialect and lacks the function.
func (t *sqlTable) postgresHash(ctx context.Context, values []string) (string, error) {
	hash := ""
	for _, err := range t.Query(ctx, "SELECT 1 FROM pg_catalog.pg_proc WHERE proname = 'hashtextextended'") {
		if err != nil {
			return "", err
		}
		hash = fmt.Sprintf(`(hashtextextended(CAST(ROW(%s) AS text) COLLATE "C", 0) & %d)`, strings.Join(values, ", "), checksumModulus-1)
	}
	return hash, nil
}

// mysqlHash avoids CRC32, which is linear: two rows that swap a value would too often keep their sum.
func (t *sqlTable) mysqlHash(ctx context.Context, values []string) (string, error) {
	types, err := t.columnTypes(ctx, strings.Join(values, ", "))
	if err != nil {
		return "", err
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		if sqldb.KindOf(t.Dialect, types[i]) == sqldb.Single { // as text it has only six digits
			value += " + 0e0"
		}
		quoted[i] = "QUOTE(CAST(" + value + " AS BINARY))"
	}
	return "CAST(CONV(LEFT(SHA2(CONCAT(" + strings.Join(quoted, ", ") + "), 256), 15), 16, 10) AS SIGNED)", nil
}

// Fields returns what a read must ask for after the query's own fields, for [Hasher.Sum] to work on its batches.
func (h *Hasher) Fields() []Field {
	if h.table == nil {
		return nil
	}
	return []Field{{SQL: h.sql, As: Integer}}
}

// Sum returns the checksum of some rows of a batch.
func (h *Hasher) Sum(b *Batch, rows []uint32) (sum Checksum) {
	for _, row := range rows {
		if h.table != nil {
			sum += Checksum(b.Vectors[len(h.query.Fields)].Ints[row])
		} else {
			sum += Checksum(b.chunk.hash(b.chunkRow(int(row)), h.picks))
		}
	}
	return sum % checksumModulus
}

// hash covers the first cells of a row or, with 0, all that the chunk has of it.
func (c *chunk) hash(row, cells int) (hash uint64) {
	if c.file != nil {
		for _, field := range c.record(row) {
			hash = vector.Mix(hash, xxhash.Sum64String(field))
		}
		return hash
	}
	for i := range cmp.Or(cells, len(c.cells.Columns)) {
		cell := c.cells.Columns[i].Value(row)
		hash = vector.Mix(vector.Mix(hash, uint64(cell.Type())), cellBits(cell))
	}
	return vector.Mix(hash, 0)
}

func cellBits(v olap.Value) uint64 {
	switch v.Type() {
	case olap.Integer, olap.Decimal:
		digits, scale := v.Decimal()
		return vector.Mix(uint64(scale), uint64(digits))
	case olap.Float:
		return math.Float64bits(v.Float())
	default:
		return xxhash.Sum64String(v.String())
	}
}

// Total returns the number and the checksum of the rows that some bounds admit, from one pass.
func (h *Hasher) Total(ctx context.Context, bounds []Bound) (count int64, sum Checksum, err error) {
	query := h.query
	query.Bounds = bounds
	if h.table != nil {
		return h.table.total(ctx, &query, h.sql)
	}
	rows, err := h.source.Read(ctx, query)
	if err != nil {
		return 0, 0, err
	}
	const workers = 2 // while one hashes, the other has a chunk to fill
	var mu sync.Mutex
	err = rows.Each(ctx, workers, func(_ int, b *Batch) error {
		more := h.Sum(b, vector.Sequence(0, b.Rows))
		mu.Lock()
		defer mu.Unlock()
		count += int64(b.Rows)
		sum = sum.Plus(more)
		return nil
	})
	return count, sum, err
}

// total has the database count some rows and add up their hashes.
func (t *sqlTable) total(ctx context.Context, q *Query, hash string) (int64, Checksum, error) {
	rest, err := t.rest(q)
	if err != nil {
		return 0, 0, err
	}
	items := []string{t.Dialect.CountAll(), fmt.Sprintf("COALESCE(MOD(SUM(%s), %d), 0)", hash, checksumModulus)}
	for row, err := range t.Query(ctx, t.Dialect.Select(items, rest, 0)) {
		if err != nil {
			return 0, 0, fmt.Errorf("table %s: %w", t.name, err)
		}
		count, _ := row[0].Decimal()
		sum, _ := row[1].Decimal()
		return count, Checksum(sum), nil
	}
	return 0, 0, fmt.Errorf("table %s: the database gave no count", t.name)
}
