package v1alpha1

// Delivery says when a revision is taken, when it is given up, and who hears of that.
type Delivery struct {
	// Approval is Manual if each revision that changes something waits for `gitops-ops approve`.
	// It covers this Sync's own objects. A child Sync has a setting of its own.
	Approval Approval `json:"approval,omitempty"`

	// Rollback is OnFailure if a revision that fails or times out is replaced by the last healthy one.
	// A child Sync that reads the same commits inherits its parent's.
	Rollback Rollback `json:"rollback,omitempty"`

	// Notify lists the channels that hear of changes of state. A child Sync that has none inherits its parent's.
	// +kubebuilder:validation:MaxItems=10
	Notify []Notify `json:"notify,omitempty"`

	// CommitStatus marks each commit in the forge.
	CommitStatus *CommitStatus `json:"commitStatus,omitempty"`
}

// Approval says whether a revision waits for a person. The default is Automatic.
// +kubebuilder:validation:Enum=Automatic;Manual
type Approval string

// The values of Approval.
const (
	Automatic Approval = "Automatic"
	Manual    Approval = "Manual"
)

// Rollback says whether a sync goes back by itself. The default is Never.
// +kubebuilder:validation:Enum=Never;OnFailure
type Rollback string

// The values of Rollback.
const (
	Never     Rollback = "Never"
	OnFailure Rollback = "OnFailure"
)

// Notify is a chat channel, a pager or a webhook.
type Notify struct {
	// SecretRef names a Secret in the Sync's namespace, whose key url says where messages go.
	SecretRef LocalReference `json:"secretRef"`

	// Events are the changes of state to send. By default all are sent.
	// +kubebuilder:validation:MaxItems=4
	Events []NotifyEvent `json:"events,omitempty"`
}

// NotifyEvent is a state that a sync enters.
// +kubebuilder:validation:Enum=Failed;Held;RolledBack;Ready
type NotifyEvent string

// The values of NotifyEvent.
const (
	NotifyFailed     NotifyEvent = "Failed"
	NotifyHeld       NotifyEvent = "Held"
	NotifyRolledBack NotifyEvent = "RolledBack"
	NotifyReady      NotifyEvent = "Ready"
)

// CommitStatus is the way to the forge that has the Sync's repository.
type CommitStatus struct {
	Provider Provider `json:"provider"`

	// SecretRef names a Secret in the Sync's namespace, whose key token may set commit statuses.
	SecretRef LocalReference `json:"secretRef"`

	// APIURL is by default derived from the repository's URL.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^@?#]+$`
	APIURL string `json:"apiURL,omitempty"`
}

// Provider is a kind of forge.
// +kubebuilder:validation:Enum=github;gitlab;gitea
type Provider string

// The values of Provider.
const (
	GitHub Provider = "github"
	GitLab Provider = "gitlab"
	Gitea  Provider = "gitea"
)
