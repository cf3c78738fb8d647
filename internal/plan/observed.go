package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// WatchList is what a plan needs to have observed.
type WatchList struct {
	Objects map[object.ID]Subject
	// Scopes are those of the Objects.
	Scopes        map[Scope]bool
	Outside       []policydata.Edge
	OutsideHealth []policydata.MatchedHealth
	// HealthExpressions judge the outside objects before OutsideHealth does.
	HealthExpressions []v1alpha1.HealthExpressions
	// Pods finds the groups' members and the trust domains' users.
	// A query's value is true where the labels of the pods' nodes matter too.
	Pods        map[PodQuery]bool
	ReplicaSets []PodQuery
	// Sources are the objects whose content we read and do not write.
	Sources map[object.ID]policydata.Edge
	// PinScopes hold our pinned copies. In the scopes of AllCopies, other syncs' copies matter too.
	PinScopes, AllCopies []PinScope
}

// Subject says how to observe one of the sync's objects.
type Subject struct {
	Scope  Scope
	Health *policydata.Health
	Ignore []object.Path
	// SwitchedOff says that git keeps the object's controller from bringing it up to date.
	SwitchedOff bool
	// Backends are the Services, with no workload in this sync, that must answer for the object to work.
	Backends []object.ID
}

// Scope is one kind in one namespace. With no version, any served version will do.
type Scope struct {
	Kind      schema.GroupVersionKind
	Namespace string
}

// Observed is the cluster as the watches last showed it.
type Observed struct {
	Views map[Scope]View
	// Objects are the objects in open views that have the sync's owner labels. A changed object is a new pointer.
	Objects map[object.ID]*Live
	Outside map[object.ID]ExternalObject

	Pods, ReplicaSets map[PodQuery]Listing
	NodeLabels        map[string]map[string]string
	Sources           map[object.ID]Listing
	Copies, AllCopies map[PinScope]Listing
	// ExtraWatches holds the listings that the last pass asked for.
	ExtraWatches map[ExtraWatch]Listing
}

// ExtraWatch is a watch that a step needs only for a while.
type ExtraWatch struct {
	Kind schema.GroupVersionKind
	PodQuery
}

// Listing is what one watch shows, ordered by name.
type Listing struct {
	View
	Objects []map[string]any
}

func (l Listing) find(name string) map[string]any {
	for _, content := range l.Objects {
		if object.String(content, "metadata", "name") == name {
			return content
		}
	}
	return nil
}

func anyOpening[K comparable](listings map[K]Listing) bool {
	for _, listing := range listings {
		if listing.State == ViewOpening {
			return true
		}
	}
	return false
}

// View says whether a scope can be seen. Only in an open view does a missing object mean an absent one.
type View struct {
	State  ViewState
	Detail string
}

// ViewState is the state of a View.
type ViewState int

// The view states.
const (
	ViewOpening  ViewState = iota // the first listing is under way
	ViewOpen                      // the watch is current
	ViewUnserved                  // the server has no such kind
	ViewBroken                    // the server, or its part for this kind, does not answer
	ViewRefused                   // we may not list or watch it
)

// Live is an object in the cluster.
type Live struct {
	Content         map[string]any
	UID             types.UID
	ResourceVersion string
	// Digest identifies the content that was last applied to the object.
	Digest string
	// Fields is the fingerprint of the fields that we own now.
	Fields      string
	Terminating bool
	// Rolling says that a workload may have pods of an earlier template.
	Rolling bool
	Verdict Verdict
}

// ExternalObject is an object that steps wait for and the sync does not manage.
type ExternalObject struct {
	// Version changes with the object's content. It is "" while the object cannot be seen.
	Version string
	Verdict Verdict
	Opening bool
}

// Verdict is a judgement of health.
type Verdict struct {
	Health   Health
	Detail   string
	Evidence Evidence
	// Note says what a healthy object lacks because git has switched it off.
	Note string
	// Obstacle is an outdated pod that its controller will never replace.
	Obstacle *Target
	// Idle is a workload's newest pod, if that has been running for a while and is not ready.
	Idle pods.Pod
}

// Evidence says what a verdict on a custom resource rests on.
type Evidence int

// The kinds of evidence.
const (
	// Conclusive is a status that names its generation, or a kind that needs none.
	Conclusive Evidence = iota
	// NoStatus means that a controller is meant to give a verdict in the status, and has not.
	NoStatus
	// Undated is a status that does not say which content it is about.
	Undated
)

// Health is the outcome of a Verdict.
type Health int

// The kinds of health.
const (
	Progressing Health = iota
	Healthy
	Failing
)

// Target is one incarnation of an object.
type Target struct {
	Kind            schema.GroupVersionKind
	ID              object.ID
	UID             types.UID
	ResourceVersion string
}

// NewLive reads what every live object shows. The caller adds Fields and Verdict.
func NewLive(content map[string]any) *Live {
	metadata := content["metadata"]
	return &Live{
		Content:         content,
		UID:             types.UID(object.String(metadata, "uid")),
		ResourceVersion: object.String(metadata, "resourceVersion"),
		Digest:          object.String(metadata, "annotations", object.DigestAnnotation),
		Terminating:     object.String(metadata, "deletionTimestamp") != "",
	}
}

// Target identifies the object as it was seen.
func (l *Live) Target() Target {
	seen := object.Object{Content: l.Content}
	return Target{Kind: seen.GroupVersionKind(), ID: seen.ID(), UID: l.UID, ResourceVersion: l.ResourceVersion}
}

// Opening reports whether some watch has yet to give its first answer.
func (o Observed) Opening() bool {
	for _, view := range o.Views {
		if view.State == ViewOpening {
			return true
		}
	}
	for _, outside := range o.Outside {
		if outside.Opening {
			return true
		}
	}
	return anyOpening(o.Pods) || anyOpening(o.Sources) || anyOpening(o.Copies) ||
		anyOpening(o.AllCopies) || anyOpening(o.ReplicaSets)
}
