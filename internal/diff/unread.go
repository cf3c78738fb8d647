package diff

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/reach"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// unreadSearch finds the changed files that may reach a cluster, and that no compared sync has rendered.
type unreadSearch struct {
	base, head fs.FS
	// renders holds every side in the report that rendered successfully.
	renders []tracedRender
}

// tracedRender is one side of a sync, with the files that its own folder leads to.
type tracedRender struct {
	*side
	files     fs.FS
	reachable reach.Files
	// objectFiles holds the files in which the side's objects are written.
	objectFiles map[string]bool
	// valuesFiles are those that the Sync gives its chart.
	valuesFiles []string
}

func traceRender(s *side, files fs.FS) tracedRender {
	traced := tracedRender{
		side:        s,
		files:       files,
		reachable:   reach.Trace(files, s.path),
		objectFiles: map[string]bool{},
	}
	for _, name := range s.sync.Spec.ValuesFiles() {
		file, _, _ := render.Resolve(files, path.Join(s.path, name)) // the render reports a missing file
		traced.valuesFiles = append(traced.valuesFiles, file)
	}
	if s.resolved.Application != nil {
		traced.valuesFiles = s.resolved.Used.Files
	}
	for _, o := range slices.Concat(s.resolved.Objects, s.resolved.Sources) {
		traced.objectFiles[o.Position.File] = true
	}
	for _, wait := range s.resolved.Waits {
		if wait.Cause == renderdata.NotAsked { // the change does not reach its chart
			traced.objectFiles[wait.Position.File] = true
		}
	}
	return traced
}

// findUnread fills in the unread files of each sync.
//
// Two kinds of changed file are named. One is a manifest or values file that no render uses, in a compared folder or in
// a base or chart that the folder uses, unless it is hidden or in .sourceignore. The other is a file behind a wrapper:
// a manifest, a values file, or any file that a kustomization or chart there uses. A file anywhere else, such as in
// another cluster's folder, is never named.
func (r *repository) findUnread(families [][]*syncPair, base, head fs.FS) {
	search := &unreadSearch{base: base, head: head}
	rendersOf := map[*syncPair][]tracedRender{}
	for _, p := range slices.Concat(families...) {
		if p.base.path != "" {
			rendersOf[p] = append(rendersOf[p], traceRender(p.base, base))
		}
		if p.head.path != "" {
			rendersOf[p] = append(rendersOf[p], traceRender(p.head, head))
		}
		for _, traced := range rendersOf[p] {
			if traced.policy != nil && !p.isUnfollowed {
				search.renders = append(search.renders, traced)
			}
		}
	}
	for _, family := range families {
		for _, p := range family {
			if p.head.err != nil || p.isUnfollowed {
				continue
			}
			p.Unread = search.changedAmong(r.findCandidates(search, p, rendersOf[p]))
		}
		keepInnermost(family)
	}
}

// findCandidates returns the unused files that a sync's folder or its wrappers lead to, in either revision.
func (r *repository) findCandidates(search *unreadSearch, p *syncPair, renders []tracedRender) candidates {
	found := candidates{}
	for _, traced := range renders {
		search.addOwn(found, traced)
		repository := reach.Repository{Files: traced.files, MayHaveURL: r.mayHaveURL, Rendered: traced.path}
		for _, target := range repository.FindTargets(p.withoutCompared(traced.Objects)) {
			search.addBehind(found, target)
		}
	}
	return found
}

// candidate is a file that no render has used.
type candidate struct {
	role     reach.Role
	wrappers []object.ID
}

type candidates map[string]candidate

// addOwn adds the unused files that a sync's own folder leads to.
func (s *unreadSearch) addOwn(found candidates, own tracedRender) {
	for name := range own.reachable {
		_, known := found[name]
		isHidden := strings.HasPrefix(path.Base(name), ".")
		if !known && !isHidden && !s.isUsed(name) && !render.IsIgnored(own.files, name) {
			found[name] = candidate{}
		}
	}
}

// addBehind adds the files of a wrapper's target, except those whose effect the report already shows.
func (s *unreadSearch) addBehind(found candidates, target reach.Target) {
	// A wrapper may render a shared base or a chart differently than a sync does.
	// So only a render of the wrapper's own folder shows what the wrapper would deploy.
	covering := slices.DeleteFunc(slices.Clone(s.renders), func(t tracedRender) bool { return !t.covers(target) })
	for name, file := range target.Files {
		if file.Role == reach.Unlisted && s.isUsed(name) {
			continue
		}
		isShown := slices.ContainsFunc(covering, func(t tracedRender) bool { return t.uses(name) })
		if isShown && !file.InChart {
			continue
		}
		known := found[name]
		if file.Role > known.role {
			known = candidate{role: file.Role}
		}
		if file.Role == known.role && !slices.Contains(known.wrappers, target.Wrapper) {
			known.wrappers = append(known.wrappers, target.Wrapper)
		}
		found[name] = known
	}
}

func (s *unreadSearch) isUsed(name string) bool {
	return slices.ContainsFunc(s.renders, func(t tracedRender) bool { return t.uses(name) })
}

