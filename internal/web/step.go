package web

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/cause"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

type stepData struct {
	Header syncHeader
	stepRow
	Blocker link
	Object  link
	// Diff is what an approval lets in, and Doomed the manifest of what it lets be deleted.
	Diff     *diffData
	Commit   string
	Doomed   *manifest
	Approval *approvalForm
	Evidence *evidence
}

type approvalForm struct {
	Address, Revision, Digest string
	// Consequence says what will happen.
	Consequence   string
	IsDestructive bool
	IsAllowed     bool
	Command       string
}

func stepView(r *request) page {
	current := r.known.Status
	id := status.ParseStepID(r.http.FormValue("id"))
	n, blocker := findStep(cause.Find([]status.Status{current}), id, nil)
	if n == nil {
		text := "The sync has no unfinished step " + id.String() + "."
		return page{template: "notice", title: "Finished", data: notice{"ready", "This step has finished", text, r.syncLink(r.known.Sync).Address}}
	}
	data := stepData{Header: r.header(""), stepRow: r.stepRowOf(n, maxDepth)}
	if blocker != nil {
		data.Blocker = link{titleOf(blocker.ID), r.stepAddress(blocker.Sync, blocker.ID)}
	}
	entries, _ := r.board.Entries(r.known) // the step says it if the record cannot be read
	entry := findEntry(entries, func(other object.ID) bool { return other.String() == id.Subject })
	about := memberOf(current, id)
	if entry != nil {
		about = entry.Decision.Object.ID()
		data.Object = link{about.String(), r.objectAddress(r.known.Sync, about)}
	}
	if about != (object.ID{}) && n.State != status.Held && blocker == nil {
		data.Evidence = r.evidenceOf(about, entries)
	}
	if !n.Approvable {
		return r.syncPage("step", data.Title, data)
	}
	data.addApproval(r, entry, entries)
	shown := r.syncPage("step", data.Title, data)
	shown.bound = data.Approval.Revision + " " + data.Approval.Digest
	return shown
}

func findStep(nodes []*cause.Node, id status.StepID, parent *cause.Node) (found, blocker *cause.Node) {
	for _, n := range nodes {
		if n.ID == id {
			return n, parent
		}
		if found, blocker = findStep(n.Waiters, id, n); found != nil {
			return found, blocker
		}
	}
	return nil, nil
}

// memberOf returns the member that a group's step is about, or zero.
func memberOf(current status.Status, id status.StepID) object.ID {
	for _, member := range current.Members {
		if id.Kind.IsOfGroup() && id.IsUnder(member.Group+"/"+member.Name) {
			return member.Object
		}
	}
	return object.ID{}
}

// addApproval takes the entry of the step's object, or nil.
func (d *stepData) addApproval(r *request, entry *plan.Entry, entries []*plan.Entry) {
	known := r.known
	d.Approval = &approvalForm{
		Address:     d.Header.Address + "/do/approve",
		Revision:    known.Record.Record.Accepted.Name,
		Digest:      d.Digest,
		Consequence: consequenceOf(d.Step),
		IsAllowed:   r.may(rightOnSync("approve", known.Sync)),
		Command:     known.Status.ApproveCommand(d.Step),
	}
	d.Approval.IsDestructive = slices.Contains(destructiveSteps, d.ID.Kind)
	approved, _ := known.History.InForce()
	if d.ID.Kind.PrecedesAcceptance() {
		d.Approval.Revision = known.Record.Attempted.Name
		approved = known.History.Last()
	}
	if entry != nil && entry.Departed {
		d.Doomed = new(r.manifestOf(entry, entries))
		return
	}
	if approved.Names(d.Approval.Revision) && (approved.Outcome == history.Waiting || approved.Diff.Total() > 0) {
		d.Diff, d.Commit = new(r.diffOf(known, approved.Diff)), approved.DescribeCommit()
	}
}

var destructiveSteps = []status.StepKind{
	status.PruneStep, status.RecreateStep, status.ScaleStep, status.RetireStep, status.RestartStep, status.RepairStep,
	status.GateStep, status.RollbackStep, status.PasswordStep,
}

var consequences = map[status.StepKind]string{
	status.RevisionStep: "Exactly this revision is applied. A later commit waits for an approval of its own.",
	status.DenialStep:   "The revision is applied in spite of this denial, once nothing else denies it.",
	status.PruneStep:    "It is deleted from the cluster, with any data that it holds. That cannot be undone.",
	status.RecreateStep: "The object is deleted and created again. What it holds may be lost.",
	status.ScaleStep:    "The workload is scaled down, and what the reason above names is lost.",
	status.RetireStep:   "The old roots are no longer trusted. Whatever still presents a certificate from them is cut off.",
	status.RestartStep:  "The member is restarted now, even if its group loses its quorum meanwhile.",
	status.RepairStep:   "The member's pod is deleted, and made again.",
	status.GateStep:     "The member is restarted although this gate is closed.",
	status.HookStep:     "The hook is skipped for this member.",
	status.WindowStep:   "The changes that this window holds start now.",
	status.RollbackStep: "The sync goes back. What the migrations have done is not undone.",
}

func consequenceOf(step status.Step) string {
	consequence, isListed := consequences[step.ID.Kind]
	if !isListed {
		consequence = "The step goes ahead in spite of the reason above."
	}
	if step.ID == plan.PruneAllStep {
		consequence = "Every object that waits for this step is deleted from the cluster. That cannot be undone."
	}
	if step.State != status.Held && step.WaitsFor != "" && step.ID.Kind != status.RevisionStep {
		consequence = "It no longer waits for " + strings.TrimSuffix(step.WaitsFor, ".") + ". " + consequence
	}
	return consequence
}
