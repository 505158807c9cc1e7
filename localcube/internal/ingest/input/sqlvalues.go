package input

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

// sqlKind is a family of database types whose values are read alike.
type sqlKind uint8

const (
	sqlOther sqlKind = iota // known by its values alone
	sqlText
	sqlPadded
	sqlInteger
	sqlNumeric
	sqlFloat
	sqlSingle
	sqlBoolean
	sqlBits
	sqlDate
	sqlInstant // a point in time, which is read in UTC
	sqlClock
	sqlBinary
	sqlGUID
)

// widestDeclared is the most decimal places that are taken on a database's
// word. Wider types are catch-alls, and their values tell more.
const widestDeclared = 6

// DecimalColumn returns the type of a column that declares so many decimal
// places, which is Empty where its values are to decide.
func DecimalColumn(scale int) source.Column {
	if scale < 1 || scale > widestDeclared {
		return source.Column{}
	}
	return source.Column{Type: olap.Decimal, Scale: uint8(scale)}
}

func kindOfColumn(d dialect.Dialect, c *sql.ColumnType) sqlKind {
	name, _, _ := strings.Cut(strings.ToUpper(c.DatabaseTypeName()), "(")
	if d == dialect.SQLite { // where any column may hold any value
		if strings.HasPrefix(name, "BOOL") {
			return sqlBoolean
		}
		return sqlOther
	}
	switch strings.TrimPrefix(name, "UNSIGNED ") {
	case "INT", "INT2", "INT4", "INT8", "INTEGER", "TINYINT", "SMALLINT", "MEDIUMINT", "BIGINT", "YEAR", "OID":
		return choose(name == "UNSIGNED BIGINT", sqlNumeric, sqlInteger)
	case "NUMERIC", "DECIMAL", "MONEY", "SMALLMONEY", "NUMBER":
		return sqlNumeric
	case "FLOAT8", "DOUBLE", "DOUBLE PRECISION":
		return sqlFloat
	case "FLOAT":
		return choose(d == dialect.MySQL, sqlSingle, sqlFloat)
	case "FLOAT4", "REAL":
		return sqlSingle
	case "BOOL", "BOOLEAN":
		return sqlBoolean
	case "BIT":
		return choose(d == dialect.MySQL, sqlBits, choose(d == dialect.SQLServer, sqlBoolean, sqlText))
	case "DATE", "TIMESTAMP", "DATETIME", "DATETIME2", "SMALLDATETIME":
		return sqlDate
	case "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE", "DATETIMEOFFSET":
		return sqlInstant
	case "TIME", "TIME WITH TIME ZONE":
		return sqlClock
	case "CHAR", "BPCHAR", "NCHAR":
		return sqlPadded
	case "BYTEA", "BINARY", "VARBINARY", "BLOB", "TINYBLOB", "MEDIUMBLOB", "LONGBLOB", "IMAGE", "GEOMETRY":
		return sqlBinary
	case "UNIQUEIDENTIFIER":
		return sqlGUID
	case "", "NULL", "UNKNOWN", "790": // the last is PostgreSQL's money, spelled as its locale has it
		return sqlOther
	}
	return choose(d == dialect.Standard && !strings.Contains(name, "CHAR"), sqlOther, sqlText)
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func declaredColumn(d dialect.Dialect, c *sql.ColumnType) source.Column {
	column := source.Column{Name: c.Name()}
	switch kindOfColumn(d, c) {
	case sqlOther:
	case sqlInteger, sqlBits:
		column.Type = olap.Integer
	case sqlNumeric:
		if precision, scale, ok := c.DecimalSize(); ok && precision > 0 && precision <= 65 {
			column = DecimalColumn(int(scale))
			column.Name = c.Name()
		}
	case sqlFloat, sqlSingle:
		column.Type = olap.Float
	case sqlBoolean:
		column.Type = olap.Boolean
	case sqlDate, sqlInstant:
		column.Type = olap.Date
	default:
		column.Type = olap.Text
	}
	return column
}

// cell receives one column of a result.
type cell struct {
	kind  sqlKind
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
		if c.kind == sqlSingle {
			v = Widen(float32(v))
		}
		*c.value = olap.FloatValue(v)
	default:
		if *c.value, err = goValue(v); err != nil && c.kind == sqlText { // an array, a map or a row
			*c.value, err = olap.TextValue(fmt.Sprint(v)), nil
		}
	}
	return err
}

func (c cell) fromTime(t time.Time) olap.Value {
	switch c.kind {
	case sqlClock:
		return olap.TextValue(t.Format("15:04:05.999999"))
	case sqlInstant:
		t = t.UTC()
	default:
	}
	return olap.DateValue(t)
}

func (c cell) fromText(s string) olap.Value {
	switch c.kind {
	case sqlNumeric, sqlInteger:
		return typing.Exact(s)
	case sqlFloat, sqlSingle:
		if v, err := valuetext.Parse(olap.Float, s); err == nil {
			return v
		}
	case sqlDate:
		if strings.HasPrefix(s, "0000-00-00") { // MySQL's way to say none
			return olap.Value{}
		}
		if v, err := valuetext.Parse(olap.Date, s); err == nil {
			return v
		}
	case sqlPadded:
		s = strings.TrimRight(s, " ")
	case sqlBits:
		var n int64
		for _, b := range []byte(s) {
			n = n<<8 | int64(b)
		}
		return olap.IntValue(n)
	case sqlGUID:
		if b := []byte(s); len(b) == 16 { // the first three groups come low byte first
			s = fmt.Sprintf("%x-%x-%x-%x-%x", []byte{b[3], b[2], b[1], b[0]}, []byte{b[5], b[4]}, []byte{b[7], b[6]}, b[8:10], b[10:])
		}
	case sqlBinary:
		s = hex.EncodeToString([]byte(s))
	case sqlOther:
		if !utf8.ValidString(s) {
			s = hex.EncodeToString([]byte(s))
		}
	default:
	}
	return olap.TextValue(s)
}

// convert gives a single value the type of a format, and reports whether it has it.
func convert(v olap.Value, f typing.Format) (olap.Value, bool) {
	if v.IsEmpty() {
		return v, true
	}
	if f.Type == olap.Text {
		return olap.TextValue(v.String()), true
	}
	var bits int64
	var ok bool
	if v.Type() == olap.Text {
		bits, ok = f.Parse([]byte(strings.TrimSpace(v.String())))
	} else {
		bits, ok = f.Convert(v)
	}
	return valueOf(f.Type, bits, f.Scale), ok
}
