package webhook

import (
	"crypto/rand"
	"maps"
	"strings"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/fluxcd/pkg/apis/meta"
)

// metadataForFlux returns a copy of the event's metadata, with the keys without which notification-controller would
// leave a commit red.
func metadataForFlux(event eventv1.Event) map[string]string {
	metadata := map[string]string{}
	maps.Copy(metadata, event.Metadata)
	prefix := event.InvolvedObject.GroupVersionKind().Group + "/"

	// For five minutes it discards events with the same message, revision and token, such as the second success of
	// green, red, green. A retry keeps its token, and so is still discarded.
	metadata[prefix+eventv1.MetaTokenKey] = rand.Text()

	// Its forge providers take an info event only if it has this key, or commit_status, which hides the event from
	// chat providers. They show any info event as a success, so no other event may have the key.
	revision := metadata[prefix+eventv1.MetaRevisionKey]
	isSuccess := event.Severity == eventv1.EventSeverityInfo && event.Reason == meta.ReconciliationSucceededReason
	if isSuccess && strings.Contains(revision, "sha1:") {
		metadata[eventv1.Group+"/"+eventv1.MetaCommitKey] = revision
	}
	return metadata
}
