// Package notice holds what a sync tells chat channels and forges. A status goes in, and a message or a commit's
// status comes out. It does no I/O.
package notice

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Notifier delivers in the background. No method blocks.
type Notifier interface {
	// Send is called once for each change of state, with each of the sync's channels, whatever events it asks for.
	Send(Channel, Message)
	// Mark is called whenever a commit's status changes, and once more when a process starts.
	Mark(Forge, CommitStatus)
}

// Channel is where messages go.
type Channel struct {
	// Secret is the namespace/name of the Secret that has the URL. Warnings name it.
	Secret string
	// URL is a credential, so it is never shown.
	URL    string
	Events []v1alpha1.NotifyEvent
}

// Wants reports whether the channel asks for an event.
func (c Channel) Wants(event v1alpha1.NotifyEvent) bool {
	return len(c.Events) == 0 || slices.Contains(c.Events, event)
}

// Message is one change of a sync's state. All its texts may hold what users wrote, and none holds a secret value.
type Message struct {
	Sync  object.Owner
	Event v1alpha1.NotifyEvent
	// Recovers says that a Ready follows one of the other events.
	Recovers bool

	// Revision has the form main@sha1:<hash>. It, its Author and its Subject may be "".
	Revision, Author, Subject string

	// Step is the most urgent one, and is zero for Ready. MoreSteps counts the others.
	Step      status.StepID
	MoreSteps int
	// Reason is the step's, or else sums the state up.
	Reason string
	// Command releases the step, or else shows more. It is quoted for a shell, and may be "".
	Command string
}

// Forge is where commits are marked.
type Forge struct {
	Provider v1alpha1.Provider
	// Repository is the git URL, in any of git's forms. APIURL may be "".
	Repository, APIURL string
	Token              string
	// AllowPlainHTTP lets the token go to an http:// URL.
	AllowPlainHTTP bool
}

// CommitState is the colour of a commit.
type CommitState string

// The states.
const (
	Pending CommitState = "pending"
	Success CommitState = "success"
	Failure CommitState = "failure"
)

// CommitStatus is what one sync says of one commit.
type CommitStatus struct {
	Sync object.Owner
	// Commit is a full hash.
	Commit      string
	State       CommitState
	Description string
}
