package flux

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Parent is a sync that expands the wrappers in its folder.
type Parent struct {
	renderdata.Expansion
	// From is nil unless the sync stands for a Kustomization itself.
	From         *v1alpha1.ExpandedFrom
	Path         string
	SourceIgnore string
	// IsUnverified says that the sync takes a commit whether it is signed or not.
	IsUnverified bool
	// Follows reports whether the sync reads this branch of this repository. It may be nil.
	Follows func(url, branch string) bool
}

// reads reports whether a source is the one that the parent reads. declared is nil if git does not declare it.
// The root's own source is the bootstrap source, one that git does not declare, and a GitRepository with the root's
// repository and branch.
func (p *Parent) reads(id object.ID, declared *repository) bool {
	if p.From != nil && p.From.Source == referenceTo(id) {
		return true
	}
	isOnRootsSource := p.From == nil || !p.From.OtherRepository
	if isOnRootsSource && (declared == nil || IsBootstrap(id)) {
		return true
	}
	if declared == nil || id.GroupKind() != GitRepository || p.Follows == nil {
		return false
	}
	// A reader of its own keeps the notes out of the result.
	spec := newObjectReader(declared.Input).root().at("spec")
	ref := readRef(spec.at("ref"))
	return ref != nil && *ref == v1alpha1.GitRef{Branch: ref.Branch} && p.Follows(spec.at("url").text(), ref.Branch)
}

// checkOwnSource notes the fields of a declared source that the parent's own source does not honour.
func (p *Parent) checkOwnSource(declared *repository) {
	spec := declared.root().at("spec")
	declared.ignore = spec.at("ignore").text()
	if p.IsUnverified {
		spec.at("verify").noteUnsupported(Held,
			"the root Sync reads this source, and verifies no signature; set its git.verify, or pass --verify-keys")
	}
	spec.at("include").noteUnsupported(Held, "the root Sync reads this source, and no other repository with it")
}

// shareSource records a child's source. It reports whether the child inherits the parent's, or can have none.
func (p *Parent) shareSource(reference field, id object.ID, declared *repository, child *v1alpha1.Sync) bool {
	from := &v1alpha1.ExpandedFrom{Namespace: child.Namespace, Name: child.Name, Source: referenceTo(id), OtherRepository: true}
	child.Spec.ExpandedFrom = from
	if !p.reads(id, declared) {
		if declared == nil {
			reference.note(Refused, "git does not declare %s, and this folder is not from the root's repository", shortName(id))
		}
		return declared == nil
	}
	from.OtherRepository = p.From != nil && p.From.OtherRepository
	if declared != nil {
		p.checkOwnSource(declared)
	}
	return true
}

// KnowsSource reports whether a source need not be looked for, because the parent stands for a reader of it.
func (p *Parent) KnowsSource(id object.ID) bool {
	return p.From != nil && p.From.Source == referenceTo(id)
}

func referenceTo(id object.ID) v1alpha1.SourceReference {
	return v1alpha1.SourceReference{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

func (p *Parent) newConverter(wrapper object.Object, sources Sources) converter {
	c := converter{parent: p, repositories: map[object.ID]*repository{}}
	for pending := References(wrapper); len(pending) > 0; pending = pending[1:] {
		source, isDeclared := sources[pending[0]]
		if !isDeclared || c.repositories[source.ID()] != nil {
			continue
		}
		c.repositories[source.ID()] = &repository{objectReader: newObjectReader(source)}
		if source.ID().GroupKind() == ArtifactGenerator {
			c.generators = append(c.generators, source)
		}
		pending = append(pending, References(source.Object)...)
	}
	return c
}

// Findings are the notes on an expanded wrapper and its sources. With Problems, it cannot be expanded.
type Findings struct{ Problems, Warnings object.Problems }

func (c converter) findings(wrapper *objectReader) (found Findings) {
	readers := []*objectReader{wrapper}
	for _, source := range c.repositories {
		readers = append(readers, source.objectReader)
	}
	slices.SortFunc(readers[1:], func(a, b *objectReader) int { return a.ID().Compare(b.ID()) })
	for _, r := range readers {
		for _, note := range r.notes {
			message := object.NewRedactor(r.Object).Redact(shortName(note.Object) + ": " + note.Field + ": " + note.Message)
			problem := object.Problem{Position: note.Position, Message: message}
			if note.isRefusedField {
				problem.Message += ". The annotation gitops-ops.dev/expand: disabled leaves " + shortName(wrapper.ID()) + " to Flux"
			}
			if note.Outcome == Held || note.Outcome == Refused {
				found.Problems = append(found.Problems, problem)
			} else if note.Outcome == Dropped && !note.isNeedless {
				found.Warnings = append(found.Warnings, problem)
			}
		}
	}
	return found
}
