package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/cause"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

type overviewData struct {
	Search, Query string
	// Urgent are the causes that need a person, and UnderWay the others.
	Urgent, UnderWay         []stepRow
	MoreUrgent, MoreUnderWay int
	// Paused are the syncs that do not follow git.
	Paused []syncRow
	// Unattended counts the Syncs that no controller runs.
	Unattended   int
	Total, Ready int
	Tree         []syncRow
	Matches      []match
	MoreMatches  int
	// IsLimited says that the user's rights may hide some syncs.
	IsLimited bool
}

// syncRow is a sync in a list.
type syncRow struct {
	status.Status
	Address  string
	Commit   link
	Note     string
	IsStale  bool
	Children []syncRow
}

const maxCauses = 30

func overview(r *request) page {
	syncs := r.visibleSyncs()
	data := overviewData{
		Search: r.Address("/"), Query: strings.TrimSpace(r.http.FormValue("q")), Total: len(syncs), IsLimited: !r.mayList(""),
	}
	statuses := make([]status.Status, len(syncs))
	for i, known := range syncs {
		statuses[i] = known.Status
		if known.Status.Phase == status.Ready {
			data.Ready++
		}
		if isPaused(known.Status) {
			data.Paused = append(data.Paused, r.syncRowOf(known))
		}
		// A controller that refuses a Sync's spec has said so, and the Sync has a row of its own.
		if known.Object != nil && isStale(known) && !known.Status.HasStep(status.SpecStep) {
			data.Unattended++
		}
	}
	data.addCauses(r, cause.Find(statuses))
	if data.Query != "" {
		syncs = data.addMatches(r, syncs)
	}
	data.Tree = r.treeOf(syncs)
	title := "All syncs"
	if urgent := len(data.Urgent) + data.MoreUrgent; urgent > 0 {
		title = "(" + strconv.Itoa(urgent) + ") " + title
	}
	return page{template: "overview", title: title, data: data}
}

func (d *overviewData) addCauses(r *request, roots []*cause.Node) {
	for _, n := range roots {
		rows, more := &d.UnderWay, &d.MoreUnderWay
		if n.NeedsPerson() {
			rows, more = &d.Urgent, &d.MoreUrgent
		}
		if len(*rows) == maxCauses {
			*more++
		} else {
			*rows = append(*rows, r.stepRowOf(n, 0))
		}
	}
}

// isPaused leaves out a sync that only follows its parent's freeze or rollback.
func isPaused(current status.Status) bool {
	lock := current.Lock
	return current.Phase == status.Suspended || (lock.Cause != "" && lock.Cause != status.Promoted && lock.IsOwn())
}

func isStale(known *control.Known) bool {
	return known.Status.RunBy == "" && known.Status.Phase != status.Suspended
}

func (r *request) syncRowOf(known *control.Known) syncRow {
	message := known.Status.Message
	for _, domain := range known.Status.Trust {
		if domain.Stage != status.Steady {
			message += "; trust " + domain.Name + " is at the stage " + string(domain.Stage)
		}
	}
	return syncRow{
		Status:  known.Status,
		Address: r.Address(syncPath(known.Sync)),
		Commit:  revisionLink(known, known.Status.Revision),
		Note:    known.Status.Headline(message),
		IsStale: isStale(known),
	}
}

// treeOf puts each sync under its parent, if that is among them.
func (r *request) treeOf(syncs []*control.Known) (roots []syncRow) {
	isListed := make(map[object.Owner]bool, len(syncs))
	children := map[object.Owner][]*control.Known{}
	for _, known := range syncs {
		isListed[known.Sync] = true
		children[known.Parent()] = append(children[known.Parent()], known)
	}
	isPlaced := make(map[object.Owner]bool, len(syncs))
	var place func(*control.Known) syncRow
	place = func(known *control.Known) syncRow {
		isPlaced[known.Sync] = true
		row := r.syncRowOf(known)
		for _, child := range children[known.Sync] {
			if !isPlaced[child.Sync] {
				row.Children = append(row.Children, place(child))
			}
		}
		return row
	}
	// The second round is for Syncs that apply each other.
	for _, takesAny := range []bool{false, true} {
		for _, known := range syncs {
			isRoot := !isListed[known.Parent()] || known.Parent() == known.Sync
			if !isPlaced[known.Sync] && (isRoot || takesAny) {
				roots = append(roots, place(known))
			}
		}
	}
	return slices.Clip(roots)
}
