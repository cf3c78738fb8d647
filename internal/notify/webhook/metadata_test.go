package webhook

import (
	"net/http"
	"slices"
	"testing"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// The stand-in has the rules by which notification-controller 1.9 picks events for a forge and for a chat.
func TestNotificationControllerTurnsARedCommitGreen(t *testing.T) {
	const revision = "main@sha1:0123456789abcdef0123456789abcdef01234567"
	reasons := []string{
		v1alpha1.ReasonSucceeded, v1alpha1.ReasonStepFailed, v1alpha1.ReasonSuspended, v1alpha1.ReasonMemberRestarted,
		v1alpha1.ReasonSucceeded,
	}
	r := newRig(t, "http://HOST", func(w http.ResponseWriter, _ post) { w.WriteHeader(http.StatusAccepted) })
	r.start()
	seen := map[string]bool{}
	var forge, chat []string
	for _, reason := range reasons {
		sent := eventv1.Event{
			InvolvedObject: corev1.ObjectReference{APIVersion: "gitops-ops.dev/v1alpha1", Kind: "Sync", Name: "app"},
			Severity:       eventv1.EventSeverityInfo, Reason: reason, Message: reason,
			Metadata: map[string]string{"gitops-ops.dev/revision": revision},
		}
		if reason == v1alpha1.ReasonStepFailed {
			sent.Severity = eventv1.EventSeverityError
		}
		r.Send(sent)

		event := next(t, r.posts).event
		key := event.Message + event.Metadata["gitops-ops.dev/revision"] + event.Metadata["gitops-ops.dev/token"]
		if seen[key] {
			continue
		}
		seen[key] = true
		isStatusUpdate := event.Metadata["gitops-ops.dev/commit_status"] == "update"
		hasCommit := event.Metadata["event.toolkit.fluxcd.io/commit"] == revision
		if isStatusUpdate || hasCommit || event.Severity == eventv1.EventSeverityError {
			forge = append(forge, event.Severity)
		}
		if !isStatusUpdate {
			chat = append(chat, event.Reason)
		}
	}
	if !slices.Equal(forge, []string{"info", "error", "info"}) || !slices.Equal(chat, reasons) {
		t.Errorf("the forge got %q, and the chat %q", forge, chat)
	}
}
