package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

var (
	podKind        = corev1.SchemeGroupVersion.WithKind("Pod")
	replicaSetKind = appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
	leaseKind      = coordinationv1.SchemeGroupVersion.WithKind("Lease")
)

// A container that is about to crash runs too. So a pod counts as started only once it has run for a while,
// and for longer if it has crashed before.
const (
	startedAfter      = 3 * time.Second
	startedAgainAfter = 15 * time.Second
)

// RevisionAnnotation is the same on a Deployment and on its present ReplicaSet.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// HandoverStep returns the id of the step whose approval stops a leader before a new pod has started.
func HandoverStep(id object.ID) status.StepID { return status.HandoverStep.ID(id.String()) }

// handover is what the update of a Deployment with a Lease needs next. The zero value only waits.
type handover struct {
	// scaleDown is an old ReplicaSet to scale to zero.
	scaleDown *Target
	// awaitsStart says that the old pods stay until a new pod has started.
	awaitsStart bool
}

// generations divides a workload's pods by whether they are of its present template.
type generations struct {
	current, old []pods.Pod
	// oldSets are a Deployment's old ReplicaSets that still have replicas.
	oldSets []Target
}

// generationsOf also returns what keeps the generations from being known, if anything.
func (d *decider) generationsOf(n *node, live *Live) (found generations, unread *obstacle) {
	query := podQuery(n)
	all, unread := d.watchExtra(podKind, query, "its pods")
	currentHash := ""
	if n.kind.Members == kinds.Whole {
		sets, unreadSets := d.watchExtra(replicaSetKind, query, "its ReplicaSets")
		currentHash, found.oldSets = sortReplicaSets(n.id, live, sets)
		unread = worse(unread, unreadSets)
		if unread == nil && (currentHash == "" || !isObserved(live)) {
			unread = &obstacle{waitsFor: "its new pods", lastSeen: "its controller has not yet seen the latest change"}
		}
	}
	for _, content := range all {
		pod := pods.Pod(content)
		if !pod.BelongsTo(n.id) || pod.Terminated() {
			continue
		}
		hasOldTemplate := currentHash != "" && pod.TemplateHash() != currentHash
		if pod.Terminating() || hasOldTemplate {
			found.old = append(found.old, pod)
		} else {
			found.current = append(found.current, pod)
		}
	}
	return found, unread
}

// sortReplicaSets returns the template hash of a Deployment's present ReplicaSet, and its old ones that have replicas.
func sortReplicaSets(deployment object.ID, live *Live, sets []map[string]any) (currentHash string, old []Target) {
	revisionOf := func(content map[string]any) string {
		return object.String(content, "metadata", "annotations", RevisionAnnotation)
	}
	for _, set := range sets {
		if kind, name := pods.Pod(set).Controller(); kind != deployment.Kind || name != deployment.Name {
			continue
		}
		if revisionOf(set) == revisionOf(live.Content) {
			currentHash = pods.Pod(set).TemplateHash()
		} else if replicasOf(set) > 0 {
			old = append(old, NewLive(set).Target())
		}
	}
	return currentHash, old
}

func (d *decider) hasStarted(pod pods.Pod) bool {
	if !pod.Runs() || pod.Problem() != "" {
		return false
	}
	minRunTime := startedAfter
	if pod.Restarts() > 0 {
		minRunTime = startedAgainAfter
	}
	return d.reachedOrWake(pod.RunsSince().Add(minRunTime))
}

// describeStart says why none of a workload's new pods has started.
func describeStart(newPods []pods.Pod) string {
	for _, pod := range newPods {
		if trouble := pod.Problem(); trouble != "" {
			return "pod " + pod.Name() + ": " + trouble
		}
	}
	if len(newPods) == 0 {
		return "it has no new pod"
	}
	return "pod " + newPods[0].Name() + " is starting"
}

// judgeByLease judges a Deployment by who holds its Lease.
// The Lease is not watched once the update is over, since it changes every few seconds.
func (d *decider) judgeByLease(n *node, entry *Entry, live *Live, verdict Verdict) (Verdict, handover) {
	lease := n.entry.Decision.Lease
	if lease == (object.ID{}) {
		verdict.Detail += d.leaseDeadlockAdvice(n, live, verdict.Idle)
		return verdict, handover{}
	}
	updateIsOver := entry.Applied.Healthy && verdict.Health == Healthy && !live.Rolling
	if replicasOf(live.Content) == 0 || updateIsOver {
		return verdict, handover{}
	}
	found, unreadPods := d.generationsOf(n, live)
	leaseQuery := PodQuery{Namespace: lease.Namespace, Name: lease.Name}
	leases, unreadLease := d.watchExtra(leaseKind, leaseQuery, lease.String())
	if unread := worse(unreadPods, unreadLease); unread != nil {
		if unread.stuck {
			return Verdict{Health: Failing, Detail: unread.lastSeen}, handover{}
		}
		return verdict.waitingFor(unread.lastSeen), handover{}
	}
	started := d.countStarted(found.current)
	isPaused := object.Field(live.Content, "spec", "paused") == true
	hasOldSets := len(found.oldSets) > 0
	switch {
	case isPaused && live.Rolling:
		return verdict.waitingFor(verdict.Detail), handover{}
	case hasOldSets && started == 0 && !d.Approved[HandoverStep(n.id)]:
		detail := "its old pods stay until a new one has started; " + describeStart(found.current)
		return verdict.waitingFor(detail), handover{awaitsStart: true}
	case hasOldSets && found.oldSets[0].ResourceVersion != d.Attempts[n.id].ScaledDownVersion:
		return verdict, handover{scaleDown: &found.oldSets[0]}
	case started == 0:
		return verdict.waitingFor(describeStart(found.current)), handover{}
	}
	switch problem := d.whyNoNewLeader(n, leases, found); {
	case problem != "":
		return verdict.waitingFor(problem), handover{}
	case live.Rolling:
		return verdict.waitingFor("its old pods have yet to go"), handover{}
	case started < replicasOf(live.Content):
		return verdict.waitingFor(cmp.Or(verdict.Detail, "not all its new pods have started")), handover{}
	case n.entry.Decision.Health != nil:
		return verdict, handover{}
	}
	return Verdict{Health: Healthy}, handover{} // the pods that do not lead may never be ready
}

