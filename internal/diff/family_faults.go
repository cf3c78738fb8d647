package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// familyFault is a fault that shows only when several syncs are seen together.
type familyFault struct {
	review.Finding
	pair *syncPair
	// key is the same for the same fault in both revisions.
	key string
	// isCertain is false if a Sync outside the comparison may make it right.
	isCertain bool
}

// sideOf picks the base or the head.
type sideOf func(*syncPair) *side

// reportFamilyFaults reports the objects that two syncs render, and the dependencies that can never be met.
// A fault that the base has too blocks no other change.
func reportFamilyFaults(family []*syncPair) {
	if len(family) == 1 {
		return
	}
	find := func(of sideOf) []familyFault {
		return slices.Concat(findSharedObjects(family, of), findUnmetDependencies(family, of))
	}
	isOld := map[string]bool{}
	for _, fault := range find(func(p *syncPair) *side { return p.base }) {
		isOld[fault.key] = true
	}
	for _, fault := range find(func(p *syncPair) *side { return p.head }) {
		switch p := fault.pair; {
		case isOld[fault.key]:
			p.oldFaults = append(p.oldFaults, fault.Finding)
		case fault.isCertain:
			p.Errors = append(p.Errors, fault.Finding)
		default:
			p.Warnings = append(p.Warnings, fault.Finding)
		}
	}
}

func findSharedObjects(family []*syncPair, of sideOf) (faults []familyFault) {
	firstWith := map[clusterObject]*syncPair{}
	for _, p := range family {
		for _, decision := range of(p).Result.Decisions {
			o := decision.Object
			if decision.IsShared || kinds.Marked(o.Content, kinds.LeaveAlone) || hasVariable(o.ID()) {
				continue
			}
			key := clusterObject{of(p).clusterName(), o.ID()}
			first := firstWith[key]
			if first == nil {
				firstWith[key] = p
				continue
			}
			message := "the sync " + first.Name + " renders it too, and only one sync can own an object"
			finding := review.Finding{Object: o.ID(), Position: o.Position, Message: message}
			faults = append(faults, familyFault{finding, p, "shared " + key.cluster + " " + o.ID().String(), true})
		}
	}
	return faults
}

// hasVariable reports whether a name has a variable that only the cluster knows.
func hasVariable(id object.ID) bool { return strings.Contains(id.Namespace+id.Name, "${") }

// dependent is a Sync that a folder renders.
type dependent struct {
	// name is what others write in their dependsOn: the Sync's id, or that of the Kustomization that it stands for.
	name      object.ID
	dependsOn []object.ID
	manifest  object.Object
	parent    *syncPair
}

func newDependent(sync v1alpha1.Sync, manifest object.Object, parent *syncPair) dependent {
	d := dependent{name: manifest.ID(), manifest: manifest, parent: parent}
	if from := sync.Spec.ExpandedFrom; from != nil {
		d.name = object.ID{Group: flux.Kustomization.Group, Kind: flux.Kustomization.Kind, Namespace: from.Namespace, Name: from.Name}
	}
	for _, dependency := range sync.Spec.DependsOn {
		id := d.name
		id.Namespace, id.Name = cmp.Or(dependency.Namespace, id.Namespace), dependency.Name
		d.dependsOn = append(d.dependsOn, id)
	}
	return d
}

func findUnmetDependencies(family []*syncPair, of sideOf) (faults []familyFault) {
	var dependents []dependent
	dependsOn := map[object.ID][]object.ID{}
	exists := map[object.ID]bool{}
	for _, p := range family {
		s := of(p)
		exists[s.owner().SyncID()] = true
		for _, id := range s.resolved.Omitted {
			exists[id] = true
		}
		for _, decision := range s.Result.Decisions {
			exists[decision.Object.ID()] = true
			if sync, err := decodeSync(decision.Object); sync != nil && err == nil {
				d := newDependent(*sync, decision.Object, p)
				dependents = append(dependents, d)
				dependsOn[d.name], exists[d.name] = d.dependsOn, true
			}
		}
	}

	for _, d := range dependents {
		add := func(message string, isCertain bool) {
			finding := review.Finding{Object: d.manifest.ID(), Position: d.manifest.Position, Message: message}
			faults = append(faults, familyFault{finding, d.parent, d.name.String() + " " + message, isCertain})
		}
		for _, id := range d.dependsOn {
			if !exists[id] && !hasVariable(id) {
				add("it depends on "+id.String()+", which no compared folder has; it waits unless the cluster has that", false)
			}
		}
		if cycle := pathTo(d.name, d.name, dependsOn, map[object.ID]bool{}); cycle != nil {
			add("dependsOn makes a cycle, so it would wait for ever: "+d.name.Name+" → "+strings.Join(cycle, " → "), true)
		}
	}
	return faults
}

// pathTo returns the names along the edges that lead from one id to the goal, or nil.
func pathTo(goal, from object.ID, edges map[object.ID][]object.ID, seen map[object.ID]bool) []string {
	seen[from] = true
	for _, next := range edges[from] {
		if next == goal {
			return []string{next.Name}
		}
		if seen[next] {
			continue
		}
		if rest := pathTo(goal, next, edges, seen); rest != nil {
			return append([]string{next.Name}, rest...)
		}
	}
	return nil
}
