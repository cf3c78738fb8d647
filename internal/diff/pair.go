package diff

import (
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// syncPair is one sync at the base and at the head, with its part of the report.
type syncPair struct {
	review.Sync
	base, head *side
	// key names the Sync object. It is the zero value for a folder that the user gave.
	key object.Owner
	// family holds all the pairs that the same folder leads to.
	family []*syncPair
	// isUnfollowed says that the head has the Sync object, but the folder that it reads was not rendered.
	isUnfollowed bool
	// deletesObjects says that the sync is removed together with its objects.
	deletesObjects bool
	followsSyncs   bool
	// findEnforced searches the base's history for the last revision that a sync would have accepted, and its commit.
	findEnforced func() (*side, string)
	// existing holds the objects that the sync adopts.
	existing map[object.ID]object.Object
	// movedTo names the new owner of each object that the sync gives up.
	movedTo map[object.ID]object.Owner
	// losses is what deleting each object would destroy, according to the cluster or to a child Sync's folder.
	losses map[object.ID]plan.Losses
	// oldFaults are the faults that both sides have, against schemas or between syncs.
	oldFaults []review.Finding
	// live holds the objects as the cluster has them. It is nil if no cluster was asked.
	live map[object.ID]object.Object
}

func (p *syncPair) note(text string) { p.Notes = append(p.Notes, text) }

func (p *syncPair) addErrors(err error) {
	p.Errors = append(p.Errors, review.Findings(revision.Problems(err))...)
}

// buildReview compares the two revisions of the sync, and returns its part of the report.
func (p *syncPair) buildReview(redactor object.Redactor, now time.Time) review.Sync {
	if p.head.err != nil {
		p.addErrors(p.head.err)
	}
	if p.head.err != nil || p.NotCompared {
		return p.Sync
	}
	model := p.judgeAgainstEnforced(now)
	if len(p.base.Denied) > 0 {
		p.note("policy denies the base, so a sync has not applied it, unless that was approved")
	}
	comparison := review.Comparison{Redactor: redactor, OldFaults: p.oldFaults}
	basePolicy, headPolicy := p.base.policy, p.head.policy
	if basePolicy != nil && headPolicy != nil && basePolicy != headPolicy {
		comparison.UnderBase = new(basePolicy.Evaluate(p.head.Input))
		comparison.Loosened = headPolicy.Loosens(basePolicy, p.head.Objects)
	}
	p.simulateAndReport(model, comparison, now)
	return p.Sync
}

// judgeAgainstEnforced is judge, but replaces the base by the last accepted revision if that gives fewer denials.
// The revert of a denied change must not be denied for undoing that change.
func (p *syncPair) judgeAgainstEnforced(now time.Time) *simulate.Sync {
	denialsWithoutBase := len(p.head.Denied)
	model := p.judge(now)
	denials := len(p.head.Denied)
	if denials <= denialsWithoutBase {
		return model
	}
	enforced, commit := p.findEnforced()
	if enforced == nil {
		return model
	}
	base := p.base
	p.base = enforced
	model = p.judge(now)
	if len(p.head.Denied) >= denials {
		p.base = base
		return p.judge(now)
	}
	p.note("the base has a change that policy denies, so this compares with " + commit[:7] +
		", which a sync enforces unless that change was approved")
	return model
}

// judge judges the head against the base, and returns a simulated sync that has fully applied the base.
func (p *syncPair) judge(now time.Time) *simulate.Sync {
	model := p.newModel(now)
	p.head.judge(revision.History{
		Past:      steadyPast(p.base),
		Now:       now,
		UsedFiles: p.base.resolved.Used.Files,
		Input:     func(objects []object.Object) policydata.Input { return model.PolicyInput(objects, p.existing) },
	})
	return model
}

// newModel returns a simulated sync that has fully applied the base.
func (p *syncPair) newModel(now time.Time) *simulate.Sync {
	base := p.base.toSimulate()
	model, err := simulate.New(base, now)
	if err == nil {
		return model
	}
	// The base's objects are still the best guess at what is running, and their order does not matter here.
	p.note("the base could not have been applied: " + firstProblem(err))
	base.Result.Decisions = append([]policydata.Decision{}, base.Result.Decisions...)
	for i := range base.Result.Decisions {
		base.Result.Decisions[i].After = nil
		base.Result.Decisions[i].RestartOn = nil
	}
	model, _ = simulate.New(base, now) // with no edges there is no cycle
	return model
}

// simulateAndReport applies the head to the model, and fills in the sync's part of the report.
func (p *syncPair) simulateAndReport(model *simulate.Sync, comparison review.Comparison, now time.Time) {
	head := p.head.toSimulate()
	head.DeletesObjects = p.deletesObjects
	head.Existing = p.existing
	head.MovedTo = p.movedTo
	head.Losses = p.losses
	head.Live = p.live
	outcome, err := model.Simulate(head, now)
	if err != nil {
		p.addErrors(err)
	}

	comparison.Outcome = outcome
	comparison.Base, comparison.Head = p.base.Result, p.head.Result
	comparison.Existing = p.existing
	comparison.MovedTo = p.movedTo
	p.Fill(comparison)
	p.Wrappers = p.listWrappers()
	p.noteSyncChanges()
	p.noteStart(now)
	for _, warning := range p.head.Result.Settings.Endings.Warnings(now) {
		p.note(warning)
	}
	p.reportWaits()
	p.reportUnknownValues()
	if len(p.head.resolved.Unknown) > 0 && p.Differs() {
		variables := strings.Join(p.head.resolved.Unknown, ", ")
		p.Unknown = append(p.Unknown, "the variables "+variables+", which are shown as they are written")
	}
}

// noteSyncChanges adds to each change of a Sync object a note on what happens to that Sync's own objects.
func (p *syncPair) noteSyncChanges() {
	for i := range p.Changes {
		change := &p.Changes[i]
		if !change.Object.IsSync() {
			continue
		}
		deletesItsObjects := func(o object.Object) bool {
			return o.ID() == change.Object && object.Field(o.Content, "spec", "suspend") != true &&
				object.String(o.Content, "spec", "deletionPolicy") == string(v1alpha1.Delete)
		}
		if change.Action == review.Deleted && slices.ContainsFunc(p.base.Objects, deletesItsObjects) {
			change.Notes = append(change.Notes, p.describeLossOf(change.Object))
		}
		if !p.followsSyncs {
			change.Notes = append(change.Notes, "what becomes of its objects is shown only with --recursive")
		}
	}
}

// describeLossOf says which objects go with a child Sync that deletes its own.
func (p *syncPair) describeLossOf(child object.ID) string {
	for _, other := range p.family {
		if other.key.SyncID() != child || len(other.movedTo) == 0 {
			continue
		}
		if len(other.movedTo) == len(other.base.Result.Decisions) {
			return "other Syncs take over all its objects"
		}
		return "ITS OBJECTS GO WITH IT, unless another Sync takes them over"
	}
	return "ALL ITS OBJECTS GO WITH IT"
}
