package control

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Evidence reads what the cluster says of a sync's objects, and hides the secret values in it.
type Evidence struct {
	Client *kube.Client
	Key    object.Key
	// Entries are those of the sync's record.
	Entries []*plan.Entry
}

// Event is one of Kubernetes' Events.
type Event struct {
	At              time.Time
	Reason, Message string
	IsWarning       bool
	Count           int32
}

// Log is the end of a container's output.
type Log struct {
	Container, Text string
	// IsOfEarlierRun is set for a container that waits to be started again.
	IsOfEarlierRun bool
	// Problem says why there is no text.
	Problem string
}

// BlockingPod returns the pod that best explains why a workload is not healthy: its newest that is not ready.
// It returns nil if all are ready, or there is none.
func (e Evidence) BlockingPod(ctx context.Context, id object.ID) (*corev1.Pod, error) {
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", id.Name).String()}
	if id.Kind != "Pod" {
		selector, err := e.selectorOf(ctx, id)
		if selector == nil {
			return nil, err
		}
		options = metav1.ListOptions{LabelSelector: selector.String()}
	}
	list, err := e.Client.Typed.CoreV1().Pods(id.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	var newest *corev1.Pod
	for i := range list.Items {
		pod := &list.Items[i]
		isCandidate := id.Kind == "Pod" || !isReadyOrDone(pod)
		if isCandidate && (newest == nil || pod.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest = pod
		}
	}
	return newest, nil
}

// selectorOf returns nil for an object that is no workload, or does not exist.
func (e Evidence) selectorOf(ctx context.Context, id object.ID) (labels.Selector, error) {
	if kinds.Of(id).Role != kinds.Workload {
		return nil, nil
	}
	live, err := e.Client.Get(ctx, id.GroupKind().WithVersion(""), id)
	var selector metav1.LabelSelector
	written := object.Map(live, "spec", "selector")
	if len(written) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(written, &selector) != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

func isReadyOrDone(pod *corev1.Pod) bool {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	return pod.Status.Phase == corev1.PodSucceeded || slices.ContainsFunc(pod.Status.Conditions, isReady)
}

// Redactor hides every secret value that a pod is given, or that the sync's Secrets and workloads in its namespace hold.
// The pod may be nil. It fails if such a value cannot be read, since it could then not be hidden.
func (e Evidence) Redactor(ctx context.Context, about object.ID, pod *corev1.Pod) (object.Redactor, error) {
	wanted := map[object.ID]bool{about: true}
	var podContent map[string]any
	if pod != nil {
		podContent, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(pod) // a Pod always converts
		podContent["apiVersion"], podContent["kind"] = "v1", "Pod"
		for _, use := range form.Uses(object.Object{Content: podContent}) {
			wanted[use.Source] = true
		}
	}
	entries := map[object.ID]*plan.Entry{}
	for _, entry := range e.Entries {
		id := entry.Decision.Object.ID()
		if id.Namespace != about.Namespace || !entry.Decision.Object.HoldsSecrets() {
			continue
		}
		entries[id] = entry
		wanted[id] = wanted[id] || id.IsSecret() || kinds.Of(id).Role == kinds.Workload
	}
	var holders []object.Object
	for id, isWanted := range wanted {
		entry := entries[id]
		if !isWanted || (entry == nil && !id.IsSecret()) {
			continue
		}
		live, err := e.Client.Get(ctx, id.GroupKind().WithVersion(""), id)
		if err != nil && !apierrors.IsNotFound(err) {
			return object.Redactor{}, fmt.Errorf("the values of %s could not be read, and so not be hidden: %w", id, err)
		}
		if id.IsSecret() {
			holders = append(holders, object.Object{Content: live})
			continue
		}
		// The record has only digests. The values are in the live object, or for an earlier version in the pod.
		unsealed := entry.Unsealed(e.Key, live).Unsealed(e.Key, podContent)
		holders = append(holders, unsealed.Decision.Object)
		if unsealed.Previous != nil {
			holders = append(holders, *unsealed.Previous)
		}
	}
	return object.NewRedactor(holders...), nil
}

// Events returns the newest Events about an object, newest first.
// Unless uid is "", it leaves out those about an earlier object of the same name.
func (e Evidence) Events(
	ctx context.Context, id object.ID, uid types.UID, redactor object.Redactor,
) (events []Event, err error) {
	const most = 15
	about := fields.Set{"involvedObject.kind": id.Kind, "involvedObject.name": id.Name}
	namespace := cmp.Or(id.Namespace, metav1.NamespaceDefault)
	list, err := e.Client.Typed.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: about.String()})
	if err != nil {
		return nil, err
	}
	for _, each := range list.Items {
		if uid != "" && cmp.Or(each.InvolvedObject.UID, uid) != uid {
			continue
		}
		events = append(events, Event{
			At:        cmp.Or(each.LastTimestamp.Time, each.EventTime.Time, each.CreationTimestamp.Time),
			Reason:    each.Reason,
			Message:   redactor.Redact(each.Message),
			IsWarning: each.Type == corev1.EventTypeWarning,
			Count:     each.Count,
		})
	}
	slices.SortStableFunc(events, func(a, b Event) int { return b.At.Compare(a.At) })
	return events[:min(len(events), most)], nil
}

