package reader

import "sync"

// lazy is a value that is made when it is first needed. A failure is not kept.
type lazy[T any] struct {
	mu    sync.Mutex
	made  bool
	value T
}

func (l *lazy[T]) get(create func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made {
		value, err := create()
		if err != nil {
			return value, err
		}
		l.value = value
		l.made = true
	}
	return l.value, nil
}

// memo is a lazy value for each key.
type memo[K comparable, T any] struct {
	mu     sync.Mutex
	values map[K]*lazy[T]
}

func (m *memo[K, T]) get(key K, create func() (T, error)) (T, error) {
	m.mu.Lock()
	l := m.values[key]
	if l == nil {
		if m.values == nil {
			m.values = map[K]*lazy[T]{}
		}
		l = &lazy[T]{}
		m.values[key] = l
	}
	m.mu.Unlock()
	return l.get(create)
}
