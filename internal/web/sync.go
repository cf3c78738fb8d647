package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/cause"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// syncHeader is the top of each of a sync's pages.
type syncHeader struct {
	syncRow
	Parent  link
	Subject string
	Tabs    []tab
	Actions []link
	// Done says what an action has just done.
	Done string
}

type tab struct {
	link
	IsCurrent bool
}

// syncPage returns one of the sync's pages.
func (r *request) syncPage(template, title string, data any) page {
	if title != "" {
		title += " · "
	}
	return page{template: template, title: title + r.known.Sync.Name, data: data}
}

// header takes the path, below the sync's, of the current tab.
func (r *request) header(current string) syncHeader {
	known := r.known
	header := syncHeader{syncRow: r.syncRowOf(known), Done: r.justDone()}
	if parent := known.Parent(); parent.Name != "" && parent != known.Sync {
		header.Parent = r.syncLink(parent)
	}
	if inForce, exists := known.History.InForce(); exists && inForce.Revision == known.Status.Revision {
		header.Subject = inForce.DescribeCommit()
	}
	addTab := func(text, path string) {
		header.Tabs = append(header.Tabs, tab{link{text, header.Address + path}, path == current})
	}
	addTab("Plan", "")
	addTab("Objects", "/objects")
	addTab("History", "/history")
	for _, group := range known.Record.Record.Accepted.Settings.Groups {
		addTab("Group "+group.Name, groupPath(group.Name))
	}
	for _, domain := range known.Status.Trust {
		addTab("Trust "+domain.Name, trustPath(domain.Name))
	}
	for _, name := range offeredActions(known.Status) {
		if r.may(rightOnSync(actions[name].verb, known.Sync)) {
			header.Actions = append(header.Actions, link{actions[name].label, header.Address + "/do/" + name})
		}
	}
	return header
}

func groupPath(name string) string { return "/groups/" + url.PathEscape(name) }

func trustPath(name string) string { return "/trust/" + url.PathEscape(name) }

type planData struct {
	Header    syncHeader
	Roots     []stepRow
	MoreSteps int
	// Healthy counts the objects that have no unfinished step, by kind.
	Healthy []kindCount
}

type kindCount struct {
	link
	Count int
}

func planView(r *request) page {
	current := r.known.Status
	data := planData{Header: r.header(""), MoreSteps: current.MoreSteps}
	for i, root := range cause.Find([]status.Status{current}) {
		if i >= maxCauses {
			data.MoreSteps += 1 + len(root.Descendants())
			continue
		}
		data.Roots = append(data.Roots, r.stepRowOf(root, maxDepth))
	}
	entries, _ := r.board.Entries(r.known) // the tab of objects says why they cannot be read
	states := newObjectStates(current)
	counts := map[string]int{}
	for _, entry := range entries {
		if id := entry.Decision.Object.ID(); states.of(id, entry) == healthyState {
			counts[id.Kind]++
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		address := data.Header.Address + "/objects?q=" + url.QueryEscape(kind)
		data.Healthy = append(data.Healthy, kindCount{link{kind, address}, counts[kind]})
	}
	return r.syncPage("plan", "", data)
}

const healthyState = "healthy"

// objectStates tells how each of a sync's objects stands.
type objectStates struct {
	// bySubject holds the most urgent step about each object.
	bySubject map[string]status.Step
	// byGroup holds a word for each group that is not at rest.
	byGroup map[string]string
	// isComplete says that the status lists every unfinished step.
	isComplete bool
}

func newObjectStates(current status.Status) objectStates {
	states := objectStates{bySubject: map[string]status.Step{}, byGroup: map[string]string{}, isComplete: current.MoreSteps == 0}
	for _, step := range slices.Backward(current.Steps) {
		states.bySubject[step.ID.Subject] = step
	}
	for _, member := range current.Members {
		if member.Problem != "" || member.IsOutdated {
			states.byGroup[member.Group] = string(status.Waiting)
		}
	}
	return states
}

func (s objectStates) of(id object.ID, entry *plan.Entry) string {
	if step, isUnfinished := s.bySubject[id.String()]; isUnfinished {
		return string(step.State)
	}
	isProven := entry.Applied != nil && entry.Applied.Digest == entry.Digest && entry.Applied.Healthy
	switch {
	case entry.Departed:
		return "departed"
	case entry.Decision.Member != nil:
		return cmp.Or(s.byGroup[entry.Decision.Member.Group], healthyState)
	case !s.isComplete && !isProven:
		return string(status.Waiting)
	}
	return healthyState
}
