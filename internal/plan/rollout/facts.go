package rollout

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// GroupFacts is the input of Next and Assess.
type GroupFacts struct {
	Group policydata.Group
	// Members are the members that exist and those that should, in order.
	Members []Member
	// Owner is set while the custom resource that owns the members waits to be updated.
	Owner *Member
	// Pause, if set, keeps healthy members from being touched.
	Pause   *Pause
	Record  GroupRecord
	Session Session
	// Approved holds the time of each step's newest approval.
	Approved map[status.StepID]time.Time
	// Revision is the sequence number of the accepted revision.
	Revision int64
	Now      time.Time
}

// Pause is something outside the group that the group waits for.
type Pause struct {
	WaitsFor, LastSeen string
	// Stuck says that the pause will not end by itself.
	Stuck bool
	// Brief says that the pause only waits for a request to finish.
	Brief bool
	// LetsFinish says that a member whose preRestart has run is still replaced.
	LetsFinish bool
}

// Member is a StatefulSet's pod, a whole Deployment or a bare Pod.
type Member struct {
	ID   object.ID
	Name string
	// Workload is the object that the member comes from.
	Workload object.ID
	// Turn, Zone and Ordinal order restarts.
	Turn    int
	Zone    string
	Ordinal int64
	Voter   bool
	// Persistent says that the member's data outlives its pod.
	Persistent bool

	State State
	// Detail explains a State other than Ready.
	Detail string
	// Since is when the member last became ready, or unready.
	Since time.Time
	// Crashed says that the member's container cannot start, or has ended at least once.
	Crashed bool
	// WasReady says that the member's pod has been ready at some time.
	WasReady bool
	// MinReady is how long the member's own workload requires it to stay ready.
	MinReady time.Duration
	// Incarnation changes when the member is replaced.
	Incarnation string
	// Pods identifies the member's pods.
	Pods string
	// Process changes with Pods, and with each restart inside those pods.
	Process string
	// Selector finds the member's pods, even after the group is gone.
	Selector string

	// Target identifies the content that the member should have.
	Target string
	// Outdated says that the member lacks Target, and would get it by being replaced.
	Outdated bool
	// Content identifies what the member's pod has, in the same way as Target.
	// It is set only if the workload can be reverted to that content.
	Content string
	// HasLastGoodTemplate says that the workload has been reverted, so replacing the member would not give it Target.
	HasLastGoodTemplate bool
	// Pending says that the member's newest content is not available yet.
	Pending bool
	// Leaving says that git no longer has the member: its workload has shrunk, or has departed.
	Leaving bool
	// Departed says that git no longer has the member's workload.
	Departed bool
	// Removable says that the member is leaving and can go next.
	Removable bool

	// Joining says that the member is a new voter, which starts only once it has joined.
	Joining bool
	// LeftoverClaim names a claim that the member would take over from an earlier member.
	LeftoverClaim string

	// Calls is nil until the checks and hooks have been evaluated for this member.
	Calls *policydata.Calls
}

// State is what Kubernetes says of a member.
type State int

// The states, from worst to best.
const (
	Missing     State = iota // it has no pod
	Terminating              // its pod is being deleted
	Terminated               // its pod has ended for good
	Stopped                  // its main container does not run
	Unready                  // it runs, and none of its pods is ready
	Degraded                 // some of its pods are ready
	Ready
)

func (s State) runs() bool { return s >= Unready }
