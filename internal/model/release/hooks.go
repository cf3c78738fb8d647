package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

const (
	// TaskLabel marks a Job or Pod that is a run of a hook.
	// A built-in rule waits for such a Pod to complete.
	TaskLabel = "gitops-ops.dev/hook"

	// A Job's name is used as a label value, which limits its length.
	maxNameLength = 63
	suffixLength  = 10
)

var phasePrefixes = [2]string{"pre-", "post-"}

// hookPlanner divides the objects of one release into its regular objects and the hooks before and after them.
// A task is a hook that runs to completion: a Job or a Pod.
type hookPlanner struct {
	renderdata.Release
	past Past
	// isOfApplication says that the chart is rendered for an Application, so that Helm runs none of its hooks.
	isOfApplication bool
	// rendered holds all objects of the render. stable holds the same objects without their random values.
	rendered, stable []object.Object
	// random and replacements are keyed by an index into rendered.
	random map[int]renderdata.RandomFields
	// replacements receives the objects to apply in place of each hook or skipped object. There may be none.
	replacements map[int][]object.Object
	// argoHooks holds, by the same index, the hooks that run as under Argo CD. waves receives the order that they ask for.
	argoHooks map[int]kinds.Hook
	waves     map[object.ID]policydata.Wave

	regular []object.ID
	hooks   [len(phasePrefixes)][]object.Object
}

// eventsOf returns an object's events under Helm. A task with a random name and no events is meant to run at each change,
// so it counts as a post-install and post-upgrade hook.
func (p *hookPlanner) eventsOf(index int) []string {
	if p.argoHooks[index].Exists() {
		return nil
	}
	written := object.String(p.rendered[index].Content, "metadata", "annotations", renderdata.HookAnnotation)
	if p.isOfApplication && written != "" {
		return nil // Argo CD applies what it does not take for a hook
	}
	if written == "" && p.random[index].Stem != "" {
		written = "post-install,post-upgrade"
	}
	return strings.FieldsFunc(strings.ToLower(written), func(r rune) bool { return r == ',' || r == ' ' })
}

// plan fills in regular, hooks and replacements, and returns the record to store for the release.
func (p *hookPlanner) plan() HookRecord {
	var contents []map[string]any
	var own []object.Object
	for _, index := range p.Objects {
		o := p.rendered[index]
		own = append(own, o)
		if !slices.Contains(p.Shared, o.ID()) { // which release has such an object depends on the others
			contents = append(contents, p.stable[index].Content)
		}
		if len(p.eventsOf(index)) > 0 || isSkipped(o) || p.argoHooks[index].Exists() {
			continue
		}
		if p.hasRunUnderHelm(o.ID()) {
			p.replacements[index] = nil
		} else {
			p.regular = append(p.regular, o.ID())
		}
	}
	record := HookRecord{
		Digest:       p.past.Key.Digest(contents),
		States:       statesToRecord(p.States, own),
		Witness:      Witness(own),
		Wrapper:      p.Wrapper,
		KeepsObjects: p.KeepsObjects,
		Earlier:      p.past.Releases[p.Name].earlierThan(p.States),
		IsTakenOver:  p.past.Releases[p.Name].IsTakenOver && p.past.Releases[p.Name].Wrapper == p.Wrapper,
	}
	record.RemediateAfter, record.SpecDigest, record.IsRolledBack = p.RemediateAfter, p.SpecDigest, p.IsRolledBack
	record.DeleteHooks = p.deleteHooks(record.Digest)
	record.Event = p.chooseEvent(record.Digest)
	for _, index := range p.Objects {
		if isSkipped(p.rendered[index]) {
			p.replacements[index] = nil
			continue
		}
		if events := p.eventsOf(index); len(events) > 0 {
			p.planHook(index, events, &record)
		}
	}
	if p.Wrapper != (object.ID{}) {
		p.planWaves(&record)
	}
	return record
}

// foundAndLeftOut returns the objects that the release once had, and that its chart now looks up and does not render.
// They stay in the cluster: the chart leaves them out only because they exist.
func (p *hookPlanner) foundAndLeftOut() []object.ID {
	return slices.DeleteFunc(slices.Clone(p.Found), func(id object.ID) bool {
		return slices.Contains(p.regular, id) || p.past.ReleaseOf == nil || p.past.ReleaseOf(id) != p.Name
	})
}

// hasRunUnderHelm reports whether an object is a task that Helm has made for this revision, and that is gone.
func (p *hookPlanner) hasRunUnderHelm(id object.ID) bool {
	hasRun := func(state renderdata.ReleaseState) bool { return slices.Contains(state.HasRun, id) }
	return slices.ContainsFunc(p.States, hasRun) && !p.past.Exists(id)
}

