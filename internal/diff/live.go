package diff

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// Live compares a folder with what a sync has applied, and what the sync has applied with the cluster.
// With Recursive it does the same for each Sync that the folder leads to.
func Live(ctx context.Context, options Options, cluster Cluster, connect Connector) (review.Report, error) {
	r, err := openLive(ctx, options, cluster, connect)
	if err != nil {
		return review.Report{}, err
	}
	defer r.close()
	head, headLabel, err := r.openHead(ctx)
	if err != nil {
		return review.Report{}, err
	}
	family, err := r.pairLiveSyncs(ctx, head)
	if err != nil {
		return review.Report{}, err
	}
	findMoves(family)
	reportFamilyFaults(family)
	known := surveyLive(family)

	report := review.Report{Schema: review.Schema, Base: review.Side{Name: "the cluster"}, Head: headLabel}
	for _, p := range family {
		if p.live != nil {
			if err := p.failWith(r.compareLive(ctx, p, known, head.Files)); err != nil {
				return review.Report{}, err
			}
		}
		report.Syncs = append(report.Syncs, p.Sync)
	}
	return report, ctx.Err()
}

// failWith puts a child's error in its part of the report, so that the other syncs are still compared.
// It returns the error of the folder that the user gave.
func (p *syncPair) failWith(err error) error {
	if err == nil || p.Parent == "" {
		return err
	}
	p.addErrors(err)
	return nil
}

// readApplied reads a sync's objects from the cluster, and makes what the sync has applied the base.
func (p *syncPair) readApplied(ctx context.Context, now time.Time) error {
	cluster, state := p.head.live.Cluster, p.head.live.state
	live, err := p.readLiveObjects(ctx, cluster, state.Record)
	if err != nil {
		return err
	}
	p.live = live
	p.head.judgeAgainstRecord(state, live, now)
	p.base = &side{target: p.head.target, policy: p.head.policy}
	p.base.Result = appliedResult(state, p.head.Result, live, cluster.Sync)
	return nil
}

// compareLive fills in the report of a sync whose base has been read.
func (r *repository) compareLive(ctx context.Context, p *syncPair, known liveSurvey, files fs.FS) error {
	cluster, state := p.head.live.Cluster, p.head.live.state
	p.Unread = r.unreadEncrypted(ctx, p.head, state.Record)
	p.findAdopted(ctx, cluster, state.Record, p.live)
	p.excludeEncrypted()
	p.noteSyncState(state)

	runner := &dryRunner{
		Writer:   apply.Writer{Client: cluster.Target, Owner: cluster.Sync},
		state:    state,
		live:     p.live,
		redactor: known.redactor,
	}
	dryRuns, recreated, err := runner.runAll(ctx, p.base.Result, p.head.Result, known.absent[p.head.clusterName()])
	if err != nil {
		return err
	}
	unaccepted := runner.unaccepted(p.head.Result, dryRuns)
	definitions := known.definitions.Or(r.Schemas.Definitions)
	if err := p.checkLiveSchemas(ctx, cluster.Target, unaccepted, definitions, files); err != nil {
		return err
	}
	p.head.Result.Recreated = append(p.head.Result.Recreated, recreated...)
	p.dropDefaultsFromAdopted(dryRuns)
	if err := p.findLiveLosses(ctx, cluster, state.Record); err != nil {
		return err
	}

	model := p.newModel(r.Now)
	model.TakeDepartures(state.Record)
	comparison := review.Comparison{DryRuns: dryRuns, Redactor: known.copyRedactor, OldFaults: p.oldFaults}
	p.simulateAndReport(model, comparison, r.Now)
	p.checkGroups(ctx, cluster, state.Record, r.Unreviewed)
	return ctx.Err()
}

