package renderdata

import (
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Release is one Helm release: one use of a chart.
type Release struct {
	// Name is namespace/name. Namespace, if not "", is the default for the release's objects that name no namespace.
	Name, Namespace string
	Position        object.Position
	// Objects holds indexes into Output.Objects.
	Objects []int
	// States has what the templates saw, for each chart. Several entries of helmCharts may share a release's name.
	States []ReleaseState
	// LooksUp says that a template called `lookup`.
	LooksUp bool
	// Found are the objects that `lookup` found by name. A chart may leave one out just because it exists. Pruning it
	// would then make the chart render it again.
	Found []object.ID
	// Shared are objects that other releases may make too: the CRDs in crds/, and a Namespace that is only created.
	Shared []object.ID

	ReleaseOptions
}

// ReleaseOptions are what a HelmRelease says about applying its objects. They are zero for any other release.
type ReleaseOptions struct {
	// Wrapper is the HelmRelease.
	Wrapper object.ID
	// StorageNamespace has the Secrets in which Helm has stored the release.
	StorageNamespace string
	// ServiceAccount writes the objects. If it is zero, the sync itself does.
	ServiceAccount object.Owner
	// DependsOn lists other HelmReleases.
	DependsOn []object.ID
	// SkippedEvents are those whose hooks do not run: install, upgrade or delete.
	SkippedEvents []string
	// SkipsWait lets the later hooks run before the objects are healthy.
	SkipsWait bool
	// KeepsObjects leaves the objects in the cluster when the HelmRelease is removed.
	KeepsObjects bool
	Handling     v1alpha1.Handling
	// RemediateAfter is zero unless a failed upgrade goes back. It is how long the objects may take to be healthy.
	RemediateAfter time.Duration
	// SpecDigest is set with it, where there is a cluster. It identifies the chart, the values and the post-renderers.
	SpecDigest string
	// IsRolledBack says that the objects are those of an earlier revision, since the present ones have failed.
	IsRolledBack bool
}

// HookAnnotation lists the events at which Helm makes an object.
const HookAnnotation = "helm.sh/hook"

// ReleaseQuery asks what a chart's templates should see of their release.
type ReleaseQuery struct {
	Namespace, Name, StorageNamespace string
	// Input is a plain digest of the chart and its values. It must not be stored, since a value may be secret.
	Input string
}

// ReleaseState is what a chart's templates see of their release. Its JSON form is stored in clusters.
// It changes only with the chart or its values, so that nothing else makes a render change.
type ReleaseState struct {
	// Input is the keyed form of ReleaseQuery.Input.
	Input     string `json:"input"`
	Revision  int    `json:"revision"`
	IsUpgrade bool   `json:"isUpgrade,omitempty"`
	// IsRollback says that the release has gone back to this state, so that no hook runs. Templates do not see it.
	IsRollback bool `json:"isRollback,omitempty"`
	// Missing are the release's own objects that `lookup` did not find. It goes on missing them.
	Missing []object.ID `json:"missing,omitempty"`
	// FindsNothing makes `lookup` miss everything. It is for a release whose record holds no state.
	FindsNothing bool `json:"findsNothing,omitempty"`

	// ChartVersion is the version under which Helm stored the release. Flux appends a digest to it, and many charts
	// put it in their pods' labels.
	ChartVersion string `json:"chartVersion,omitempty"`
	// HasRun are the Jobs that Helm has made for this revision. One that is gone is not made again.
	HasRun []object.ID `json:"hasRun,omitempty"`
	// Stored are the other objects that Helm has stored. A record keeps only those that the chart does not render.
	Stored []object.ID `json:"stored,omitempty"`
}

// FirstInstall is the state of a release that does not exist yet, and of any release where there is no cluster.
func FirstInstall() ReleaseState { return ReleaseState{Revision: 1} }
