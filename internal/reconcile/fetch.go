package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// fetcher holds a copy of what one fetch needs, so that the fetch can run concurrently with the loop.
type fetcher struct {
	Options
	key   object.Key
	last  *candidate
	store inputs.Store
	// renders is nil for a side fetch.
	renders  *revision.Cache
	progress *fetchProgress
	// wanted names the revision, or is "" for the newest. refusal is why it may not be fetched.
	wanted                         string
	refusal                        error
	enforcedCommit, enforcedBranch string
	remedies                       map[object.ID]release.Remedy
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
	newest, lock := l.intake.newest, l.chooser.Lock
	f, found := l.newFetcher(lock.Revision, lock.Cause == status.RolledBack, now)
	f.last, f.store, f.renders = newest, l.store, &l.renderCache
	f.isRequested = found.requests != l.fetches.handled || (newest != nil && newest.staleness == isRenderedAgain)
	found.wasRefreshed = f.isRequested
	if lock.IsAutomatic || !lock.IsOwn() {
		f.refusal = nil // no request has named the revision
	}
	if l.needsAcceptedRender() {
		f.acceptedCommit = l.state.Record.Accepted.Commit
	}
	if newest == nil || newest.revision.Kind == source.OnDisk {
		f.recordedFiles = l.state.Record.Files()
	}
	l.fetchProgress = f.progress
	l.chooser.other.isDue = true
	ctx = l.fetches.start(ctx, now, l.Interval)
	go func() { l.fetched <- f.fetch(ctx, found) }()
}

// newFetcher prepares the fetch of a revision, or of the newest if wanted is "". It uses no cache of renders.
func (l *loop) newFetcher(wanted string, isRollback bool, now time.Time) (fetcher, *candidate) {
	f := fetcher{
		Options:        l.Options,
		key:            l.state.Key,
		progress:       &fetchProgress{began: now, onChange: l.wakes.Raise},
		wanted:         wanted,
		enforcedCommit: l.state.Record.Accepted.Commit,
		enforcedBranch: l.state.Record.Accepted.Origin.Branch,
		remedies:       l.state.Remedies,
	}
	found := &candidate{
		requests:       requestTokens{reconcileAt: l.requests.ReconcileAt, requestedAt: l.triggers.RequestedAt},
		acceptedInputs: l.state.Record.Accepted.Inputs,
		choice:         l.chooser.number,
	}
	f.RenderEnv = l.renderEnvironment(found, now)
	if isRollback {
		f.RenderEnv.Cluster = f.RenderEnv.Cluster.ForRollback()
		f.refusal = l.checkRollbackTarget(wanted)
	}
	return f, found
}

func (f fetcher) fetch(ctx context.Context, found *candidate) *candidate {
	found.platformDigest = cueload.DigestFolder(f.Platform)
	found.renderInputs, found.sourceErr = inputs.Gather(ctx, f.Rendering, f.store, f.RenderEnv)
	if found.sourceErr != nil {
		return found
	}
	found.renderInputsDigest = found.renderInputs.Digest(f.key)
	found.revision, found.sourceErr = f.fetchWanted(ctx)
	if found.sourceErr == nil {
		if err := f.render(ctx, found); err != nil {
			return &candidate{
				sourceErr: err, requests: found.requests, wasRefreshed: found.wasRefreshed,
				acceptedInputs: found.acceptedInputs, choice: found.choice,
			}
		}
	}
	if f.acceptedCommit != "" && f.acceptedCommit != found.revision.Commit() {
		found.acceptedRender = f.renderAccepted(ctx, found.renderInputs)
	}
	return found
}

func (f fetcher) fetchWanted(ctx context.Context) (source.Revision, error) {
	switch {
	case f.refusal != nil:
		return source.Revision{}, f.refusal
	case f.wanted == "":
		return f.Source.Latest(ctx)
	}
	return f.fetchNamed(ctx, f.wanted)
}

