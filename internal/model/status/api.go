package status

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// This file converts to and from the status of a Sync object, whose times are in whole seconds.

// ToAPI returns nil for the zero lock.
func (l Lock) ToAPI() *v1alpha1.Lock {
	if l.Cause == "" {
		return nil
	}
	timeOrNil := func(t time.Time) *metav1.Time {
		if t.IsZero() {
			return nil
		}
		return &metav1.Time{Time: t.Truncate(time.Second)}
	}
	lock := &v1alpha1.Lock{
		Cause: string(l.Cause), Revision: l.Revision, From: l.From, Automatic: l.IsAutomatic,
		By: l.By, Reason: l.Reason, At: timeOrNil(l.At), Until: timeOrNil(l.Until), EndsAtRevision: l.EndsAtRevision,
	}
	if !l.IsOwn() {
		lock.InheritedFrom = l.Owner.String()
	}
	return lock
}

// LockFromAPI returns the zero lock for nil.
func LockFromAPI(from *v1alpha1.Lock) Lock {
	if from == nil {
		return Lock{}
	}
	timeOrZero := func(t *metav1.Time) time.Time {
		if t == nil {
			return time.Time{}
		}
		return t.UTC()
	}
	lock := Lock{
		Cause: LockCause(from.Cause), Revision: from.Revision, From: from.From, IsAutomatic: from.Automatic,
		Act:            Act{By: from.By, Reason: from.Reason, At: timeOrZero(from.At), Until: timeOrZero(from.Until)},
		EndsAtRevision: from.EndsAtRevision,
	}
	lock.Owner.Namespace, lock.Owner.Name, _ = strings.Cut(from.InheritedFrom, "/")
	return lock
}

// HealthyRevisionsToAPI converts a list.
func HealthyRevisionsToAPI(list []HealthyRevision) (converted []v1alpha1.HealthyRevision) {
	for _, each := range list {
		converted = append(converted, v1alpha1.HealthyRevision{Revision: each.Revision, Since: metav1.NewTime(each.Since)})
	}
	return converted
}

// HealthyRevisionsFromAPI converts a list.
func HealthyRevisionsFromAPI(list []v1alpha1.HealthyRevision) (converted []HealthyRevision) {
	for _, each := range list {
		converted = append(converted, HealthyRevision{Revision: each.Revision, Since: each.Since.UTC()})
	}
	return converted
}
