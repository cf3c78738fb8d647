package neighbors

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/ctxlock"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// renderResult is what another sync's folder renders to at our accepted revision.
type renderResult struct {
	// ids has each object's ID twice, with and without its namespace. So it holds whatever the scope of the kind.
	ids map[object.ID]bool
	// syncs are the Syncs among its objects.
	syncs []object.Object
	// unexpanded marks the wrappers whose objects are not among the ids: those that wait, or that Flux is given.
	unexpanded   map[object.ID]bool
	problems     object.Problems
	folderIsGone bool
}

func summarize(rendered revision.Rendered) renderResult {
	allNamespaced := func(schema.GroupKind) (namespaced, known bool) { return true, true }
	resolved, err := rendered.ResolveNamespaces(allNamespaced)
	result := renderResult{ids: map[object.ID]bool{}, unexpanded: map[object.ID]bool{}, problems: revision.Problems(err)}
	for _, o := range resolved.Objects {
		id := o.ID()
		if id.IsSync() {
			result.syncs = append(result.syncs, o)
		}
		if kinds.MayWrap(id.GroupKind()) {
			result.unexpanded[id] = true
		}
		result.ids[id] = true
		id.Namespace = ""
		result.ids[id] = true
	}
	for _, wait := range rendered.Waits {
		result.unexpanded[wait.Wrapper] = true
	}
	for _, id := range rendered.Omitted { // pruning such an object could make Flux delete what the sync takes over
		result.ids[id] = result.ids[id] || kinds.MayWrap(id.GroupKind())
	}
	return result
}

// Render is a successful render of a sync's folder.
type Render struct {
	Path string
	// Settings are the public ones, as the sync's record has them.
	Settings renderdata.Settings
	// Commit is "" for a work tree.
	Commit    string
	Rendered  revision.Rendered
	Footprint revision.Footprint
	Use       inputs.ExternalUse
}

// knownRender is a successful render, which may answer for other commits than its own.
type knownRender struct {
	folder     string
	commit     string
	footprint  revision.Footprint
	hasSecrets bool
	// isExpanded says that the render has expanded all its wrappers. Their charts change only with a commit.
	isExpanded bool
	result     func() renderResult
}

func newKnownRender(render Render) *knownRender {
	rendered := render.Rendered
	return &knownRender{
		folder:     folderKey(render.Path, render.Settings),
		commit:     render.Commit,
		footprint:  render.Footprint,
		hasSecrets: len(rendered.Secrets) > 0,
		isExpanded: len(rendered.Omitted) > 0 && len(rendered.Waits) == 0 && render.Use == inputs.Pinned,
		// OnceValue lets go of the objects when it has been called.
		result: sync.OnceValue(func() renderResult { return summarize(rendered) }),
	}
}

// folderKey identifies a folder together with the settings that it is rendered with.
func folderKey(path string, settings renderdata.Settings) string {
	return object.Key{}.Digest(path, settings)
}

// publishedAnswers reports whether a sync's own render, which may be nil, holds at our accepted revision.
// What a chart or a remote base gives can change with no file, so such a render holds only for its own commit.
func (f *Finder) publishedAnswers(published *knownRender, other *taker) bool {
	if published == nil || published.folder != other.folder || published.mayLeak() {
		return false
	}
	if published.commit != "" && published.commit == f.accepted.Commit {
		return true
	}
	dependsOnFilesAlone := published.isExpanded || !published.footprint.HasExternalReads()
	return dependsOnFilesAlone && published.footprint.Matches(f.files)
}

// slotAnswers reports whether a render that some finder has made holds at our accepted revision.
// One that used a chart or a remote base must be as new as a render of our own would be.
func (f *Finder) slotAnswers(slot *renderSlot, other *taker) bool {
	known := slot.known
	if known == nil || known.folder != other.folder {
		return false
	}
	if known.footprint.HasExternalReads() && slot.beganAt.Before(f.createdAt) {
		return false
	}
	return known.footprint.Matches(f.files)
}

// mayLeak reports whether a message about this render could quote a secret to another sync.
func (k *knownRender) mayLeak() bool {
	result := k.result()
	return k.hasSecrets && (len(result.syncs) > 0 || result.problems != nil)
}

// Publish tells the finders what a sync has rendered for itself, so that they need not render its folder.
func (s *Shared) Publish(sync object.Owner, render Render) {
	if render.Use == inputs.Floating {
		// An object can move between two branches or versions upstream, with no commit that would outdate this render.
		s.Withdraw(sync)
		return
	}
	known := newKnownRender(render)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ownRenders[sync] = known
}

