// Package flux reads Flux's objects. A Kustomization with its source becomes a Sync, for `import flux` and for `expand`.
// A HelmRelease with its source becomes a request to render a chart. With each comes a note for every field that a sync
// treats differently or cannot carry out. It does no I/O.
package flux

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// The kinds that are read.
var (
	Kustomization = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	HelmRelease   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}

	GitRepository     = schema.GroupKind{Group: sourceGroup, Kind: "GitRepository"}
	OCIRepository     = schema.GroupKind{Group: sourceGroup, Kind: "OCIRepository"}
	ArtifactGenerator = schema.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}
	helmRepository    = schema.GroupKind{Group: sourceGroup, Kind: "HelmRepository"}
	helmChart         = schema.GroupKind{Group: sourceGroup, Kind: "HelmChart"}
	externalArtifact  = schema.GroupKind{Group: sourceGroup, Kind: "ExternalArtifact"}
)

const sourceGroup = "source.toolkit.fluxcd.io"

// bootstrapName is the name and the namespace that `flux bootstrap` and Flux Operator give to the cluster's own source,
// and to the Kustomization that applies the cluster's folder.
const bootstrapName = "flux-system"

// Options say where the Syncs will run.
type Options struct {
	// ControllerNamespace is the only namespace whose Syncs have the controller's rights.
	ControllerNamespace string
	// AllowPlainHTTP sets git.insecure where credentials go to an http:// URL.
	AllowPlainHTTP bool
}

// Result holds the Syncs, in the order of their Kustomizations, and the notes on how they differ from Flux's objects.
type Result struct {
	Syncs []Sync
	Notes []Note
	// Kustomizations counts the Kustomizations that were read, whether or not they gave a Sync.
	Kustomizations int
}

// Sync is a converted Kustomization.
type Sync struct {
	v1alpha1.Sync
	// HeldFor names the fields because of which the Sync was suspended.
	HeldFor []string
}

// Held counts the Syncs that were suspended because they need the user's attention.
func (r Result) Held() (held int) {
	for _, sync := range r.Syncs {
		if len(sync.HeldFor) > 0 {
			held++
		}
	}
	return held
}

// converter holds the other objects that the conversion of a Kustomization refers to.
type converter struct {
	Options
	repositories map[object.ID]*repository
	generators   []Input
	// parent is the sync that expands the Kustomization. It is nil for an import.
	parent *Parent
}

// Convert makes a Sync for each Kustomization. It skips objects that are not Flux's.
// It fails only if an object is defined twice.
func Convert(inputs []Input, options Options) (Result, error) {
	if problems := findDuplicates(inputs); len(problems) > 0 {
		return Result{}, problems
	}
	c := converter{Options: options, repositories: map[object.ID]*repository{}}
	readers := make([]*objectReader, len(inputs))
	for i, input := range inputs {
		readers[i] = newObjectReader(input)
		switch input.ID().GroupKind() {
		case GitRepository, OCIRepository:
			c.repositories[input.ID()] = &repository{objectReader: readers[i], allowPlainHTTP: options.AllowPlainHTTP}
		case ArtifactGenerator:
			c.generators = append(c.generators, input)
		case HelmRelease:
			readers[i].root().note(Differs,
				"a Sync only hands it to Flux's helm-controller, unless it has `expand: [HelmRelease]`")
		}
	}
	result := c.convertKustomizations(readers)
	result.Notes = c.collectNotes(readers)
	return result, nil
}

func (c converter) convertKustomizations(readers []*objectReader) (result Result) {
	converted := map[object.ID]bool{}
	var dependencies []dependency
	for _, r := range readers {
		if r.ID().GroupKind() != Kustomization {
			continue
		}
		result.Kustomizations++
		sync, dependsOn := c.convertKustomization(r)
		converted[r.ID()] = !r.isRefused()
		if converted[r.ID()] {
			result.Syncs = append(result.Syncs, sync)
			dependencies = append(dependencies, dependsOn...)
		}
	}
	for _, d := range dependencies {
		if !converted[d.target] {
			d.field.note(Differs, "no Sync was made for %s, and this one starts nothing until there is one; "+
				"import that too, or remove the entry", shortName(d.target))
		}
	}
	return result
}

// collectNotes returns each object's notes, sorted by line. It adds a note for each GitRepository that is not used.
func (c converter) collectNotes(readers []*objectReader) (notes []Note) {
	for _, r := range readers {
		isUnused := r.ID().GroupKind() == GitRepository && !c.repositories[r.ID()].used
		if isUnused && !r.SourceOnly {
			r.root().note(Dropped,
				"no Kustomization that was read uses it; keep it if a HelmRelease or an image automation does")
		}
		slices.SortStableFunc(r.notes, func(a, b Note) int { return cmp.Compare(a.Position.Line, b.Position.Line) })
		notes = append(notes, r.notes...)
	}
	return notes
}

func findDuplicates(inputs []Input) (problems object.Problems) {
	seen := map[object.ID]object.Position{}
	for _, input := range inputs {
		id := input.ID()
		if kind := id.GroupKind(); kind != Kustomization && kind != GitRepository && kind != ArtifactGenerator {
			continue
		}
		if first, found := seen[id]; found {
			message := fmt.Sprintf("%s is also defined at %s; "+
				"import one cluster at a time, and name an overlay's folder instead of its files", shortName(id), first)
			problems = append(problems, object.Problem{Position: input.Position, Message: message})
		} else {
			seen[id] = input.Position
		}
	}
	return problems
}

// SourceNamespaces lists the namespaces in which the inputs name a source.
func SourceNamespaces(inputs []Input) []string {
	var namespaces []string
	for _, input := range inputs {
		sources := object.List(input.Content, "spec", "sources")
		sourceRef := object.Field(input.Content, "spec", "sourceRef")
		for _, reference := range slices.Concat(sources, []any{sourceRef}) {
			if namespace := object.String(reference, "namespace"); namespace != "" {
				namespaces = append(namespaces, namespace)
			}
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func idOf(kind schema.GroupKind, namespace, name string) object.ID {
	return object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// shortName returns an id without its API group, which would take up half of each note.
func shortName(id object.ID) string {
	id.Group = ""
	return id.String()
}
