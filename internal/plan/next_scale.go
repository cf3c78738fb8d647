package plan

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// ScaleStep returns the id of the step whose approval lets a StatefulSet shrink, when that deletes claims.
func ScaleStep(id object.ID) status.StepID { return status.ScaleStep.ID(id.String()) }

var (
	replicasField     = object.Path{{Key: "spec"}, {Key: "replicas"}}
	firstOrdinalField = object.Path{{Key: "spec"}, {Key: "ordinals"}, {Key: "start"}}
)

// ScaledAwayClaims returns the claims that Kubernetes would delete once a manifest is written over the live object.
// Fewer replicas count, and so does a new ordinals.start. So does the repair of a StatefulSet that was scaled up by
// hand. The manifest's own whenScaled decides, so one commit can set Retain and shrink.
func ScaledAwayClaims(entry *Entry, manifest object.Object, live map[string]any) []object.ID {
	policyField := kinds.Of(manifest.ID()).ClaimsWhenScaled
	if policyField == nil || live == nil {
		return nil
	}
	wanted := manifest.Content
	for _, path := range entry.Decision.Ignore {
		wanted = path.Without(wanted)
	}
	last, wasApplied := entry.LastApplied()
	// A field that git leaves out keeps its live value, unless that value is one that we wrote.
	afterWrite := func(field object.Path) any {
		if value := valueAt(field, wanted); value != nil {
			return value
		}
		isIgnored := slices.ContainsFunc(entry.Decision.Ignore, func(path object.Path) bool {
			return len(path) <= len(field) && slices.Equal(path, field[:len(path)])
		})
		if !isIgnored && valueAt(field, last.Content) == valueAt(field, live) {
			return nil
		}
		return valueAt(field, live)
	}
	if afterWrite(policyField) != "Delete" {
		return nil
	}
	kept := pods.OrdinalsOf(live)
	if count, isSet := object.Int(valueAt(replicasField, wanted)); isSet {
		kept.Count = count
	}
	kept.Start, _ = object.Int(afterWrite(firstOrdinalField))
	if !wasApplied {
		kept.Start = firstOrdinal(manifest.Content) // adoption removes what git does not name
	}
	return pods.ClaimsOutside(live, kept)
}

// valueAt returns a string or a whole number, and otherwise nil, so that two results can be compared.
func valueAt(field object.Path, content map[string]any) any {
	for _, value := range field.Values(content) {
		if number, isNumber := object.Int(value); isNumber {
			return number
		}
		if text, isText := value.(string); isText {
			return text
		}
	}
	return nil
}

// claimsAtRisk returns the claims that writing a manifest would delete with no rule or approval to allow it.
func (d *decider) claimsAtRisk(n *node, entry *Entry, manifest object.Object, live *Live) []object.ID {
	if n.kind.ClaimsWhenScaled == nil || n.createOnly || entry.Decision.AllowsDataLoss() || d.Approved[ScaleStep(n.id)] {
		return nil
	}
	live = d.liveOrAdoptable(n, live)
	if live == nil || kinds.Marked(live.Content, kinds.LeaveAlone) {
		return nil
	}
	return ScaledAwayClaims(entry, manifest, live.Content)
}

// holdScaling holds a StatefulSet's whole change, or its repair, if that would delete claims.
// It reports whether the step is held.
func (d *decider) holdScaling(n *node, entry *Entry, live *Live, progress *stepProgress) bool {
	claims := d.claimsAtRisk(n, entry, n.object(), live)
	if len(claims) == 0 {
		return false
	}
	progress.hold("under `whenScaled: Delete`, removing its pods would lose stored data: " + nameSome(claims) +
		"; to lose nothing, set `whenScaled: Retain` in git" + howToAsk)
	progress.step.ID = ScaleStep(n.id)
	return true
}
