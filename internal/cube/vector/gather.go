package vector

// Gather returns the items at some indexes. A column that is absent (nil) stays so.
func Gather[T any](items []T, indexes []uint32) []T { return GatherInto(nil, items, indexes) }

// GatherInto is [Gather] into a buffer, if that is large enough. The buffer may be items if the indexes ascend.
func GatherInto[T any](buffer, items []T, indexes []uint32) []T {
	if items == nil {
		return nil
	}
	if buffer == nil || cap(buffer) < len(indexes) {
		buffer = make([]T, len(indexes))
	}
	buffer = buffer[:len(indexes)]
	for i, index := range indexes {
		buffer[i] = items[index]
	}
	return buffer
}

// Sequence returns the numbers from first up to end.
func Sequence(first, end int) []uint32 {
	numbers := make([]uint32, max(end-first, 0))
	for i := range numbers {
		numbers[i] = uint32(first + i)
	}
	return numbers
}

// Invert returns the index of each number in a permutation.
func Invert(permutation []uint32) []uint32 {
	indexes := make([]uint32, len(permutation))
	for i, number := range permutation {
		indexes[number] = uint32(i)
	}
	return indexes
}
