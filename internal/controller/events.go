package controller

import (
	"context"
	"log/slog"
	"strings"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/notify/webhook"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

// eventSender sends each event to the log, to the cluster and to --events-addr.
// The last two have queues, so that no caller waits.
type eventSender struct {
	recorder  record.EventRecorder
	forwarder *webhook.Forwarder
	log       *slog.Logger
}

func newEventSender(mgr manager.Manager, home *kube.Client, address string, log logr.Logger) (*eventSender, error) {
	// By default the recorder would drop all but one Event in five minutes from a busy Sync, and merge the rest.
	// Each message names a revision, so remembering thousands would only hold memory.
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
		QPS: 1, LRUCacheSize: 256, KeyFunc: aggregateByMessage, SpamKeyFunc: spamKey,
	}))
	sink := &typedcorev1.EventSinkImpl{Interface: home.Typed.CoreV1().Events(metav1.NamespaceAll)}
	broadcaster.StartRecordingToSink(sink)
	e := &eventSender{
		recorder: broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: controllerName}),
		log:      slog.New(logr.ToSlogHandler(log)),
	}
	if address == "" {
		return e, nil
	}
	var err error
	e.forwarder, err = webhook.New(address, log)
	if err != nil {
		return nil, err
	}
	return e, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return e.forwarder.Start(ctx) }))
}

// aggregateByMessage lets the recorder merge only those Events that have the same message.
// Those show as one Event with a count, as when a rotation restarts a member three times.
func aggregateByMessage(event *corev1.Event) (group, within string) {
	group, message := record.EventAggregatorByReasonFunc(event)
	return group + message, ""
}

// spamKey limits only the repeats of one message, so that a burst of restarts crowds out no Event.
func spamKey(event *corev1.Event) string {
	key, _ := aggregateByMessage(event)
	return key
}

// stateChangedEvent returns the event for a Sync whose state has changed.
// entry is the newest of the history.
func stateChangedEvent(sync *v1alpha1.Sync, entry history.Entry) status.Event {
	event := status.Event{
		Kind:     status.StateChanged,
		Revision: sync.Status.LastAttemptedRevision,
		Message:  readyCondition(sync).Message,
	}
	if entry.Revision == event.Revision && entry.Revision != "" && !wasShownSuspended(sync) {
		event.Message += report.Clean(describeEntry(entry))
	}
	if isStalled(sync) {
		event.Severity = status.Error
	}
	return event
}

// describeEntry returns a revision's commit and changes, in brackets.
func describeEntry(entry history.Entry) string {
	var parts []string
	if commit := entry.DescribeCommit(); commit != "" {
		parts = append(parts, commit)
	}
	if entry.Diff.Total() > 0 {
		parts = append(parts, entry.Diff.Summary())
	}
	if len(parts) == 0 {
		return ""
	}
	if !entry.WasAccepted() {
		return " (not applied: " + strings.Join(parts, "; ") + ")"
	}
	return " (" + strings.Join(parts, "; ") + ")"
}

func objectsOrphanedEvent(sync *v1alpha1.Sync) status.Event {
	return status.Event{
		Kind:     status.ObjectsOrphaned,
		Severity: status.Warning,
		Revision: sync.Status.LastAttemptedRevision,
		Message: "deletionPolicy: Delete was not carried out for the Sync " + ownerOf(sync).String() +
			", whose record was deleted first, as happens with its namespace. " +
			"The objects that remain have the labels " + ownerOf(sync).Selector(),
	}
}

func referenceTo(sync *v1alpha1.Sync) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Namespace: sync.Namespace, Name: sync.Name,
		UID: sync.UID, ResourceVersion: sync.ResourceVersion,
	}
}

// eventReasons holds the reason of each kind of event that goes to the cluster. Changes of state go there too.
// Other events are only logged.
var eventReasons = map[status.EventKind]string{
	status.ObjectsOrphaned: v1alpha1.ReasonOrphaned,
	status.SyncRolledBack:  v1alpha1.ReasonRolledBack,
	status.NotDelivered:    v1alpha1.ReasonNotDelivered,
	status.SyncResumed:     string(status.SyncResumed),
	status.MemberRestarted: v1alpha1.ReasonMemberRestarted,
	status.MemberRepaired:  v1alpha1.ReasonMemberRepaired,
	status.MemberRemoved:   v1alpha1.ReasonMemberRemoved,
}

var logLevels = map[status.Severity]slog.Level{
	status.Info:    slog.LevelInfo,
	status.Warning: slog.LevelWarn,
	status.Error:   slog.LevelError,
}

// send is the single exit for all events of a Sync.
func (e *eventSender) send(sync *v1alpha1.Sync, event status.Event) {
	reason := eventReasons[event.Kind]
	if event.Kind == status.StateChanged {
		reason = readyCondition(sync).Reason
	}
	if event.RepairsDrift {
		reason = v1alpha1.ReasonDriftRepaired
	}
	e.writeLog(ownerOf(sync), event, reason)
	if reason == "" {
		return
	}
	if event.Kind != status.StateChanged && event.Kind != status.ObjectsOrphaned {
		// Without the revision, the recorder would count this roll's restart as a repeat of the last roll's.
		message := report.Clean(status.Abridge(event.Message))
		event.Message = message + " (revision " + report.Clean(event.Revision) + ")"
	}
	e.record(sync, event, reason)
	e.forward(sync, event, reason)
}

func (e *eventSender) writeLog(sync object.Owner, event status.Event, reason string) {
	attributes := []slog.Attr{slog.String("sync", sync.String())}
	message := event.Message
	if reason != "" {
		attributes = append(attributes, slog.String("reason", reason))
	} else if event.Severity == status.Warning {
		message = "warning: " + message
	}
	e.log.LogAttrs(context.Background(), logLevels[event.Severity], message, attributes...)
}

// record writes a Kubernetes Event.
func (e *eventSender) record(sync *v1alpha1.Sync, event status.Event, reason string) {
	about := referenceTo(sync)
	if event.Kind == status.ObjectsOrphaned { // a namespace that is being deleted takes no new Event
		about = corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: sync.Namespace}
	}
	eventType := corev1.EventTypeWarning
	if event.Severity == status.Info {
		eventType = corev1.EventTypeNormal
	}
	e.recorder.AnnotatedEventf(&about, metadataOf(event), eventType, reason, "%s", event.Message)
}

// forward posts an event in Flux's format.
func (e *eventSender) forward(sync *v1alpha1.Sync, event status.Event, reason string) {
	if e.forwarder == nil {
		return
	}
	severity := eventv1.EventSeverityError
	if event.Severity == status.Info {
		severity = eventv1.EventSeverityInfo
	}
	e.forwarder.Send(eventv1.Event{
		InvolvedObject:      referenceTo(sync),
		Severity:            severity,
		Timestamp:           metav1.Now(),
		Message:             event.Message,
		Reason:              reason,
		Action:              "Reconcile",
		Metadata:            metadataOf(event),
		ReportingController: controllerName,
	})
}

func metadataOf(event status.Event) map[string]string {
	metadata := map[string]string{}
	if event.Revision != "" {
		metadata[v1alpha1.GroupVersion.Group+"/"+eventv1.MetaRevisionKey] = event.Revision
	}
	return metadata
}
