package plan

import (
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// judgeMember judges a group's workload only by what its operator or a health rule says. The rest is up to the group.
func judgeMember(n *node, live *Live, progress *stepProgress) {
	progress.awaitsHealth = (n.isOwner() || n.entry.Decision.Health != nil) && live.Verdict.Health != Healthy
	if !progress.awaitsHealth {
		return
	}
	progress.waitToBe(n, healthy, live.Verdict.Detail)
	if live.Verdict.Health == Failing {
		progress.fail(live.Verdict.Detail, true)
	}
}

// judgeHealth sets the step by the object's health, and returns the entry with that health on record.
func (d *decider) judgeHealth(n *node, entry *Entry, live *Live, progress *stepProgress) *Entry {
	progress.awaitsHealth = true
	verdict := live.Verdict
	if n.id == d.Self {
		verdict = Verdict{Health: Healthy}
	}
	if pod := d.cutOffPod(n, live); pod != nil && n.kind.Members == kinds.Ordinals {
		verdict = Verdict{Detail: "no one accepts the certificate of " + pod.ID.String(), Obstacle: pod}
	}
	if unmet := d.unfinishedBackend(n); unmet != nil {
		progress.waitFor(unmet)
		progress.step.Approvable = false
		return entry
	}
	verdict, handover := d.judgeByLease(n, entry, live, verdict)
	if handover.scaleDown != nil {
		d.try(Action{
			Verb: ScaleDownReplicaSet, ID: n.id, Digest: entry.Digest,
			Removal: Removal{Target: *handover.scaleDown},
		}, progress, "sending its old pods away")
		return entry
	}
	result := *entry.Applied
	isOutdated := verdict.Evidence == Undated && result.OldStatus == fields.StatusFingerprint(live.Content)
	if isOutdated && verdict.Health == Failing {
		verdict = Verdict{Detail: "its controller has not yet answered the latest change; before it: " + verdict.Detail}
	}
	switch verdict.Health {
	case Healthy:
		wasConfirmed := result.Healthy && !result.Assumed
		result.Assumed = !wasConfirmed && (isOutdated || verdict.Evidence == NoStatus)
		result.Healthy = true
		if verdict.Note != "" {
			d.addNote(n.id.String() + " " + verdict.Note)
			d.switchedOff = append(d.switchedOff, n)
		}
	case Failing:
		progress.fail(verdict.Detail, true)
		if n.kind.Expiry != nil && result.Failure == "" {
			result.Failure = verdict.Detail
		}
	case Progressing:
		if object.Field(live.Content, "status", "conditions") == nil {
			verdict.Detail += kinds.ExpandHint(n.id)
		}
		progress.waitToBe(n, healthy, verdict.Detail)
		if pod := verdict.Obstacle; pod != nil && pod.UID != d.Attempts[n.id].Deleted {
			action := Action{Verb: DeleteStuckPod, ID: n.id, Digest: entry.Digest, Removal: Removal{Target: *pod}}
			d.try(action, progress, "replacing "+pod.ID.String())
		}
	}
	if handover.awaitsStart {
		progress.step.ID = HandoverStep(n.id)
		progress.step.Approvable = true
	}
	if result != *entry.Applied {
		return d.setEntry(n, entry.withApplied(result))
	}
	return entry
}

// unfinishedBackend returns a backend of a registration whose step has been decided and is not done, or nil.
func (d *decider) unfinishedBackend(n *node) *obstacle {
	for _, workload := range n.backends {
		backend := workload.healthSource()
		if progress := &d.progress[backend.index]; backend.index < n.index && !progress.isDone() {
			return progress.asObstacle(backend, healthy)
		}
	}
	return nil
}
