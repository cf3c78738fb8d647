// Package reconfigure finds how a run of `sync` differs from the existing sync of the same name.
// The recorded state and the run's settings go in, and descriptions of the differences come out. It does no I/O.
package reconfigure

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/oci"
)

// Run is what a command was given.
type Run struct {
	record.Setup
	URL, Path string
	// Cluster is the address of the objects' cluster, or "" for the record's own.
	Cluster string
	// HasManifest says that the settings are from a Sync manifest.
	HasManifest bool
	// Sync is the sync that the run names.
	Sync object.Owner
	// DefaultBranch is the branch that the run follows because it names no ref. It is "" for a work tree.
	DefaultBranch string
	// FollowsDefaultTag says that the run reads an artifact, and names no ref.
	FollowsDefaultTag bool
	// CheckedOut is the branch of the work tree that the run reads.
	CheckedOut string
	// HasNoBranch says that the run reads a commit, or a work tree that is on no branch.
	HasNoBranch bool
}

// Differences describes each difference that is more likely an accident than intended.
//
// These are no differences:
//
//   - Another clone or URL of the same repository. A clone is known by its remote `origin`.
//   - Another tag, commit or range, or a detached HEAD. Falling back to the default branch or tag does count, if the
//     sync has named a ref.
//   - A new variable, value, values file, kind to expand or flag, and leaving out a variable that was not used.
//   - An edit to the manifest.
//
// A run needs a manifest if the sync has patches, images, components, a release name, inline values or `prune: false`.
func Differences(state record.State, run Run) []string {
	if state.Record.Accepted.Name == "" {
		return nil // nothing runs yet
	}
	var found []string
	compare := func(what, was, now string) {
		if was != now {
			was, now = cmp.Or(was, "none"), cmp.Or(now, "none")
			found = append(found, fmt.Sprintf("%s: the sync has %s, and this run has %s", what, was, now))
		}
	}
	if !SameFolder(state, run) {
		origin := state.Record.Accepted.Origin
		if !sameRepository(state, run) {
			compare("repository", origin.URL, run.URL)
		}
		compare("path", origin.Path, run.Path)
	}
	if was, now := describeBranchChange(state, run); now != "" {
		compare("ref", was, now)
	}
	last := state.LastSetup()
	// A record with no setup does not say which manifest the sync had.
	if was := cmp.Or(last.Manifest, run.Sync); state.Setup != nil && isOtherManifest(was, run.Manifest) {
		compare("manifest", path.Join(was.Namespace, was.Name), path.Join(run.Manifest.Namespace, run.Manifest.Name))
	}
	const ownCluster = "the cluster of its record"
	compare("cluster", cmp.Or(state.Cluster, ownCluster), cmp.Or(run.Cluster, ownCluster))
	compare("target namespace", last.TargetNamespace, run.TargetNamespace)
	return append(found, lostSettings(last, run)...)
}

// lostSettings describes the variables, settings and flags that the last run had, and that this run lacks.
func lostSettings(last record.Setup, run Run) (found []string) {
	if lost := without(last.Variables, run.Variables); len(lost) > 0 {
		found = append(found, "variables: this run lacks "+strings.Join(lost, ", "))
	} else if last.Substitutes && !run.Substitutes {
		found = append(found, "variables: this run has none, so defaults and escapes would stay as they are written")
	}
	if lost := without(last.ValuesFiles, run.ValuesFiles); len(lost) > 0 {
		found = append(found, "values files: this run lacks "+strings.Join(lost, ", "))
	}
	for _, kind := range last.Expand {
		if !slices.Contains(run.Expand, kind) {
			found = append(found, "expand: this run lacks "+string(kind))
		}
	}
	if last.NeedsManifest && !run.HasManifest {
		found = append(found, "settings: the sync has some from a Sync manifest, and this run has no -f")
	}
	if lost := without(last.Flags, run.Flags); len(lost) > 0 {
		found = append(found, "flags: this run lacks "+strings.Join(lost, ", "))
	}
	return found
}

// ownBranch returns the branch that the sync has last followed, or "".
func ownBranch(state record.State) string {
	if branch := state.Record.Accepted.Origin.Branch; branch != "" && branch != source.WorkTreeRef {
		return branch
	}
	return state.LastSetup().Branch
}

// describeBranchChange describes the sync's ref and the run's, if the run reads another branch. Otherwise both are "".
func describeBranchChange(state record.State, run Run) (was, now string) {
	own := ownBranch(state)
	requestedRef := state.LastSetup().Ref
	was = requestedRef
	if own != "" && requestedRef == "" {
		was = git.Ref{Branch: own}.String()
	}
	isOther := func(branch string) bool { return branch != "" && branch != own }
	wasOnNoBranch := state.Record.Accepted.Origin.Branch == ""
	defaultTag := git.Ref{Tag: oci.DefaultTag}.String()
	switch {
	case run.FollowsDefaultTag && requestedRef != "" && requestedRef != defaultTag:
		return was, "the default " + defaultTag
	case isOther(run.DefaultBranch) && requestedRef != "":
		return was, "the default branch, " + run.DefaultBranch
	case isOther(run.Branch) && was != "":
		return was, git.Ref{Branch: run.Branch}.String()
	case isOther(run.CheckedOut) && (was != "" || wasOnNoBranch):
		return cmp.Or(was, state.Record.Accepted.Name), "a work tree on branch " + run.CheckedOut
	}
	return "", ""
}

func isOtherManifest(was, now object.Owner) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(was.Name, now.Name) || differ(was.Namespace, now.Namespace)
}

// MergeSetup returns the setup of a run that may go ahead, with what the sync keeps from earlier runs.
// Otherwise one run of a work tree or of a commit would make the sync forget its branch.
func MergeSetup(state record.State, run Run) record.Setup {
	setup := run.Setup
	last := state.LastSetup()
	setup.Branch = cmp.Or(setup.Branch, ownBranch(state))
	setup.Manifest = cmp.Or(setup.Manifest, last.Manifest)
	if run.CheckedOut != "" || run.HasNoBranch {
		setup.Ref = last.Ref
	}
	if _, now := describeBranchChange(state, run); now != "" && run.CheckedOut != "" {
		setup.Branch = run.CheckedOut
		setup.Ref = git.Ref{Branch: run.CheckedOut}.String()
	}
	return setup
}

// SameFolder reports whether the run reads the folder that the sync reads, perhaps through another clone or URL.
func SameFolder(state record.State, run Run) bool {
	origin := state.Record.Accepted.Origin
	if sameRepository(state, run) {
		return origin.Path == run.Path
	}
	// Outside a repository, DIR and --path may divide one folder's name at any slash.
	isOnDisk := !repourl.IsURL(origin.URL) && !repourl.IsURL(run.URL)
	return isOnDisk && path.Join(origin.URL, origin.Path) == path.Join(run.URL, run.Path)
}

func sameRepository(state record.State, run Run) bool {
	for _, recorded := range []string{state.Record.Accepted.Origin.URL, state.LastSetup().Remote} {
		for _, given := range []string{run.URL, run.Remote} {
			if recorded != "" && given != "" && repourl.SameRepository(recorded, given) {
				return true
			}
		}
	}
	return false
}

func without(all, removed []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(removed, name) })
}
