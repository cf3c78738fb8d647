package kinds

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Phase is a time at which a hook runs. The names are Argo CD's.
type Phase string

// The phases. An object that is no hook is in the phase Sync.
const (
	PreSync    Phase = "PreSync"
	Sync       Phase = "Sync"
	PostSync   Phase = "PostSync"
	SyncFail   Phase = "SyncFail"
	PreDelete  Phase = "PreDelete"
	PostDelete Phase = "PostDelete"

	never    Phase = "never"
	ordinary Phase = "ordinary"
)

// RevisionPhases are those in which a revision's objects are made, in order.
var RevisionPhases = []Phase{PreSync, Sync, PostSync, SyncFail}

// The annotations that order objects.
const (
	WaveAnnotation   = "argocd.argoproj.io/sync-wave"
	WeightAnnotation = "helm.sh/hook-weight"
)

// hookAnnotation is an annotation by which another tool says at which events it creates an object.
type hookAnnotation struct {
	Key     string
	Events  map[string]Phase
	AnyCase bool
}

// phasesOf returns the phases of the known events in a comma-separated list.
func (a hookAnnotation) phasesOf(list string) (phases []Phase) {
	if a.AnyCase {
		list = strings.ToLower(list)
	}
	for event := range strings.SplitSeq(list, ",") {
		if phase, isKnown := a.Events[strings.TrimSpace(event)]; isKnown {
			phases = append(phases, phase)
		}
	}
	slices.Sort(phases)
	return slices.Compact(phases)
}

// Hook is what an object's hook annotation says. The zero value is for an object that has none.
type Hook struct {
	// Key is the annotation, and Events its value.
	Key, Events string
	Phases      []Phase
	// Unknown is set if the annotation names no known event.
	// The annotation's own tool would never create the object either.
	Unknown bool
}

// HookOf reads an object's hook annotation.
func HookOf(content map[string]any) Hook {
	var unknown Hook
	for _, annotation := range loadKindTable().Hooks {
		written := strings.TrimSpace(object.String(content, "metadata", "annotations", annotation.Key))
		if written == "" {
			continue
		}
		phases := annotation.phasesOf(written)
		if slices.Contains(phases, ordinary) {
			return Hook{}
		}
		if len(phases) > 0 {
			phases = slices.DeleteFunc(phases, func(phase Phase) bool { return phase == never })
			return Hook{Key: annotation.Key, Events: written, Phases: phases}
		}
		if !IsUnreadable(written) && !unknown.Exists() {
			unknown = Hook{Key: annotation.Key, Events: written, Unknown: true}
		}
	}
	return unknown
}

// IsUnreadable reports whether an annotation's value is still encrypted, or has a variable that was not substituted.
func IsUnreadable(written string) bool {
	return object.HoldsCiphertext(written) || strings.Contains(written, "${")
}

// Exists reports whether the object has a hook annotation.
func (h Hook) Exists() bool { return h.Key != "" }

// NeverRuns reports whether the annotation names no time at which a sync makes the object.
func (h Hook) NeverRuns() bool { return h.Exists() && len(h.Phases) == 0 }

// IsSkipped reports whether no revision makes the object. It may still be made when its sync is deleted.
func (h Hook) IsSkipped() bool {
	return h.Exists() && !slices.ContainsFunc(h.Phases, func(phase Phase) bool { return slices.Contains(RevisionPhases, phase) })
}

// WhySkipped completes a sentence that ends in "since".
func (h Hook) WhySkipped() string {
	if h.Unknown {
		return fmt.Sprintf("%s has the unknown event %q", h.Key, h.Events)
	}
	return "it is marked " + h.Key + ": " + h.Events
}

// WaveOf returns the number of an object's wave. As in Argo CD, a value that is no number counts as none.
func WaveOf(content map[string]any) int {
	for _, key := range []string{WaveAnnotation, WeightAnnotation} {
		if number, err := strconv.Atoi(object.String(content, "metadata", "annotations", key)); err == nil {
			return number
		}
	}
	return 0
}

// IsTask reports whether a hook runs to its end, so that each change needs a new one.
func IsTask(o object.Object) bool {
	id := o.ID()
	hasGeneratedName := object.String(o.Content, "metadata", "generateName") != ""
	return Of(id).RunsOnce() || hasGeneratedName || slices.Contains(loadKindTable().TaskKinds, id.GroupKind().String())
}
