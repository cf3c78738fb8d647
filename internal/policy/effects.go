package policy

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// effectsOf lists what the platform's and the repository's rules have done to an object. A rule that only passed it has
// no entry. Fields are named, and their values are not.
func effectsOf(findings []finding, holdsSecrets bool) (effects []policydata.Effect) {
	for _, f := range findings {
		var done []string
		note := func(applies bool, text string) {
			if applies {
				done = append(done, text)
			}
		}
		note(len(f.additions) > 0, "adds "+describeAdditions(f.additions, holdsSecrets))
		note(len(f.warnings) > 0, "warns of it")
		note(len(f.denials) > 0, "denies it, unless that is approved")
		note(len(f.after)+len(f.notAfter) > 0, "orders it")
		note(len(f.restartOn) > 0 || f.restartOnUses, "says what restarts it")
		note(f.health != nil, "judges its health")
		note(len(f.ignore) > 0, "leaves fields to others")
		note(f.prune != nil || f.storesData != nil, "says whether it may be deleted")
		note(len(f.waive) > 0, "waives "+strings.Join(f.waive, ", "))
		note(!reflect.ValueOf(f.changes).IsZero(), "says how it may change")
		effect := policydata.Effect{Rule: f.rule.Rule, What: strings.Join(done, "; ")}
		if len(done) > 0 && f.rule.Layer != policydata.BuiltIn && !slices.Contains(effects, effect) {
			effects = append(effects, effect)
		}
	}
	return effects
}

func describeAdditions(additions []addition, holdsSecrets bool) string {
	const mostNamed = 3
	if holdsSecrets || len(additions) > mostNamed {
		return status.Count(len(additions), "field") // a rule can make a field's name from a secret value
	}
	var names []string
	for _, each := range additions {
		names = append(names, each.at.String())
	}
	return strings.Join(names, ", ")
}
