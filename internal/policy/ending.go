package policy

import (
	"slices"
	"time"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// readUntil returns when a rule ends, or zero.
func (r *reader) readUntil(source cue.Value) time.Time {
	value := source.LookupPath(cue.MakePath(untilField))
	if !value.Exists() || !r.checkShape("until", value, r.schema.rule.fields["until"]) {
		return time.Time{}
	}
	text, known := r.readString("until", value)
	until, valid := policydata.ParseTime(text)
	if known && !valid {
		r.errorf(value.Pos(), "until must be %s, not %q", policydata.TimeForms, r.redactor.redactWord(text))
	}
	return until
}

func (rule *rule) hasEnded(now time.Time) bool {
	return !rule.until.IsZero() && !now.Before(rule.until)
}

func (p *Policy) endings() (endings policydata.Endings) {
	for _, r := range slices.Concat(p.platform.rules, p.repository.rules) {
		if !r.until.IsZero() {
			endings = append(endings, policydata.Ending{Rule: r.Rule, Match: r.match, At: r.until, Waives: r.mayWaive})
		}
	}
	return endings
}

// afterEnd returns what is left of an outcome once its rule has ended. The passing of time must not delete an object,
// nor let one that nobody has changed hold up the others.
func (o *outcome) afterEnd(r *rule, isUnchanged bool) *outcome {
	left := &outcome{}
	if isFalse(o.prune) || (o.failed && r.maySetPrune) {
		left.prune = new(false)
	}
	if (o.storesData != nil && *o.storesData) || (o.failed && r.maySetStoresData) {
		left.storesData = new(true)
	}
	if isUnchanged {
		left.waive = o.waive
	}
	return left
}

// hasEndedWaiver reports whether a waiver that has ended may concern the object.
func (e *evaluation) hasEndedWaiver(s subject) bool {
	return slices.ContainsFunc(e.settings.Endings, func(ending policydata.Ending) bool {
		if !ending.Waives || e.input.Now.Before(ending.At) {
			return false
		}
		return slices.ContainsFunc(s.objects(), func(o object.Object) bool { return ending.Match.Matches(o.Content) })
	})
}

// isUnchanged reports whether the object would be applied just as it was last, if the waivers had not ended.
func (e *evaluation) isUnchanged(rendered subject) bool {
	if rendered.previous == nil {
		return false
	}
	rendered.keepsEndedWaivers = true
	j := &judgement{evaluation: e}
	proposed, _ := j.evaluateLayers(rendered)
	final, _ := withAdditions(proposed.current.Object, j.platformFindings)
	return object.Same(final.Content, rendered.previous.Content)
}
