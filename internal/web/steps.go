package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/cause"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// link is text that may lead somewhere.
type link struct{ Text, Address string }

// stepRow is an unfinished step, with those that wait for it.
type stepRow struct {
	status.Step
	Badge   badge
	Title   string
	Address string
	Sync    link
	Place   link
	// IsStale says that no process runs the sync, so the step is as it was last seen.
	IsStale bool
	// Waiting counts all the steps that wait for this one, and Waiters are the first of those that do so directly.
	Waiting     int
	Waiters     []stepRow
	MoreWaiters int
	Alike       []link
}

const (
	// maxDepth is how deep the graph is drawn. The steps below that are listed side by side.
	maxDepth   = 4
	maxWaiters = 12
)

// stepRowOf draws the waiters down to the given depth.
func (r *request) stepRowOf(n *cause.Node, depth int) stepRow {
	known := r.snapshot.Find(n.Sync)
	row := stepRow{
		Step:    n.Step,
		Badge:   badgeOf(n.State),
		Title:   titleOf(n.ID),
		Address: r.stepAddress(n.Sync, n.ID),
		Sync:    r.syncLink(n.Sync),
		Place:   placeLink(known, n.Position, n.ID.Kind.PrecedesAcceptance()),
		IsStale: known.Status.RunBy == "",
	}
	if n.IsOverdue {
		row.Badge = badgeOf("overdue")
	}
	if n.IsHalted {
		row.Badge = badgeOf("halted")
	}
	for _, other := range n.Alike {
		row.Alike = append(row.Alike, r.syncLink(other.Sync))
	}
	waiters, all := n.Waiters, n.Descendants()
	row.Waiting = len(all)
	if depth == 0 {
		return row
	}
	if depth == 1 {
		waiters = all
	}
	shown := min(len(waiters), maxWaiters)
	row.MoreWaiters = len(waiters) - shown
	for _, waiter := range waiters[:shown] {
		below := r.stepRowOf(waiter, depth-1)
		// Only the cause raises the alarm: its waiters are overdue because it is.
		below.Badge = badgeOf(waiter.State)
		row.Waiters = append(row.Waiters, below)
	}
	return row
}

// stepTitles name the steps whose kind would not speak for itself.
var stepTitles = map[status.StepKind]string{
	status.SourceStep:     "Fetch the source",
	status.RenderStep:     "Render the revision",
	status.DenialStep:     "Policy denies",
	status.DependencyStep: "Wait for the Sync",
	status.ParentStep:     "Wait for the parent",
	status.RevisionStep:   "Take the new revision",
	status.AcceptStep:     "Judge the revision",
	status.StartStep:      "Start the Sync",
	status.SpecStep:       "Read the Sync's spec",
	status.LeaseStep:      "Take the Lease",
	status.RecordStep:     "Use the record",
	status.PruneStep:      "Delete",
	status.RetireStep:     "Retire the old roots of",
	status.TrustStep:      "Rotate",
	status.QuorumStep:     "Quorum of",
	status.RolledBackStep: "Rolled back",
}

func titleOf(id status.StepID) string {
	title, isListed := stepTitles[id.Kind]
	if !isListed && id.Kind != "" {
		title = strings.ToUpper(string(id.Kind[:1])) + string(id.Kind[1:])
	}
	return strings.TrimSpace(title + " " + id.Subject)
}

func (r *request) syncLink(sync object.Owner) link {
	return link{Text: sync.String(), Address: r.Address(syncPath(sync))}
}

func (r *request) stepAddress(sync object.Owner, id status.StepID) string {
	return r.Address(syncPath(sync) + "/step?id=" + url.QueryEscape(id.String()))
}

func (r *request) objectAddress(sync object.Owner, id object.ID) string {
	text, _ := id.MarshalText() // it never fails
	return r.Address(syncPath(sync) + "/object?id=" + url.QueryEscape(string(text)))
}

// otherFolders begin the positions that are not in the sync's repository.
var otherFolders = []string{"platform/", "gitops-ops.dev/"}

// placeLink leads to a line in the forge: at the revision that is enforced, or else at the newest.
func placeLink(known *control.Known, at object.Position, isOfNewest bool) link {
	if at.File == "" {
		return link{}
	}
	revision := known.Status.Revision
	if isOfNewest {
		revision = known.Status.LastAttemptedRevision
	}
	return link{Text: at.String(), Address: repourl.FileLink(known.Status.Source, commitOf(revision), at.File, at.Line)}
}

func ruleLink(known *control.Known, rule policydata.Rule) link {
	isElsewhere := func(folder string) bool { return strings.HasPrefix(rule.Position.File, folder) }
	if slices.ContainsFunc(otherFolders, isElsewhere) {
		return link{Text: rule.Position.String()}
	}
	return placeLink(known, rule.Position, false)
}

func revisionLink(known *control.Known, revision string) link {
	return link{Text: status.ShortRevision(revision), Address: repourl.CommitLink(known.Status.Source, commitOf(revision))}
}

func commitOf(revision string) string { return revision[strings.LastIndex(revision, ":")+1:] }
