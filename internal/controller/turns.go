package controller

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// startsAtOnce is how many of a namespace's Syncs start together. More would finish no sooner, and hold more memory.
	startsAtOnce = 16
	// maxTurn is how long a Sync that has not settled keeps the next from starting.
	maxTurn = time.Second
)

// startTurns spreads out the starts of many loops. Each namespace has its own queue, so that a tenant delays only
// itself. The zero value is ready to use.
type startTurns struct {
	mu          sync.Mutex
	byNamespace map[string]*turnQueue
}

type turnQueue struct {
	free *semaphore.Weighted
	// users counts those who have a turn, or wait for one.
	users int
}

// await returns when it is the caller's turn, or ctx has ended. The turn lasts until end is called, or for maxTurn.
func (t *startTurns) await(ctx context.Context, namespace string) (end func()) {
	queue := t.join(namespace)
	if queue.free.Acquire(ctx, 1) != nil {
		t.leave(namespace)
		return func() {}
	}
	end = sync.OnceFunc(func() {
		queue.free.Release(1)
		t.leave(namespace)
	})
	time.AfterFunc(maxTurn, end)
	return end
}

func (t *startTurns) join(namespace string) *turnQueue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byNamespace == nil {
		t.byNamespace = map[string]*turnQueue{}
	}
	if t.byNamespace[namespace] == nil {
		t.byNamespace[namespace] = &turnQueue{free: semaphore.NewWeighted(startsAtOnce)}
	}
	t.byNamespace[namespace].users++
	return t.byNamespace[namespace]
}

func (t *startTurns) leave(namespace string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byNamespace[namespace].users--
	if t.byNamespace[namespace].users == 0 {
		delete(t.byNamespace, namespace)
	}
}
