package controller

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// A freeze, a rollback or a promotion passes from a Sync to its children through its status.

// listsChild takes the children from the parent's status, since anyone can put the parent's labels on a Sync.
func listsChild(parent *v1alpha1.Sync, child object.Owner) bool {
	return slices.ContainsFunc(parent.Status.Children, func(listed v1alpha1.Child) bool { return keyOf(listed) == child })
}

// inheritedLock returns the lock of a Sync's parent, if that reads the same commits.
func (find syncLookup) inheritedLock(sync *v1alpha1.Sync) status.Lock {
	parent := find(parentOf(sync))
	if parent == nil || parent.Status.Lock == nil || !listsChild(parent, ownerOf(sync)) {
		return status.Lock{}
	}
	lock := status.LockFromAPI(parent.Status.Lock)
	if lock.IsOwn() {
		lock.Owner = ownerOf(parent)
	}
	if lock.Owner == ownerOf(sync) || !find.sharesCommitsWith(sync, parent) {
		return status.Lock{}
	}
	lock.EndsAtRevision = ""
	return lock
}

// inheritedRollback returns the field rollback of the nearest ancestor that sets it, if that reads the same commits.
func (find syncLookup) inheritedRollback(sync *v1alpha1.Sync) v1alpha1.Rollback {
	seen := map[object.Owner]bool{}
	for sync.Spec.Rollback == "" {
		seen[ownerOf(sync)] = true
		parent := find(parentOf(sync))
		if parent == nil || seen[ownerOf(parent)] || !find.sharesCommitsWith(sync, parent) {
			return ""
		}
		sync = parent
	}
	return sync.Spec.Rollback
}

// sharesCommitsWith is followsSameCommits, also for a Sync that has fetched nothing yet.
func (find syncLookup) sharesCommitsWith(sync, other *v1alpha1.Sync) bool {
	return find.followsSameCommits(sync, other, sync.Status.LastAttemptedRevision)
}

// followers returns a Sync's children that run, and that read the same commits.
func (find syncLookup) followers(sync *v1alpha1.Sync) (children []*v1alpha1.Sync) {
	for _, listed := range sync.Status.Children {
		child := find(keyOf(listed))
		if child != nil && !listed.Leaving && !isSuspended(child) && find.sharesCommitsWith(child, sync) {
			children = append(children, child)
		}
	}
	return children
}

// descendants returns a Sync's followers, their followers, and so on.
func (find syncLookup) descendants(sync *v1alpha1.Sync) (found []*v1alpha1.Sync) {
	seen := map[object.Owner]bool{ownerOf(sync): true}
	for pending := find.followers(sync); len(pending) > 0; pending = pending[1:] {
		if each := pending[0]; !seen[ownerOf(each)] {
			seen[ownerOf(each)] = true
			found = append(found, each)
			pending = append(pending, find.followers(each)...)
		}
	}
	return found
}

// votes counts the children that have, or have yet to get, a rollback.
func (find syncLookup) votes(sync *v1alpha1.Sync, lock status.Lock) admit.Votes {
	votes := admit.Votes{EndAt: map[string]int{}}
	for _, child := range find.followers(sync) {
		theirs := status.LockFromAPI(child.Status.Lock)
		if theirs.Cause != "" && theirs.Cause != status.Promoted && theirs.IsOwn() {
			continue // its own lock outlasts ours
		}
		votes.Children++
		if theirs.Cause == lock.Cause && theirs.Revision == lock.Revision {
			votes.EndAt[theirs.EndsAtRevision]++
		}
	}
	return votes
}

// chooserOf names the Sync whose lock chooses this one's revisions. It is zero if git's newest are taken.
// Only Syncs with the same chooser can wait for each other at one commit.
func (find syncLookup) chooserOf(sync *v1alpha1.Sync) object.Owner {
	seen := map[object.Owner]bool{}
	for sync != nil && !seen[ownerOf(sync)] {
		seen[ownerOf(sync)] = true
		if lock := status.LockFromAPI(sync.Status.Lock); lock.Revision != "" && lock.IsOwn() {
			return ownerOf(sync)
		}
		parent := find(parentOf(sync))
		if parent == nil || !find.sharesCommitsWith(sync, parent) {
			break
		}
		sync = parent
	}
	return object.Owner{}
}

// soaks describes the dependencies that have healthyFor. A parent's health includes that of its descendants.
func (find syncLookup) soaks(sync *v1alpha1.Sync) (soaks []admit.Soak) {
	for i, key := range find.dependenciesOf(sync) {
		wanted := sync.Spec.DependsOn[i].HealthyFor
		if wanted == nil {
			continue
		}
		other := find(key)
		if other == nil {
			soaks = append(soaks, admit.Soak{Sync: key, For: wanted.Duration, SharesCommits: true, IsMissing: true})
			continue
		}
		// Before either has fetched, a default branch has no name yet.
		shares := find.sharesCommitsWith(sync, other) || other.Status.LastAttemptedRevision == ""
		for _, each := range append([]*v1alpha1.Sync{other}, find.descendants(other)...) {
			if ownerOf(each) != ownerOf(sync) {
				soaks = append(soaks, soakOf(each, wanted.Duration, shares))
			}
		}
	}
	return soaks
}

func soakOf(sync *v1alpha1.Sync, wanted time.Duration, sharesCommits bool) admit.Soak {
	soak := admit.Soak{Sync: ownerOf(sync), For: wanted, SharesCommits: sharesCommits, Present: sync.Status.Revision}
	if sync.Status.ObservedGeneration == sync.Generation && !sync.Spec.Suspend && sync.DeletionTimestamp == nil {
		soak.Healthy = status.HealthyRevisionsFromAPI(sync.Status.HealthyRevisions)
	}
	return soak
}

// getAndWatchLock returns a cached Sync or nil, and wakes the loop at a change of that Sync that involves a lock.
func (in *instance) getAndWatchLock(key object.Owner) *v1alpha1.Sync {
	in.r.lockWaiters.add(key, in.wakes)
	return in.r.cachedSync(key)
}

func (in *instance) InheritedLock() status.Lock {
	sync := in.r.cachedSync(in.key)
	if sync == nil || parentOf(sync).Name == "" {
		return status.Lock{}
	}
	return syncLookup(in.getAndWatchLock).inheritedLock(sync)
}

func (in *instance) Votes(lock status.Lock) admit.Votes {
	sync := in.getAndWatchLock(in.key)
	if sync == nil {
		return admit.Votes{}
	}
	return syncLookup(in.getAndWatchLock).votes(sync, lock)
}

func (in *instance) Soaks() []admit.Soak {
	sync := in.r.cachedSync(in.key)
	if sync == nil {
		return nil
	}
	return syncLookup(in.getAndWatch).soaks(sync)
}

func (in *instance) Descendants() (descendants []reconcile.Descendant) {
	sync := in.getAndWatch(in.key)
	if sync == nil {
		return nil
	}
	for _, each := range syncLookup(in.getAndWatch).descendants(sync) {
		lock := status.LockFromAPI(each.Status.Lock)
		descendant := reconcile.Descendant{Sync: ownerOf(each), LastTask: each.Status.LastTask, HasOwnLock: lock.Cause != "" && lock.IsOwn()}
		if isReady(each) {
			descendant.ReadyAt = each.Status.Revision
		}
		descendants = append(descendants, descendant)
	}
	return descendants
}
