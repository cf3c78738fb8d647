package simulate

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Action is what a step does.
type Action string

// The actions on one object.
const (
	Create   Action = "create"
	Update   Action = "update"
	Adopt    Action = "adopt"
	Recreate Action = "recreate"
	Delete   Action = "delete"
	// Untrack leaves in the cluster an object that git no longer has.
	Untrack Action = "release"
	// Bridge gives a Service a form that suits its old and new pods, and Unbridge gives it its final form.
	Bridge   Action = "bridge"
	Unbridge Action = "unbridge"
	// Handover removes a leader's old pods, so that a new pod can take the Lease.
	Handover Action = "handover"
)

// The actions on a group's members.
const (
	Restart   Action = "restart"
	Remove    Action = "remove"
	Configure Action = "configure"
	// Join makes a new voter known to its system, and then lets it start.
	Join Action = "join"
)

// The actions that only wait: for approval, and for time to pass.
const (
	Hold Action = "hold"
	Wait Action = "wait"
)

// Step is one thing that a sync would do. Its JSON form is part of what `diff` prints.
type Step struct {
	// Round counts from 1. The steps of one round need not wait for each other.
	Round  int       `json:"round"`
	Action Action    `json:"action"`
	Object object.ID `json:"object,omitzero"`
	Group  string    `json:"group,omitempty"`
	// Members are in the order of their turns, at most AtOnce at a time.
	// Each member waits for the Gates, and runs the Hooks.
	Members []string `json:"members,omitempty"`
	AtOnce  int      `json:"atOnce,omitempty"`
	Gates   []string `json:"gates,omitempty"`
	Hooks   []string `json:"hooks,omitempty"`
	// LeaderLast says that whichever member leads is moved behind the followers of its entry.
	// Leaders are the members that lead now, if a cluster was asked.
	LeaderLast bool     `json:"leaderLast,omitempty"`
	Leaders    []string `json:"leaders,omitempty"`
	// Restarts says why a write replaces pods, or why members restart.
	Restarts []string `json:"restarts,omitempty"`
	// Domain and Stage place the step in a rotation.
	Domain string       `json:"domain,omitempty"`
	Stage  status.Stage `json:"stage,omitempty"`
	// Wave is the object's place among Argo CD's phases and waves.
	Wave policydata.Wave `json:"wave,omitzero"`
	// After lists the objects outside the sync that must be healthy first.
	After []object.ID `json:"after,omitempty"`
	// ID is what `approve --step` takes, for a hold or a wait.
	ID     status.StepID `json:"id,omitzero"`
	Detail string        `json:"detail,omitempty"`
}

// Restarted is a workload whose pods are replaced.
type Restarted struct {
	Object object.ID `json:"object"`
	Group  string    `json:"group,omitempty"`
	// Times is how often each pod is replaced, at most.
	// The last pod to restart in one stage may come back with the content of the next stage.
	// It may also be replaced again before it runs. Either spares it a restart.
	Times   int      `json:"times"`
	Reasons []string `json:"reasons"`
}

// Outcome is what a sync would do with a revision,
// if all that it started became healthy and every hold were approved.
type Outcome struct {
	Steps     []Step
	Restarted []Restarted
	// Notes describe lasting exceptions, and what would keep the sync from finishing.
	Notes []string
	// Unknown lists what only the cluster knows, and what was assumed instead.
	Unknown []string
	// Losses is what each deletion puts at stake, and ScaledAway the claims that go with a StatefulSet's pods.
	Losses     map[object.ID]plan.Losses
	ScaledAway map[object.ID][]object.ID
	// Needs returns the objects that an object's steps wait for.
	Needs func(object.ID) map[object.ID]bool
}

// UnknownLeader is the item of Outcome.Unknown for a group that restarts its leader last.
func UnknownLeader(group string) string { return "which member of the group " + group + " leads" }

func appendUnique[T comparable](list []T, more ...T) []T {
	for _, each := range more {
		if !slices.Contains(list, each) {
			list = append(list, each)
		}
	}
	return list
}
