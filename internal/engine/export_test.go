package engine

// NewExhaustiveSession returns a session that takes no short cut.
func NewExhaustiveSession(options Options) *Session {
	s := NewSession(options)
	s.exhaustive = true
	return s
}

// NewEagerSession returns a session that takes blocks even for the smallest sets.
func NewEagerSession(options Options) *Session {
	s := NewSession(options)
	s.eager = true
	return s
}

// NewWatchfulSession returns a session that calls its context's Err wherever it could be cancelled.
func NewWatchfulSession(options Options) *Session {
	s := NewSession(options)
	s.watchful = true
	return s
}
