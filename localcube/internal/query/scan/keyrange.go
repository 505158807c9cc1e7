package scan

// KeyRange returns the least and the greatest id in a key column of a segment of facts.
func (s *Segment) KeyRange(column int) (least, greatest int64) {
	if column >= s.keys {
		return 0, -1
	}
	return s.chunks[column].Min, s.chunks[column].Max
}
