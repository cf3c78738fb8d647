package diff

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// Cluster says where a sync runs. Home holds the sync's record, and Target holds its objects.
type Cluster struct {
	Home, Target *kube.Client
	IsRemote     bool
	Sync         object.Owner
}

// Live compares a folder with what a sync has applied, and what the sync has applied with the cluster.
func Live(ctx context.Context, options Options, cluster Cluster) (review.Report, error) {
	r := &repository{Options: options}
	defer r.close()
	if r.Head != "" {
		if err := r.open(); err != nil {
			return review.Report{}, err
		}
	}
	head, headLabel, err := r.openHead(ctx)
	if err != nil {
		return review.Report{}, err
	}
	loadCtx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	state, err := record.NewStore(cluster.Home, cluster.Sync).Load(loadCtx)
	err = cmp.Or(err, cluster.Target.Discover(ctx))
	if err != nil {
		return review.Report{}, err
	}
	rendered, gathered, err := r.readLive(ctx, head.Files, cluster, state)
	if err != nil {
		return review.Report{}, err
	}
	rendered.resolved.NoteIgnored(head.Files, state.Record.Files())
	p := &syncPair{head: rendered}
	p.Name = cluster.Sync.String()
	p.Path = rendered.path
	if p.head.err != nil {
		p.Errors = review.Findings(revision.Problems(p.head.err))
	} else {
		p.Unread = r.unreadEncrypted(ctx, p.head, state.Record, gathered, cluster.Target.Catalog().Namespaced)
		if err := p.compareLive(ctx, cluster, state, r.Options, head.Files); err != nil {
			return review.Report{}, err
		}
	}
	return review.Report{
		Schema: review.Schema,
		Base:   review.Side{Name: "the cluster"},
		Head:   headLabel,
		Syncs:  []review.Sync{p.Sync},
	}, nil
}

// readLive renders the folder with the inputs that a sync would read from the cluster.
// The caller must have discovered the cluster's kinds.
func (r *repository) readLive(ctx context.Context, files fs.FS, cluster Cluster, state record.State) (*side, inputs.Gathered, error) {
	t := target{r.Paths[0], *r.Sync}
	store := &inputs.ClusterStore{Namespace: cluster.Sync.Namespace, Home: cluster.Home, Own: cluster.Target, Target: cluster.Target}
	t.sync.Namespace, t.sync.Name = cluster.Sync.Namespace, cluster.Sync.Name
	r.RenderEnv.Capabilities = inputs.CapabilitiesOf(cluster.Target)
	r.RenderEnv.Cluster = inputs.NewCluster(cluster.Target, state)
	r.RenderEnv.Identity = r.identityOf(t)
	if last := state.Settings.Expansion; last != nil {
		r.RenderEnv.Identity = last.Identity // it has what only the controller knows
	}
	r.RenderEnv.Others = listOthers(cluster, state)
	if cluster.IsRemote {
		store.Own = cluster.Home
	}
	gathered, err := inputs.Gather(ctx, t.sync.Spec.Rendering, store, r.RenderEnv)
	if err != nil {
		return nil, inputs.Gathered{}, err
	}
	if t.sync.Spec.Decryption == nil {
		gathered = gathered.WithoutKeys()
	}
	return r.readWith(ctx, files, t, gathered, cluster.Target.Catalog().Namespaced), gathered, nil
}

// listOthers returns what the other syncs in a sync's namespace have expanded.
func listOthers(cluster Cluster, state record.State) func(context.Context, bool) ([]inputs.OtherSync, error) {
	shared, began := neighbors.NewShared(), time.Now()
	ours := neighbors.Ours{
		Sync:          cluster.Sync,
		Cluster:       state.Cluster,
		Home:          cluster.Home,
		Clock:         clock.RealClock{},
		MayBlockPrune: func(other object.Owner) bool { return other.Namespace == cluster.Sync.Namespace },
	}
	return func(ctx context.Context, _ bool) ([]inputs.OtherSync, error) {
		return shared.OtherSyncs(ctx, ours, state.Record.Accepted.Origin, began)
	}
}

// compareLive fills in the report of a head that renders. What the sync has applied serves as the base.
func (p *syncPair) compareLive(
	ctx context.Context, cluster Cluster, state record.State, options Options, files fs.FS,
) error {
	live, err := p.readLiveObjects(ctx, cluster, state.Record)
	if err != nil {
		return err
	}
	p.head.judgeAgainstRecord(state, live, options.Now)
	p.findAdopted(ctx, cluster, state.Record, live)
	p.excludeEncrypted()
	p.base = &side{target: p.head.target, policy: p.head.policy}
	p.base.Result = appliedResult(state, p.head.Result, live, cluster.Sync)
	p.noteSyncState(state)

	secrets := slices.Concat(p.head.secrets(), slices.Collect(maps.Values(live)))
	runner := &dryRunner{
		Writer:   apply.Writer{Client: cluster.Target, Owner: cluster.Sync},
		state:    state,
		live:     live,
		redactor: object.NewRedactor(secrets...),
	}
	dryRuns, recreated, err := runner.runAll(ctx, p.base.Result, p.head.Result)
	if err != nil {
		return err
	}
	unaccepted := runner.unaccepted(p.head.Result, dryRuns)
	if err := p.checkLiveSchemas(ctx, cluster.Target, unaccepted, options.Schemas.Definitions, files); err != nil {
		return err
	}
	p.head.Result.Recreated = append(p.head.Result.Recreated, recreated...)
	p.dropDefaultsFromAdopted(dryRuns)
	if err := p.findLiveLosses(ctx, cluster, state.Record, live); err != nil {
		return err
	}

	model := p.newModel(options.Now)
	model.TakeDepartures(state.Record)
	comparison := review.Comparison{DryRuns: dryRuns, Redactor: object.NewCopyRedactor(secrets...)}
	p.simulateAndReport(model, comparison, options.Now)
	p.checkGroups(ctx, cluster, state.Record, options.Unreviewed)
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
