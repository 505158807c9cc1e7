package sqldb

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// Kind is a family of database types whose values are read alike.
type Kind uint8

// The kinds.
const (
	Other Kind = iota // known by its values alone
	Text
	Padded
	Integer
	Numeric
	Float
	Single
	Boolean
	Bits
	Date
	Instant // a point in time, which is read in UTC
	Clock
	Binary
	GUID
)

// KindOf returns the family of a column's type.
func KindOf(d dialect.Dialect, c *sql.ColumnType) Kind {
	name, _, _ := strings.Cut(strings.ToUpper(c.DatabaseTypeName()), "(")
	if d == dialect.SQLite { // where any column may hold any value
		if strings.HasPrefix(name, "BOOL") {
			return Boolean
		}
		return Other
	}
	switch strings.TrimPrefix(name, "UNSIGNED ") {
	case "INT", "INT2", "INT4", "INT8", "INTEGER", "TINYINT", "SMALLINT", "MEDIUMINT", "BIGINT", "YEAR", "OID":
		if name == "UNSIGNED BIGINT" {
			return Numeric
		}
		return Integer
	case "NUMERIC", "DECIMAL", "MONEY", "SMALLMONEY", "NUMBER":
		return Numeric
	case "FLOAT8", "DOUBLE", "DOUBLE PRECISION":
		return Float
	case "FLOAT":
		if d == dialect.MySQL {
			return Single
		}
		return Float
	case "FLOAT4", "REAL":
		return Single
	case "BOOL", "BOOLEAN":
		return Boolean
	case "BIT":
		switch d {
		case dialect.MySQL:
			return Bits
		case dialect.SQLServer:
			return Boolean
		}
		return Text
	case "DATE", "TIMESTAMP", "DATETIME", "DATETIME2", "SMALLDATETIME":
		return Date
	case "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE", "DATETIMEOFFSET":
		return Instant
	case "TIME", "TIME WITH TIME ZONE":
		return Clock
	case "CHAR", "BPCHAR", "NCHAR":
		return Padded
	case "BYTEA", "BINARY", "VARBINARY", "BLOB", "TINYBLOB", "MEDIUMBLOB", "LONGBLOB", "IMAGE", "GEOMETRY":
		return Binary
	case "UNIQUEIDENTIFIER":
		return GUID
	case "", "NULL", "UNKNOWN", "790": // the last is PostgreSQL's money, spelled as its locale has it
		return Other
	}
	if d == dialect.Standard && !strings.Contains(name, "CHAR") {
		return Other
	}
	return Text
}

// Declared returns a column with the type that its database promises, which may be none.
func Declared(d dialect.Dialect, c *sql.ColumnType) source.Column {
	column := source.Column{Name: c.Name()}
	switch KindOf(d, c) {
	case Other:
	case Integer, Bits:
		column.Type = olap.Integer
	case Numeric:
		if precision, scale, ok := c.DecimalSize(); ok && precision > 0 && precision <= 65 {
			column = typing.DecimalColumn(int(scale))
			column.Name = c.Name()
		}
	case Float, Single:
		column.Type = olap.Float
	case Boolean:
		column.Type = olap.Boolean
	case Date, Instant:
		column.Type = olap.Date
	default:
		column.Type = olap.Text
	}
	return column
}

// cell receives one column of a result.
type cell struct {
	kind  Kind
	value *olap.Value
}

// Scan implements [sql.Scanner].
func (c cell) Scan(v any) (err error) {
	switch v := v.(type) {
	case []byte:
		*c.value = c.fromText(string(v))
	case string:
		*c.value = c.fromText(v)
	case time.Time:
		*c.value = c.fromTime(v)
	case float64:
		if c.kind == Single {
			v = typing.Widen(float32(v))
		}
		*c.value = olap.FloatValue(v)
	default:
		if *c.value, err = typing.GoValue(v); err != nil && c.kind == Text { // an array, a map or a row
			*c.value = olap.TextValue(fmt.Sprint(v))
			err = nil
		}
	}
	return err
}

func (c cell) fromTime(t time.Time) olap.Value {
	switch c.kind {
	case Clock:
		return olap.TextValue(t.Format("15:04:05.999999"))
	case Instant:
		t = t.UTC()
	default:
	}
	return olap.DateValue(t)
}

func (c cell) fromText(s string) olap.Value {
	switch c.kind {
	case Numeric, Integer:
		return typing.Exact(s)
	case Float, Single:
		if v, err := valuetext.Parse(olap.Float, s); err == nil {
			return v
		}
	case Date:
		if strings.HasPrefix(s, "0000-00-00") { // MySQL's way to say none
			return olap.Value{}
		}
		if v, err := valuetext.Parse(olap.Date, s); err == nil {
			return v
		}
	case Padded:
		s = strings.TrimRight(s, " ")
	case Bits:
		var n int64
		for _, b := range []byte(s) {
			n = n<<8 | int64(b)
		}
		return olap.IntValue(n)
	case GUID:
		if b := []byte(s); len(b) == 16 { // the first three groups come low byte first
			s = fmt.Sprintf("%x-%x-%x-%x-%x", []byte{b[3], b[2], b[1], b[0]}, []byte{b[5], b[4]}, []byte{b[7], b[6]}, b[8:10], b[10:])
		}
	case Binary:
		s = hex.EncodeToString([]byte(s))
	case Other:
		if !utf8.ValidString(s) {
			s = hex.EncodeToString([]byte(s))
		}
	default:
	}
	return olap.TextValue(s)
}
