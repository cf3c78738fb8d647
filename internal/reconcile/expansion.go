package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// othersMaxAge is how old a list of the other syncs may be, as long as it has what a render is looking for.
const othersMaxAge = 30 * time.Second

// SyncIdentity says who the sync is, to the wrappers that it expands.
func (o Options) SyncIdentity() renderdata.Identity {
	identity := o.RenderEnv.Identity // a controller has filled in what only it knows
	identity.Sync, identity.ServiceAccount, identity.IsRemote = o.Sync, o.ServiceAccount, o.Cluster != ""
	return identity
}

// renderEnvironment returns what one fetch may use. The fetch fills in found's revision before it renders.
func (l *loop) renderEnvironment(found *candidate, began time.Time) inputs.Environment {
	r := l.runner
	env := r.RenderEnv
	env.Cluster = inputs.NewCluster(r.Target, l.state)
	env.Identity = r.SyncIdentity()
	env.IsUnverified = !r.Verifies()
	env.ReadsArtifact = strings.HasPrefix(r.URL, "oci://")
	env.Follows = func(url, branch string) bool {
		if found.revision.Kind == source.OnDisk {
			return repourl.SameRepository(url, r.Setup.Remote)
		}
		if branch == "" {
			return repourl.SameRepository(url, r.URL) && r.FollowsDefaultBranch()
		}
		return repourl.SameRepository(url, r.URL) && branch == found.revision.Branch()
	}
	env.Git = r.Git
	asker := neighbors.Ours{Sync: r.Sync, Cluster: r.Cluster, Home: r.home, Clock: r.Clock}
	// On the command line no namespace is known to be the platform's.
	asker.MayBlockPrune = func(other object.Owner) bool {
		return other.Namespace == r.Sync.Namespace || (!r.isCommand && r.Host.MayBlockPrune(other))
	}
	env.Others = func(ctx context.Context, isFresh bool) ([]inputs.OtherSync, error) {
		notBefore := began
		if !isFresh {
			notBefore = began.Add(-othersMaxAge)
		}
		return r.Neighbors.OtherSyncs(ctx, asker, r.origin(found.revision), notBefore)
	}
	return env
}

// recordSources tells the other syncs which sources a render declares.
func (l *loop) recordSources(found *candidate) {
	if found.renderErr != nil {
		return
	}
	l.state.Sources = nil
	for _, declared := range found.rendered.Sources {
		l.state.Sources = append(l.state.Sources, l.state.Key.SealFields(declared))
	}
}

// recordUnreadyWrappers also fetches again at once, if a release may have been waiting for one that is now healthy.
func (l *loop) recordUnreadyWrappers() {
	unready := l.nextActions.UnreadyWrappers
	isReadyNow := func(id object.ID) bool { return !slices.Contains(unready, id) }
	lacksDependency := func(wait renderdata.Wait) bool { return wait.Cause == renderdata.LacksDependency }
	if slices.ContainsFunc(l.state.Record.Accepted.Waits, lacksDependency) && slices.ContainsFunc(l.state.UnreadyWrappers, isReadyNow) {
		l.fetches.makeDue()
		l.wakes.Raise()
	}
	l.state.UnreadyWrappers = unready
}

// unreadyAfter adds to the unready wrappers those whose release a new record changes.
func (l *loop) unreadyAfter(next plan.Record) []object.ID {
	unready := slices.Clone(l.state.UnreadyWrappers)
	for name, release := range next.Accepted.Releases {
		isChanged := release.Digest != l.state.Record.Accepted.Releases[name].Digest
		if release.Wrapper != (object.ID{}) && isChanged && !slices.Contains(unready, release.Wrapper) {
			unready = append(unready, release.Wrapper)
		}
	}
	return unready
}

var errForeignAccount = errors.New("the record names a ServiceAccount that this sync may not act as")

// workerFor returns a worker that writes as the ServiceAccount of the action's HelmRelease, if that names one.
func (l *loop) workerFor(action *plan.Action) (worker apply.Worker, err error) {
	worker = l.newWorker()
	if action == nil || action.Verb == plan.Inspect {
		return worker, nil
	}
	entry := l.state.Record.Entries[action.ID]
	if entry == nil || entry.Decision.ServiceAccount == (object.Owner{}) {
		return worker, nil
	}
	if !l.SyncIdentity().MayActAs(entry.Decision.ServiceAccount) {
		return worker, errForeignAccount
	}
	worker.Client, err = l.Target.ActingAs(entry.Decision.ServiceAccount)
	return worker, err
}
