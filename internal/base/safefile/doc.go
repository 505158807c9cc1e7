// Package safefile opens, compares and replaces the files that users name.
//
// [Replace] and [StartDraft] write a file so that a failure leaves its old
// content. [IsAmong] keeps a command from writing over its own input. A [Stamp]
// tells whether a file has changed, without reading it.
//
// [OpenOther] never opens a SQLite database behind SQLite's back. Closing any
// descriptor of a file drops all the POSIX locks that the process has on it.
// Another process then takes the database for unused, and may delete a write-ahead
// log that this one still commits to. SQLite knows which files it has locked, and
// puts off closing those. So a file that a user names is shown to SQLite first,
// and opened directly only if it is no database.
package safefile
