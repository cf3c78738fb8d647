package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// asSourceError marks an error that leaves a Sync with no source.
// Drift is still repaired then, as it is while a git server is down.
// A Sync has no source once it loses its git Secret, its Secret of signing keys or its parent. It then reports
// SourceFailed. Losing the Secret of its kubeConfig is no such error, and stops the Sync.
func asSourceError(err error) error {
	if err == nil || errors.Is(err, errSecretNotRead) {
		return err
	}
	return spec.SourceError{Err: err}
}

// setSourceError cuts the loop off from its source. A nil error gives the source back.
// The loop is not restarted, since it would lose the values of the rendered Secrets.
func (in *instance) setSourceError(err error) {
	in.mu.Lock()
	changed := fmt.Sprint(in.sourceErr) != fmt.Sprint(err)
	in.sourceErr = err
	in.mu.Unlock()
	if changed {
		in.sourceChanged()
	}
}

func (in *instance) sourceError() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.sourceErr
}

// guardedSource reads from an instance's subscription. While the instance has a source error, it returns that error.
type guardedSource struct{ in *instance }

func (g guardedSource) Latest(ctx context.Context) (source.Revision, error) {
	if err := g.in.sourceError(); err != nil {
		return source.Revision{}, err
	}
	return g.in.source.Latest(ctx)
}

func (g guardedSource) At(ctx context.Context, commit string) (source.Revision, error) {
	if err := g.in.sourceError(); err != nil {
		return source.Revision{}, err
	}
	return g.in.source.At(ctx, commit)
}

func (g guardedSource) Accepted(ctx context.Context, commit string) (source.Revision, error) {
	if err := g.in.sourceError(); err != nil {
		return source.Revision{}, err
	}
	return g.in.source.Accepted(ctx, commit)
}

// Close does nothing, since the instance closes the subscription.
func (guardedSource) Close() error { return nil }
