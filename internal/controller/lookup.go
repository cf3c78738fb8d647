package controller

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/oci"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// syncLookup finds a Sync in memory, or returns nil. Its methods decide how Syncs relate.
type syncLookup func(object.Owner) *v1alpha1.Sync

func parentOf(sync metav1.Object) object.Owner {
	labels := sync.GetLabels()
	return object.Owner{Namespace: labels[object.OwnerNamespaceLabel], Name: labels[object.OwnerNameLabel]}
}

func keyOf(child v1alpha1.Child) object.Owner {
	return object.Owner{Namespace: child.Namespace, Name: child.Name}
}

// relativesOf lists a Sync's parent and children.
func relativesOf(sync *v1alpha1.Sync) (keys []object.Owner) {
	if parent := parentOf(sync); parent.Name != "" {
		keys = append(keys, parent)
	}
	for _, child := range sync.Status.Children {
		keys = append(keys, keyOf(child))
	}
	return keys
}

// isSuspended reports whether a Sync is suspended by its spec, or by a request in its record that its status shows.
func isSuspended(sync *v1alpha1.Sync) bool {
	if sync.Spec.Suspend {
		return true
	}
	isCurrent := sync.Status.ObservedGeneration == sync.Generation
	return isCurrent && readyCondition(sync).Reason == v1alpha1.ReasonSuspended
}

func (find syncLookup) dependenciesOf(sync *v1alpha1.Sync) []object.Owner {
	keys := make([]object.Owner, len(sync.Spec.DependsOn))
	for i, dependency := range sync.Spec.DependsOn {
		keys[i] = object.Owner{Namespace: cmp.Or(dependency.Namespace, sync.Namespace), Name: dependency.Name}
		if sync.Spec.ExpandedFrom != nil {
			keys[i] = find.syncOfKustomization(sync, keys[i])
		}
	}
	return keys
}

// syncOfKustomization finds the Sync for a Kustomization that an expanded Sync depends on. It is in the namespace of
// one of their common ancestors, or else, if it names a ServiceAccount, in its own.
func (find syncLookup) syncOfKustomization(dependent *v1alpha1.Sync, kustomization object.Owner) object.Owner {
	var namespaces []string
	seen := map[object.Owner]bool{}
	for sync := dependent; sync != nil && !seen[ownerOf(sync)]; sync = find(parentOf(sync)) {
		seen[ownerOf(sync)] = true
		namespaces = append(namespaces, sync.Namespace)
	}
	slices.Reverse(namespaces) // the root's is the one that the fewest people can write to
	for _, namespace := range slices.Compact(namespaces) {
		if key := flux.ChildIn(namespace, kustomization); find(key) != nil {
			return key
		}
	}
	if find(kustomization) != nil {
		return kustomization
	}
	return flux.ChildIn(namespaces[0], kustomization)
}

// lineage lists a Sync and its ancestors, up to the first that has a source of its own.
func (find syncLookup) lineage(sync *v1alpha1.Sync) ([]*v1alpha1.Sync, error) {
	lineage := []*v1alpha1.Sync{sync}
	for !sync.Spec.HasSource() {
		key := parentOf(sync)
		if key.Name == "" {
			return nil, errors.New(
				"spec.git is missing, as is spec.oci, and no other Sync applies this one, from which it could inherit")
		}
		if slices.ContainsFunc(lineage, func(known *v1alpha1.Sync) bool { return ownerOf(known) == key }) {
			return nil, errors.New("spec.git is missing, as is spec.oci, here and in each Sync that applies this one")
		}
		sync = find(key)
		if sync == nil {
			return nil, fmt.Errorf(
				"spec.git is missing, as is spec.oci, and the sync %s, from which it would be inherited, has no Sync object", key)
		}
		lineage = append(lineage, sync)
	}
	return lineage, nil
}

