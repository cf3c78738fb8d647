package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// A StatefulSet's claim templates cannot change, and its claims do not follow them. So the claims are made larger
// first, since that is the part which may be refused. Then the StatefulSet is replaced while its pods keep running,
// and its step waits for the volumes.

// A kubelet that can grow a mounted file system does so when it next looks at the pod, which is within 90 s.
const onlineGrowthTime = 2 * time.Minute

// GrowStep returns the id of the step whose approval lets a StatefulSet go on without larger claims.
func GrowStep(id object.ID) status.StepID { return status.GrowStep.ID(id.String()) }

// ClaimGrowth is a claim, and the size that it is to ask for.
type ClaimGrowth struct {
	Claim Target
	Size  string
}

// ClaimsToGrow returns the claims that ask for less than a StatefulSet's templates, and can ask for more.
// The claims of pods that have been scaled away count too, since those pods may return.
func ClaimsToGrow(set map[string]any, claims []map[string]any) (growths []ClaimGrowth) {
	for _, content := range claims {
		claim := NewLive(content)
		wanted, isOfSet := pods.SizeFor(set, claim.Target().ID.Name)
		request, _ := pods.RequestOf(content)
		if isOfSet && isBound(content) && !claim.Terminating && request.Cmp(wanted) < 0 {
			growths = append(growths, ClaimGrowth{Claim: claim.Target(), Size: wanted.String()})
		}
	}
	return growths
}

func isBound(claim map[string]any) bool { return object.String(claim, "status", "phase") == "Bound" }

// growClaimsFirst grows the claims before a StatefulSet with larger claim templates is written.
// It reports whether the write must wait.
// It holds the change if someone else has edited the pod's spec, since the new StatefulSet would lack that edit.
func (d *decider) growClaimsFirst(n *node, entry *Entry, ours *Live, progress *stepProgress) bool {
	live := d.liveOrAdoptable(n, ours)
	if !entry.Growing || !n.mayRecreate(entry) || live == nil {
		return false
	}
	field, manager := fields.SetByOthers(live.Content, n.podField("spec"))
	if field != "" && !d.Approved[n.step] {
		progress.hold("growing its claims replaces the StatefulSet, which would lose what " + manager +
			" has set in " + field + ", and so restart its pods; put that in git, or undo it")
		return true
	}
	if d.Approved[GrowStep(n.id)] {
		return false
	}
	_, isDone := d.askForGrowth(n, entry, progress)
	return !isDone
}

func (n *node) podField(keys ...string) (path object.Path) {
	for _, key := range slices.Concat(n.kind.Pod, keys) {
		path = append(path, object.Segment{Key: key})
	}
	return path
}

// askForGrowth asks for each claim's new size. Once no claim is left to ask for, it returns the namespace's claims.
func (d *decider) askForGrowth(n *node, entry *Entry, progress *stepProgress) (claims []map[string]any, isDone bool) {
	// All claims are watched, since one that was made by hand may lack the StatefulSet's labels.
	claims, unread := d.watchExtra(claimKind, PodQuery{Namespace: n.id.Namespace}, "its claims")
	growths := ClaimsToGrow(n.object().Content, claims)
	switch {
	case unread != nil:
		progress.waitFor(unread)
	case len(growths) > 0:
		d.try(Action{Verb: Grow, ID: n.id, Digest: entry.Digest, Claims: growths}, progress, "growing its claims")
	default:
		return claims, true
	}
	progress.step.ID = GrowStep(n.id)
	progress.step.Approvable = progress.step.State != status.Working
	return nil, false
}

// awaitGrowth keeps a StatefulSet from being healthy until its pods' volumes have their new size.
// It returns the entry, and whether the step still waits.
func (d *decider) awaitGrowth(n *node, entry *Entry, live *Live, progress *stepProgress) (*Entry, bool) {
	if !entry.Growing {
		return entry, false
	}
	if !d.Approved[GrowStep(n.id)] {
		claims, isDone := d.askForGrowth(n, entry, progress)
		if !isDone || d.awaitVolumes(n, live, claims, progress) {
			progress.awaitsHealth = n.memberOf != nil || progress.step.State == status.Waiting
			return entry, true
		}
	}
	grown := *entry
	grown.Growing = false
	return d.setEntry(n, &grown), false
}

