package kinds

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	embedded "github.com/gitops-ops/gitops-ops/policies/kinds"
)

// Argo CD's kinds.
var (
	Application    = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	ApplicationSet = schema.GroupKind{Group: Application.Group, Kind: "ApplicationSet"}
	AppProject     = schema.GroupKind{Group: Application.Group, Kind: "AppProject"}
)

// IsOfArgoCD reports whether an object has one of those kinds.
func IsOfArgoCD(id object.ID) bool {
	kind := id.GroupKind()
	return kind == Application || kind == ApplicationSet || kind == AppProject
}

// ToolOf names the tool whose controller carries out a wrapper.
func ToolOf(wrapper object.ID) string {
	if IsOfArgoCD(wrapper) {
		return "Argo CD"
	}
	return "Flux"
}

// ArgoCDTable is the decoded policies/kinds/argocd.cue, which explains the fields.
type ArgoCDTable struct {
	Namespace, DefaultProject         string
	OwnCluster                        v1alpha1.Destination
	PauseAnnotation                   string
	TrackingAnnotation, TrackingLabel string
	CascadeFinalizer, FinalizerDomain string
	NeedlessOptions                   []string
}

// ArgoCD returns what is known of Argo CD. Nobody may modify it.
var ArgoCD = sync.OnceValue(func() *ArgoCDTable { return decodeTable[ArgoCDTable](embedded.ArgoCDSource) })
