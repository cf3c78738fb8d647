package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/spec"
	"github.com/gitops-ops/gitops-ops/internal/spec/reconfigure"
)

// setup returns what only the command line knows of how a sync is run.
func (f *syncFlags) setup(run syncRun, url string) record.Setup {
	setup := record.Setup{Remote: clonedFrom(url), Manifest: run.manifest}
	// A commit is not recorded: --commit pins a sync for a while, and leaving the flag out unpins it.
	if ref := spec.GitRef(run.Spec.Git); ref != (git.Ref{}) && ref.Commit == "" {
		setup.Ref, setup.Branch = ref.String(), ref.Branch
	}
	if ref := spec.OCIRef(run.Spec.OCI); ref.Digest == "" && run.Spec.OCI != nil && run.Spec.OCI.Ref != nil {
		setup.Ref = git.Ref{Tag: ref.Tag, Semver: ref.Semver}.String()
	}
	if f.platformDir != "" {
		setup.Flags = append(setup.Flags, "--policy")
	}
	if run.Spec.Git != nil && run.Spec.Git.Verify != nil {
		setup.Flags = append(setup.Flags, "--verify-keys")
	}
	return setup
}

func clonedFrom(url string) string {
	if repourl.IsURL(url) {
		return ""
	}
	return git.ClonedFrom(url)
}

// checkAgainstExisting refuses a run that differs from the existing sync of the same name,
// unless --reconfigure is given. It also carries the settings of the existing sync over into options.
func (f *syncFlags) checkAgainstExisting(
	ctx context.Context, home *kube.Client, asked syncRun, options *reconcile.Options,
) error {
	state, err := peekRecord(ctx, home, *options)
	if errors.Is(err, record.ErrNoSync) || errors.Is(err, record.ErrDamaged) {
		return nil // the run explains a damaged record
	}
	if err != nil {
		return fmt.Errorf("reaching the cluster: %w", err)
	}
	run, err := describeRun(ctx, home, *options, state)
	if err != nil {
		return err
	}
	ref := spec.GitRef(asked.Spec.Git)
	run.HasManifest = f.spec.file != ""
	run.HasNoBranch = ref.Commit != "" || spec.OCIRef(asked.Spec.OCI).Digest != ""
	run.FollowsDefaultTag = asked.Spec.OCI != nil && asked.Spec.OCI.Ref == nil
	if asked.workTree != nil {
		run.CheckedOut = git.CheckedOutBranch(options.URL)
		run.HasNoBranch = run.CheckedOut == ""
	}
	options.Setup = reconfigure.MergeSetup(state, run)
	if reconfigure.SameFolder(state, run) {
		options.OriginAlias = state.Record.Accepted.Origin
	}
	if f.reconfigure {
		return nil
	}
	followsDefaultBranch := asked.Spec.Git != nil && asked.workTree == nil && ref == (git.Ref{})
	if followsDefaultBranch && state.LastSetup().Ref != "" {
		revision, err := options.Source.Latest(ctx)
		if err != nil {
			return err
		}
		run.DefaultBranch = revision.Branch()
	}
	differences := reconfigure.Differences(state, run)
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("this run differs from the sync %s, so nothing was changed:\n  %s\n"+
		"check --name and the flags; to change the sync on purpose, add --reconfigure",
		options.Sync.Name, strings.Join(differences, "\n  "))
}

func peekRecord(ctx context.Context, home *kube.Client, options reconcile.Options) (record.State, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	return record.Peek(ctx, home, options.Sync)
}

// describeRun returns the settings to compare with those of the existing sync.
// It reads the variables' sources only if that sync has variables to lose.
func describeRun(
	ctx context.Context, home *kube.Client, options reconcile.Options, state record.State,
) (reconfigure.Run, error) {
	rendering := v1alpha1.Rendering{TargetNamespace: options.Rendering.TargetNamespace, Helm: options.Rendering.Helm}
	rendering.Expand, rendering.ExpandedFrom = options.Rendering.Expand, options.Rendering.ExpandedFrom
	if last := state.LastSetup(); len(last.Variables) > 0 || last.Substitutes {
		rendering.PostBuild = options.Rendering.PostBuild
	}
	gathered, err := inputs.Gather(ctx, rendering, options.InputStore(home), inputs.Environment{})
	run := reconfigure.Run{
		Setup:   options.Setup.With(gathered.Settings),
		URL:     options.URL,
		Path:    options.Path,
		Cluster: options.Cluster,
	}
	run.Sync = options.Sync
	return run, err
}

// reconfigureNotes says why `sync` would refuse to run with this diff's settings.
// A diff is not given the ref or the verification keys, so those are not compared.
func (f *diffFlags) reconfigureNotes(
	ctx context.Context, home *kube.Client, options reconcile.Options,
) ([]string, error) {
	state, err := peekRecord(ctx, home, options)
	if errors.Is(err, record.ErrNoSync) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	options.Path = f.Paths[0]
	// The URL is not compared, since a diff may well run on a copy that names no remote.
	options.URL = state.Record.Accepted.Origin.URL
	options.Setup = record.Setup{Flags: state.LastSetup().Flags}
	run, err := describeRun(ctx, home, options, state)
	if err != nil {
		return nil, err
	}
	run.HasManifest = f.HasManifest
	var notes []string
	for _, difference := range reconfigure.Differences(state, run) {
		notes = append(notes, "sync would refuse this without --reconfigure; "+difference)
	}
	return notes, nil
}
