package release

import (
	"cmp"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// DeleteHook is an object that is made when its release is removed. Its JSON form is stored in clusters.
type DeleteHook struct {
	// IsPost says that it comes after the release's objects are gone, and not before.
	IsPost   bool                `json:"isPost,omitempty"`
	Decision policydata.Decision `json:"decision"`
}

// deleteHooks returns the release's delete hooks, which policy has yet to judge.
// A task gets one run in each of its phases. Any other hook is made once, and stays to the end.
func (p *hookPlanner) deleteHooks(digest string) (hooks []DeleteHook) {
	if slices.Contains(p.SkippedEvents, string(Delete)) {
		return nil
	}
	isListed := map[int]bool{}
	for phase, prefix := range phasePrefixes {
		var objects []object.Object
		for _, index := range p.Objects {
			o := p.rendered[index]
			if !p.runsOnDelete(index, phase) || isListed[index] {
				continue
			}
			if kinds.IsTask(o) {
				o = newRun(o, p.baseName(index), p.past.Key.Digest(digest, p.Name, prefix, Delete))
			} else {
				isListed[index] = true
			}
			o.FromChart = p.Name != OwnHooks
			objects = append(objects, o)
		}
		slices.SortStableFunc(objects, compareHooks)
		if p.Name == OwnHooks {
			slices.SortStableFunc(objects, compareWaves)
		}
		for _, o := range objects {
			hooks = append(hooks, DeleteHook{IsPost: phase > 0, Decision: policydata.Decision{
				Object: o, Release: p.Name, Wrapper: p.Wrapper, ServiceAccount: p.ServiceAccount,
			}})
		}
	}
	return hooks
}

// runsOnDelete takes an index into phasePrefixes.
func (p *hookPlanner) runsOnDelete(index, phase int) bool {
	isForArgo := slices.Contains(p.argoHooks[index].Phases, deletePhases[phase])
	isForHelm := slices.Contains(p.eventsOf(index), phasePrefixes[phase]+string(Delete))
	switch {
	case p.Name == OwnHooks:
		return isForArgo
	case p.Wrapper == object.ID{}:
		return isForHelm
	}
	return isForArgo || isForHelm
}

var deletePhases = [len(phasePrefixes)]kinds.Phase{kinds.PreDelete, kinds.PostDelete}

func compareWaves(a, b object.Object) int {
	return cmp.Compare(kinds.WaveOf(a.Content), kinds.WaveOf(b.Content))
}
