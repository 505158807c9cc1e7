// Package doorbench has only a benchmark, which times each feature through each interface.
package doorbench
