// Package v1alpha1 holds the Sync resource. `make generate` derives its CRD and deep copies.
// +kubebuilder:object:generate=true
// +groupName=gitops-ops.dev
package v1alpha1

import (
	_ "embed" // for go:embed

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a Sync.
const Kind = "Sync"

// GroupVersion is the API's group and version.
var GroupVersion = schema.GroupVersion{Group: "gitops-ops.dev", Version: "v1alpha1"}

// CRD is the CustomResourceDefinition of Sync, as YAML.
//
//go:embed gitops-ops.dev_syncs.yaml
var CRD string

// AddToScheme registers the API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Sync{}, &SyncList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// SystemNamespace is where the controller runs and where syncs keep their records, unless a user chooses another.
const SystemNamespace = "gitops-ops-system"
