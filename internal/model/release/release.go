// Package release gives objects the behaviour that Helm or Argo CD would: hooks run once for each change, waves keep
// their order, and a chart's random values stay the same. It takes a render's objects and what is known of earlier
// revisions, and returns the objects to apply and their order. It does no I/O.
package release

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Event is why a release's hooks run. It is "" for one that was found in the cluster or has gone back, and has not
// changed since.
type Event string

// The events.
const (
	Install Event = "install"
	Upgrade Event = "upgrade"
	Delete  Event = "delete"
)

// HookRecord is what a sync remembers of a release. Its JSON form is stored in clusters.
type HookRecord struct {
	Digest string `json:"digest"`
	Event  Event  `json:"event,omitempty"`
	// Tasks are the Jobs and Pods that run for the event.
	Tasks []object.ID `json:"tasks,omitempty"`
	// Failures counts each task's failed runs, keyed by the name of its first run.
	Failures map[string]int `json:"failures,omitempty"`

	// States has what the templates saw, for each of the release's charts.
	States []renderdata.ReleaseState `json:"states,omitempty"`
	// Earlier are the last few states before those, newest first. A rollback renders with the one that it had.
	Earlier []renderdata.ReleaseState `json:"earlier,omitempty"`
	// Inputs holds, by object and field, a digest of each entry of renderdata.RandomFields.Inputs.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Witness is an object that exists while the release is installed.
	Witness object.ID `json:"witness,omitzero"`
	// Wrapper is the HelmRelease, if there is one. KeepsObjects says that the objects stay when it is removed.
	Wrapper      object.ID `json:"wrapper,omitzero"`
	KeepsObjects bool      `json:"keepsObjects,omitempty"`
	// RemediateAfter, SpecDigest and IsRolledBack are those of renderdata.ReleaseOptions.
	RemediateAfter time.Duration `json:"remediateAfter,omitempty"`
	SpecDigest     string        `json:"specDigest,omitempty"`
	IsRolledBack   bool          `json:"isRolledBack,omitempty"`
	// IsTakenOver says that neither Helm nor Flux can uninstall the release any more.
	IsTakenOver bool `json:"isTakenOver,omitempty"`
	// DeleteHooks are in the order in which they run. The chart is no longer rendered by then.
	DeleteHooks []DeleteHook `json:"deleteHooks,omitempty"`
}

// Past is what a sync knows of earlier revisions.
type Past struct {
	Key      object.Key
	Releases map[string]HookRecord
	// Object returns an object as it was last applied, or else as it is in the cluster, or else the zero value.
	Object func(object.ID) object.Object
	// Exists and Finished report whether an object is in the cluster, and whether it has been healthy.
	Exists, Finished func(object.ID) bool
	// IsApplied, if set, reports whether the sync itself has written an object.
	IsApplied func(object.ID) bool
	// Failed, if set, reports whether a task has failed and must run again.
	Failed func(object.ID) bool
	// ReleaseOf, if set, names the release that an object last belonged to.
	ReleaseOf func(object.ID) string
	// Expanded, if set, returns the last decisions on the objects that wrappers were expanded into.
	Expanded func(wrappers map[object.ID]bool) []policydata.Decision
}

// Adapted holds a revision's objects as a sync must apply them.
type Adapted struct {
	Objects  []object.Object
	Releases map[string]HookRecord
	// Skipped are the objects that are left out, since they are hooks for another event or are marked to be skipped.
	Skipped []object.ID
	// Waits are the render's, with IsNew set.
	Waits []renderdata.Wait

	// ofCharts holds the release of each of the Objects that a chart has made.
	ofCharts map[object.ID]*renderdata.Release
	// kept holds the last decision on each of the Objects whose wrapper waits.
	kept map[object.ID]policydata.Decision
	// shared is an object that only has to exist, or zero.
	shared   object.ID
	waves    map[object.ID]policydata.Wave
	children map[object.ID]object.ID
	edges    []edge
	warnings object.Problems
	// passwords holds the objects that may contain a password that their chart generated.
	passwords map[object.ID]passwordHolder
}

// WithoutRandomValues returns the objects without the values that differ at each render.
func WithoutRandomValues(objects []object.Object, random []renderdata.RandomFields) []object.Object {
	if len(random) > 0 {
		objects = slices.Clone(objects)
	}
	for _, entry := range random {
		content := maps.Clone(objects[entry.Object].Content)
		fixedParts := []any{}
		for i, field := range entry.Fields {
			content = field.Without(content)
			for _, text := range entry.Texts[i] {
				fixedParts = append(fixedParts, strings.Join(text.FixedParts(), "*"))
			}
		}
		content["aroundTheDraws"] = fixedParts // this key goes into stored digests, so it must not change
		objects[entry.Object].Content = content
	}
	return objects
}

// Adapt replaces hooks by their runs, restores the first random values, and leaves out skipped objects.
// objects are the render's objects, with their namespaces filled in.
func Adapt(objects []object.Object, rendered renderdata.Output, past Past) Adapted {
	a := Adapted{Objects: objects}
	if len(rendered.Releases) > 0 || slices.ContainsFunc(objects, hasHookOrWave) {
		a = adaptHooksAndCharts(objects, rendered, past)
	}
	a.Skipped = slices.Concat(a.Skipped, rendered.Omitted)
	a.children, a.shared = rendered.Children, rendered.CreatedNamespace
	a.keepWaiting(rendered.Waits, past)
	a.addDependencyEdges(rendered.Releases)
	return a
}

