package dialect

import "fmt"

// This file has what it takes to group and add up facts where they are.

// Groups reports whether the rest of this file is known for d.
func (d Dialect) Groups() bool { return d == SQLite || d == Postgres || d == MySQL || d == Trino }

// Bytewise makes text compare by its bytes, whatever its collation.
func (d Dialect) Bytewise(text string) string {
	switch d {
	case SQLite:
		return "CAST(" + text + " AS TEXT) COLLATE BINARY"
	case Postgres:
		return "CAST(" + text + ` AS text) COLLATE "C"`
	case MySQL:
		return "CAST(CONVERT(" + text + " USING utf8mb4) AS BINARY)"
	default:
		return text
	}
}

// Folded gives ASCII text in capitals and without trailing blanks, to compare byte for byte.
func (d Dialect) Folded(text string) string {
	if d == MySQL { // whose bytes have no case
		return d.Bytewise("UPPER(RTRIM(CONVERT(" + text + " USING utf8mb4)))")
	}
	return "UPPER(RTRIM(" + d.Bytewise(text) + "))"
}

// BeyondASCII is a condition that holds at least where text has a character that is not ASCII.
func (d Dialect) BeyondASCII(text string) string {
	pattern := map[Dialect]string{
		SQLite:   "length(CAST(%s AS BLOB)) <> length(%[1]s)",
		Postgres: "octet_length(convert_to(CAST(%s AS text), 'UTF8')) <> length(CAST(%[1]s AS text))",
		MySQL:    "LENGTH(CONVERT(%s USING utf8mb4)) <> CHAR_LENGTH(%[1]s)",
		Trino:    "length(to_utf8(CAST(%s AS varchar))) <> length(CAST(%[1]s AS varchar))",
	}[d]
	return fmt.Sprintf(pattern, text)
}

// LookUp gives, in hexadecimal, the entry of a table at an index from 0. The
// table is ASCII without quotes or backslashes, and has width bytes an entry.
// It goes as bytes, since finding a place in text takes a walk from its start.
func (d Dialect) LookUp(table string, index string, width int) string {
	pattern := map[Dialect]string{
		SQLite:   "hex(substr(CAST('%s' AS BLOB), %s * %d + 1, %[3]d))",
		Postgres: "encode(substr(CAST('%s' AS bytea), CAST(%s * %d + 1 AS integer), %[3]d), 'hex')",
		MySQL:    "HEX(SUBSTR(_binary '%s', %s * %d + 1, %[3]d))",
		Trino:    "to_hex(substr(to_utf8('%s'), %s * %d + 1, %[3]d))",
	}[d]
	return fmt.Sprintf(pattern, table, index, width)
}

// Wide makes an integer one of at least 64 bits, with a sign.
func (d Dialect) Wide(integer string) string {
	if d == MySQL {
		return "CAST(" + integer + " AS SIGNED)"
	}
	return "CAST(" + integer + " AS bigint)"
}

// Double makes a number a float of 64 bits. One that is spelled goes through
// text, so that 1.1 in 32 bits stays 1.1.
func (d Dialect) Double(number string, spelled bool) string {
	text := map[Dialect]string{SQLite: "TEXT", Postgres: "text", MySQL: "CHAR", Trino: "varchar"}[d]
	if spelled {
		number = "CAST(" + number + " AS " + text + ")"
	}
	if d == MySQL { // which has a cast to DOUBLE only in late versions
		return "(" + number + " + 0e0)"
	}
	return "CAST(" + number + " AS double precision)"
}
