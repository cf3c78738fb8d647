package web

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/cause"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

type groupData struct {
	Header  syncHeader
	Name    string
	Place   link
	Members []status.Member
	// Quorum is nil for a group with no voters. Margin is how many more voters may fail.
	Quorum  *status.Group
	Margin  int
	Updated int
	Leaders []string
	Roots   []stepRow
}

func groupView(r *request) page {
	current, name := r.known.Status, r.http.PathValue("group")
	groups := r.known.Record.Record.Accepted.Settings.Groups
	index := slices.IndexFunc(groups, func(group policydata.Group) bool { return group.Name == name })
	if index < 0 {
		return notFound("The sync has no group " + name + ".")
	}
	data := groupData{
		Header: r.header(groupPath(name)),
		Name:   name,
		Place:  ruleLink(r.known, policydata.Rule{Position: groups[index].Position}),
		Roots:  r.rootsAmong(func(id status.StepID) bool { return id.Kind.IsOfGroup() && id.IsUnder(name) }),
	}
	for _, member := range current.Members {
		if member.Group != name {
			continue
		}
		data.Members = append(data.Members, member)
		if !member.IsOutdated && !member.IsLeaving {
			data.Updated++
		}
		if member.Leader != nil && member.Leader.IsTrue {
			data.Leaders = append(data.Leaders, member.Name)
		}
	}
	for _, quorum := range current.Groups {
		if quorum.Name == name {
			data.Quorum, data.Margin = &quorum, quorum.HealthyVoters-quorum.Quorum
		}
	}
	return r.syncPage("group", "Group "+name, data)
}

// rootsAmong draws the part of the plan whose steps fit.
func (r *request) rootsAmong(fits func(status.StepID) bool) (roots []stepRow) {
	part := r.known.Status
	part.Steps = slices.DeleteFunc(slices.Clone(part.Steps), func(step status.Step) bool { return !fits(step.ID) })
	for _, root := range cause.Find([]status.Status{part}) {
		roots = append(roots, r.stepRowOf(root, maxDepth))
	}
	return roots
}

type trustData struct {
	Header syncHeader
	status.Trust
	Stages []stageRow
	Steps  []stepRow
}

type stageRow struct {
	Name, Meaning     string
	IsPast, IsCurrent bool
}

var rotation = []stageRow{
	{Name: string(status.Distribute), Meaning: "Every pod learns to trust the new roots beside the old."},
	{Name: string(status.Switch), Meaning: "Pods present the new certificates."},
	{Name: string(status.Retire), Meaning: "Pods stop trusting the old roots."},
	{Name: string(status.Steady), Meaning: "All pods have what git has."},
}

func trustView(r *request) page {
	name := r.http.PathValue("domain")
	index := slices.IndexFunc(r.known.Status.Trust, func(domain status.Trust) bool { return domain.Name == name })
	if index < 0 {
		return notFound("The sync has no trust domain " + name + ".")
	}
	data := trustData{
		Header: r.header(trustPath(name)),
		Trust:  r.known.Status.Trust[index],
		Stages: slices.Clone(rotation),
		Steps:  r.rootsAmong(func(id status.StepID) bool { return id.Kind.IsOfTrustDomain() && id.IsUnder(name) }),
	}
	current := slices.IndexFunc(rotation, func(stage stageRow) bool { return stage.Name == string(data.Stage) })
	for i := range data.Stages {
		data.Stages[i].IsPast, data.Stages[i].IsCurrent = i < current, i == current
	}
	return r.syncPage("trust", "Trust "+name, data)
}
