package web

import (
	"cmp"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// evidence is what the cluster says of an object that is not healthy, and of the pod that is to blame.
type evidence struct {
	ReadAt time.Time
	Pod    string
	Events []control.Event
	Logs   []control.Log
	// Problems say what could not be read, or may not be.
	Problems []string
}

func (r *request) evidenceOf(id object.ID, entries []*plan.Entry) *evidence {
	found := &evidence{ReadAt: time.Now()}
	switch {
	case r.known.Record.Cluster != "":
		return found.lacking("The object is in another cluster, whose events and logs this page cannot read.")
	case r.known.Record.GuessesSecretFields():
		return found.lacking("Which values are secret is not known until the sync has rendered its source again.")
	}
	ctx, reader := r.http.Context(), r.newEvidence(entries)
	var pod *corev1.Pod
	var err error
	if r.may(right{Verb: "list", Resource: "pods", Namespace: id.Namespace}) {
		pod, err = reader.BlockingPod(ctx, id)
	} else {
		found.lacking("You may not list the pods of this namespace.")
	}
	if err != nil {
		return found.lacking("Its pods cannot be read: " + err.Error())
	}
	redactor, err := reader.Redactor(ctx, id, pod)
	if err != nil {
		return found.lacking("Events and logs are not shown, since " + err.Error())
	}
	var uid types.UID
	if pod != nil {
		found.Pod, uid = pod.Name, pod.UID
		id = object.ID{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
		r.addLogs(found, reader, pod, redactor)
	}
	if !r.may(right{Verb: "list", Resource: "events", Namespace: cmp.Or(id.Namespace, "default")}) {
		return found.lacking("You may not list the events of this namespace.")
	}
	found.Events, err = reader.Events(ctx, id, uid, redactor)
	if err != nil {
		return found.lacking("Its events cannot be read: " + err.Error())
	}
	return found
}

func (r *request) addLogs(found *evidence, reader control.Evidence, pod *corev1.Pod, redactor object.Redactor) {
	if !r.may(right{Verb: "get", Resource: "pods", Subresource: "log", Namespace: pod.Namespace, Name: pod.Name}) {
		found.lacking("You may not read the logs of this pod.")
		return
	}
	found.Logs = reader.Logs(r.http.Context(), pod, redactor)
	for i, log := range found.Logs {
		found.Logs[i].Text = visible(colorCodes.ReplaceAllString(log.Text, ""))
	}
}

var colorCodes = regexp.MustCompile(`\x1b\[[0-9;]*m|\r`)

func (e *evidence) lacking(problem string) *evidence {
	e.Problems = append(e.Problems, problem)
	return e
}
