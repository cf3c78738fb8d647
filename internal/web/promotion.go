package web

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// wave holds the syncs that are equally many promotions away from git.
type wave struct{ Stops []stop }

// stop is one sync of a promotion.
type stop struct {
	syncRow
	Cluster string
	Soaks   []soak
}

// soak is what a sync waits for of one that comes before it.
type soak struct {
	Sync link
	For  string
	// Revisions are those that it has yet to take, oldest first.
	Revisions []soakingRevision
	// Problem says why nothing soaks.
	Problem string
}

type soakingRevision struct {
	link
	Since, Until time.Time
}

func promotion(r *request) page {
	syncs := map[object.Owner]*control.Known{}
	for _, known := range r.visibleSyncs() {
		syncs[known.Sync] = known
	}
	depths := map[object.Owner]int{}
	for _, known := range syncs {
		if len(soakedDependencies(known)) > 0 || (known.Status.Lock.Cause == status.Promoted && known.Status.Lock.IsOwn()) {
			findDepth(known, syncs, depths)
		}
	}
	var waves []wave
	for _, known := range r.snapshot.Syncs {
		depth, takesPart := depths[known.Sync]
		if !takesPart {
			continue
		}
		for len(waves) <= depth {
			waves = append(waves, wave{})
		}
		waves[depth].Stops = append(waves[depth].Stops, r.stopOf(known, syncs))
	}
	waves = slices.DeleteFunc(waves, func(each wave) bool { return len(each.Stops) == 0 })
	return page{template: "promotion", title: "Promotion", data: waves}
}

func soakedDependencies(known *control.Known) (soaked []v1alpha1.Dependency) {
	if known.Object == nil {
		return nil
	}
	for _, dependency := range known.Object.Spec.DependsOn {
		if dependency.HealthyFor != nil {
			dependency.Namespace = cmp.Or(dependency.Namespace, known.Sync.Namespace)
			soaked = append(soaked, dependency)
		}
	}
	return soaked
}

func findDepth(known *control.Known, syncs map[object.Owner]*control.Known, depths map[object.Owner]int) int {
	if depth, isKnown := depths[known.Sync]; isKnown {
		return depth
	}
	depths[known.Sync] = 0 // this also ends a cycle
	depth := 0
	if known.Status.Lock.Cause == status.Promoted {
		depth = 1
	}
	for _, dependency := range soakedDependencies(known) {
		depth = max(depth, 1)
		if before := syncs[object.Owner{Namespace: dependency.Namespace, Name: dependency.Name}]; before != nil {
			depth = max(depth, 1+findDepth(before, syncs, depths))
		}
	}
	depths[known.Sync] = depth
	return depth
}

func (r *request) stopOf(known *control.Known, syncs map[object.Owner]*control.Known) stop {
	shown := stop{syncRow: r.syncRowOf(known), Cluster: cmp.Or(known.Record.Cluster, r.Cluster)}
	for _, dependency := range soakedDependencies(known) {
		sync := object.Owner{Namespace: dependency.Namespace, Name: dependency.Name}
		each := soak{Sync: r.syncLink(sync), For: duration.HumanDuration(dependency.HealthyFor.Duration)}
		switch before := syncs[sync]; {
		case before == nil:
			each.Problem = "It does not exist, or you may not see it."
		case isStale(before):
			each.Problem = "No process runs it, so nothing soaks."
		case len(before.Status.HealthyRevisions) == 0:
			each.Problem = "It is not healthy, so nothing soaks."
		default:
			each.Revisions = soakingRevisions(before, known.Status.Revision, dependency.HealthyFor.Duration)
		}
		shown.Soaks = append(shown.Soaks, each)
	}
	return shown
}

func soakingRevisions(before *control.Known, taken string, needed time.Duration) (soaking []soakingRevision) {
	healthy := before.Status.HealthyRevisions
	index := slices.IndexFunc(healthy, func(each status.HealthyRevision) bool { return each.Revision == taken })
	for _, each := range healthy[index+1:] {
		soaking = append(soaking, soakingRevision{revisionLink(before, each.Revision), each.Since, each.Since.Add(needed)})
	}
	return soaking
}
