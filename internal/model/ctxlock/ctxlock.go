// Package ctxlock has a mutex for work that may take long, such as a request that several syncs share.
package ctxlock

import (
	"context"
	"sync"
)

// Mutex is a lock whose waiters give up when their context ends. The zero value is unlocked.
type Mutex struct {
	once sync.Once
	held chan struct{}
}

// Lock waits for the lock. After an error, the caller does not hold it.
func (m *Mutex) Lock(ctx context.Context) error {
	m.once.Do(func() { m.held = make(chan struct{}, 1) })
	select {
	case m.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Unlock frees the lock.
func (m *Mutex) Unlock() { <-m.held }
