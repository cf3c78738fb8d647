package reconcile

import (
	"cmp"
	"context"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// fetcher holds a copy of what one fetch needs, so that the fetch can run concurrently with the loop.
type fetcher struct {
	Options
	key      object.Key
	last     *candidate
	store    inputs.Store
	renders  *revision.Cache
	progress *fetchProgress
	// isRequested says that someone has asked for this fetch.
	isRequested bool
	// acceptedCommit is the accepted commit, if its policy or some of its Secrets' values are missing.
	acceptedCommit string
	// recordedFiles are the files that the record's objects came from. It is set only if the source may be a work tree.
	recordedFiles []string
}

// fetchIfDue starts a fetch on a new goroutine. Its result arrives on l.fetched.
func (l *loop) fetchIfDue(ctx context.Context, now time.Time) {
	if l.mode == deleting || l.fetches.isFetching {
		return
	}
	if !l.fetches.isDue(now) {
		l.wakeAt(l.fetches.dueAt)
		return
	}
	newest := l.intake.newest
	requests := requestTokens{reconcileAt: l.requests.ReconcileAt, requestedAt: l.triggers.RequestedAt}
	l.fetchProgress = &fetchProgress{began: now, onChange: l.wakes.Raise}
	f := fetcher{
		Options:     l.Options,
		key:         l.state.Key,
		last:        newest,
		store:       l.store,
		renders:     &l.renderCache,
		progress:    l.fetchProgress,
		isRequested: requests != l.fetches.handled || (newest != nil && newest.staleness == isRenderedAgain),
	}
	found := &candidate{requests: requests, acceptedInputs: l.state.Record.Accepted.Inputs, wasRefreshed: f.isRequested}
	f.RenderEnv = l.renderEnvironment(found, now)
	if l.needsAcceptedRender() {
		f.acceptedCommit = l.state.Record.Accepted.Commit
	}
	if newest == nil || newest.revision.Kind == source.OnDisk {
		f.recordedFiles = l.state.Record.Files()
	}
	l.fetches.start(now, l.Interval)
	go func() { l.fetched <- f.fetch(ctx, found) }()
}

func (f fetcher) fetch(ctx context.Context, found *candidate) *candidate {
	found.platformDigest = cueload.DigestFolder(f.Platform)
	found.renderInputs, found.sourceErr = inputs.Gather(ctx, f.Rendering, f.store, f.RenderEnv)
	if found.sourceErr != nil {
		return found
	}
	found.renderInputsDigest = found.renderInputs.Digest(f.key)
	found.revision, found.sourceErr = f.Source.Latest(ctx)
	if found.sourceErr == nil {
		if err := f.render(ctx, found); err != nil {
			return &candidate{sourceErr: err, requests: found.requests, wasRefreshed: found.wasRefreshed}
		}
	}
	if f.acceptedCommit != "" && f.acceptedCommit != found.revision.Commit() {
		found.acceptedRender = f.renderAccepted(ctx, found.renderInputs)
	}
	return found
}

// render sets the candidate's renderResult. It returns only errors that are worth a retry.
// An error in the revision itself goes into renderErr.
func (f fetcher) render(ctx context.Context, found *candidate) error {
	if f.canReuseLastRender(found) {
		found.renderResult = f.last.renderResult
		return nil
	}
	f.progress.startRender(cmp.Or(found.revision.Name(), f.URL))
	ctx = revision.WithQueueObserver(ctx, f.progress.setQueued)
	reader := f.renders.Reader(f.Read, found.renderInputsDigest)
	request := f.renderRequest(found.revision)
	request.Refresh = f.isRequested
	found.rendered, found.remoteUse, found.renderErr = found.renderInputs.Read(ctx, reader, request)
	if found.renderErr != nil && !isRejection(found.renderErr) {
		return found.renderErr
	}
	if found.hasSamePolicyAs(f.last) {
		// Reuse the loaded policy: if it runs in this process, it has cached its evaluations.
		found.rendered.Policy = f.last.rendered.Policy
	}
	if found.renderErr == nil && ctx.Err() == nil {
		found.footprint = f.renders.Footprint()
		f.publish(found)
	}
	if found.revision.Kind != source.OnDisk {
		found.computeDigest(f.key, f.last)
		return nil
	}
	found.rendered.NoteIgnored(found.revision.Files, f.recordedFiles)
	found.computeDigest(f.key, f.last)
	found.revision.Digest = source.Digest{Algorithm: "digest", Hex: found.contentDigest}
	return nil
}

// publish saves the other syncs from rendering our folder when they prune.
func (f fetcher) publish(found *candidate) {
	f.Neighbors.Publish(f.Sync, neighbors.Render{
		Path:      f.Path,
		Settings:  found.renderInputs.Public(),
		Commit:    found.revision.Commit(),
		Rendered:  found.rendered,
		Footprint: found.footprint,
		Use:       found.remoteUse,
	})
}

// renderAccepted renders the accepted commit again. It returns nil if the source cannot provide that commit.
func (f fetcher) renderAccepted(ctx context.Context, renderInputs inputs.Gathered) *revision.Rendered {
	accepted, err := f.Source.Accepted(ctx, f.acceptedCommit)
	if err != nil {
		return nil
	}
	rendered, _, _ := renderInputs.Read(ctx, f.Read, f.renderRequest(accepted)) // a failed render just has no values
	return &rendered
}

func (f fetcher) renderRequest(of source.Revision) revision.Request {
	return revision.Request{Files: of.Files, Path: f.Path, Platform: f.Platform}
}

// canReuseLastRender reports whether rendering the candidate would give the same result as the last render.
func (f fetcher) canReuseLastRender(found *candidate) bool {
	last := f.last
	if last == nil || found.revision.Kind == source.OnDisk {
		return false
	}
	hasSameInputs := found.revision.Digest == last.revision.Digest &&
		found.platformDigest == last.platformDigest &&
		found.renderInputsDigest == last.renderInputsDigest
	if !hasSameInputs {
		return false
	}
	if last.remoteUse == inputs.Pinned {
		return !f.isRequested // a pinned chart or base is fetched again only on request
	}
	return last.remoteUse == inputs.Unused
}
