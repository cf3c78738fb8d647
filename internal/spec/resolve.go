// Package spec turns a Sync, and the Secrets that it names, into the options of a run.
// The command line and the controller both read a Sync through Resolve. It does no I/O of its own.
package spec

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
)

// Options are all that a Sync asks for. They are plain data, so the controller compares them to notice a change.
type Options struct {
	Sync object.Owner
	// SourceConfig is nil for a Sync that has no source.
	SourceConfig source.Config
	// Git is the source as its Sync has it, if the Secrets that it names are in this Sync's namespace.
	Git *v1alpha1.Git
	// URL names the source, with no credentials. Path is the folder to sync.
	URL, Path string
	Rendering v1alpha1.Rendering
	// Interval is how often the source is fetched.
	Interval time.Duration
	// Timeout is how long a wait lasts before it counts as Stalled.
	Timeout time.Duration
	plan.Settings
	Delivery

	// ServiceAccount is "" if the sync acts with the rights of whoever runs it.
	ServiceAccount string
	// Kubeconfig is for another cluster, and Cluster is its address. Both are empty for the sync's own cluster.
	Kubeconfig []byte
	Cluster    string
}

// SecretReader returns the keys of a Secret.
type SecretReader func(namespace, name string) (map[string][]byte, error)

// Caller holds what Resolve needs from its caller, besides the Sync.
type Caller struct {
	ReadSecret SecretReader
	// Ancestor is the Sync whose source is inherited, or nil.
	Ancestor *v1alpha1.Sync
	// Notifies says that the caller sends messages and marks commits, so that their Secrets must be read.
	Notifies bool
	// NotifyAncestor is the Sync whose channels are inherited, or nil.
	NotifyAncestor *v1alpha1.Sync
	// InheritedRollback counts if the Sync has no rollback of its own.
	InheritedRollback v1alpha1.Rollback
	// TypedURL says that the user gave the URL on the command line. It may then be a path, or hold credentials.
	TypedURL bool
	// Credentials are used for a source that names no Secret.
	Credentials git.Credentials
	// RegistryAccess is the same for an artifact.
	RegistryAccess []helmrepo.Access
	// VerifyKeys replace the keys in the Secret of spec.git.verify.
	VerifyKeys map[string][]byte
}

// SourceError says that a Sync has no usable source. The options that are returned with it are otherwise valid.
type SourceError struct{ Err error }

func (e SourceError) Error() string { return e.Err.Error() }
func (e SourceError) Unwrap() error { return e.Err }

// Resolve returns the options of a Sync. Its errors are meant for the Sync's owner.
func Resolve(sync *v1alpha1.Sync, caller Caller) (Options, error) {
	options := Options{
		Sync:           object.Owner{Namespace: sync.Namespace, Name: sync.Name},
		Path:           v1alpha1.CleanPath(sync.Spec.Path),
		Rendering:      sync.Spec.Rendering,
		Interval:       sync.Spec.GetInterval(),
		Timeout:        sync.Spec.GetTimeout(),
		Settings:       PlanSettings(sync),
		Delivery:       resolveDelivery(sync, caller),
		ServiceAccount: sync.Spec.ServiceAccountName,
	}
	if err := options.resolveCluster(sync, caller.ReadSecret); err != nil {
		return Options{}, err
	}
	if err := options.resolveSource(sync, caller); err != nil {
		return options, SourceError{err}
	}
	return options, nil
}

// PlanSettings returns a Sync's settings for pruning and waiting.
func PlanSettings(sync *v1alpha1.Sync) plan.Settings {
	settings := plan.Settings{
		NeverPrune:      !ptr.Deref(sync.Spec.Prune, true),
		IsKustomization: sync.Spec.ExpandedFrom != nil,
		SkipHealth:      !ptr.Deref(sync.Spec.Wait, true),
	}
	if sync.Spec.KubeConfig == nil { // in another cluster, the same names mean other objects
		settings.Protected = []string{sync.Namespace}
		settings.Self = object.Owner{Namespace: sync.Namespace, Name: sync.Name}.SyncID()
	}
	return settings
}
