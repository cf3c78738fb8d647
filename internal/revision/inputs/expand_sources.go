package inputs

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

func (e *expansion) addSource(source object.Object) {
	for _, id := range flux.Provides(source) {
		e.sources[id] = flux.Input{Object: source}
	}
}

// findSources adds to e.sources those that a wrapper needs from other folders. One that is the root's own stays out.
// No source is ever read from the cluster, where whoever may edit its namespace could point it elsewhere.
func (e *expansion) findSources(wrapper object.Object) error {
	seen := map[object.ID]bool{}
	for pending := flux.References(wrapper); len(pending) > 0; pending = pending[1:] {
		id := pending[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		if _, isKnown := e.sources[id]; !isKnown {
			if err := e.findSource(id, wrapper); err != nil {
				return err
			}
		}
		if source, isDeclared := e.sources[id]; isDeclared {
			pending = append(pending, flux.References(source.Object)...)
		}
	}
	return nil
}

func (e *expansion) findSource(id object.ID, wrapper object.Object) error {
	mayBeRoots := flux.MayBeRoots(id, wrapper.ID(), e.env.ReadsArtifact)
	isOnRootsSource := e.ExpandedFrom == nil || !e.ExpandedFrom.OtherRepository
	if e.parent.KnowsSource(id) || e.undeclared[id] || (mayBeRoots && isOnRootsSource && flux.IsBootstrap(id)) {
		return nil
	}
	e.use = max(e.use, Watched)
	for _, isFresh := range []bool{false, true} {
		others, err := e.others(isFresh)
		if err != nil {
			return err
		}
		for _, other := range others {
			if source, found := providerOf(id, other.Sources); found && other.IsTrusted {
				return e.takeSource(id, source, other)
			}
		}
	}

	written := e.searchFiles(id)
	switch {
	case len(written) == 0 && mayBeRoots:
		e.undeclared[id] = true
		if isOnRootsSource {
			message := "no folder declares " + id.String() + ", so it is taken to be the root Sync's own source"
			e.warn(object.Problem{Position: wrapper.Position, Message: message})
		}
		return nil
	case len(written) == 0:
		return lacking{renderdata.LacksSource, id.String(), "no folder declares it"}
	case len(written) == 1 && e.env.Others == nil:
		e.addSource(written[0])
		return nil
	}
	return lacking{renderdata.LacksSource, id.String(), "no sync has read it yet; " + written[0].Position.String() + " may declare it"}
}

func providerOf(id object.ID, sources []object.Object) (object.Object, bool) {
	index := slices.IndexFunc(sources, func(source object.Object) bool { return slices.Contains(flux.Provides(source), id) })
	if index < 0 {
		return object.Object{}, false
	}
	return sources[index], true
}

// takeSource takes a source that another sync declares. If that sync reads our branch, its folder is rendered at our
// commit, so that a commit which changes both a source and its release is one change.
func (e *expansion) takeSource(id object.ID, recorded object.Object, other OtherSync) error {
	source := recorded
	if other.Path != "" {
		request := e.request
		request.Path, request.Settings, request.Platform = other.Path, other.Settings, nil
		request.Extra = "folder " + object.Key{}.Digest(other.Path, other.Settings)
		rendered, _ := e.read(e.ctx, request) // that sync reports its own problems, and enforces what it has recorded
		var declared []object.Object
		for _, o := range rendered.Objects {
			if flux.IsSource(o.ID()) {
				declared = append(declared, inNamespace(o))
			}
		}
		if fresh, found := providerOf(id, declared); found {
			source = fresh
		}
	}
	if source.IsSealed() || strings.Contains(object.String(source.Content, "spec", "url"), "${") {
		return lacking{renderdata.LacksSource, id.String(), "it holds a secret variable, so it must be in the same folder"}
	}
	e.addSource(source)
	return nil
}

// searchFiles returns the manifests of the repository that may be a source, whatever folder they are for.
func (e *expansion) searchFiles(id object.ID) (found []object.Object) {
	for _, source := range e.writtenSources() {
		if source.ID().Namespace == "" { // an overlay may set it
			source = revision.InNamespace(source, id.Namespace)
		}
		if slices.Contains(flux.Provides(source), id) {
			found = append(found, source)
		}
	}
	return found
}

// writtenSources returns Flux's sources and the AppProjects among the repository's files.
func (e *expansion) writtenSources() []object.Object {
	if e.written == nil {
		e.written = readSourceManifests(e.request.Files)
	}
	return e.written
}

func readSourceManifests(files fs.FS) []object.Object {
	sources := []object.Object{}
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || (entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if extension := path.Ext(name); extension != ".yaml" && extension != ".yml" {
			return nil
		}
		data, _ := fs.ReadFile(files, name) // the sync that has the file reports what is wrong with it
		text, _ := document.Decode(name, data)
		if !bytes.Contains(text, []byte(".fluxcd.io/")) && !bytes.Contains(text, []byte(kinds.AppProject.Kind)) {
			return nil
		}
		documents, _ := document.Parse(name, data)
		for _, root := range documents {
			o := object.Object{Content: object.Map(document.Value(root)), Position: object.Position{File: name, Line: root.Line}}
			if flux.IsSource(o.ID()) || o.ID().GroupKind() == kinds.AppProject {
				sources = append(sources, o)
			}
		}
		return nil
	})
	return sources
}
