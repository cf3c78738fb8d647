package starter

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// minVoters is the smallest number of voters that keep a quorum while one restarts.
const minVoters = 3

// member is a workload that runs a known system.
type member struct {
	object.Object
	system    *product
	container map[string]any
	voter     bool
	// checksWork is true if the workload's settings prove that it will answer the preset's checks.
	checksWork bool
}

// installation identifies one installation of a system among a folder's workloads.
type installation struct {
	system                        *product
	namespace, instance, workload string
}

func (inv *inventory) suggestGroups() (suggestions []suggestion) {
	var order []installation
	members := map[installation][]member{}
	var withoutPreset []object.Object
	for _, decision := range inv.workloads {
		id := decision.Object.ID()
		if decision.Member != nil || kinds.Of(id).Members == "" {
			continue
		}
		m, recognised := inv.recognise(decision.Object)
		hasOrdinals := kinds.Of(id).Members == kinds.Ordinals
		if !recognised {
			if hasOrdinals && sizeOf(decision.Object) > 1 {
				withoutPreset = append(withoutPreset, decision.Object)
			}
			continue
		}
		key := installation{
			system:    m.system,
			namespace: id.Namespace,
			instance:  object.String(podOf(m.Object), "metadata", "labels", loadCatalog().instanceLabel),
		}
		if hasOrdinals && !m.system.spans {
			key.workload = id.Name
		}
		if members[key] == nil {
			order = append(order, key)
		}
		members[key] = append(members[key], m)
	}
	for _, key := range order {
		suggestions = append(suggestions, inv.suggestPresetGroup(key, members[key]))
	}
	for _, workload := range withoutPreset {
		suggestions = append(suggestions, inv.suggestPlainGroup(workload))
	}
	return suggestions
}

// recognise finds the first known system that any of the workload's containers runs.
func (inv *inventory) recognise(workload object.Object) (member, bool) {
	containers := object.List(podOf(workload), "spec", "containers")
	var described []map[string]any
	for _, container := range containers {
		described = append(described, inv.describeContainer(workload, object.Map(container)))
	}
	systems := loadCatalog().systems
	for i := range systems {
		system := &systems[i]
		at := slices.IndexFunc(described, func(facts map[string]any) bool { return matchesIfSet(system.match, facts) })
		if at < 0 {
			continue
		}
		return member{
			Object:     workload,
			system:     system,
			container:  object.Map(containers[at]),
			voter:      matchesIfSet(system.voter, described[at]),
			checksWork: matchesIfSet(system.sure, described[at]),
		}, true
	}
	return member{}, false
}

// describeContainer returns the content that a system's patterns are matched against.
func (inv *inventory) describeContainer(workload object.Object, container map[string]any) map[string]any {
	image, _, _ := strings.Cut(object.String(container, "image"), "@")
	image, _, _ = strings.Cut(path.Base(image), ":")
	ports := []any{}
	for _, port := range object.List(container, "ports") {
		ports = append(ports, object.Field(port, "containerPort"))
	}
	return map[string]any{
		"kind":     workload.ID().Kind,
		"name":     workload.ID().Name,
		"labels":   object.Field(podOf(workload), "metadata", "labels"),
		"image":    image,
		"ports":    ports,
		"settings": inv.settingsOf(workload, container),
	}
}

func sizeOf(workload object.Object) int64 {
	replicas, given := object.Int(workload.Content, "spec", "replicas")
	if given && kinds.Of(workload.ID()).Members == kinds.Ordinals {
		return replicas
	}
	return 1
}

func (inv *inventory) suggestPresetGroup(key installation, members []member) suggestion {
	system := key.system
	first := members[0]
	preferredName := first.ID().Name
	if len(members) > 1 {
		preferredName = cmp.Or(key.instance, strings.ToLower(system.preset))
	}
	name := inv.reserveName("groups", preferredName)
	group := suggestion{Finding: Finding{What: fmt.Sprintf("group %q: %s", name, system.title)}}
	var entries []string
	var voters int64
	parameters := first.parameters()
	checksWork := true
	for _, m := range members {
		entry := "match: " + inv.formatMatch(m.ID())
		if system.voter != nil {
			entry += fmt.Sprint(", voter: ", m.voter)
		}
		if m.voter {
			voters += sizeOf(m.Object)
		}
		entries = append(entries, "{"+entry+"}")
		group.members = append(group.members, m.ID())
		checksWork = checksWork && m.checksWork
	}
	// Only a quorum that is sure to answer its preset's checks is switched on. Any other group is commented out.
	group.Active = checksWork && parameters == "" && voters >= minVoters
	group.code = fmt.Sprintf("groups: %s: presets.%s & {\n%smembers: %s\n}",
		formatLabel(name), system.preset, parameters, formatList(entries))
	group.comment = fmt.Sprintf("%s, in %s. %s", system.title, first.Position.File, system.advice)
	if voters > 0 && voters < minVoters {
		group.comment += " With fewer than three voters, each restart needs approval unless allowDowntime is set."
	}
	group.comment += " " + groupCost
	return group
}

const groupCost = "Declaring a group costs one ordered roll if its members use a ConfigMap or Secret."

// parameters returns the lines that set the preset's parameters where their defaults do not fit the workload.
func (m member) parameters() (lines string) {
	for _, port := range object.List(m.container, "ports") {
		number, given := object.Int(port, "containerPort")
		isPresetPort := slices.Contains(m.system.port.Names, object.String(port, "name"))
		if given && isPresetPort && number != m.system.port.Default {
			lines = fmt.Sprintf("#port: %d\n", number)
		}
	}
	if m.system.execs && len(object.List(podOf(m.Object), "spec", "containers")) > 1 {
		lines += "#container: " + quote(object.String(m.container, "name")) + "\n"
	}
	return lines
}

func (inv *inventory) suggestPlainGroup(workload object.Object) suggestion {
	name := inv.reserveName("groups", workload.ID().Name)
	return suggestion{
		Finding: Finding{What: fmt.Sprintf("group %q: no preset", name)},
		comment: fmt.Sprintf("No preset fits this %s, in %s. "+
			"As a group its pods still restart one at a time, and bad configuration stops at the first. "+
			"If they need a quorum, add voter: true. %s", workload.ID().Kind, workload.Position.File, groupCost),
		code:    fmt.Sprintf("groups: %s: members: [{match: %s}]", formatLabel(name), inv.formatMatch(workload.ID())),
		members: []object.ID{workload.ID()},
	}
}

// suggestOperatorGroups suggests a group for each custom resource whose pods a known operator runs.
func (inv *inventory) suggestOperatorGroups() (suggestions []suggestion) {
	for _, decision := range inv.all {
		if decision.Member != nil {
			continue
		}
		o := decision.Object
		for _, owner := range loadCatalog().owners {
			if !matchesIfSet(owner.match, o.Content) {
				continue
			}
			name := inv.reserveName("groups", o.ID().Name)
			suggestions = append(suggestions, suggestion{
				Finding: Finding{
					What:        fmt.Sprintf("group %q: %s", name, owner.title),
					LacksBudget: !inv.hasBudgetForOperator(o.ID(), owner.label),
				},
				comment: fmt.Sprintf("%s, in %s. %s", owner.title, o.Position.File, owner.advice),
				code: fmt.Sprintf("groups: %s: presets.%s & {\nowner: match: %s\nmembers: [{match: labels: %s: %s}]\n}",
					formatLabel(name), owner.preset, inv.formatMatch(o.ID()), quote(owner.label), quote(o.ID().Name)),
			})
		}
	}
	return suggestions
}
