package controller

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

func TestOneSyncStandsForAnotherOnlyIfTheyShareAFetch(t *testing.T) {
	ready := func(shard string) *v1alpha1.Sync {
		sync := &v1alpha1.Sync{Spec: v1alpha1.SyncSpec{Git: &v1alpha1.Git{URL: "https://example.com/a"}}}
		sync.Namespace, sync.Labels = "team", map[string]string{"shard": shard}
		sync.Status.Conditions = []metav1.Condition{{Type: meta.ReadyCondition, Status: metav1.ConditionTrue}}
		return sync
	}
	ourShard := labels.SelectorFromSet(labels.Set{"shard": "ours"})
	for name, c := range map[string]struct {
		shard  string
		change func(*v1alpha1.Sync)
		want   bool
	}{
		"another path":         {"ours", func(s *v1alpha1.Sync) { s.Spec.Path = "other" }, true},
		"another label":        {"ours", func(s *v1alpha1.Sync) { s.Labels["app"] = "web" }, true},
		"both in another":      {"theirs", func(*v1alpha1.Sync) {}, true},
		"perhaps in a third":   {"theirs", func(s *v1alpha1.Sync) { s.Labels["app"] = "web" }, false},
		"another shard":        {"ours", func(s *v1alpha1.Sync) { s.Labels["shard"] = "theirs" }, false},
		"another namespace":    {"ours", func(s *v1alpha1.Sync) { s.Namespace = "other" }, false},
		"with submodules":      {"ours", func(s *v1alpha1.Sync) { s.Spec.Git.RecurseSubmodules = true }, false},
		"not Ready":            {"ours", func(s *v1alpha1.Sync) { s.Status.Conditions = nil }, false},
		"Ready at an old spec": {"ours", func(s *v1alpha1.Sync) { s.Generation++ }, false},
	} {
		other := ready(c.shard)
		c.change(other)
		first, _ := fetchGroupOf(ready(c.shard), ourShard)
		second, isInGroup := fetchGroupOf(other, ourShard)
		if got := isInGroup && first == second; got != c.want {
			t.Errorf("%s: in one group: %t", name, got)
		}
	}
}