// commitStream is a repository and a ref. Syncs that follow the same stream can wait for each other at one commit.
type commitStream struct {
	url string
	ref git.Ref
	// artifact takes the place of ref in a registry.
	artifact oci.Ref
}

func (find syncLookup) commitStreamOf(sync *v1alpha1.Sync) commitStream {
	lineage, err := find.lineage(sync)
	if err != nil {
		return commitStream{}
	}
	root := lineage[len(lineage)-1]
	return commitStream{url: root.Spec.SourceURL(), ref: spec.GitRef(root.Spec.Git), artifact: spec.OCIRef(root.Spec.OCI)}
}

// followsSameCommits reports whether two Syncs follow the same ref of one repository. revision is one of sync's.
func (find syncLookup) followsSameCommits(sync, other *v1alpha1.Sync, revision string) bool {
	ours, theirs := find.commitStreamOf(sync), find.commitStreamOf(other)
	if !repourl.SameRepository(ours.url, theirs.url) || ours.artifact != theirs.artifact {
		return false
	}
	if ours.ref == theirs.ref {
		return true
	}
	return withDefaultBranch(ours.ref, revision) == withDefaultBranch(theirs.ref, other.Status.LastAttemptedRevision)
}

// withDefaultBranch fills in an empty ref with the name of the default branch, which a revision's name includes.
func withDefaultBranch(ref git.Ref, revision string) git.Ref {
	if ref == (git.Ref{}) {
		ref.Branch = source.RefOfName(revision)
	}
	return ref
}

// followsParent reports whether the commits that a Sync reads may also change its spec.
// A suspended parent writes no spec, so its children go on with their current specs.
func (find syncLookup) followsParent(sync *v1alpha1.Sync, revision string) bool {
	if lock := status.LockFromAPI(sync.Status.Lock); lock.Revision != "" && lock.IsOwn() {
		return false // its parent is at another commit, and gives it that one's spec
	}
	parent := find(parentOf(sync))
	if parent == nil {
		return !sync.Spec.HasSource()
	}
	return ownerOf(parent) != ownerOf(sync) && !isSuspended(parent) && find.followsSameCommits(sync, parent, revision)
}

// requiredMilestone returns the milestone that a Sync needs a dependency to reach.
// A Sync cannot wait for the children of its own ancestor, since it is one of them.
func (find syncLookup) requiredMilestone(sync *v1alpha1.Sync, dependency object.Owner) milestone {
	seen := map[object.Owner]bool{}
	for sync != nil && !seen[ownerOf(sync)] {
		seen[ownerOf(sync)] = true
		if parentOf(sync) == dependency {
			return milestone{dependency, stageProven}
		}
		sync = find(parentOf(sync))
	}
	return milestone{dependency, stageProvenWithChildren}
}

// otherRevisions lists the revisions, except the given one, that other Syncs have fetched from sync's commit stream.
func (find syncLookup) otherRevisions(sync *v1alpha1.Sync, revision string, others []object.Owner) []string {
	var revisions []string
	for _, key := range others {
		other := find(key)
		if other == nil || isSuspended(other) {
			continue
		}
		theirs := other.Status.LastAttemptedRevision
		if theirs != "" && theirs != revision && find.followsSameCommits(sync, other, revision) {
			revisions = append(revisions, theirs)
		}
	}
	return revisions
}

// notifyAncestor returns the nearest Sync, from this one upwards, that has channels, or nil.
// Anyone can put a parent's labels on a Sync, so across namespaces the parent's status must list it too.
func (find syncLookup) notifyAncestor(sync *v1alpha1.Sync) *v1alpha1.Sync {
	seen := map[object.Owner]bool{}
	for len(sync.Spec.Notify) == 0 {
		seen[ownerOf(sync)] = true
		parent := find(parentOf(sync))
		if parent == nil || seen[ownerOf(parent)] {
			return nil
		}
		if parent.Namespace != sync.Namespace && !listsChild(parent, ownerOf(sync)) {
			return nil
		}
		sync = parent
	}
	return sync
}
