package controller

import (
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// Flux's package of conditions has such helpers too, but it would link a test framework into the program.

// readyCondition returns the zero value for a Sync that has none.
func readyCondition(sync *v1alpha1.Sync) metav1.Condition {
	if found := apimeta.FindStatusCondition(sync.Status.Conditions, meta.ReadyCondition); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func isReady(sync *v1alpha1.Sync) bool {
	isReconciling := apimeta.IsStatusConditionTrue(sync.Status.Conditions, meta.ReconcilingCondition)
	return readyCondition(sync).Status == metav1.ConditionTrue && !isReconciling && !isStalled(sync)
}

func isStalled(sync *v1alpha1.Sync) bool {
	return apimeta.IsStatusConditionTrue(sync.Status.Conditions, meta.StalledCondition)
}
