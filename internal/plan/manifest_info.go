package plan

import (
	"cmp"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// manifestInfo is what follows from an entry's content alone. The next plan reuses it while the content is the same.
type manifestInfo struct {
	id    object.ID
	step  status.StepID
	kind  kinds.Kind
	scope Scope
	// references are the objects that the manifest refers to.
	references []reference
	// account is a workload's ServiceAccount.
	account object.ID

	leftAlone, createOnly, switchedOff bool
	// isRun marks one run of a hook.
	isRun bool
	// sealed says that the content lacks the value of a secret field.
	sealed bool
}

type reference struct {
	target object.ID
	until  milestone
}

func readManifest(id object.ID, entry *Entry) manifestInfo {
	o := entry.Decision.Object
	info := manifestInfo{
		id:         id,
		step:       ApplyStep(id),
		kind:       kinds.Of(id),
		scope:      Scope{Kind: o.GroupVersionKind(), Namespace: id.Namespace},
		leftAlone:  kinds.Marked(o.Content, kinds.LeaveAlone),
		createOnly: kinds.Marked(o.Content, kinds.CreateOnly),
		isRun:      release.IsRun(o),
		sealed:     o.IsSealed(),
	}
	_, info.switchedOff = kinds.SwitchedOffBy(o.Content)
	if entry.Departed {
		info.step = PruneStep(id)
		info.scope.Kind.Version = "" // any served version will do
	}
	for _, field := range info.kind.References {
		until := healthy
		if field.AppliedIsEnough {
			until = applied
		}
		for _, target := range field.Targets(o) {
			info.references = append(info.references, reference{target, until})
		}
	}
	if info.kind.Role == kinds.Workload {
		spec := object.Field(object.Field(o.Content, info.kind.Pod...), "spec")
		name := cmp.Or(object.String(spec, "serviceAccountName"), object.String(spec, "serviceAccount"), "default")
		info.account = object.ID{Kind: "ServiceAccount", Namespace: id.Namespace, Name: name}
	}
	return info
}

// nodesFor returns a node with no edges for each of a record's entries, in the order of their ids.
func (p *Plan) nodesFor(record Record) []*node {
	nodes := make([]*node, 0, len(record.Entries))
	for _, old := range p.sorted {
		entry := record.Entries[old.id]
		if entry == nil {
			continue
		}
		sameContent := object.Identical(entry.Decision.Object.Content, old.object().Content)
		if sameContent && entry.Departed == old.entry.Departed {
			nodes = append(nodes, &node{manifestInfo: old.manifestInfo, entry: entry})
		} else {
			nodes = append(nodes, &node{manifestInfo: readManifest(old.id, entry), entry: entry})
		}
	}
	if len(nodes) == len(record.Entries) {
		return nodes
	}
	for id, entry := range record.Entries {
		if p.find(id) == nil {
			nodes = append(nodes, &node{manifestInfo: readManifest(id, entry), entry: entry})
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return a.id.Compare(b.id) })
	return nodes
}

// find returns an object's node, or nil.
func (p *Plan) find(id object.ID) *node {
	i, found := slices.BinarySearchFunc(p.sorted, id, func(n *node, id object.ID) int { return n.id.Compare(id) })
	if !found {
		return nil
	}
	return p.sorted[i]
}
