package reconcile

import (
	"crypto/sha256"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// candidate is the result of one fetch.
type candidate struct {
	// sourceErr is why the source gave no revision.
	sourceErr error
	revision  source.Revision
	renderResult
	// platformDigest is the digest of the platform's policy folder.
	platformDigest [sha256.Size]byte
	// renderInputs holds the variables, keys and credentials that the revision was rendered with.
	renderInputs       inputs.Gathered
	renderInputsDigest string
	// acceptedRender is a new render of the accepted revision. It is set if the loop lacks that revision's
	// policy or the values of its Secrets.
	acceptedRender *revision.Rendered
	// requests are the requests to reconcile that were known when the fetch began.
	requests requestTokens
	// acceptedInputs identifies the revision that was accepted when the fetch began. Charts were told its releases.
	acceptedInputs string
	// wasRefreshed says that the fetch asked again for all that its charts have read.
	wasRefreshed bool
	staleness    staleness
	// specCheck is used only by the loop, while the revision is pending.
	specCheck specCheck
	// cachedInputsDigest caches loop.digestInputs, which each pass needs while the revision waits.
	cachedInputsDigest string
}

// staleness says whether a pending revision's charts have seen the cluster as it is once its dependencies are ready.
type staleness int

const (
	notStale staleness = iota
	isStale
	isRenderedAgain
)

// renderResult is the result of rendering a revision's files.
type renderResult struct {
	rendered revision.Rendered
	// footprint is what the render has read. It is zero after an error.
	footprint revision.Footprint
	// remoteUse says what the render needed from outside the repository.
	remoteUse inputs.ExternalUse
	// contentDigest is the digest of rendered, or of renderErr if that is set.
	contentDigest string
	sums          object.HashCache
	// renderErr is why the revision did not render.
	renderErr error
}

// computeDigest sets contentDigest. It reuses the objects' checksums of the last candidate, which may be nil.
func (c *candidate) computeDigest(key object.Key, last *candidate) {
	if last != nil {
		c.sums = last.sums
	}
	if c.renderErr != nil {
		c.contentDigest = key.Digest(c.renderErr.Error())
		return
	}
	var sum []byte
	sum, c.sums = c.sums.Of(release.WithoutRandomValues(c.rendered.Objects, c.rendered.RandomFields))
	c.contentDigest = key.Digest(sum, c.rendered.Warnings, c.rendered.Policy.Digest())
	if len(c.rendered.EmptyFiles) > 0 {
		c.contentDigest = key.Digest(c.contentDigest, c.rendered.EmptyFiles)
	}
	if details := detailsOf(c.rendered.Output); len(details) > 0 {
		c.contentDigest = key.Digest(c.contentDigest, details)
	}
}

// detailsOf returns what a render says of its charts and wrappers, besides their objects.
func detailsOf(output renderdata.Output) (details []any) {
	for _, each := range output.Releases {
		states := slices.Clone(each.States)
		for i := range states {
			states[i].Stored = nil // the record shortens it
		}
		details = append(details, each.Name, states, each.ReleaseOptions)
	}
	for _, random := range output.RandomFields {
		details = append(details, random.Inputs)
	}
	if len(output.Omitted) > 0 || !reflect.ValueOf(output.Handling).IsZero() {
		details = append(details, output.Waits, output.Handling)
	}
	return details
}

// sameAs reports whether both candidates are the same revision, rendered to the same content.
func (c *candidate) sameAs(other *candidate) bool {
	return other != nil && c.revision.Name() == other.revision.Name() && c.contentDigest == other.contentDigest
}

// copyInputsFrom copies the inputs of a later render of the same revision, so that the next fetch compares with those.
func (c *candidate) copyInputsFrom(later *candidate) {
	c.platformDigest = later.platformDigest
	c.remoteUse = later.remoteUse
	c.renderInputs = later.renderInputs
	c.renderInputsDigest = later.renderInputsDigest
}

func (c *candidate) hasSamePolicyAs(other *candidate) bool {
	if other == nil || other.renderErr != nil || c.renderErr != nil {
		return false
	}
	return other.rendered.Policy.Digest() == c.rendered.Policy.Digest()
}

func (o Options) origin(revision source.Revision) plan.Origin {
	return plan.Origin{URL: o.URL, Branch: revision.Branch(), Path: o.Path}
}
