package sqldb

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

// MySQL and MariaDB have no way to share a snapshot, so one connection does all
// the reading, for all the databases of a server.

func beginMySQL(ctx, lifetime context.Context, d *DB, s *session, others []*transaction) (access, error) {
	if d.borrowed() { // ours are in UTC from the start
		if err := s.exec(ctx, "SET @pivot_zone = @@session.time_zone, time_zone = '+00:00'"); err != nil {
			return access{}, err
		}
		s.undo = []string{"SET time_zone = @pivot_zone, @pivot_zone = NULL"}
	}
	for _, other := range others {
		if schema, same := sameMySQL(ctx, d, s, other.database); same {
			return access{other, schema}, nil
		}
	}
	s.undo = append([]string{"ROLLBACK"}, s.undo...)
	err := s.exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	return access{transaction: newTransaction(lifetime, d, s)}, err
}

// sameMySQL reports whether another's connections can stand in for a session of d,
// and returns the database that they then must use. Names prove nothing, so the
// session takes a lock, which only a connection to the same server sees.
func sameMySQL(ctx context.Context, d *DB, s *session, other *DB) (schema string, same bool) {
	if d.borrowed() || other.borrowed() {
		return "", false
	}
	const settings = "CONCAT_WS(' ', CURRENT_USER(), @@session.time_zone, @@session.sql_mode, " +
		"@@session.collation_connection, DATABASE() IS NULL)"
	lock := "'pivot " + rand.Text() + "'"
	var ours, theirs string
	var taken, seen bool
	err := s.conn.QueryRowContext(ctx, "SELECT GET_LOCK("+lock+", 0), COALESCE(DATABASE(), ''), "+settings).Scan(&taken, &schema, &ours)
	if err != nil {
		return "", false
	}
	err = other.Pool.QueryRowContext(ctx, "SELECT IS_USED_LOCK("+lock+") IS NOT NULL, "+settings).Scan(&seen, &theirs)
	err = errors.Join(err, s.exec(ctx, "DO RELEASE_LOCK("+lock+")"))
	return schema, err == nil && taken && seen && ours == theirs
}

// use moves a session to a MySQL database, or for "" back to its own.
func (s *session) use(ctx context.Context, schema string) error {
	if schema == s.schema {
		return nil
	}
	if s.home == "" {
		if err := s.conn.QueryRowContext(ctx, "SELECT DATABASE()").Scan(&s.home); err != nil {
			return err
		}
		s.undo = append(s.undo, "USE "+dialect.MySQL.Quote(s.home))
	}
	if err := s.exec(ctx, "USE "+dialect.MySQL.Quote(cmp.Or(schema, s.home))); err != nil {
		return err
	}
	s.schema = schema
	return nil
}