// uses reports whether a file affects the render. A render also opens files that it then ignores:
// a values file in a plain folder, or an environment's values file in a chart.
func (t tracedRender) uses(name string) bool {
	if !t.filesRead[name] {
		return false
	}
	file := t.reachable[name]
	if file.Role == reach.Unlisted && file.InChart {
		return slices.Contains(t.valuesFiles, name)
	}
	return file.Role != reach.InPlainFolder || !reach.MayBeManifestOrValues(name) || t.objectFiles[name]
}

// covers reports whether the render includes a wrapper's target.
func (t tracedRender) covers(target reach.Target) bool {
	if !isWithin(target.Path, t.path) {
		return false
	}
	for name := range target.Files {
		if isWithin(name, target.Path) && t.uses(name) {
			return true
		}
	}
	return false
}

func isWithin(name, folder string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}

func (s *unreadSearch) changedAmong(found candidates) (unread []review.UnreadFile) {
	for _, name := range slices.Sorted(maps.Keys(found)) {
		state, matters := s.compare(name, found[name].role)
		if matters {
			unread = append(unread, review.UnreadFile{File: name, State: state, Behind: found[name].wrappers})
		}
	}
	return unread
}

// compare returns how a file has changed, and whether that change could affect a cluster.
func (s *unreadSearch) compare(name string, role reach.Role) (state review.FileState, matters bool) {
	isSource := role == reach.InPlainFolder && reach.IsSource(name)
	isInput := role == reach.Referenced || isSource
	if !isInput && !reach.MayBeManifestOrValues(name) {
		return "", false
	}
	before, baseErr := readContent(s.base, name)
	after, headErr := readContent(s.head, name)
	isNew := errors.Is(baseErr, fs.ErrNotExist)
	isGone := errors.Is(headErr, fs.ErrNotExist)
	switch {
	case baseErr != nil && !isNew, headErr != nil && !isGone:
		return review.FileUnreadable, isInput
	case isNew == isGone && bytes.Equal(before, after):
		return "", false
	case isNew:
		state = review.FileAdded
	case isGone:
		state = review.FileDeleted
	default:
		state = review.FileChanged
	}
	return state, isInput || reach.IsManifestOrValues(name, before) || reach.IsManifestOrValues(name, after)
}

// readContent returns a file's content, or a link's target.
// It normalizes line ends, since git may convert them on checkout.
func readContent(files fs.FS, name string) ([]byte, error) {
	kind, err := source.TypeOf(files, name, false)
	if err == nil && kind == fs.ModeSymlink {
		target, err := fs.ReadLink(files, name)
		return []byte(target), err
	}
	content, err := fs.ReadFile(files, name)
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), err
}

// keepInnermost lists a file only under the child Sync, if the parent's folder contains the child's folder.
func keepInnermost(family []*syncPair) {
	listed := map[string]bool{}
	for _, p := range slices.Backward(family) {
		p.Unread = slices.DeleteFunc(p.Unread, func(file review.UnreadFile) bool {
			return listed[file.File] && len(file.Behind) == 0
		})
		for _, file := range p.Unread {
			listed[file.File] = true
		}
	}
}

// withoutCompared drops the Syncs whose objects the report compares.
func (p *syncPair) withoutCompared(objects []object.Object) []object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return p.isCompared(o.ID()) })
}

func (p *syncPair) isCompared(id object.ID) bool {
	return slices.ContainsFunc(p.family, func(other *syncPair) bool {
		return !other.isUnfollowed && other.isForSync(id)
	})
}

func (p *syncPair) isForSync(id object.ID) bool {
	return id == p.head.owner().SyncID() || id == p.base.owner().SyncID()
}

// listWrappers returns the head's wrappers, except the Syncs that have their own section in the report.
func (p *syncPair) listWrappers() (wrappers []review.Wrapper) {
	for _, o := range p.head.Objects {
		id := o.ID()
		if !reach.IsWrapper(id) {
			continue
		}
		hasSection := func(other *syncPair) bool { return other.isForSync(id) || id == other.key.SyncID() }
		if !p.isForSync(id) && !slices.ContainsFunc(p.family, hasSection) {
			wrappers = append(wrappers, review.Wrapper{Object: id, Position: o.Position, NotExpanded: p.head.resolved.NotExpanded[id]})
		}
	}
	return wrappers
}

// mayHaveURL reports whether a URL could be this repository's. It compares only the repositories' names, since a fork
// or a mirror mostly keeps the name. If the clone has no remote on a server, any URL could be this repository's.
func (r *repository) mayHaveURL(url string) bool {
	known := r.serverURLs()
	return len(known) == 0 || slices.ContainsFunc(known, func(remote string) bool {
		return strings.EqualFold(repositoryName(remote), repositoryName(url))
	})
}

// serverURLs returns the known URLs that are not those of folders on this machine.
func (r *repository) serverURLs() []string {
	return slices.DeleteFunc(r.knownURLs(), func(remote string) bool { return !repourl.IsOnServer(remote) })
}

func repositoryName(url string) string {
	url = strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
	return url[strings.LastIndexAny(url, "/:")+1:]
}
