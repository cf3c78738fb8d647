package control

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// History returns the revisions that the sync has tried, oldest first, with what people have asked of it.
func (h Handle) History(ctx context.Context) (history.History, error) {
	state, err := record.Peek(ctx, h.Client, h.Sync)
	if err != nil {
		return nil, record.ExplainDamage(err, h.Sync)
	}
	requests, err := record.ReadRequests(ctx, h.Client, h.Sync)
	return state.History.WithRequests(requests.Approvals, requests.Log), err
}

// NewAct returns an act of the caller's, at this moment.
func (h Handle) NewAct(ctx context.Context, reason string, until time.Time) status.Act {
	return status.Act{By: h.currentUser(ctx), Reason: reason, At: time.Now().UTC(), Until: until}
}

// eventOf describes an act for the history. done is such as "suspended".
func eventOf(kind status.EventKind, done string, act status.Act) history.Event {
	return history.Event{At: act.At, Kind: kind, Actor: act.By, Message: done + act.Details()}
}

// EmitEvent writes what a person has done to the cluster's Events: those of the Sync, or else those of the record.
func (h Handle) EmitEvent(ctx context.Context, event history.Event) error {
	about := record.HeadReference(h.Sync)
	sync, err := h.Object(ctx)
	if err != nil {
		return err
	}
	if sync != nil {
		about = corev1.ObjectReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Namespace: sync.Namespace, Name: sync.Name, UID: sync.UID,
		}
	}
	reason := string(event.Kind)
	if event.Kind == status.StepApproved {
		reason = "Approved"
	}
	at := metav1.NewTime(event.At)
	_, err = h.Client.Typed.CoreV1().Events(h.Sync.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: h.Sync.Name + "-"},
		InvolvedObject: about,
		Type:           corev1.EventTypeNormal,
		Reason:         reason,
		Message:        event.Message,
		Source:         corev1.EventSource{Component: "gitops-ops"},
		FirstTimestamp: at,
		LastTimestamp:  at,
		Count:          1,
	}, metav1.CreateOptions{})
	return err
}
