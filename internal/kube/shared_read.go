package kube

import (
	"context"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/ctxlock"
)

// sharedRead lets one request serve all who were waiting when it began. So each gets an answer that is as new as its
// own would be. The zero value is ready to use.
type sharedRead[T any] struct {
	lock    ctxlock.Mutex
	value   T
	beganAt time.Time
}

// get returns the result of a call of read that began after askedAt. An error is not shared.
func (s *sharedRead[T]) get(ctx context.Context, askedAt time.Time, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	var none T
	if err := s.lock.Lock(ctx); err != nil {
		return none, err
	}
	defer s.lock.Unlock()
	if s.beganAt.After(askedAt) {
		return s.value, nil
	}
	beganAt := time.Now()
	value, err := read(ctx)
	if err != nil {
		return none, err
	}
	s.value, s.beganAt = value, beganAt
	return value, nil
}
