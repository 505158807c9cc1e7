package provider_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

func openSQL(t *testing.T) *sql.DB {
	db := must(sql.Open("pivot", "testdata/shop.yaml"))
	t.Cleanup(func() { db.Close() })
	return db
}

func TestSQLColumnsAndValues(t *testing.T) {
	statement := must(openSQL(t).Prepare(`
		WITH MEMBER Measures.Big AS Measures.Units > @least
		SELECT {Measures.Amount, Measures.Units, Measures.Price, Measures.Big} ON 0, {Geo.Norway, Geo.Norway.Oslo} ON 1 FROM Sales`))
	defer statement.Close()
	rows := must(statement.Query(sql.Named("least", sql.NullInt64{Int64: 12, Valid: true})))
	defer rows.Close()
	var got []string
	for _, column := range must(rows.ColumnTypes()) {
		got = append(got, column.DatabaseTypeName())
	}
	for rows.Next() {
		row := make([]any, 6)
		if err := rows.Scan(&row[0], &row[1], &row[2], &row[3], &row[4], &row[5]); err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprintf("%#v", row)[len("[]interface {}"):])
	}
	const want = `TEXT TEXT DECIMAL BIGINT DOUBLE BOOLEAN {"Norway", interface {}(nil), "180", 18, ` +
		`10, true} {"Norway", "Oslo", "110", 11, 10, false}`
	if strings.Join(got, " ") != want || rows.Err() != nil {
		t.Errorf("got %s, %v", got, rows.Err())
	}
}

func TestSQLColumnOfNullsKeepsItsType(t *testing.T) {
	rows := must(openSQL(t).Query("SELECT {Measures.Amount, Measures.Units} ON 0 FROM Sales WHERE Date.[2024-01-01]"))
	defer rows.Close()
	types := must(rows.ColumnTypes())
	var amount, units any
	if !rows.Next() || rows.Scan(&amount, &units) != nil || amount != nil || units != nil {
		t.Errorf("got %v and %v, %v", amount, units, rows.Err())
	}
	if got := types[0].DatabaseTypeName() + " " + types[1].DatabaseTypeName(); got != "DECIMAL BIGINT" {
		t.Errorf("got %s", got)
	}
}

func TestSQLPoolIsOneSession(t *testing.T) {
	db := openSQL(t)
	db.SetMaxIdleConns(0)
	must(db.Exec("CREATE MEMBER Sales.Measures.Twice AS Measures.Units * 2"))
	held := must(db.Conn(t.Context()))
	defer held.Close()
	var twice int
	if err := db.QueryRow("SELECT Measures.Twice ON 0 FROM Sales").Scan(&twice); err != nil || twice != 56 {
		t.Errorf("got %d, %v", twice, err)
	}
}

func TestSQLRefusals(t *testing.T) {
	db := openSQL(t)
	if _, err := db.Begin(); !errors.Is(err, olap.ErrUnsupported) {
		t.Errorf("a transaction: %v", err)
	}
	if _, err := db.Exec(units, 1); !errors.Is(err, olap.ErrBadRequest) {
		t.Errorf("a parameter with no name: %v", err)
	}
	if _, err := db.Exec("SELECT ON"); !errors.Is(err, olap.ErrSyntax) {
		t.Errorf("a syntax error: %v", err)
	}
	if _, err := sql.Open("pivot", "shop.cub;Timout=1"); !errors.Is(err, olap.ErrBadRequest) {
		t.Errorf("a misspelt key: %v", err)
	}
}

func TestSQLCancellation(t *testing.T) {
	source := stuck{make(chan struct{})}
	conn := must(provider.OpenSource(t.Context(), source, provider.Config{}))
	defer conn.Close()
	db := sql.OpenDB(provider.NewConnector(conn))
	defer db.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-source.entered
		cancel()
	}()
	if err := db.QueryRowContext(ctx, units).Scan(new(int)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