// planHook adds a hook to the phases that its events name.
// A task gets one run in each phase of the present event. Any other hook is applied once, in its first phase.
func (p *hookPlanner) planHook(index int, events []string, record *HookRecord) {
	p.replacements[index] = nil
	isTask := kinds.Of(p.rendered[index].ID()).RunsOnce()
	events = slices.DeleteFunc(events, func(written string) bool {
		_, event, _ := strings.Cut(written, "-")
		return slices.Contains(p.SkippedEvents, event)
	})
	for phase, prefix := range phasePrefixes {
		onInstall := slices.Contains(events, prefix+string(Install))
		onUpgrade := slices.Contains(events, prefix+string(Upgrade))
		if !isTask && (onInstall || onUpgrade) {
			p.addHook(index, phase, p.rendered[index])
			return
		}
		if isTask && slices.Contains(events, prefix+string(record.Event)) {
			// An install-only task must not run again when a later commit fixes the rest of the release.
			trigger := record.Digest
			if !onUpgrade {
				trigger = p.past.Key.Digest(p.stable[index].Content)
			}
			runDigest := p.past.Key.Digest(trigger, prefix, p.stable[index].Content)
			p.addHook(index, phase, p.currentRun(index, runDigest, record))
		}
	}
}

func (p *hookPlanner) addHook(index, phase int, hook object.Object) {
	p.replacements[index] = append(p.replacements[index], hook)
	p.hooks[phase] = append(p.hooks[phase], hook)
}

// currentRun returns a task's present run, and adds it to the record.
// A failed run is replaced by a new one, because a commit may have fixed something that the task reads.
func (p *hookPlanner) currentRun(index int, digest string, record *HookRecord) object.Object {
	runAfter := func(failures int) object.Object {
		baseName := p.baseName(index)
		if failures == 0 {
			return newRun(p.rendered[index], baseName, digest)
		}
		return newRun(p.rendered[index], baseName, p.past.Key.Digest(digest, failures))
	}
	firstName := runAfter(0).ID().Name
	failures := p.past.Releases[p.Name].Failures[firstName]
	if p.past.Failed != nil && p.past.Failed(runAfter(failures).ID()) {
		failures++
	}
	if failures > 0 {
		if record.Failures == nil {
			record.Failures = map[string]int{}
		}
		record.Failures[firstName] = failures
	}
	run := runAfter(failures)
	record.Tasks = append(record.Tasks, run.ID())
	return run
}

// baseName returns the part of a task's name that is not random.
func (p *hookPlanner) baseName(index int) string {
	return cmp.Or(p.random[index].Stem, p.rendered[index].ID().Name)
}

// chooseEvent decides whether the release, whose content has this digest, is being installed or upgraded.
func (p *hookPlanner) chooseEvent(digest string) Event {
	last, known := p.past.Releases[p.Name]
	goesBack := func(state renderdata.ReleaseState) bool { return state.IsRollback && !last.Has(state) }
	isInstalled := func(id object.ID) bool { return !isNamespaceOrCRD(id) && p.past.Exists(id) }
	switch {
	case last.Digest == digest:
		return last.Event
	case slices.ContainsFunc(p.States, goesBack):
		return "" // an old version's migration must not run on a newer schema
	case last.IsInstalling(p.past.Finished):
		return Install
	case known && len(p.regular) == 0:
		return Upgrade
	case !slices.ContainsFunc(p.regular, isInstalled):
		return Install
	case known:
		return Upgrade
	}
	return ""
}

// isNamespaceOrCRD identifies the objects that hooks may need, and that may exist before the release is installed.
func isNamespaceOrCRD(id object.ID) bool {
	return kinds.Of(id).Role == kinds.Namespace || kinds.Of(id).Role == kinds.Definition
}

// newRun returns a copy of a task that has the digest in its name.
// So the task runs once for each digest, and a run is pruned after the next one has run.
func newRun(o object.Object, baseName, digest string) object.Object {
	o = o.DeepCopy()
	baseName = strings.TrimRight(baseName[:min(len(baseName), maxNameLength-suffixLength-1)], "-.")
	object.Set(o.Content, baseName+"-"+digest[:suffixLength], "metadata", "name")
	object.Set(o.Content, "true", "metadata", "labels", TaskLabel)
	return o
}

func isSkipped(o object.Object) bool { return kinds.HookOf(o.Content).IsSkipped() }

// IsRun reports whether an object is one run of a hook.
func IsRun(o object.Object) bool {
	return object.String(o.Content, "metadata", "labels", TaskLabel) != ""
}

// IsHook reports whether an object is a hook, or a run of one.
func IsHook(o object.Object) bool { return IsRun(o) || kinds.HookOf(o.Content).Exists() }
