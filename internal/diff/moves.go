package diff

import (
	"cmp"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// clusterObject identifies an object across clusters.
type clusterObject struct {
	cluster string
	id      object.ID
}

// clusterName names the kubeconfig, or is "" for the sync's own cluster.
func (t target) clusterName() string {
	if remote := t.sync.Spec.KubeConfig; remote != nil {
		return t.sync.Namespace + "/" + remote.SecretRef.Name + "/" + remote.SecretRef.Key
	}
	return ""
}

func (s *side) clusterObjects() map[clusterObject]object.Object {
	cluster := s.clusterName()
	objects := map[clusterObject]object.Object{}
	for _, decision := range s.Result.Decisions {
		objects[clusterObject{cluster, decision.Object.ID()}] = decision.Object
	}
	return objects
}

// findMoves finds the objects that pass from one sync to another in the same cluster.
func findMoves(family []*syncPair) {
	type departure struct {
		object.Object
		from *syncPair
	}
	departed := map[clusterObject]departure{}
	// A sync that has a wrapper, and cannot expand it yet, keeps its objects from being pruned.
	byWrapper := map[object.ID][]departure{}
	for _, p := range family {
		p.existing = map[object.ID]object.Object{}
		p.movedTo = map[object.ID]object.Owner{}
		inHead := p.head.clusterObjects()
		wrappers := map[object.ID]object.ID{}
		for _, decision := range p.base.Result.Decisions {
			wrappers[decision.Object.ID()] = decision.Wrapper
		}
		for key, o := range p.base.clusterObjects() {
			if inHead[key].Content == nil && p.head.err == nil {
				departed[key] = departure{o, p}
				byWrapper[wrappers[key.id]] = append(byWrapper[wrappers[key.id]], departure{o, p})
			}
		}
	}
	for _, p := range family {
		taker := cmp.Or(p.head.owner(), object.Owner{Namespace: ".", Name: p.Path})
		for key := range p.head.clusterObjects() {
			if old, moves := departed[key]; moves {
				p.existing[key.id] = old.Object
				old.from.movedTo[key.id] = taker
			}
		}
		for _, wait := range p.head.resolved.Waits {
			for _, old := range byWrapper[wait.Wrapper] {
				old.from.movedTo[old.ID()] = taker
			}
		}
	}
}
