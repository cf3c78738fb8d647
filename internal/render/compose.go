package render

import (
	"slices"
	"strings"
)

// listing is a kustomization that only lists resources, or at the root also has an overlay. Kustomize takes quadratic
// time to combine resources, so each entry is rendered as a part and the parts are combined here. That is called
// composing.
type listing struct {
	Dir, File string
	Entries   []listingEntry
	// Overlay is set if the listing is a root with transformers.
	Overlay *overlay
}

// listingEntry is one item of a listing's resources.
type listingEntry struct {
	Text string
	Line int
}

// composeKustomization composes a kustomization from its parts, if that gives the same result as kustomize.
// Otherwise kustomize builds it whole.
func (r *renderer) composeKustomization(dir string) {
	if r.pending == nil && !r.neverComposes {
		parts, ok := r.composeRoot(dir)
		if ok {
			r.addInLegacyOrder(parts)
			return
		}
	}
	r.renderAsPart(PartKey{Kind: rootBuild, Path: dir}, (*renderer).renderKustomization)
}

// composeRoot returns the parts of a root kustomization. ok is false if kustomize must build it whole.
// That is so if the Sync sets components, namePrefix or nameSuffix, if the root has a field that is no overlay, or if
// its parts do not fit together. The objects and their order are the same either way.
func (r *renderer) composeRoot(dir string) (parts []*Part, ok bool) {
	root := r.getOrRenderPart(PartKey{Kind: rootListing, Path: dir}, func(own *renderer, part *Part) {
		part.Listing = own.readRootListing(dir)
	})
	if root.Listing == nil {
		return nil, false
	}
	o := root.Listing.Overlay
	parts, coupled := r.compose(root.Listing, o, nil)
	if coupled != independent {
		return nil, false
	}
	if o != nil && !o.fitsTogether(parts) {
		return nil, false
	}
	// The root has no objects, but it has the overlay's warnings and used files.
	return slices.Insert(parts, 0, root), true
}

// coupling says how the parts of a listing affect each other.
type coupling uint8

const (
	// independent parts can be built one by one.
	independent coupling = iota
	// needsListingBuild says that kustomize must build the parts of this listing together.
	needsListingBuild
	// needsFullBuild says that kustomize must build the whole root kustomization.
	needsFullBuild
)

// compose returns the parts below a listing. above holds the folders of the listings that lead to it.
// o is the overlay of the root, or nil.
func (r *renderer) compose(l *listing, o *overlay, above []string) ([]*Part, coupling) {
	// Listings that include one another repeatedly multiply at each level. The result is an error anyway, and kustomize
	// finds it at once.
	const maxRepeats = 4
	r.composed[l]++
	if r.composed[l] > maxRepeats {
		return nil, needsFullBuild
	}
	above = append(slices.Clip(above), l.Dir)
	var parts []*Part
	for _, each := range l.Entries {
		key := PartKey{Kind: listedEntry, Path: l.Dir, Entry: each.Text}
		if o != nil {
			key.Overlay = o.Digest
		}
		render := func(own *renderer, part *Part) { own.renderListingEntry(part, l, each, o) }
		part := r.getOrRenderPart(key, render)
		if formsCycle(part.Folders, above) {
			return nil, needsFullBuild
		}
		if part.Listing != nil {
			inner, coupled := r.compose(part.Listing, o, above)
			switch coupled {
			case independent:
				parts = append(parts, inner...)
				continue
			case needsFullBuild:
				return nil, needsFullBuild
			case needsListingBuild:
				key.Kind = listedBuild
				part = r.getOrRenderPart(key, render)
			}
		}
		if part.NeedsFullBuild {
			return nil, needsFullBuild
		}
		parts = append(parts, part)
	}
	return combineSiblings(parts)
}

// combineSiblings checks the parts of one listing against each other. If there are problems, it drops the objects.
func combineSiblings(parts []*Part) ([]*Part, coupling) {
	if chartInheritsTwoNamespaces(parts) {
		return nil, needsListingBuild
	}
	if slices.ContainsFunc(parts, hasProblems) {
		return problemsOnly(parts), independent
	}
	if duplicates := findBuiltDuplicates(parts); len(duplicates) > 0 {
		return problemsOnly(append(parts, &Part{Problems: duplicates})), independent
	}
	if partsInteract(parts) {
		return nil, needsListingBuild
	}
	return parts, independent
}

func hasProblems(part *Part) bool { return len(part.Problems) > 0 }

// chartInheritsTwoNamespaces reports whether the parts give one chart two namespaces. Staging the parts together then
// reports the problem.
func chartInheritsTwoNamespaces(parts []*Part) bool {
	inherited := map[string]string{}
	for _, part := range parts {
		for dir, namespace := range part.ChartNamespaces {
			if other, found := inherited[dir]; found && other != namespace {
				return true
			}
			inherited[dir] = namespace
		}
	}
	return false
}

// problemsOnly reduces parts to their problems and warnings.
func problemsOnly(parts []*Part) (reduced []*Part) {
	for _, part := range parts {
		if len(part.Problems)+len(part.Warnings) > 0 {
			reduced = append(reduced, &Part{Problems: part.Problems, Warnings: part.Warnings})
		}
	}
	return reduced
}

// formsCycle reports what kustomize treats as a cycle: a base at or above a folder that includes it.
func formsCycle(folders, above []string) bool {
	for _, folder := range folders {
		isWithin := func(dir string) bool { return strings.HasPrefix(dir+"/", folder+"/") }
		if folder == "." || slices.ContainsFunc(above, isWithin) {
			return true
		}
	}
	return false
}
