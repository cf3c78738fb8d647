package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The defaults of a Sync's durations.
const (
	DefaultInterval = time.Minute
	DefaultTimeout  = 10 * time.Minute
)

// Finalizer keeps a Sync until its record, and perhaps its objects, are gone.
const Finalizer = "gitops-ops.dev/record"

// Sync keeps a cluster equal to a folder of a git repository.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="a Sync's name has at most 63 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Path",type=string,JSONPath=`.spec.path`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Sync struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec SyncSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status SyncStatus `json:"status,omitzero"`
}

// SyncList is a list of Syncs.
// +kubebuilder:object:root=true
type SyncList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Sync `json:"items"`
}

// SyncSpec says what to sync, from where, and as whom.
// +kubebuilder:validation:XValidation:rule="!(has(self.git) && has(self.oci))",message="set git or oci, not both"
type SyncSpec struct {
	// Git is the source. A Sync that another Sync applies inherits its parent's.
	Git *Git `json:"git,omitempty"`

	// OCI is the source, in place of Git.
	OCI *OCI `json:"oci,omitempty"`

	// Path is the folder to sync, within the repository.
	// +kubebuilder:default="."
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.][.](/|$)')",message="a path may not hold '..'"
	Path string `json:"path,omitempty"`

	// Interval is how often git is asked. Drift is watched, not polled.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms')",message="it must be at least 100ms"
	Interval *metav1.Duration `json:"interval,omitempty"`

	// Timeout is when a wait is reported as Stalled. It never forces a step.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="it must be above zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Prune deletes the objects that git no longer has. If false, they are left and forgotten.
	// +kubebuilder:default=true
	Prune *bool `json:"prune,omitempty"`

	// Wait makes Ready, and dependent Syncs, wait for the objects' health. If false, it is enough
	// that all are applied. The order of applying and pruning is the same either way.
	// +kubebuilder:default=true
	Wait *bool `json:"wait,omitempty"`

	// DeletionPolicy says what becomes of the objects when the Sync is deleted.
	// +kubebuilder:default=Orphan
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Suspend stops all applying, repairing and pruning, and frees the sync's Lease.
	Suspend bool `json:"suspend,omitempty"`

	// DependsOn lists the Syncs that must have been healthy before a revision is started:
	// at the same commit, if they follow the same repository and ref.
	// +kubebuilder:validation:MaxItems=100
	DependsOn []Dependency `json:"dependsOn,omitempty"`

	// ServiceAccountName is the account, in the Sync's namespace, as which it acts. Without one, a Sync
	// in the controller's namespace has the controller's rights, and any other acts as "default".
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// KubeConfig makes the Sync reconcile another cluster.
	KubeConfig *KubeConfig `json:"kubeConfig,omitempty"`

	Rendering `json:",inline"`
	Delivery  `json:",inline"`
}

// DeletionPolicy says what becomes of a deleted Sync's objects.
// +kubebuilder:validation:Enum=Orphan;Delete
type DeletionPolicy string

// The deletion policies.
const (
	Orphan DeletionPolicy = "Orphan"
	Delete DeletionPolicy = "Delete"
)

// The validation rules for Git.URL are on Git itself.
// If they were on the field, the API server's error would quote the URL.

// Git is a repository and the revision to follow in it.
// +kubebuilder:validation:XValidation:rule="self.url.matches('^((https?|ssh)://[^/]|[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:.)')",fieldPath=".url",message="use https://, http://, ssh:// or user@host:path; a local path is not allowed"
// +kubebuilder:validation:XValidation:rule="!self.url.matches('^(https?://[^/]*@|ssh://[^/]*:[^/]*@|[a-z]+://[^/@:[]*:[0-9]*[^0-9/].*@|[a-z]+://.*[?#])')",fieldPath=".url",message="it may hold no credentials and no query, since whoever may view the Sync sees it; put them in a Secret, and name that in secretRef"
type Git struct {
	// URL begins with https://, http:// or ssh://, or has the form user@host:path. It holds no credentials.
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// Ref is the revision to follow. By default it is the repository's default branch.
	Ref *GitRef `json:"ref,omitempty"`

	// SecretRef names a Secret in the Sync's namespace, with the keys that Flux uses:
	// username, password, bearerToken, ca.crt, identity, known_hosts, and those of a GitHub App.
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Insecure allows credentials to be sent to an http:// URL, where others on the network can read them.
	Insecure bool `json:"insecure,omitempty"`

	// RecurseSubmodules reads the repository's submodules too.
	RecurseSubmodules bool `json:"recurseSubmodules,omitempty"`

	// Verify refuses a revision that no trusted key has signed.
	Verify *Verification `json:"verify,omitempty"`
}

// Verification says what must be signed, and by whom.
type Verification struct {
	// Mode is HEAD for the commit, Tag for the tag, or TagAndHEAD.
	// +kubebuilder:validation:Enum=HEAD;Tag;TagAndHEAD
	// +kubebuilder:default=HEAD
	Mode string `json:"mode,omitempty"`

	// SecretRef names a Secret in the Sync's namespace, whose values are PGP or SSH public keys.
	SecretRef LocalReference `json:"secretRef"`
}

// GitRef selects a revision.
// +kubebuilder:validation:XValidation:rule="[has(self.branch) || has(self.commit), has(self.tag), has(self.name), has(self.semver)].filter(x, x).size() <= 1",message="set one of branch, tag, name, semver and commit; only a commit may come with a branch"
type GitRef struct {
	// +kubebuilder:validation:MinLength=1
	Branch string `json:"branch,omitempty"`
	// +kubebuilder:validation:MinLength=1
	Tag string `json:"tag,omitempty"`
	// Name is a tag or a branch. If the repository has both, it is the tag, as in git.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
	// Semver follows the highest tag in a range.
	// +kubebuilder:validation:MinLength=1
	Semver string `json:"semver,omitempty"`
	// Commit is a full hash.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{40}$`
	Commit string `json:"commit,omitempty"`
}

// LocalReference names an object in the Sync's own namespace.
type LocalReference struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// Dependency names another Sync.
type Dependency struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Namespace is by default that of the dependent Sync.
	Namespace string `json:"namespace,omitempty"`

	// HealthyFor makes this Sync take only a revision that the other has been healthy at for so long.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	HealthyFor *metav1.Duration `json:"healthyFor,omitempty"`
}

// KubeConfig is the way to another cluster.
type KubeConfig struct {
	// SecretRef names a Secret in the Sync's namespace. Its kubeconfig may name no file, exec plugin or auth provider.
	SecretRef KeyReference `json:"secretRef"`
}

// KeyReference names a key of a Secret in the Sync's own namespace.
type KeyReference struct {
	LocalReference `json:",inline"`
	// Key is by default "value", or else "value.yaml".
	Key string `json:"key,omitempty"`
}

// GetInterval returns the interval, or its default.
func (s *SyncSpec) GetInterval() time.Duration { return durationOr(s.Interval, DefaultInterval) }

// GetTimeout returns the timeout, or its default.
func (s *SyncSpec) GetTimeout() time.Duration { return durationOr(s.Timeout, DefaultTimeout) }

func durationOr(given *metav1.Duration, fallback time.Duration) time.Duration {
	if given == nil {
		return fallback
	}
	return given.Duration
}