// fetchNamed returns a revision by its name, from the cache if it can. It verifies any but the one that is enforced.
func (f fetcher) fetchNamed(ctx context.Context, name string) (source.Revision, error) {
	commit := source.CommitOfName(name)
	if commit == "" {
		return source.Revision{}, errors.New(name + " was read from a folder on disk, which keeps no earlier state")
	}
	get := f.Source.At
	if commit == f.enforcedCommit {
		get = f.Source.Accepted
	}
	found, err := get(ctx, commit)
	if err != nil {
		return source.Revision{}, fmt.Errorf("the commit %s cannot be had: %w", commit, err)
	}
	if ref := source.RefOfName(name); ref != "" {
		found.Kind, found.Ref = f.RefKind(f.enforcedBranch), ref
	}
	return found, nil
}

// readReplacements renders each HelmRelease that has failed from the revision at which it was last healthy.
func (f fetcher) readReplacements(ctx context.Context, renderInputs inputs.Gathered) map[object.ID]inputs.Replacement {
	replacements := map[object.ID]inputs.Replacement{}
	for wrapper, remedy := range f.remedies {
		if remedy.FailedDigest == "" {
			continue
		}
		healthy, err := f.fetchNamed(ctx, remedy.HealthyRevision)
		replacement := inputs.Replacement{Err: err}
		if err == nil {
			replacement = renderInputs.ReadReplacement(ctx, f.Read, f.renderRequest(healthy), wrapper)
		}
		replacement.FailedDigest = remedy.FailedDigest
		replacements[wrapper] = replacement
	}
	return replacements
}

func (f fetcher) digestFailedReleases() string {
	var digests []string
	for _, remedy := range f.remedies {
		if remedy.FailedDigest != "" {
			digests = append(digests, remedy.FailedDigest)
		}
	}
	slices.Sort(digests)
	return strings.Join(digests, " ")
}

// render sets the candidate's renderResult. It returns only errors that are worth a retry.
// An error in the revision itself goes into renderErr.
func (f fetcher) render(ctx context.Context, found *candidate) error {
	found.failedReleases = f.digestFailedReleases()
	if f.canReuseLastRender(found) {
		found.renderResult = f.last.renderResult
		return nil
	}
	f.progress.startRender(cmp.Or(found.revision.Name(), f.URL))
	ctx = revision.WithQueueObserver(ctx, f.progress.setQueued)
	reader := f.Read
	if f.renders != nil {
		reader = f.renders.Reader(f.Read, found.renderInputsDigest)
	}
	renderInputs := found.renderInputs.WithReplacements(f.readReplacements(ctx, found.renderInputs))
	request := f.renderRequest(found.revision)
	request.Refresh = f.isRequested
	found.rendered, found.remoteUse, found.renderErr = renderInputs.Read(ctx, reader, request)
	if found.renderErr != nil && !isRejection(found.renderErr) {
		return found.renderErr
	}
	if found.hasSamePolicyAs(f.last) {
		// Reuse the loaded policy: if it runs in this process, it has cached its evaluations.
		found.rendered.Policy = f.last.rendered.Policy
	}
	if found.renderErr == nil && ctx.Err() == nil && f.renders != nil {
		found.footprint = f.renders.Footprint()
		f.publish(found)
	}
	if found.revision.Kind != source.OnDisk {
		found.computeDigest(f.key, f.last)
		return nil
	}
	found.rendered.NoteIgnored(found.revision.Files, f.recordedFiles)
	found.computeDigest(f.key, f.last)
	found.revision.Digest = source.Digest{Algorithm: source.DiskAlgorithm, Hex: found.contentDigest}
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
	renderInputs = renderInputs.WithReplacements(f.readReplacements(ctx, renderInputs))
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
		found.failedReleases == last.failedReleases &&
		found.renderInputsDigest == last.renderInputsDigest
	if !hasSameInputs {
		return false
	}
	if last.remoteUse == inputs.Pinned {
		return !f.isRequested // a pinned chart or base is fetched again only on request
	}
	return last.remoteUse == inputs.Unused
}