// waitingFor returns the verdict on a handover that has not ended. A verdict of Failing stays one.
func (v Verdict) waitingFor(detail string) Verdict {
	if v.Health == Failing {
		return Verdict{Health: Failing, Detail: v.Detail + "; " + detail}
	}
	return Verdict{Detail: detail}
}

func (d *decider) countStarted(newPods []pods.Pod) (count int64) {
	for _, pod := range newPods {
		if pod.Ready() || d.hasStarted(pod) {
			count++
		}
	}
	return count
}

// whyNoNewLeader says why no new pod holds the Lease and is ready, or returns "".
func (d *decider) whyNoNewLeader(n *node, leases []map[string]any, found generations) string {
	lease := n.entry.Decision.Lease.String()
	if len(leases) == 0 {
		return "a new pod must hold " + lease + ", which does not exist"
	}
	holder := object.String(leases[0], "spec", "holderIdentity")
	for _, pod := range found.current {
		if !holderIsPod(holder, pod) {
			continue
		}
		if pod.Ready() {
			return ""
		}
		return "pod " + pod.Name() + " holds " + lease + ", and is not ready: " + cmp.Or(pod.Problem(), pod.StartupProgress())
	}
	// A holder that names no pod counts as a new pod if it took the Lease after that pod was made, and no old pod is left.
	acquired, _ := time.Parse(time.RFC3339, object.String(leases[0], "spec", "acquireTime")) // zero if it has none
	mayHaveAcquired := func(pod pods.Pod) bool { return pod.Ready() && !acquired.Before(pod.Created()) }
	if holder != "" && !d.oldPodMayLead(n, holder, found) && slices.ContainsFunc(found.current, mayHaveAcquired) {
		return ""
	}
	return "a new pod must hold " + lease + ", which " + cmp.Or(holder, "no one") + " holds"
}

// oldPodMayLead reports whether a Lease's holder could be an old pod of the Deployment, or a pod of a predecessor.
func (d *decider) oldPodMayLead(n *node, holder string, found generations) bool {
	if len(found.old) > 0 || templateHashOf(holder, n.id) != "" {
		return true
	}
	return slices.ContainsFunc(n.predecessors, func(old *node) bool {
		return d.Observed.Objects[old.id] != nil || templateHashOf(holder, old.id) != ""
	})
}

// holderIsPod reports whether a Lease's holder names a pod. Most programs use their host's name, often with a suffix.
// The pod's UID or address counts too.
func holderIsPod(holder string, pod pods.Pod) bool {
	words := strings.FieldsFunc(holder, func(r rune) bool { return r == '_' || r == '/' })
	return slices.ContainsFunc(words, func(word string) bool {
		return word == pod.UID() || word == object.String(pod["status"], "podIP") || strings.HasPrefix(word, pod.Name())
	})
}

var generatedName = regexp.MustCompile(`^([a-z0-9]+)-[a-z0-9]{5}($|[_.]|-[a-z0-9-]{8,})`)

// templateHashOf returns the template hash of the Deployment's pod that a Lease's holder names, or "".
func templateHashOf(holder string, deployment object.ID) string {
	if rest, found := strings.CutPrefix(holder, deployment.Name+"-"); found && generatedName.MatchString(rest) {
		return generatedName.FindStringSubmatch(rest)[1]
	}
	return ""
}

// leaseDeadlockAdvice returns advice for a new pod that may be waiting for a Lease which an old pod holds, or "".
func (d *decider) leaseDeadlockAdvice(n *node, live *Live, idle pods.Pod) string {
	if idle == nil || n.kind.Members != kinds.Whole {
		return ""
	}
	departed := slices.DeleteFunc(slices.Clone(d.plan.departed), func(old *node) bool {
		isNeighbour := old.kind.Members == kinds.Whole && old.id.Namespace == n.id.Namespace
		return !isNeighbour || d.Observed.Objects[old.id] == nil
	})
	if !live.Rolling && len(departed) == 0 {
		return ""
	}
	// The advice is optional, so a watch that fails is ignored.
	leases, _ := d.watchExtra(leaseKind, PodQuery{Namespace: n.id.Namespace}, "Leases")
	for _, lease := range leases {
		holder := object.String(lease, "spec", "holderIdentity")
		name := object.String(lease, "metadata", "name")
		advice := fmt.Sprintf("; the old pod holds the Lease %s, and stays until the new one is ready. "+
			"If that needs the Lease, it is a deadlock: give it `lease: name: %q`", name, name)
		if hash := templateHashOf(holder, n.id); hash != "" && hash != idle.TemplateHash() && live.Rolling {
			return advice + " in a rule"
		}
		for _, old := range departed {
			if templateHashOf(holder, old.id) != "" {
				return advice +
					fmt.Sprintf(" and `replaces: match: {kind: %q, name: %q}` in a rule", old.id.Kind, old.id.Name)
			}
		}
	}
	return ""
}
