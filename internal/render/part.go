package render

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// PartKey identifies a part. Two parts are equal if their keys, their settings and all that they read are equal.
type PartKey struct {
	Kind partKind
	// Path is a resolved file or folder.
	Path string
	// Entry is one of the resources that the kustomization in Path lists.
	Entry string
	// Overlay is the digest of the root's transformers, if they are applied to the entry.
	Overlay string
}

type partKind uint8

const (
	plainFile partKind = iota
	chartFolder
	// rootListing records whether a kustomization that the walk found is a listing.
	rootListing
	// rootBuild is such a kustomization, built by kustomize in one run.
	rootBuild
	// listedEntry is one entry of a listing. It holds the entry's objects, or the entry's own listing.
	listedEntry
	// listedBuild is an entry that is itself a listing, built by kustomize in one run.
	listedBuild
)

// Part is a cacheable piece of a render, such as one file or one chart. It depends only on what it read, and is plain
// data.
type Part struct {
	Key PartKey
	// Reads are in the order in which they were first made.
	Reads []Read
	// Volatile says that a chart in the part generates random values, so the part must be rendered every time.
	Volatile bool
	// RandomValues are the strings that such charts generated.
	RandomValues []string
	// LacksSteady says that such a chart has no steady rendering.
	LacksSteady bool

	Members []member
	// Contents has one entry for each member. It is nil in an outline.
	Contents         []map[string]any
	Releases         []renderdata.Release
	UnknownVariables []string
	Warnings         []object.Problem
	Problems         object.Problems
	EmptyFiles       []object.EmptyFile
	Used             renderdata.Used

	// Listing is set if the part is a kustomization that can be composed.
	Listing *listing
	// Folders are the folders whose kustomizations the part includes.
	Folders []string
	// ChartNamespaces maps a folder to the namespace that its charts inherit.
	ChartNamespaces map[string]string
	// InputIDs identify the part's objects before the root's overlay was applied.
	InputIDs []builtID
	// Patches are the indexes of the overlay's patches that were applied to the part.
	Patches []int
	// NeedsFullBuild says that only a build of the whole kustomization can tell what the part yields, or how it affects
	// its siblings.
	NeedsFullBuild bool

	// Packed is the encoded outline, for a reader that renders in another process.
	Packed []byte
}

// member describes one object of a part, without its content.
type member struct {
	ID           object.ID
	Position     object.Position
	SecretFields []object.Path
	// Release is the number of the object's Helm release in Part.Releases, counted from 1. It is 0 for none.
	Release int
	// Built is set in the parts of a listing.
	Built *builtObject
}

// getOrRenderPart returns the part with this key, and renders it only if it is not known yet.
func (r *renderer) getOrRenderPart(key PartKey, render func(*renderer, *Part)) *Part {
	if known, found := r.parts[key]; found {
		return known
	}
	part, found := r.earlier[key]
	if !found {
		part = r.renderPart(key, render)
	}
	r.parts[key] = part
	r.partOrder = append(r.partOrder, part)
	return part
}

// renderPart renders a part with a renderer of its own.
func (r *renderer) renderPart(key PartKey, render func(*renderer, *Part)) *Part {
	own := runPasses(func(p pass) *renderer {
		own := r.newPartRenderer(key, p)
		render(own, own.result)
		return own
	})
	part := own.result
	r.builds += own.builds
	part.Volatile = own.volatile
	part.RandomValues = own.randomValues
	part.LacksSteady = own.lacksSteady
	part.EmptyFiles = own.emptyFiles
	part.Used = own.sortedUsed()
	part.UnknownVariables = own.unknownVariables
	part.Warnings = own.warnings
	part.Problems = own.problems
	part.Members = make([]member, len(own.objects))
	part.Contents = make([]map[string]any, len(own.objects))
	for i, o := range own.objects {
		part.Members[i] = member{ID: o.ID(), Position: o.Position, SecretFields: o.SecretFields}
		part.Contents[i] = o.Content
		if len(own.built) == len(own.objects) {
			part.Members[i].Built = own.built[i]
		}
	}
	for number, release := range own.releases {
		for _, i := range release.Objects {
			part.Members[i].Release = number + 1
		}
		release.Objects = nil
		part.Releases = append(part.Releases, release)
	}
	return part
}

// newPartRenderer returns a renderer for one pass over a part. If parts are to be reused, it records what the part
// reads.
func (r *renderer) newPartRenderer(key PartKey, p pass) *renderer {
	part := &Part{Key: key}
	own := &renderer{
		Options:       r.Options,
		pass:          p,
		files:         r.files,
		root:          r.root,
		variant:       r.variant,
		charts:        r.charts,
		partKey:       key,
		result:        part,
		reported:      map[object.Problem]bool{},
		variableSites: variableSites{},
	}
	if r.Reuse != nil {
		seen := map[Read]bool{}
		note := func(read Read) {
			if !seen[read] {
				seen[read] = true
				part.Reads = append(part.Reads, read)
			}
		}
		own.files = WatchedFiles{r.files, note}
		own.Resolver = watchedResolver{r.Resolver, note}
	}
	return own
}

// renderAsPart renders a file or folder as a part, and adds its objects. It makes no part while objects are pending,
// since the Sync's settings are then applied to all objects together.
func (r *renderer) renderAsPart(key PartKey, render func(*renderer, string)) {
	if r.pending != nil {
		render(r, key.Path)
		return
	}
	part := r.getOrRenderPart(key, func(own *renderer, _ *Part) { render(own, key.Path) })
	r.mergePartDetails(part)
	for i := range part.Members {
		r.addMember(partMember{part, i})
	}
}

// mergePartDetails copies everything but the objects from a part into the renderer.
func (r *renderer) mergePartDetails(part *Part) {
	r.warn(part.Warnings...)
	r.fail(part.Problems...)
	r.randomValues = append(r.randomValues, part.RandomValues...)
	r.lacksSteady = r.lacksSteady || part.LacksSteady
	r.emptyFiles = append(r.emptyFiles, part.EmptyFiles...)
	r.used.Add(part.Used)
	for _, release := range part.Releases {
		r.registerRelease(release)
	}
	for _, name := range part.UnknownVariables {
		if !slices.Contains(r.unknownVariables, name) {
			r.unknownVariables = append(r.unknownVariables, name)
		}
	}
}

// partMember is one member of a part.
type partMember struct {
	part  *Part
	index int
}

func (p partMember) member() *member { return &p.part.Members[p.index] }

// addMember appends one object of a part to the renderer's objects.
func (r *renderer) addMember(p partMember) {
	m := p.member()
	o := object.Object{Position: m.Position, SecretFields: m.SecretFields}
	if p.part.Contents != nil {
		o.Content = p.part.Contents[p.index]
	} else {
		// An outline has no contents. The rest of the render needs only the object's identity.
		o.Content = map[string]any{
			"apiVersion": m.ID.Group + "/",
			"kind":       m.ID.Kind,
			"metadata":   map[string]any{"namespace": m.ID.Namespace, "name": m.ID.Name},
		}
	}
	if m.Release > 0 {
		number := r.registerRelease(p.part.Releases[m.Release-1])
		release := &r.releases[number-1]
		release.Objects = append(release.Objects, len(r.objects))
	}
	r.placements[len(r.objects)] = p
	r.objects = append(r.objects, o)
}