// awaitVolumes reports whether some pod's volume is still too small.
func (d *decider) awaitVolumes(n *node, live *Live, claims []map[string]any, progress *stepProgress) bool {
	found, unread := d.watchExtra(podKind, podQuery(n), "its pods")
	running := Listing{Objects: found}
	problem := ""
	if unread != nil {
		problem = unread.lastSeen
	}
	ordinals := pods.OrdinalsOf(live.Content)
	for _, claim := range claims {
		id := NewLive(claim).Target().ID
		wanted, isOfSet := pods.SizeFor(n.object().Content, id.Name)
		ordinal := pods.Ordinal(id.Name)
		isInUse := isOfSet && ordinal >= ordinals.Start && ordinal < ordinals.Start+ordinals.Count
		if !isInUse || hasSize(claim, wanted) {
			continue
		}
		problem = cmp.Or(problem, id.String()+" "+describeGrowth(claim))
		pod := pods.Pod(running.find(pods.NameFor(n.id.Name, ordinal)))
		if pod != nil && d.needsRemount(claim, pod) {
			progress.remounts = append(progress.remounts, pod.Name())
		}
	}
	if problem == "" {
		return false
	}
	progress.wait("its volumes to grow", problem)
	if n.memberOf == nil && len(progress.remounts) > 0 {
		d.remountNext(n, live, running, progress)
	}
	progress.step.ID = GrowStep(n.id)
	progress.step.Approvable = true
	return true
}

func hasSize(claim map[string]any, wanted apiresource.Quantity) bool {
	size, _ := object.Quantity(object.Field(claim, "status", "capacity", "storage"))
	if !isBound(claim) {
		size, _ = pods.RequestOf(claim)
	}
	return size.Cmp(wanted) >= 0
}

func describeGrowth(claim map[string]any) string {
	if !isBound(claim) {
		return "is not bound to a volume, and can grow only once it is"
	}
	text := "has " + object.String(claim, "status", "capacity", "storage")
	for _, condition := range object.List(claim, "status", "conditions") {
		detail := object.String(condition, "type") + ": " + object.String(condition, "message")
		text += "; " + strings.TrimSuffix(detail, ": ")
	}
	return text
}

// needsRemount reports whether a volume has grown since its pod mounted it,
// and the kubelet has had time to grow the file system and has not done so.
func (d *decider) needsRemount(claim map[string]any, pod pods.Pod) bool {
	for _, condition := range object.List(claim, "status", "conditions") {
		isPending := object.String(condition, "type") == "FileSystemResizePending" &&
			object.String(condition, "status") == "True"
		since, err := time.Parse(time.RFC3339, object.String(condition, "lastTransitionTime"))
		if !isPending || err != nil || pod.Created().After(since) {
			continue
		}
		if d.reachedOrWake(since.Add(onlineGrowthTime)) {
			return true
		}
	}
	return false
}

// remountNext restarts one pod of a StatefulSet that is in no group.
// Like the StatefulSet's controller, it takes the last pod first, and only while all pods are ready.
func (d *decider) remountNext(n *node, live *Live, running Listing, progress *stepProgress) {
	var next pods.Pod
	ordinals := pods.OrdinalsOf(live.Content)
	for ordinal := ordinals.Start; ordinal < ordinals.Start+ordinals.Count; ordinal++ {
		pod := pods.Pod(running.find(pods.NameFor(n.id.Name, ordinal)))
		if pod == nil || !pod.Ready() || pod.Terminating() || pod.UID() == string(d.Attempts[n.id].Deleted) {
			return
		}
		if slices.Contains(progress.remounts, pod.Name()) {
			next = pod
		}
	}
	if live.Verdict.Health == Healthy {
		action := Action{
			Verb: Remount, ID: n.id, Digest: n.entry.Digest,
			Removal: Removal{Target: NewLive(next).Target()},
		}
		d.try(action, progress, "restarting "+next.Name()+", so that its file system grows")
	}
}

// foreignPodMetadata returns the labels and annotations that others, such as `kubectl rollout restart`,
// have put on a pod template. A StatefulSet that was created again without them would restart its pods.
func (d *decider) foreignPodMetadata(n *node, entry *Entry, live *Live) (paths []object.Path) {
	present := entry.Retained
	if live != nil {
		present = live.Content
	}
	ours, wasApplied := entry.LastApplied()
	if !wasApplied {
		ours = n.object()
	}
	ours = d.currentForm(n).Shape(ours)
	for _, field := range []string{"annotations", "labels"} {
		keys := slices.Concat(n.kind.Pod, []string{"metadata", field})
		for _, key := range slices.Sorted(maps.Keys(object.Map(present, keys...))) {
			if object.Map(ours.Content, keys...)[key] == nil {
				paths = append(paths, n.podField("metadata", field, key))
			}
		}
	}
	return paths
}