// Withdraw forgets what a sync has published.
func (s *Shared) Withdraw(sync object.Owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.ownRenders, sync)
}

func (s *Shared) published(sync object.Owner) *knownRender {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ownRenders[sync]
}

// renderKey identifies a render on behalf of another sync. Such a render uses the credentials, the limits and the
// cluster's capabilities of the sync that asked for it, so it serves only syncs of that namespace and cluster.
type renderKey struct {
	other          object.Owner
	askerNamespace string
	askerCluster   string
}

// renderSlot holds the last successful render for a renderKey. Its lock is held during a render.
type renderSlot struct {
	ctxlock.Mutex
	known   *knownRender
	beganAt time.Time
}

func (s *Shared) slotFor(key renderKey) *renderSlot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot, found := s.rendersForOthers.Get(key); found {
		return slot.(*renderSlot)
	}
	slot := &renderSlot{}
	s.rendersForOthers.Add(key, slot)
	return slot
}

// renderFor returns what another sync renders at the accepted revision.
func (f *Finder) renderFor(ctx context.Context, other *taker) (renderResult, error) {
	if err := f.loadFiles(ctx); err != nil {
		return renderResult{}, fmt.Errorf("reading this revision for the sync %s: %w", other.sync, err)
	}
	key := syncFolder{other.sync, other.folder}
	if rendered, found := f.view.renders[key]; found {
		return rendered, nil
	}
	rendered, err := f.findOrRender(ctx, other)
	if err == nil {
		f.view.renders[key] = rendered
	}
	if err != nil && f.MayBlockPrune(other.sync) {
		return renderResult{}, fmt.Errorf("rendering this revision for the sync %s: %w", other.sync, err)
	}
	return rendered, ctx.Err()
}

// findOrRender renders another sync's folder only if no earlier render answers for it.
func (f *Finder) findOrRender(ctx context.Context, other *taker) (renderResult, error) {
	if result, found := f.privateRenders[other.folder]; found {
		return result, nil
	}
	published := f.Shared.published(other.sync)
	if f.publishedAnswers(published, other) {
		return published.result(), nil
	}
	if _, err := fs.Stat(f.files, other.origin.Path); errors.Is(err, fs.ErrNotExist) {
		return renderResult{folderIsGone: true}, nil
	}

	slot := f.Shared.slotFor(renderKey{other: other.sync, askerNamespace: f.Sync.Namespace, askerCluster: f.Cluster})
	if err := slot.Lock(ctx); err != nil {
		return renderResult{}, err
	}
	defer slot.Unlock()
	if !f.slotAnswers(slot, other) {
		began := f.Clock.Now()
		known, err := f.render(ctx, other)
		if problems, hasProblems := errors.AsType[object.Problems](err); hasProblems {
			f.privateRenders[other.folder] = renderResult{problems: problems}
			return f.privateRenders[other.folder], nil
		}
		if err != nil {
			return renderResult{}, err
		}
		slot.known = known
		slot.beganAt = began
	}
	if slot.known.footprint.HasExternalReads() {
		f.privateRenders[other.folder] = slot.known.result()
	}
	return slot.known.result(), nil
}

// render renders another sync's folder with its settings, and with our own access to charts and remote bases.
func (f *Finder) render(ctx context.Context, other *taker) (*knownRender, error) {
	renderInputs := f.renderInputs.ForOther(other.settings)
	var cache revision.Cache
	request := revision.Request{Files: f.files, Path: other.origin.Path}
	rendered, use, err := renderInputs.Read(ctx, cache.Reader(f.Read, ""), request)
	if err != nil {
		return nil, err
	}
	return newKnownRender(Render{
		Path:      other.origin.Path,
		Settings:  other.settings,
		Commit:    f.accepted.Commit,
		Rendered:  rendered,
		Footprint: cache.Footprint(),
		Use:       use,
	}), nil
}

// loadFiles gets the accepted revision's files from the source, unless the finder has them.
func (f *Finder) loadFiles(ctx context.Context) (err error) {
	if f.files != nil {
		return nil
	}
	var revision source.Revision
	if f.accepted.Commit == "" {
		revision, err = f.Source.Latest(ctx)
	} else {
		revision, err = f.Source.Accepted(ctx, f.accepted.Commit)
	}
	f.files = revision.Files
	return err
}