// readLiveObjects reads from the cluster each object that the head or the record has.
func (p *syncPair) readLiveObjects(
	ctx context.Context, cluster Cluster, stored plan.Record,
) (map[object.ID]object.Object, error) {
	known := slices.Concat(p.head.resolved.Objects, p.head.resolved.ApplicationsToRead())
	for _, entry := range stored.Entries {
		known = append(known, entry.Decision.Object)
	}
	slices.SortStableFunc(known, func(a, b object.Object) int { return a.ID().Compare(b.ID()) })
	known = slices.CompactFunc(known, func(a, b object.Object) bool { return a.ID() == b.ID() })
	return cluster.Target.Existing(ctx, known)
}

// judgeAgainstRecord judges a head as the sync would if it were the next commit.
func (s *side) judgeAgainstRecord(state record.State, live map[object.ID]object.Object, now time.Time) {
	past := state.Record.Past(state.Key, live)
	before := revision.History{Past: &past, UsedFiles: state.LastSetup().Files, Now: now}
	before.Input = func(objects []object.Object) policydata.Input {
		input := state.Record.PolicyInput(objects, state.Key, live)
		input.Absent = map[object.ID]bool{}
		for _, o := range objects {
			input.Absent[o.ID()] = live[o.ID()].Content == nil
			if awaitsDecryption(o.Content) {
				delete(input.Previous, o.ID())
			}
		}
		return input
	}

	// A hook that has failed runs again only at a commit that changes something.
	failed := past.Failed
	past.Failed = nil
	s.judge(before)
	if slices.ContainsFunc(object.IDs(s.Objects), failed) && !state.Record.Enforces(s.Result.Decisions, state.Key) {
		past.Failed = failed
		s.judge(before)
	}
}

func (p *syncPair) noteSyncState(state record.State) {
	accepted := state.Record.Accepted
	switch {
	case accepted.Name == "":
		p.note("there is no such sync yet")
	case state.Status.Phase != status.Ready:
		p.note(fmt.Sprintf("the sync was last %s (%s); the plan is as if it had finished what it has begun",
			state.Status.Phase, state.Status.Message))
	}
	if origin := accepted.Origin; origin.Path != "" && origin.Path != p.Path {
		p.note("with another folder than " + origin.Path + ", all the sync's prunes are held for approval")
	}
}

// appliedResult returns what the sync has last written, as if that were one revision.
func appliedResult(
	state record.State, head policydata.Result, live map[object.ID]object.Object, owner object.Owner,
) policydata.Result {
	result := policydata.Result{Settings: state.Record.Accepted.Settings}
	reported := state.Record.Accepted.Warnings
	result.Warnings = slices.DeleteFunc(slices.Clone(head.Warnings), func(warning object.Problem) bool {
		return !slices.Contains(reported, warning.String())
	})
	result.Violations = slices.DeleteFunc(slices.Clone(head.Violations), func(v policydata.Violation) bool {
		return v.Denied || !slices.Contains(reported, v.String())
	})
	rendered := map[object.ID]policydata.Decision{}
	for _, decision := range head.Decisions {
		rendered[decision.Object.ID()] = decision
	}
	for _, id := range state.Record.IDs() {
		entry := state.Record.Entries[id]
		last, wasApplied := entry.LastApplied()
		if !wasApplied {
			continue
		}
		current, isRendered := rendered[id]
		if !isRendered && object.OwnerOf(live[id].Content) != owner {
			continue
		}
		isUnchanged := isRendered && (current.IsKept || plan.Digest(state.Key, current) == entry.Applied.Digest)
		isUnknown := isRendered && !isUnchanged && awaitsDecryption(current.Object.Content)
		decision := entry.Decision
		if isUnchanged || isUnknown {
			decision.Object = current.Object
			decision.Ignore = current.Ignore
		} else {
			decision.Object = state.Key.Unseal(state.Key.Unseal(last, current.Object), live[id])
			if state.GuessesSecretFields() { // a value that the head shows openly is not secret
				decision.Object.SecretFields = decision.Object.FieldsNotIn(state.Key.SealFields(current.Object).Content)
			}
		}
		result.Decisions = append(result.Decisions, decision)
	}
	return result
}
