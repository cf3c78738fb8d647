package reconcile

import (
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

const workTree = source.WorkTreeRef

// recordSetup stores in the state the settings with which a revision has passed.
func (l *loop) recordSetup(found *candidate) {
	setup := l.Setup.With(found.renderInputs.Settings).After(found.rendered.Used)
	if branch := l.origin(found.revision).Branch; branch != "" && branch != workTree {
		setup.Branch = branch
	}
	if l.NeverPrune || l.NeedsApproval || l.RollsBack || l.WatchSoaks != nil {
		setup.NeedsManifest = true
	}
	l.state.Setup = &setup
}

// withAliasResolved returns the record with origin as its origin, if that is only another name for the recorded one.
func (l *loop) withAliasResolved(record plan.Record, origin plan.Origin) plan.Record {
	old := record.Accepted.Origin
	sameBranch := old.Branch == origin.Branch || old.Branch == workTree || origin.Branch == workTree
	if old == l.OriginAlias && sameBranch {
		record.Accepted.Origin = origin
	}
	return record
}

// checkFirstRevision refuses an empty first revision on the command line, where it means a mistyped folder.
// A controller allows it, since a Sync object may be created before its folder has content.
func (l *loop) checkFirstRevision(resolved revision.Resolved) error {
	if !l.isCommand || len(resolved.Objects)+len(resolved.Omitted) > 0 || l.state.Record.Accepted.Name != "" {
		return nil
	}
	message := "the folder " + l.Path + " of " + l.URL +
		" holds no objects, so there is nothing to sync; check the folder and --path"
	return object.Problems{{Message: message}}
}
