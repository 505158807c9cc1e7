// Package scripttest has only tests. They fill small random cubes pass by pass,
// by the rules that docs/guides/scripts.md gives and with no code of the
// engine's, and compare every cell with the engine's: in a file, over both
// protocols, under subselects and roles, and in saved copies.
//
// A quick share runs by default. For more:
//
//	go test ./internal/engine/scripttest -scripts 10000 -timeout 2h
package scripttest
