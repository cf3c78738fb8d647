package renderdata

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Expansion says which kinds of other tools a sync carries out itself, and as whom.
type Expansion struct {
	Kinds []v1alpha1.Expandable `json:"kinds"`
	Identity
}

// Has reports whether a kind is expanded. The receiver may be nil.
func (e *Expansion) Has(kind v1alpha1.Expandable) bool {
	return e != nil && slices.Contains(e.Kinds, kind)
}

// Identity says who a sync is.
type Identity struct {
	Sync object.Owner `json:"sync"`
	// ServiceAccount is "" if the sync has the rights of whoever runs it.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// KeepsAccount is set in the controller's namespace, where any other account may have more rights.
	KeepsAccount bool `json:"keepsAccount,omitempty"`
	// IsRemote says that the sync's objects are in another cluster.
	IsRemote bool `json:"isRemote,omitempty"`
	// ShardLabels are those of the Sync's labels by which its controller has chosen it. Its children get them.
	ShardLabels map[string]string `json:"shardLabels,omitempty"`
}

// MayActAs reports whether the sync may write as a ServiceAccount that git names.
func (i Identity) MayActAs(account object.Owner) bool {
	if i.ServiceAccount == "" {
		return true // the API server decides whether the runner may impersonate it
	}
	isOwn := account.Name == i.ServiceAccount
	return account.Namespace == i.Sync.Namespace && (isOwn || !i.KeepsAccount)
}

// Expanded is what expansion adds to a render, besides objects.
type Expanded struct {
	// Omitted are other tools' objects that git has, and that the sync neither applies nor prunes.
	Omitted []object.ID
	// Sources are the sources and AppProjects that the folder declares, for other syncs to find.
	Sources []object.Object
	// Children maps the Sync that stands for each Kustomization or Application to that wrapper.
	// The zero ID stands for the sync itself.
	Children map[object.ID]object.ID
	// NeverPrune and NeedsApproval are what the Application that applies a root's own folder asks for.
	NeverPrune, NeedsApproval bool
	// NotExpanded says why each Application or ApplicationSet is left to Argo CD.
	NotExpanded map[object.ID]string
	// Waits has an entry for each wrapper that has no objects for now.
	Waits []Wait
	// Guessed describes the values that only a cluster has, and that the charts were rendered without.
	Guessed []string
}

// Wait says why a HelmRelease, Kustomization or Application is not expanded yet. Its objects stay as they are meanwhile.
// Its JSON form is stored in clusters.
type Wait struct {
	Wrapper  object.ID       `json:"wrapper"`
	Position object.Position `json:"position,omitzero"`
	Cause    WaitCause       `json:"cause"`
	WaitsFor string          `json:"waitsFor,omitempty"`
	LastSeen string          `json:"lastSeen,omitempty"`
	// Namespace is where the objects will go, if that is known.
	Namespace string `json:"namespace,omitempty"`
	// IsNew says that the sync has no objects of the wrapper yet.
	IsNew bool `json:"isNew,omitempty"`
	// IsChecked says that the Sync's healthChecks name the wrapper.
	IsChecked bool `json:"isChecked,omitempty"`
	// Digest identifies the wrapper. For a release that is NotAsked, it covers all that it would be rendered from.
	Digest string `json:"-"`
}

func (w Wait) String() string {
	if w.Cause == IsSuspended {
		return w.Wrapper.String() + " is suspended, so its objects are left as they are"
	}
	return w.Wrapper.String() + " waits for " + w.WaitsFor + ": " + w.LastSeen
}

// WaitCause is the kind of thing that a wrapper waits for.
type WaitCause string

// The causes.
const (
	LacksSource     WaitCause = "source"
	LacksChart      WaitCause = "chart"
	LacksValues     WaitCause = "values"
	LacksDependency WaitCause = "dependency"
	IsSuspended     WaitCause = "suspended"
	// NotAsked is for a release that the caller has no use for.
	NotAsked WaitCause = "notAsked"
)