func adaptHooksAndCharts(objects []object.Object, rendered renderdata.Output, past Past) Adapted {
	a := Adapted{Releases: map[string]HookRecord{}, passwords: findPasswordHolders(objects, rendered)}
	random := map[int]renderdata.RandomFields{}
	for _, entry := range rendered.RandomFields {
		random[entry.Object] = entry
	}
	stable := WithoutRandomValues(objects, rendered.RandomFields)
	// Each hook is replaced by the objects to apply for it: itself, its runs, or none.
	replacements := map[int][]object.Object{}
	a.waves, a.warnings = map[object.ID]policydata.Wave{}, waveWarnings(objects)
	argoHooks := findArgoHooks(objects, rendered)
	newPlanner := func(release renderdata.Release) *hookPlanner {
		return &hookPlanner{
			Release:      release,
			past:         past,
			rendered:     objects,
			stable:       stable,
			random:       random,
			replacements: replacements,
			argoHooks:    argoHooks,
			waves:        a.waves,

			isOfApplication: rendered.Application != nil && release.Wrapper == object.ID{},
		}
	}
	for _, release := range rendered.Releases {
		planner := newPlanner(release)
		a.Releases[release.Name] = planner.plan()
		a.warnings = append(a.warnings, leftBehindWarnings(release, objects)...)
		a.edges = append(a.edges, planner.edges()...)
		a.Skipped = append(a.Skipped, planner.foundAndLeftOut()...)
	}
	releaseOf := releasesByIndex(rendered)
	own := newPlanner(renderdata.Release{Name: OwnHooks, Objects: ownObjects(len(objects), releaseOf)})
	if record, hasHooks := own.planOwn(rendered, a.Releases); hasHooks {
		a.Releases[OwnHooks] = record
	}

	first := recoverFirstValues(objects, rendered.RandomFields, past)
	a.ofCharts = make(map[object.ID]*renderdata.Release, len(releaseOf))
	for i, o := range objects {
		toApply, isReplaced := replacements[i]
		if isSkipped(o) {
			a.skip(o, releaseOf[i] != nil)
			continue
		}
		if !isReplaced {
			toApply = []object.Object{o}
		} else if argoHooks[i].Exists() && kinds.IsTask(o) {
			a.Skipped = append(a.Skipped, o.ID()) // it may have been applied before it was a hook, and may still run
		}
		for _, each := range toApply {
			var frozen []string
			if len(random[i].Fields) > 0 {
				changed := a.recordInputs(releaseOf[i], o.ID(), random[i], past)
				each, frozen = first.restore(each, random[i], past.Object(each.ID()), changed)
			}
			a.Objects = append(a.Objects, each)
			if releaseOf[i] != nil {
				a.ofCharts[each.ID()] = releaseOf[i]
			}
			if len(frozen) > 0 {
				a.warnings = append(a.warnings, frozenFieldsWarning(each, frozen))
			}
		}
	}
	return a
}

// recordInputs records what an object's random fields depend on besides chance.
// It reports for each field whether that has changed since the last revision.
func (a *Adapted) recordInputs(release *renderdata.Release, id object.ID, random renderdata.RandomFields, past Past) []bool {
	changed := make([]bool, len(random.Fields))
	if release == nil { // kustomize has copied the value into another object
		return changed
	}
	record := a.Releases[release.Name]
	if random.Stem != "" {
		id.Name = random.Stem
	}
	for i, inputs := range random.Inputs {
		if inputs == "" {
			continue
		}
		if record.Inputs == nil {
			record.Inputs = map[string]string{}
		}
		field := id.String() + " " + random.Fields[i].String()
		record.Inputs[field] = past.Key.Digest(inputs)
		last, isKnown := past.Releases[release.Name].Inputs[field]
		changed[i] = isKnown && last != record.Inputs[field]
	}
	a.Releases[release.Name] = record
	return changed
}

func frozenFieldsWarning(o object.Object, frozen []string) object.Problem {
	message := o.ID().String() + " does not follow git in " + strings.Join(frozen, ", ") +
		", since the random part of its first value cannot be told apart; set that part in the values"
	return object.Problem{Position: o.Position, Message: message}
}

// AdaptToEveryEvent is like Adapt, for a caller that knows no earlier revision.
// It leaves out only the objects that no sync would ever apply.
func AdaptToEveryEvent(objects []object.Object, rendered renderdata.Output) Adapted {
	releaseOf := releasesByIndex(rendered)
	a := Adapted{Waits: rendered.Waits, children: rendered.Children, ofCharts: map[object.ID]*renderdata.Release{}}
	for i, o := range objects {
		if isSkipped(o) {
			a.skip(o, releaseOf[i] != nil)
			continue
		}
		a.Objects = append(a.Objects, o)
		if releaseOf[i] != nil {
			a.ofCharts[o.ID()] = releaseOf[i]
		}
	}
	a.addDependencyEdges(rendered.Releases)
	a.warnings = append(a.warnings, waveWarnings(objects)...)
	for _, wait := range rendered.Waits {
		a.warnings = append(a.warnings, object.Problem{Position: wait.Position, Message: wait.String()})
	}
	return a
}

func (a *Adapted) skip(o object.Object, isOfChart bool) {
	a.Skipped = append(a.Skipped, o.ID())
	hook := kinds.HookOf(o.Content)
	if !hook.NeverRuns() || (isOfChart && !hook.Unknown) {
		return // delete hooks, and a chart's hooks for other events, are normal and need no warning
	}
	message := o.ID().String() + " is not applied, since " + object.NewRedactor(o).Redact(hook.WhySkipped())
	a.warnings = append(a.warnings, object.Problem{Position: o.Position, Message: message})
}

// releasesByIndex returns the release of each object that a chart has made.
func releasesByIndex(rendered renderdata.Output) map[int]*renderdata.Release {
	releaseOf := map[int]*renderdata.Release{}
	for i, release := range rendered.Releases {
		for _, index := range release.Objects {
			releaseOf[index] = &rendered.Releases[i]
		}
	}
	return releaseOf
}
