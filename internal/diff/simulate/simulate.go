// Package simulate predicts what a sync would do. It takes a Revision and returns an Outcome, the steps in order.
// It runs the real plan against a model of a cluster in which everything works, and does no I/O.
//
// The model has fully applied the base. All that starts in it becomes healthy, every gate is open, and each hold is
// approved once nothing else is left. Adding voters is a step of its own if the group has a join hook. Removing a voter
// shows the leave hook, or a hold if the group has none. For each folder in examples, a test compares the steps with
// what a real sync then does.
package simulate

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Revision is what a sync is to enforce.
type Revision struct {
	Result   policydata.Result
	Settings plan.Settings
	Origin   plan.Origin
	// Bind evaluates the calls of members that git does not name. It may be nil.
	Bind func([]policydata.Binding) []policydata.Calls
	// DeletesObjects says that the sync is being deleted with its objects.
	DeletesObjects bool
	// Existing holds objects that are in the cluster and are not yet the sync's.
	Existing map[object.ID]object.Object
	// MovedTo names the new owner of each object that another sync takes over.
	MovedTo map[object.ID]object.Owner
	// EmptyFiles and Skipped are as in plan.PruneContext.
	EmptyFiles []object.EmptyFile
	Skipped    []object.ID
	// Releases are the revision's charts.
	Releases map[string]release.HookRecord
	// IsPartial says that some wrapper's objects are left out, so that having no objects is no accident.
	IsPartial bool
	// Losses is what deleting each object would destroy, where that is known beyond its manifest.
	Losses map[object.ID]plan.Losses
	// Live holds the objects as a real cluster has them, if one was asked.
	Live map[object.ID]object.Object
}

func (r Revision) pruneContext() plan.PruneContext {
	moving := map[object.ID]bool{}
	for id := range r.MovedTo {
		moving[id] = true
	}
	return plan.PruneContext{EmptyFiles: r.EmptyFiles, Skipped: r.Skipped, Moving: moving}
}

// Sync is one simulated sync, with its model of the cluster.
type Sync struct {
	record   plan.Record
	cluster  *cluster
	sessions plan.Sessions
	notes    []string
}

// digestKey need not be secret, since no digest of a simulation is shown.
var digestKey = object.Key("rehearsal")

// New returns a sync that has fully applied the base revision.
func New(base Revision, now time.Time) (*Sync, error) {
	s := &Sync{cluster: newCluster()}
	_, err := s.Simulate(base, timeWhenValid(base.Result, now))
	return s, err
}

// TakeDepartures gives the sync the prunes that a real sync has yet to make, with their holds.
func (s *Sync) TakeDepartures(from plan.Record) { s.record.TakeDepartures(from) }

// PolicyInput returns the input that the sync would give its policy for these objects.
func (s *Sync) PolicyInput(objects []object.Object, existing map[object.ID]object.Object) policydata.Input {
	return s.record.PolicyInput(objects, digestKey, existing)
}

// simulation is the state of one call of Simulate.
type simulation struct {
	*Sync
	Revision
	plan     *plan.Plan
	attempts plan.Attempts
	approved map[status.StepID]time.Time
	// next is the latest result of plan.Next.
	next plan.NextActions
	// manifests holds the rendered objects, since the record has Secrets only in sealed form.
	manifests map[object.ID]object.Object
	// mustRecreate marks the objects that cannot be updated in place.
	mustRecreate map[object.ID]bool
	stepLog
}

// Simulate applies the next revision to the model, and returns the steps that this took.
// Its error is an object.Problems.
func (s *Sync) Simulate(revision Revision, now time.Time) (Outcome, error) {
	accepted := plan.Accepted{Origin: revision.Origin, Settings: revision.Result.Settings}
	accepted.Releases = revision.Releases
	if revision.IsPartial {
		accepted.Waits = []renderdata.Wait{{Cause: renderdata.NotAsked}}
	}
	accepted.Sequence = s.record.Accepted.Sequence + 1
	next := s.record.Accept(accepted, revision.Result, digestKey).GuardPrunes(s.record, revision.pruneContext())
	if revision.DeletesObjects {
		next = s.record.Dismantle(accepted.Revision)
		revision.Settings = revision.Settings.ForDeletion()
	}
	built, err := plan.Build(next)
	if err != nil {
		return Outcome{}, err
	}
	sim := newSimulation(s, revision, built)
	s.record = next
	s.cluster.now = now
	s.sessions.Retry()
	sim.outcome.Unknown = s.cluster.prepare(revision, built.WatchList())
	sim.copyLiveScaling()
	sim.converge()
	for _, note := range sim.next.Notes {
		if !slices.Contains(s.notes, note) {
			sim.outcome.Notes = append(sim.outcome.Notes, note)
		}
	}
	s.notes = sim.next.Notes
	sim.outcome.Needs = built.Needs
	return sim.outcome, nil
}

func newSimulation(sync *Sync, revision Revision, built *plan.Plan) *simulation {
	s := &simulation{
		Sync:         sync,
		Revision:     revision,
		plan:         built,
		attempts:     plan.Attempts{},
		approved:     map[status.StepID]time.Time{},
		manifests:    map[object.ID]object.Object{},
		mustRecreate: map[object.ID]bool{},
		stepLog:      newStepLog(),
	}
	for _, decision := range revision.Result.Decisions {
		s.manifests[decision.Object.ID()] = decision.Object
	}
	for _, id := range revision.Result.Recreated {
		s.mustRecreate[id] = true
	}
	return s
}
