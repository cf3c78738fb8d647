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

	// Spec says what to sync, from where, and with whose rights.
	// +kubebuilder:default={}
	// +optional
	Spec SyncSpec `json:"spec"`
	// Status says what the controller last saw. Only the controller writes it.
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
	// Git is the git repository to read. A child Sync with neither `git` nor `oci` inherits its parent's source and
	// credentials.
	Git *Git `json:"git,omitempty"`

	// OCI is an artifact in an OCI registry, to read in place of `git`.
	OCI *OCI `json:"oci,omitempty"`

	// Path is the folder to sync, counted from the root of the source. It may not contain `..`.
	// +kubebuilder:default="."
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.][.](/|$)')",message="a path may not hold '..'"
	Path string `json:"path,omitempty"`

	// Interval is how often the source is checked for a new revision, at least `100ms`. Drift is watched, so its repair
	// does not wait for the interval.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms')",message="it must be at least 100ms"
	Interval *metav1.Duration `json:"interval,omitempty"`

	// Timeout is how long a step may wait before the Sync is reported as Stalled. The step goes on waiting, unless
	// `rollback` is `OnFailure`.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="it must be above zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Prune deletes the objects that have left the source. If false, such objects stay in the cluster, and the Sync
	// forgets them.
	// +kubebuilder:default=true
	Prune *bool `json:"prune,omitempty"`

	// Wait makes the Sync, and the Syncs that depend on it, wait until its objects are healthy. If false, the Sync is
	// Ready once all objects are applied. The order of applying and pruning is the same either way.
	// +kubebuilder:default=true
	Wait *bool `json:"wait,omitempty"`

	// DeletionPolicy says what happens to the objects when the Sync is deleted: `Orphan` leaves them running, and
	// `Delete` prunes them. A suspended Sync always leaves its objects, and so does a Sync that is deleted together
	// with its namespace.
	// +kubebuilder:default=Orphan
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Suspend stops all applying, repairing and pruning. It also frees the Sync's Lease, so that `gitops-ops sync` can
	// run the sync meanwhile.
	Suspend bool `json:"suspend,omitempty"`

	// DependsOn lists the Syncs that must have been healthy before this Sync starts a new revision. A dependency that
	// follows the same repository and ref must have been healthy at the same commit.
	// +kubebuilder:validation:MaxItems=100
	DependsOn []Dependency `json:"dependsOn,omitempty"`

	// ServiceAccountName names the ServiceAccount, in the Sync's namespace, whose rights the Sync uses. The default is
	// `default`. A Sync in the controller's namespace that names no ServiceAccount has all the controller's rights.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// KubeConfig makes the Sync apply its objects to another cluster, as the user of the kubeconfig. If
	// `serviceAccountName` is set, that ServiceAccount is impersonated there. The Sync's record stays in the
	// controller's cluster.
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
	// URL is the repository's address, which begins with `https://`, `http://` or `ssh://`, or has the form
	// `user@host:path`. A local path, a password and a query are refused. So is a user name in an HTTP or HTTPS
	// address, because it is often a token.
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// Ref selects the revision to follow, by one of `branch`, `tag`, `name`, `semver` and `commit`. The default is the
	// repository's default branch.
	Ref *GitRef `json:"ref,omitempty"`

	// SecretRef names a Secret in the Sync's namespace that holds the repository's credentials. Its keys are Flux's:
	// `username`, `password`, `bearerToken`, `ca.crt`, `identity`, `known_hosts`, and those of a GitHub App. A change
	// to the Secret takes effect at once.
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Insecure allows the credentials to be sent to an `http://` address. Others on the network can then read them.
	Insecure bool `json:"insecure,omitempty"`

	// RecurseSubmodules reads the repository's submodules too. A Sync outside the controller's namespace may use it
	// only if the controller runs with `--allow-tenant-remotes`.
	RecurseSubmodules bool `json:"recurseSubmodules,omitempty"`

	// Verify refuses a revision that no trusted key has signed. The Sync then reports `SourceFailed`, and goes on
	// enforcing the last accepted revision.
	Verify *Verification `json:"verify,omitempty"`
}

// Verification says what must be signed, and by whom.
type Verification struct {
	// Mode says what must be signed: `HEAD` is the commit, `Tag` is the annotated tag, and `TagAndHEAD` is both.
	// +kubebuilder:validation:Enum=HEAD;Tag;TagAndHEAD
	// +kubebuilder:default=HEAD
	Mode string `json:"mode,omitempty"`

	// SecretRef names a Secret in the Sync's namespace whose values are the trusted PGP or SSH public keys. A change to
	// the Secret takes effect at once.
	SecretRef LocalReference `json:"secretRef"`
}

// GitRef selects a revision.
// +kubebuilder:validation:XValidation:rule="[has(self.branch) || has(self.commit), has(self.tag), has(self.name), has(self.semver)].filter(x, x).size() <= 1",message="set one of branch, tag, name, semver and commit; only a commit may come with a branch"
type GitRef struct {
	// Branch follows the newest commit of this branch.
	// +kubebuilder:validation:MinLength=1
	Branch string `json:"branch,omitempty"`
	// Tag follows this tag.
	// +kubebuilder:validation:MinLength=1
	Tag string `json:"tag,omitempty"`
	// Name follows the tag of this name. If the repository has no such tag, it follows the branch of this name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
	// Semver follows the highest tag in this range of versions, such as `1.x`.
	// +kubebuilder:validation:MinLength=1
	Semver string `json:"semver,omitempty"`
	// Commit selects one commit by its full hash. It may be combined with `branch`, which narrows the search for the
	// commit.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{40}$`
	Commit string `json:"commit,omitempty"`
}

// LocalReference names an object in the Sync's own namespace.
type LocalReference struct {
	// Name is the name of the object, which is in the Sync's namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// Dependency names another Sync.
type Dependency struct {
	// Name is the name of the Sync to wait for.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Namespace is the namespace of the Sync to wait for. The default is this Sync's namespace.
	Namespace string `json:"namespace,omitempty"`

	// HealthyFor makes this Sync take only a revision that has stayed healthy in the other Sync for this long, such as
	// `1h`.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	HealthyFor *metav1.Duration `json:"healthyFor,omitempty"`
}

// KubeConfig is the way to another cluster.
type KubeConfig struct {
	// SecretRef names a Secret in the Sync's namespace that holds the other cluster's kubeconfig. The kubeconfig may
	// name no file, exec plugin or auth provider.
	SecretRef KeyReference `json:"secretRef"`
}

// KeyReference names a key of a Secret in the Sync's own namespace.
type KeyReference struct {
	LocalReference `json:",inline"`
	// Key is the key of the Secret to read. The default is `value`, or else `value.yaml`.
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
