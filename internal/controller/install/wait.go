package install

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/health"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

const pollInterval = 250 * time.Millisecond

// NotReady is the error of a wait whose context ended before the object was ready.
type NotReady struct {
	Object   object.ID
	LastSeen string
}

func (n NotReady) Error() string { return n.Object.String() + " is not ready: " + n.LastSeen }

// AwaitRollout waits until the pods of the controller, and of the page, are all up to date and available.
func (i Installer) AwaitRollout(ctx context.Context, objects Objects) error {
	for _, manifest := range objects {
		if manifest.GetKind() != "Deployment" {
			continue
		}
		if err := i.awaitDeployment(ctx, manifest); err != nil {
			return err
		}
	}
	return nil
}

func (i Installer) awaitDeployment(ctx context.Context, deployment *unstructured.Unstructured) error {
	return i.await(ctx, deployment, func() string {
		live, err := i.resource(deployment).Get(ctx, deployment.GetName(), metav1.GetOptions{})
		if err != nil {
			return err.Error()
		}
		verdict := health.Judge(live.Object, nil)
		if verdict.Health == plan.Healthy {
			return ""
		}
		return verdict.Detail + i.podReason(ctx, live)
	})
}

// podReason says why the newest unready pod is not ready. An older pod may have the problem that is being fixed.
func (i Installer) podReason(ctx context.Context, deployment *unstructured.Unstructured) (reason string) {
	selector := labels.FormatLabels(object.StringMap(deployment.Object, "spec", "selector", "matchLabels"))
	pods, err := i.Client.Dynamic.Resource(kube.Pods).
		Namespace(deployment.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return "; listing its pods: " + err.Error()
	}
	var newest time.Time
	for _, pod := range pods.Items {
		verdict := health.Judge(pod.Object, nil)
		created := pod.GetCreationTimestamp().Time
		if verdict.Health != plan.Healthy && pod.GetDeletionTimestamp() == nil && created.After(newest) {
			reason = "; pod " + pod.GetName() + ": " + verdict.Detail
			newest = created
		}
	}
	return reason
}

// awaitServed waits until the Sync CRD is healthy and in discovery.
// Discovery lags behind the CRD's condition, and is what kubectl and the controller use.
func (i Installer) awaitServed(ctx context.Context, definition *unstructured.Unstructured) error {
	return i.await(ctx, definition, func() string {
		live, err := i.resource(definition).Get(ctx, definition.GetName(), metav1.GetOptions{})
		if err != nil {
			return err.Error()
		}
		if verdict := health.Judge(live.Object, nil); verdict.Health != plan.Healthy {
			return verdict.Detail
		}
		if err := i.Client.Discover(ctx); err != nil {
			return err.Error()
		}
		if _, served := i.Client.Catalog().Find(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind)); !served {
			return "the API server does not serve it yet"
		}
		return ""
	})
}

// await repeats a check until it returns "". It reports each new problem that the check returns.
func (i Installer) await(ctx context.Context, subject *unstructured.Unstructured, check func() string) error {
	waiting := NotReady{Object: idOf(subject), LastSeen: "the API server has not answered"}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		problem := check()
		if problem == "" {
			return nil
		}
		// A request that the deadline cut short says nothing about the object.
		if problem != waiting.LastSeen && ctx.Err() == nil {
			waiting.LastSeen = problem
			i.Progress("waiting for " + waiting.Object.String() + ": " + problem)
		}
		select {
		case <-ctx.Done():
			return waiting
		case <-ticker.C:
		}
	}
}
