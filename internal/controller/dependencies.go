package controller

import (
	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
)

// blockingSteps returns a step for the parent, and for each dependency, that keeps a revision from starting.
//
// A child waits until its parent has accepted the commit and written the child's spec, but not for the parent's health.
// That covers every child on the parent's repository and ref, even one that names them itself. A child that the commit
// removes waits to be pruned. A child whose objects and policy stay the same does not wait.
func (find syncLookup) blockingSteps(sync *v1alpha1.Sync, revision string) (steps []status.Step) {
	addIfBlocked := func(kind status.StepKind, needed milestone, waitsFor, lastSeen string) {
		if lastSeen == "" {
			return
		}
		name := needed.sync.String()
		step := status.Wait(kind.ID(name), "the Sync "+name+" to "+waitsFor, lastSeen)
		if cycle := find.describeCycle(ownerOf(sync), needed); cycle != "" {
			step = status.Step{ID: step.ID, State: status.Failed, Reason: "dependsOn makes a cycle: " + cycle}
		}
		step.Approvable = true
		steps = append(steps, step)
	}

	parentAccepted := milestone{parentOf(sync), stageAccepted}
	lastSeen := find.whySpecIsPending(sync, revision)
	addIfBlocked(status.ParentStep, parentAccepted, "give this one its spec of "+revision, lastSeen)

	for i, key := range find.dependenciesOf(sync) {
		if sync.Spec.DependsOn[i].HealthyFor != nil || find.isLeftBehind(sync, key) {
			continue
		}
		needed := find.requiredMilestone(sync, key)
		waitsFor := "be healthy"
		lastSeen := "it does not exist"
		if other := find(key); other != nil {
			lastSeen = dependent{find, sync, revision}.whyBlockedBy(other, needed.stage == stageProvenWithChildren)
			if find.takesSameRevisions(sync, other, revision) {
				waitsFor += " at " + revision
			}
		}
		addIfBlocked(status.DependencyStep, needed, waitsFor, lastSeen)
	}
	return steps
}

// takesSameRevisions is followsSameCommits, unless a lock has the Sync take other revisions than git's newest.
func (find syncLookup) takesSameRevisions(sync, other *v1alpha1.Sync, revision string) bool {
	chooser := find.chooserOf(sync)
	return find.followsSameCommits(sync, other, revision) && (chooser == object.Owner{} || chooser == find.chooserOf(other))
}

// isLeftBehind reports whether a Sync goes back, and a dependency does not. The way back does not wait for that one.
func (find syncLookup) isLeftBehind(sync *v1alpha1.Sync, dependency object.Owner) bool {
	if status.LockFromAPI(sync.Status.Lock).Cause != status.RolledBack {
		return false
	}
	return find.chooserOf(sync) != find.chooserOf(find(dependency))
}

// whySpecIsPending says why a Sync may not yet have the spec that a revision gives it, or returns "".
// It checks every ancestor: a parent that the revision does not touch accepts it without waiting for its own spec.
func (find syncLookup) whySpecIsPending(sync *v1alpha1.Sync, revision string) string {
	seen := map[object.Owner]bool{ownerOf(sync): true}
	prefix := ""
	for find.followsParent(sync, revision) && !seen[parentOf(sync)] {
		parent := find(parentOf(sync))
		if reason := whyParentHasNotWrittenSpec(parent, sync, revision); reason != "" {
			return prefix + reason
		}
		seen[ownerOf(parent)] = true
		prefix = "it is applied by " + parentOf(parent).String() + ": "
		sync = parent
	}
	return ""
}

// suspendedAncestor finds the suspended Sync at which whySpecIsPending stops, if that Sync follows the same commits.
func (find syncLookup) suspendedAncestor(sync *v1alpha1.Sync, revision string) (reconcile.ParentAndChild, bool) {
	seen := map[object.Owner]bool{ownerOf(sync): true}
	for {
		parent := find(parentOf(sync))
		if parent == nil || seen[ownerOf(parent)] || !find.followsSameCommits(sync, parent, revision) {
			return reconcile.ParentAndChild{}, false
		}
		if isSuspended(parent) {
			return reconcile.ParentAndChild{Parent: ownerOf(parent), Child: ownerOf(sync)}, true
		}
		seen[ownerOf(parent)] = true
		sync = parent
	}
}

