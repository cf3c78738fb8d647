package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
)

// staysForOldPods puts off a prune while pods use its object that a switched-off workload has not replaced.
// Such a workload counts as healthy, so nothing else would keep their configuration.
func (d *decider) staysForOldPods(n *node, progress *stepProgress) bool {
	if d.Approved[n.step] {
		return false
	}
	for _, workload := range d.switchedOff {
		if !workload.kind.Rolls() || workload.id.Namespace != n.id.Namespace {
			continue
		}
		query := podQuery(workload)
		found, unread := d.watchExtra(corev1.SchemeGroupVersion.WithKind("Pod"), query, "the pods of "+workload.id.String())
		if unread != nil {
			progress.waitFor(unread)
			return true
		}
		if slices.ContainsFunc(found, func(pod map[string]any) bool { return podUses(pod, n.id) }) {
			d.addNote(n.id.String() + " stays until the old pods of " + workload.id.String() + " that use it are gone")
			return true
		}
	}
	return false
}

func podUses(pod pods.Pod, id object.ID) bool {
	if id.Group == "" && id.Kind == "ServiceAccount" {
		return object.String(map[string]any(pod), "spec", "serviceAccountName") == id.Name
	}
	usesIt := func(reference kinds.Reference) bool {
		return slices.Contains(reference.Targets(object.Object{Content: pod}), id)
	}
	return slices.ContainsFunc(kinds.Of(object.ID{Kind: "Pod"}).References, usesIt)
}