// Logs returns the last lines of each of a pod's containers that is not ready, or of all if each is.
func (e Evidence) Logs(ctx context.Context, pod *corev1.Pod, redactor object.Redactor) (logs []Log) {
	const mostLines, mostBytes = 60, 256 << 10
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if container.Ready && !isReadyOrDone(pod) {
			continue
		}
		log := Log{Container: container.Name}
		log.IsOfEarlierRun = container.State.Waiting != nil && container.LastTerminationState.Terminated != nil
		if waiting := container.State.Waiting; waiting != nil && !log.IsOfEarlierRun {
			log.Problem = "it has not started: " + redactor.Redact(strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": "))
			logs = append(logs, log)
			continue
		}
		options := &corev1.PodLogOptions{
			Container: container.Name, Previous: log.IsOfEarlierRun, TailLines: new(int64(mostLines)), LimitBytes: new(int64(mostBytes)),
		}
		output, err := e.Client.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
		if len(output) >= mostBytes {
			output = output[:bytes.LastIndexByte(output, '\n')+1] // a value that is cut short would not be recognised
		}
		if err != nil {
			log.Problem = "its log cannot be read: " + redactor.Redact(err.Error())
		} else {
			log.Text = redactor.Redact(string(output))
		}
		logs = append(logs, log)
	}
	return logs
}

// Manifest returns an entry's content with no secret value, and no digest of one.
// It also hides the copies of a Secret's values that a chart has put into the object.
func (e Evidence) Manifest(ctx context.Context, sync object.Owner, entry *plan.Entry) (map[string]any, error) {
	o := entry.Decision.Object.WithSecretFields(entry.Decision.Copies...)
	hide := func(any) any { return object.Redacted }
	content := o.WithoutSecretValues().ReplaceSecretFields(hide)

	// The render did not know the values that others have put into these Secrets.
	var secrets []object.Object
	isSecret := func(other *plan.Entry) bool { return other.Decision.Object.ID().IsSecret() }
	if slices.ContainsFunc(e.Entries, isSecret) {
		query := kube.Query{Resource: kube.Secrets, Namespace: o.ID().Namespace, Labels: sync.Selector()}
		if err := e.Client.Each(ctx, query, func(secret object.Object) { secrets = append(secrets, secret) }); err != nil {
			return nil, fmt.Errorf("the sync's Secrets could not be read, so a copy of their values could not be hidden: %w", err)
		}
	}
	return object.NewCopyRedactor(secrets...).RedactContent(content), nil
}
