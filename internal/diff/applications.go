package diff

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/reach"
)

// excuseUntouched turns the error of an Application into a note, if the change does not reach that Application.
// Otherwise one chart repository that is down would block every pull request.
func (p *syncPair) excuseUntouched(base, head fs.FS) {
	application := p.head.sync.Spec.Application
	if application == nil || p.head.err == nil || !reflect.DeepEqual(p.base.sync.Spec, p.head.sync.Spec) {
		return
	}
	files := filesOfApplication(base, application)
	maps.Copy(files, filesOfApplication(head, application))
	for name := range files {
		before, baseErr := readContent(base, name)
		after, headErr := readContent(head, name)
		if !bytes.Equal(before, after) || (baseErr == nil) != (headErr == nil) {
			return
		}
	}
	if p.base.baseRenderErr == nil && !p.base.isEarlierCommit {
		return
	}
	p.Notes = []string{"the change does not reach it, and it does not render: " + firstProblem(p.head.err)}
	p.base, p.head = &side{target: p.base.target}, &side{target: p.head.target}
	p.isUnfollowed = true
}

// filesOfApplication returns each file of the repository that an Application's sources may read.
func filesOfApplication(files fs.FS, application *v1alpha1.ApplicationSpec) reach.Files {
	found := reach.Files{}
	for _, source := range application.Sources {
		names := append([]string{"."}, source.Helm.ValueFiles...)
		names = append(names, source.Kustomize.Components...)
		for _, parameter := range source.Helm.FileParameters {
			names = append(names, parameter.Path)
		}
		for _, patch := range source.Kustomize.Patches {
			names = append(names, patch.Path)
		}
		for _, name := range names {
			switch {
			case strings.HasPrefix(name, "$") || path.IsAbs(name):
				_, name, _ = strings.Cut(name, "/")
			case source.RepoURL == "" && source.Path != "":
				name = path.Join(source.Path, name)
			default:
				continue
			}
			matches, _ := fs.Glob(files, name) // the render reports a broken pattern
			for _, match := range matches {
				maps.Copy(found, reach.Trace(files, match))
			}
		}
	}
	return found
}
