package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// applicationSource is one source of an Application, with the place of its files.
type applicationSource struct {
	v1alpha1.ApplicationSource
	// root is where its repository begins, and roots where those of the sources with a ref do.
	root  string
	roots map[string]string
}

// renderApplication renders each of an Application's sources, as Argo CD does. dir is the sync's own folder.
func (o Options) renderApplication(files fs.FS, dir string) (Result, error) {
	sources, err := o.locateSources()
	if err != nil {
		return Result{}, err
	}
	all := renderdata.Output{Handling: o.Handling, Application: o.Application}
	var problems object.Problems
	for _, source := range sources {
		output, err := o.renderOneSource(files, dir, source)
		if found, isProblems := errors.AsType[object.Problems](err); isProblems {
			problems = append(problems, found...)
		} else if err != nil {
			return Result{}, err
		}
		setDefaultNamespace(output.Objects, o.Application.DefaultNamespace)
		all.Append(output)
		all.Unknown = append(all.Unknown, output.Unknown...)
		all.Used.Add(renderdata.Used{Variables: output.Used.Variables, Substitution: output.Used.Substitution})
	}
	if len(problems) > 0 {
		return Result{}, problems
	}
	all = withoutRepeated(all)
	addNamespace(&all, o.Application)
	return Result{Output: all}, nil
}

// locateSources mounts the other git repositories, and returns the sources that have objects.
// They are fetched as remote bases are, and so under the same rule for credentials.
func (o Options) locateSources() (sources []applicationSource, err error) {
	roots := map[string]string{}
	for _, source := range o.Application.Sources {
		root := "."
		if source.RepoURL != "" && source.Chart == "" {
			query := url.Values{"ref": {strings.TrimPrefix(source.TargetRevision, "HEAD")}}
			mounted, err := o.Resolver.Mount("git::" + strings.TrimSuffix(source.RepoURL, "/") + "//?" + query.Encode())
			if err != nil {
				return nil, object.Problems{problemAt(specFile, 0, "a source cannot be fetched: "+err.Error())}
			}
			root = mounted.Root
		}
		if source.Ref != "" {
			roots[source.Ref] = root
		}
		if source.Path != "" || source.Chart != "" {
			sources = append(sources, applicationSource{source, root, roots})
		}
	}
	return sources, nil
}

func (o Options) renderOneSource(files fs.FS, dir string, source applicationSource) (renderdata.Output, error) {
	if source.Chart == "" {
		var err error
		dir, err = resolveRoot(files, path.Join(source.root, v1alpha1.CleanPath(source.Path)))
		if err != nil {
			return renderdata.Output{}, err
		}
		source.ApplicationSource, err = withOverrides(files, dir, o.Application.Name, source.ApplicationSource)
		if err != nil {
			return renderdata.Output{}, err
		}
	}
	// The sources are joined by their objects' content, which a reused part does not have.
	o.source, o.Reuse = &source, nil
	if isSet(source.Kustomize) {
		o.takeKustomizeOptions(source.Kustomize)
	}
	result, err := o.Render(files, dir)
	return result.Output, err
}

func isSet[T any](options T) bool { return !reflect.ValueOf(options).IsZero() }

// sourceType is the tool that renders a source.
type sourceType int

const (
	directorySource sourceType = iota
	helmSource
	kustomizeSource
)

// typeOfSource goes by the options that a source has, and else by the files of its folder.
func typeOfSource(files fs.FS, dir string, source v1alpha1.ApplicationSource) sourceType {
	hasFile := func(name string) bool {
		_, err := fs.Lstat(files, path.Join(dir, name))
		return err == nil
	}
	switch {
	case source.Chart != "" || isSet(source.Helm):
		return helmSource
	case isSet(source.Kustomize):
		return kustomizeSource
	case isSet(source.Directory):
		return directorySource
	case slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), hasFile):
		return kustomizeSource
	case hasFile("Chart.yaml"):
		return helmSource
	}
	return directorySource
}

// renderSource adds the objects of one source.
func (r *renderer) renderSource() {
	source := r.source.ApplicationSource
	options := []bool{isSet(source.Directory), isSet(source.Helm), isSet(source.Kustomize)}
	if len(slices.DeleteFunc(options, func(isGiven bool) bool { return !isGiven })) > 1 {
		r.fail(problemAt(specFile, 0, "a source takes only one of directory, helm and kustomize"))
		return
	}
	tool := typeOfSource(r.files, r.root, source)
	if tool == kustomizeSource {
		r.composeKustomization(r.root)
		return
	}
	if r.Kustomizes() {
		r.pending = &[]pendingObject{}
		defer r.applySettingsToPending()
	}
	if tool == helmSource {
		r.renderSourceChart()
	} else {
		r.renderDirectory()
	}
}

// setDefaultNamespace also reaches custom resources that have no namespace. They lose it again once their kind is known.
func setDefaultNamespace(objects []object.Object, namespace string) {
	for _, o := range objects {
		if id := o.ID(); id.Namespace == "" && namespace != "" && !kinds.Of(id).ClusterScoped {
			object.Set(o.Content, namespace, "metadata", "namespace")
		}
	}
}

// withoutRepeated keeps the last of the objects that share an identity, as Argo CD does.
// Objects with one generateName are different objects to Argo CD, so those stay, and are refused as duplicates.
func withoutRepeated(all renderdata.Output) renderdata.Output {
	last := make(map[object.ID]int, len(all.Objects))
	for index, o := range all.Objects {
		last[o.ID()] = index
	}
	var warnings []object.Problem
	kept := all.Without(func(index int) bool {
		o := all.Objects[index]
		if last[o.ID()] == index || object.String(o.Content, "metadata", "generateName") != "" {
			return false
		}
		message := fmt.Sprintf("%s takes the place of the one at %s", o.ID(), o.Position)
		warnings = append(warnings, object.Problem{Position: all.Objects[last[o.ID()]].Position, Message: message})
		return true
	})
	kept.Warnings = append(kept.Warnings, warnings...)
	return kept
}

// addNamespace carries out CreateNamespace, unless a source has the Namespace.
func addNamespace(output *renderdata.Output, application *v1alpha1.ApplicationSpec) {
	id := object.ID{Kind: "Namespace", Name: application.DefaultNamespace}
	isNamespace := func(o object.Object) bool { return o.ID().GroupKind() == id.GroupKind() && o.ID().Name == id.Name }
	// An empty render must stay empty, so that its prunes are held as an accident.
	if !application.CreateNamespace || len(output.Objects) == 0 || slices.ContainsFunc(output.Objects, isNamespace) {
		return
	}
	content := map[string]any{"apiVersion": "v1", "kind": id.Kind, "metadata": map[string]any{"name": id.Name}}
	setMetadata(content, cmp.Or(application.NamespaceMetadata, &v1alpha1.CommonMetadata{}))
	kinds.SetMark(content, kinds.NeverPrune)
	if application.NamespaceMetadata == nil {
		kinds.SetMark(content, kinds.CreateOnly)
	}
	output.Objects = append(output.Objects, object.Object{Content: content, Position: object.Position{File: specFile}})
	output.CreatedNamespace = id
}
