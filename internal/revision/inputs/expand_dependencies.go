package inputs

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// holdForDependencies makes each new or changed release wait whose dependsOn the plan cannot order.
func (e *expansion) holdForDependencies(releases []renderedRelease) ([]renderedRelease, error) {
	for i := 0; i < len(releases); i++ {
		wrapper, release := releases[i].wrapper, releases[i].release()
		if len(release.DependsOn) == 0 || e.env.Cluster == nil || e.env.Cluster.isUnchanged(release) {
			continue
		}
		state := release.States[0]
		isInstalled := e.env.Cluster.hasWrapper(wrapper.ID()) || state.IsUpgrade || state.ChartVersion != ""
		err := e.checkDependencies(release.DependsOn, !isInstalled)
		if err == nil {
			continue
		}
		if err := e.waitIfLacking(wrapper, err); err != nil {
			return nil, err
		}
		releases = slices.Delete(releases, i, i+1)
		i = -1 // an earlier release may depend on this one
	}
	return releases, nil
}

// checkDependencies returns a lacking if a dependency holds a release back.
// A first install also waits for those of our own render, since its chart may look for the APIs that they bring.
func (e *expansion) checkDependencies(dependencies []object.ID, isFirstInstall bool) error {
	for _, id := range dependencies {
		lastSeen, err := e.whyUnready(id, isFirstInstall)
		if err != nil {
			return err
		}
		if lastSeen != "" {
			return lacking{renderdata.LacksDependency, id.String() + " to be healthy", lastSeen}
		}
	}
	return nil
}

const notHealthyYet = "it has not been healthy yet"

// whyUnready says why a dependency holds a release back, or returns "".
func (e *expansion) whyUnready(id object.ID, isFirstInstall bool) (string, error) {
	cluster := e.env.Cluster
	if o, isOurs := e.byID[id]; isOurs {
		index := slices.IndexFunc(e.result.Waits, func(wait renderdata.Wait) bool { return wait.Wrapper == id })
		isSuspended := index >= 0 && e.result.Waits[index].Cause == renderdata.IsSuspended
		isHealthy := cluster.hasWrapper(id) && !slices.Contains(cluster.unready, id)
		switch {
		case isSuspended && !cluster.hasWrapper(id):
			return cluster.whyFluxIsUnready(e.ctx, id)
		case index >= 0 && !isSuspended:
			return "it waits for " + e.result.Waits[index].WaitsFor, nil
		case isFirstInstall && e.isExpanded(o) && !isHealthy:
			return notHealthyYet, nil
		}
		return "", nil
	}

	others, err := e.others(true)
	if err != nil {
		return "", err
	}
	for _, other := range others {
		if slices.Contains(other.UnreadyWrappers, id) {
			return notHealthyYet, nil
		}
		if hasWrapper(other.Releases, id) {
			return "", nil
		}
	}
	return cluster.whyFluxIsUnready(e.ctx, id)
}

// findDependencyCycle reports releases of our own that would wait for each other for ever.
func (e *expansion) findDependencyCycle() {
	var visit func(path []object.ID)
	isDone := map[object.ID]bool{}
	visit = func(path []object.ID) {
		id := path[len(path)-1]
		if first := slices.Index(path, id); first < len(path)-1 {
			message := "dependsOn makes a cycle: " + id.String()
			for _, next := range path[first+1:] {
				message += " → " + next.String()
			}
			e.problems = append(e.problems, object.Problem{Position: e.byID[id].Position, Message: message})
			return
		}
		if !isDone[id] {
			for _, next := range e.dependsOn[id] {
				visit(append(slices.Clip(path), next))
			}
		}
		isDone[id] = true
	}
	for _, wrapper := range e.wrappers {
		visit([]object.ID{wrapper.ID()})
	}
}
