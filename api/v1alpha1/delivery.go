package v1alpha1

// Delivery says when a revision is taken, when it is given up, and who hears of that.
type Delivery struct {
	// Approval says whether a revision that changes something waits for `gitops-ops approve`. The default is
	// `Automatic`, which does not wait. `Manual` covers only this Sync's own objects, so each child Sync needs its own
	// setting.
	Approval Approval `json:"approval,omitempty"`

	// Rollback says whether the Sync returns to the last healthy revision when a new revision fails or passes
	// `timeout`. The default is `Never`. A child Sync that reads the same commits inherits its parent's setting, unless
	// it has its own.
	Rollback Rollback `json:"rollback,omitempty"`

	// Notify lists the channels that get a message when the Sync's state changes. A child Sync that lists none inherits
	// its parent's channels.
	// +kubebuilder:validation:MaxItems=10
	Notify []Notify `json:"notify,omitempty"`

	// CommitStatus marks each commit as pending, failed or successful on GitHub, GitLab or Gitea.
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
	// SecretRef names a Secret in the Sync's namespace whose key `url` holds the channel's address.
	SecretRef LocalReference `json:"secretRef"`

	// Events lists the states that the channel is told about. The default is all four.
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
	// Provider is the kind of server that hosts the repository.
	Provider Provider `json:"provider"`

	// SecretRef names a Secret in the Sync's namespace whose key `token` holds a token that may set commit statuses.
	SecretRef LocalReference `json:"secretRef"`

	// APIURL is the address of the provider's API. By default it is derived from the repository's address.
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
