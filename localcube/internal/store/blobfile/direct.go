package blobfile

/*
// These are SQLite's, which go-sqlite3 links into the program.
typedef struct sqlite3 sqlite3;
typedef struct sqlite3_blob sqlite3_blob;
int sqlite3_blob_open(sqlite3*, const char*, const char*, const char*, long long, int, sqlite3_blob**);
int sqlite3_blob_bytes(sqlite3_blob*);
int sqlite3_blob_read(sqlite3_blob*, void*, int, int);
int sqlite3_blob_close(sqlite3_blob*);

static int read_blob(void *db, long long id, void *into, int size) {
	sqlite3_blob *blob = 0;
	int done = sqlite3_blob_open(db, "main", "blob", "data", id, 0, &blob) == 0 &&
		sqlite3_blob_bytes(blob) == size &&
		sqlite3_blob_read(blob, into, size, 0) == 0;
	return sqlite3_blob_close(blob) == 0 && done;
}
*/
import "C"

import (
	"reflect"
	"unsafe"
)

// readDirectly fills a buffer with a blob of just that size, and reports whether it could. If not, [readBlob] tells why.
//
// A query has SQLite gather the blob in memory of its own, which go-sqlite3 then copies to a new slice. In a fresh
// process, the page faults of those slices cost more than the scan. SQLite's incremental blob I/O reads from the
// file straight into the buffer, but go-sqlite3 does not offer it. A memory map would be as fast, and would crash
// the process if the file were cut short.
func readDirectly(c *conn, id int64, into []byte) bool {
	db := handleOf(c)
	if db == nil || len(into) == 0 || len(into) > MaxBlob {
		return false
	}
	return C.read_blob(db, C.longlong(id), unsafe.Pointer(&into[0]), C.int(len(into))) != 0
}

// handleOf returns SQLite's own handle of a connection, or nil if a later go-sqlite3 keeps it elsewhere.
func handleOf(c *conn) unsafe.Pointer {
	field := reflect.ValueOf(c.db).Elem().FieldByName("db")
	if field.Kind() != reflect.Pointer || field.Type().Elem().Name() != "_Ctype_struct_sqlite3" {
		return nil
	}
	return field.UnsafePointer()
}
