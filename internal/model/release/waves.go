package release

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

func writtenWave(o object.Object) string {
	return object.String(o.Content, "metadata", "annotations", kinds.WaveAnnotation)
}

func hasHookOrWave(o object.Object) bool {
	return writtenWave(o) != "" || kinds.HookOf(o.Content).Exists()
}

// findArgoHooks returns the hooks that run as under Argo CD. The others run as under Helm: those with only Helm's
// annotation in a chart that no Application names, and those with Helm's annotation in a HelmRelease.
func findArgoHooks(objects []object.Object, rendered renderdata.Output) map[int]kinds.Hook {
	releaseOf := releasesByIndex(rendered)
	hooks := map[int]kinds.Hook{}
	for i, o := range objects {
		hook := kinds.HookOf(o.Content)
		if len(hook.Phases) == 0 {
			continue
		}
		release := releaseOf[i]
		isHelms := release != nil && hook.Key == renderdata.HookAnnotation && rendered.Application == nil
		if release != nil && release.Wrapper != (object.ID{}) {
			isHelms = object.String(o.Content, "metadata", "annotations", renderdata.HookAnnotation) != ""
		}
		if !isHelms {
			hooks[i] = hook
		}
	}
	return hooks
}

// planWaves replaces Argo CD's hooks by their runs, and gives each object its wave.
// Helm's hooks have been replaced already. They get no wave, since they have edges of their own.
// A hook that never runs is left out, and so policy does not judge it.
func (p *hookPlanner) planWaves(record *HookRecord) {
	isOrdered := func(index int) bool { return p.argoHooks[index].Exists() || writtenWave(p.rendered[index]) != "" }
	if !slices.ContainsFunc(p.Objects, isOrdered) {
		return
	}
	for _, index := range p.Objects {
		o := p.rendered[index]
		_, isReplaced := p.replacements[index]
		if p.argoHooks[index].Exists() {
			p.planArgoHook(index, record)
		} else if !isReplaced {
			p.waves[o.ID()] = policydata.Wave{Phase: kinds.Sync, Number: kinds.WaveOf(o.Content)}
		}
	}
}

// planArgoHook gives a task one run in each of its phases. Any other hook is applied once, in its first phase.
func (p *hookPlanner) planArgoHook(index int, record *HookRecord) {
	o := p.rendered[index]
	isTask := kinds.IsTask(o)
	p.replacements[index] = nil
	if isTask && record.Event == "" {
		return
	}
	for _, phase := range kinds.RevisionPhases {
		if !slices.Contains(p.argoHooks[index].Phases, phase) {
			continue
		}
		made := o
		if isTask {
			made = p.currentRun(index, p.past.Key.Digest(record.Digest, phase, p.stable[index].Content), record)
		}
		p.replacements[index] = append(p.replacements[index], made)
		p.waves[made.ID()] = policydata.Wave{Phase: phase, Number: kinds.WaveOf(o.Content)}
		if !isTask {
			return
		}
	}
}

// waveWarnings names each wave that is no number. Argo CD passes over such a wave too.
func waveWarnings(objects []object.Object) (warnings object.Problems) {
	for _, o := range objects {
		written := writtenWave(o)
		if _, err := strconv.Atoi(written); err == nil || written == "" || kinds.IsUnreadable(written) {
			continue
		}
		message := fmt.Sprintf("%s is in wave %d, since its %s is %q and no whole number",
			o.ID(), kinds.WaveOf(o.Content), kinds.WaveAnnotation, object.NewRedactor(o).Redact(written))
		warnings = append(warnings, object.Problem{Position: o.Position, Message: message})
	}
	return warnings
}
