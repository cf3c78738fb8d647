package controller

import (
	"maps"
	"sync"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/wake"
)

// syncWaiters wakes a loop once when a Sync that the loop has read changes. So a wait ends as soon as its cause does,
// however distantly related that Sync is, and a loop that waits for nothing is not woken.
type syncWaiters struct {
	mu     sync.Mutex
	bySync map[object.Owner]map[wake.Signal]bool
}

// add registers a loop's signal. Call it before reading the Sync, or a change in between would be missed.
func (w *syncWaiters) add(key object.Owner, signal wake.Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bySync[key] == nil {
		w.bySync[key] = map[wake.Signal]bool{}
	}
	w.bySync[key][signal] = true
}

// hasOther reports whether any signal but the given one is registered for a Sync.
func (w *syncWaiters) hasOther(key object.Owner, own wake.Signal) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.bySync[key] {
		if signal != own {
			return true
		}
	}
	return false
}

func (w *syncWaiters) wake(changed object.Owner) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.bySync[changed] {
		signal.Raise()
	}
	delete(w.bySync, changed)
}

func (w *syncWaiters) remove(signal wake.Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.bySync, func(_ object.Owner, all map[wake.Signal]bool) bool {
		delete(all, signal)
		return len(all) == 0
	})
}
