// Package filetest holds the tests that build and refresh cubes from files
// which change, come twice, or are the parts of one table.
package filetest
