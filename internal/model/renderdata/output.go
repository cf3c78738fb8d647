// Package renderdata holds the plain types that go into a render and come out of it. It does no I/O.
package renderdata

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Output is the result of rendering a folder.
type Output struct {
	Objects      []object.Object
	Warnings     []object.Problem
	Releases     []Release
	RandomFields []RandomFields
	// Unknown names the variables that were left unsubstituted.
	Unknown []string
	// EmptyFiles are the files that yielded nothing.
	EmptyFiles []object.EmptyFile
	Used       Used
	// Handling is the Sync's own.
	Handling v1alpha1.Handling
	// Application is set if the sync stands for one. CreatedNamespace is its Namespace, if git does not have that.
	Application      *v1alpha1.ApplicationSpec
	CreatedNamespace object.ID
	// IsRollback says that the sync goes back to this render.
	IsRollback bool

	Expanded
}

// Emptied returns the files that an earlier render used and that are now empty.
func (r Output) Emptied(usedBefore []string) []object.EmptyFile {
	var emptied []object.EmptyFile
	for _, file := range r.EmptyFiles {
		isListed := slices.ContainsFunc(emptied, func(other object.EmptyFile) bool { return other.Path == file.Path })
		if file.Reason == object.IsEmpty && !isListed && slices.Contains(usedBefore, file.Path) {
			emptied = append(emptied, file)
		}
	}
	return emptied
}

// ReleasesThatLookUp names the releases whose charts called `lookup`.
func (r Output) ReleasesThatLookUp() (names []string) {
	for _, release := range r.Releases {
		if release.LooksUp {
			names = append(names, release.Name)
		}
	}
	return names
}

// Append adds the objects of another render, with all that is known of them. It changes no slice that r had.
func (r *Output) Append(others ...Output) {
	r.Objects, r.Warnings = slices.Clip(r.Objects), slices.Clip(r.Warnings)
	r.Releases, r.RandomFields = slices.Clip(r.Releases), slices.Clip(r.RandomFields)
	r.EmptyFiles, r.Used.Files = slices.Clip(r.EmptyFiles), slices.Clip(r.Used.Files)
	for _, other := range others {
		offset := len(r.Objects)
		r.Objects = append(r.Objects, other.Objects...)
		r.appendIndexed(other, func(index int) (int, bool) { return index + offset, true })
		r.Warnings = append(r.Warnings, other.Warnings...)
		r.EmptyFiles = append(r.EmptyFiles, other.EmptyFiles...)
		r.Used.Files = append(r.Used.Files, other.Used.Files...)
	}
}

// Without returns the output without some of its objects.
func (r Output) Without(isRemoved func(index int) bool) Output {
	kept := r
	kept.Objects, kept.Releases, kept.RandomFields = make([]object.Object, 0, len(r.Objects)), nil, nil
	newIndexes := make([]int, len(r.Objects))
	for i, o := range r.Objects {
		newIndexes[i] = -1
		if !isRemoved(i) {
			newIndexes[i] = len(kept.Objects)
			kept.Objects = append(kept.Objects, o)
		}
	}
	kept.appendIndexed(r, func(index int) (int, bool) { return newIndexes[index], newIndexes[index] >= 0 })
	return kept
}

// appendIndexed adds the parts of another output that refer to its objects by index.
func (r *Output) appendIndexed(other Output, newIndex func(int) (index int, isKept bool)) {
	for _, release := range other.Releases {
		members := release.Objects
		release.Objects = nil
		for _, member := range members {
			if index, isKept := newIndex(member); isKept {
				release.Objects = append(release.Objects, index)
			}
		}
		r.Releases = append(r.Releases, release)
	}
	for _, random := range other.RandomFields {
		if index, isKept := newIndex(random.Object); isKept {
			random.Object = index
			r.RandomFields = append(r.RandomFields, random)
		}
	}
}

// Used lists the inputs of a render other than its manifests.
// A sync compares it with that of the next render, to notice an input that went missing.
type Used struct {
	// Files are the non-empty files that change objects defined elsewhere: patches, values, a generator's files.
	Files []string
	// Variables are the variables that the manifests refer to, whether they are set or not.
	Variables []string
	// Substitution is set if variable substitution changed some text, if only by a default or an escape.
	Substitution bool
}

// Add adds what another part of the render has used.
func (u *Used) Add(more Used) {
	u.Files = append(u.Files, more.Files...)
	u.Variables = append(u.Variables, more.Variables...)
	u.Substitution = u.Substitution || more.Substitution
}

// ApplicationID returns the id of the Application that the sync stands for. It must stand for one.
func (r Output) ApplicationID() object.ID {
	kind := kinds.Application
	return object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: r.Application.Namespace, Name: r.Application.Name}
}