// whyParentHasNotWrittenSpec says why a child may lack the spec that its parent renders at a revision, or returns "".
func whyParentHasNotWrittenSpec(parent, child *v1alpha1.Sync, revision string) string {
	if parent == nil {
		return "it does not exist"
	}
	if parent.Status.ObservedGeneration != parent.Generation || parent.Status.ChildrenRevision != revision {
		return describeOther(parent)
	}
	for _, listed := range parent.Status.Children {
		if keyOf(listed) != ownerOf(child) {
			continue
		}
		if listed.Leaving {
			return "it is to prune " + keyOf(listed).String()
		}
		if !hasSpec(child, listed) {
			return "it has not written the spec yet"
		}
	}
	return ""
}

// hasSpec reports whether a child has the spec that its parent lists for it.
func hasSpec(child *v1alpha1.Sync, listed v1alpha1.Child) bool {
	return listed.Digest == "" || listed.Digest == child.Annotations[object.DigestAnnotation]
}

// dependent is a Sync that wants to start a revision, and has dependencies.
type dependent struct {
	find     syncLookup
	sync     *v1alpha1.Sync
	revision string
}

// whyBlockedBy says why a dependency keeps the revision from starting, or returns "".
func (d dependent) whyBlockedBy(other *v1alpha1.Sync, withChildren bool) string {
	wanted := other.Status.LastAttemptedRevision
	sharesCommits := d.find.takesSameRevisions(d.sync, other, d.revision)
	if sharesCommits {
		wanted = d.revision
	}
	switch {
	case !isProvenAt(other, wanted):
		return describeOther(other)
	case sharesCommits && d.find.whySpecIsPending(other, wanted) != "":
		return "its parent has not given it its spec of that commit"
	case withChildren:
		seen := map[object.Owner]bool{ownerOf(other): true, ownerOf(d.sync): true}
		return d.whyBlockedByChildren(other, wanted, seen)
	}
	return ""
}

// whyBlockedByChildren says why a descendant of a dependency keeps the revision from starting, or returns "".
// It takes the children from the parent's status, since anyone can put the parent's labels on a Sync.
func (d dependent) whyBlockedByChildren(
	parent *v1alpha1.Sync, parentRevision string, seen map[object.Owner]bool,
) string {
	for _, listed := range parent.Status.Children {
		key := keyOf(listed)
		child := d.find(key)
		isAbsentAndLeftAlone := child == nil && listed.Digest == ""
		if listed.Leaving || seen[key] || isAbsentAndLeftAlone {
			continue
		}
		seen[key] = true
		prefix := "it applies " + key.String() + ": "
		if child == nil {
			return prefix + "it does not exist"
		}
		wanted := child.Status.LastAttemptedRevision
		if d.find.takesSameRevisions(d.sync, child, d.revision) {
			wanted = d.revision
		} else if d.find.followsSameCommits(parent, child, parentRevision) {
			wanted = parentRevision
		}
		if reason := whyChildIsNotProven(child, listed, wanted); reason != "" {
			return prefix + reason
		}
		if reason := d.whyBlockedByChildren(child, wanted, seen); reason != "" {
			return reason
		}
	}
	return ""
}

// whyChildIsNotProven says why a child does not count as healthy at a revision, or returns "".
// A suspended child counts as healthy if it had been healthy at its revision when it was suspended.
func whyChildIsNotProven(child *v1alpha1.Sync, listed v1alpha1.Child, revision string) string {
	switch {
	case isSuspended(child) && child.Status.ReleasedRevision != "":
		return "" // such a child does not stall its parent, so it does not stall the parent's dependents either
	case !hasSpec(child, listed):
		return "it has not started"
	case !isProvenAt(child, revision):
		return describeOther(child)
	}
	return ""
}

// isProvenAt reports whether all of a Sync's objects have been healthy at a revision, under its current spec.
func isProvenAt(sync *v1alpha1.Sync, revision string) bool {
	isCurrent := sync.Status.ObservedGeneration == sync.Generation
	return isCurrent && revision != "" && sync.Status.ReleasedRevision == revision
}

// describeOther describes a Sync's state. It reveals only the reason, since the Sync may be another tenant's.
func describeOther(other *v1alpha1.Sync) string {
	reason := readyCondition(other).Reason
	switch {
	case reason == "" || other.Status.ObservedGeneration != other.Generation:
		return "it has not started"
	case reason == v1alpha1.ReasonSucceeded:
		return "it is Ready at another revision"
	default:
		return "its state is " + reason
	}
}
