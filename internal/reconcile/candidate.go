package reconcile

import (
	"crypto/sha256"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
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
	// choice is the chooser's number when the fetch began.
	choice int
	// failedReleases identifies the HelmReleases that the render was to take back.
	failedReleases string

	// diff is set once a gate has held the revision.
	diff *history.Diff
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
	// renderDigest covers only what is applied, and the policy. It is "" after an error.
	renderDigest string
	sums         object.HashCache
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
	stable := release.WithoutRandomValues(c.rendered.Objects, c.rendered.RandomFields)
	sum, c.sums = c.sums.Of(stable)
	c.renderDigest = key.Digest(c.sums.OfContents(stable), c.rendered.Policy.Digest(), namesAndInputsOf(c.rendered.Output))
	c.contentDigest = key.Digest(sum, c.rendered.Warnings, c.rendered.Policy.Digest())
	if c.rendered.NeverPrune || c.rendered.NeedsApproval {
		c.contentDigest = key.Digest(c.contentDigest, c.rendered.NeverPrune, c.rendered.NeedsApproval)
	}
	if len(c.rendered.EmptyFiles) > 0 {
		c.contentDigest = key.Digest(c.contentDigest, c.rendered.EmptyFiles)
	}
	if details := detailsOf(c.rendered.Output); len(details) > 0 {
		c.contentDigest = key.Digest(c.contentDigest, details)
	}
}

// namesAndInputsOf returns what decides a chart's objects besides their content: their release, and their random values.
func namesAndInputsOf(output renderdata.Output) (texts []string) {
	for _, each := range output.Releases {
		texts = append(texts, each.Name)
	}
	for _, random := range output.RandomFields {
		texts = append(texts, random.Inputs...)
	}
	slices.Sort(texts)
	return texts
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
	c.failedReleases = later.failedReleases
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
