package apply

import (
	"context"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Evict deletes a pod if its disruption budget allows. Otherwise the error is a 429.
func (w Writer) Evict(ctx context.Context, pod plan.Target) error {
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.ID.Namespace, Name: pod.ID.Name},
		DeleteOptions: &metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &pod.UID},
			DryRun:        w.dryRunOption(),
		},
	}
	// With retries, the client would wait out each 429, and then evict on checks that are long stale.
	err := w.Client.Typed.CoreV1().RESTClient().Post().
		Namespace(pod.ID.Namespace).Resource("pods").Name(pod.ID.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// CheckAdmission finds out whether a bare Pod could be created, once the Pod that has its name now is gone.
func (w Writer) CheckAdmission(ctx context.Context, action plan.Action) error {
	return w.dryRunCreate(ctx, prepareNew(action, w.Owner))
}

func (w Writer) dryRunCreate(ctx context.Context, successor object.Object) error {
	w.DryRun = true
	err := w.createIfAbsent(ctx, successor, fields.Manager)
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") {
		return nil // the old object's share of the quota has yet to be freed
	}
	return err
}

// CreatePod creates the action's objects in order, and skips those that exist.
func (w Writer) CreatePod(ctx context.Context, action plan.Action) error {
	for _, o := range action.PodAndClaims {
		if err := w.createIfAbsent(ctx, o, fields.Manager); err != nil {
			return err
		}
	}
	return nil
}

// createIfAbsent treats a name that is taken as success.
// The server reports a taken name only after the object has passed admission and validation.
func (w Writer) createIfAbsent(ctx context.Context, o object.Object, manager string) error {
	objects, err := w.Client.Objects(o.GroupVersionKind(), o.ID().Namespace)
	if err != nil {
		return err
	}
	options := metav1.CreateOptions{
		FieldManager:    manager,
		FieldValidation: metav1.FieldValidationStrict,
		DryRun:          w.dryRunOption(),
	}
	if o.FromChart {
		options.FieldValidation = metav1.FieldValidationWarn
	}
	_, err = objects.Create(ctx, &unstructured.Unstructured{Object: o.Content}, options)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
