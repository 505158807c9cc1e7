// Package sync carries an [olap.Source] over a WebSocket.
//
// [Dial] returns a client, which is a source itself. Its ping goroutine learns
// of new versions and reconnects, so taking a snapshot costs no round trip. Put
// a cache around it and most requests cost none either. A [Handler] is the other
// end. The protocol is described in docs/internals/protocol.md.
package sync
