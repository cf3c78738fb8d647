package controller

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func TestAQueueOfStartsDelaysOnlyItsOwnNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns startTurns
		var ends []func()
		for range startsAtOnce {
			ends = append(ends, turns.await(t.Context(), "busy"))
		}
		began := time.Now()
		turns.await(t.Context(), "other")()
		ends[0]()
		ends[0]() // a second call frees no second turn
		turns.await(t.Context(), "busy")
		if waited := time.Since(began); waited != 0 {
			t.Errorf("free turns took %s", waited)
		}

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		turns.await(cancelled, "busy")()
		turns.await(t.Context(), "busy")()
		if waited := time.Since(began); waited != maxTurn {
			t.Errorf("behind Syncs that never settle, a turn took %s", waited)
		}
		synctest.Wait()
		if len(turns.byNamespace) > 0 {
			t.Errorf("idle queues are kept: %v", turns.byNamespace)
		}
	})
}

func TestADeferredWakeComesOnceAndAtOnceIfHurried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var deferred deferredWakes
		var awaited, other atomic.Int32
		deferred.add(object.Owner{Name: "awaited"}, time.Second, func() { awaited.Add(1) })
		deferred.add(object.Owner{Name: "other"}, time.Second, func() { other.Add(1) })
		deferred.hurry(object.Owner{Name: "awaited"})
		deferred.hurry(object.Owner{Name: "unknown"})
		synctest.Wait()
		if awaited.Load() != 1 || other.Load() != 0 {
			t.Errorf("after the hurry there were %d and %d wakes", awaited.Load(), other.Load())
		}
		time.Sleep(2 * time.Second)
		if awaited.Load() != 1 || other.Load() != 1 || len(deferred.bySync) > 0 {
			t.Errorf("in the end there were %d and %d wakes, and %d are kept", awaited.Load(), other.Load(), len(deferred.bySync))
		}
	})
}
