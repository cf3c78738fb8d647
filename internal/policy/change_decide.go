package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// decideChanges combines what the rules say about how the object may be changed.
func (j *judgement) decideChanges(decision *policydata.Decision, previous *version, findings []finding) {
	id := decision.Object.ID()
	recreate, _ := combineFlag(findings, func(f finding) *bool { return f.recreate })
	var wantsRecreate bool
	if recreate != nil {
		wantsRecreate = *recreate
	} else {
		wantsRecreate = kinds.Marked(decision.Object.Content, kinds.Recreate)
	}
	whyNotRecreate := whyNotRecreatable(*decision, wantsRecreate)
	if isFalse(recreate) {
		whyNotRecreate = "a rule forbids `recreate`"
	}
	decision.Recreate = wantsRecreate && whyNotRecreate == ""
	// Growing claims deletes neither pods nor claims, so the protections of those do not prevent it.
	decision.Grows = previous != nil && !isFalse(recreate) && claimsGrow(previous.Object, *decision)

	bridge, bridgeRule := combineFlag(findings, func(f finding) *bool { return f.bridge })
	if isTrue(bridge) && kinds.Of(id).Role == kinds.Service {
		decision.Bridge = true
		j.bridged[id] = bridgeRule
	}
	for _, f := range findings {
		if len(f.retain) > 0 && id.IsSecret() {
			j.report(denial(f.rule.Rule, "nothing of a Secret can be retained, since the record holds no Secret's values"))
		} else {
			decision.Retain = appendNewPaths(decision.Retain, f.retain)
		}
		if previous != nil {
			j.checkImmutable(decision, previous.Object, f, whyNotRecreate)
		}
	}
	decision.Recreate = decision.Recreate || decision.Grows
	decision.Lease = j.chooseLease(id, findings)
	decision.Replaces = j.findPredecessors(*decision, findings)
}

// isTrue and isFalse are both false for a flag that is not set.
func isTrue(flag *bool) bool  { return flag != nil && *flag }
func isFalse(flag *bool) bool { return flag != nil && !*flag }

// isNeverUpdated reports whether an annotation keeps a sync from updating the object.
func isNeverUpdated(content map[string]any) bool {
	return kinds.Marked(content, kinds.CreateOnly) || kinds.Marked(content, kinds.LeaveAlone)
}

// claimsGrow reports whether a StatefulSet's volume claims grow. It looks only at the fields that a sync would write.
func claimsGrow(previous object.Object, decision policydata.Decision) bool {
	content := decision.Object.Content
	if kinds.Of(decision.Object.ID()).Members != kinds.Ordinals || isNeverUpdated(content) {
		return false
	}
	for _, path := range decision.Ignore {
		content = path.Without(content)
	}
	return pods.Grows(previous.Content, content)
}

// combineFlag combines one optional flag of all findings, where false wins. It also returns the rule that decided.
func combineFlag(findings []finding, flagOf func(finding) *bool) (combined *bool, decidedBy policydata.Rule) {
	for _, f := range findings {
		flag := flagOf(f)
		if flag == nil {
			continue
		}
		if combined == nil || !*flag {
			combined = flag
			decidedBy = f.rule.Rule
		}
	}
	return combined, decidedBy
}

// whyNotRecreatable returns the reason why an object may not be deleted and created again, or "" if it may.
// isWanted says that a rule or an annotation asks for that.
func whyNotRecreatable(decision policydata.Decision, isWanted bool) string {
	content := decision.Object.Content
	switch {
	case isFalse(decision.Prune):
		return "`recreate` does not apply, since a rule forbids deleting it"
	case kinds.Marked(content, kinds.NeverPrune):
		return "`recreate` does not apply, since its annotation forbids deleting it"
	case decision.Prune != nil || (!decision.HoldsData() && !kinds.Marked(content, kinds.HoldPrune)):
		return ""
	case isWanted:
		return "deleting it to create it again could lose data, and needs both `recreate: true` and `prune: true` in a rule"
	}
	return "do not delete it to get the change in, since that could lose data"
}

// checkImmutable handles a change to a field that one rule calls immutable.
// It denies the change, unless the object is recreated or is already gone.
func (j *judgement) checkImmutable(
	decision *policydata.Decision, previous object.Object, f finding, whyNotRecreate string,
) {
	content := decision.Object.Content
	if len(f.immutable.fields) == 0 || isNeverUpdated(content) {
		return
	}
	changed := f.immutable.firstChange(previous, decision.Object, decision.Ignore)
	if changed == nil {
		return
	}
	shrinks := pods.Shrinks(previous.Content, content) && !decision.Recreate
	if (decision.Grows || shrinks) && f.rule.Layer == policydata.BuiltIn {
		ignoreWithSizes := append(slices.Clip(decision.Ignore), pods.SizesField)
		changed = f.immutable.firstChange(previous, decision.Object, ignoreWithSizes)
	}
	onlySizesChanged := changed == nil
	if onlySizesChanged && shrinks {
		// Another rule denies shrinking a claim, and deleting the StatefulSet would not help.
		return
	}
	id := decision.Object.ID()
	switch {
	case onlySizesChanged:
		j.recreated = append(j.recreated, id)
		j.report(warning(f.rule.Rule,
			"its claims are to grow, which cannot be undone; the StatefulSet is then replaced, and its pods keep running"))
	case decision.Recreate:
		j.recreated = append(j.recreated, id)
		j.report(warning(f.rule.Rule,
			changed.String()+" cannot change in place, so the object is deleted and created again"))
	case j.input.Absent[id]:
		decision.Anew = true
	default:
		advice := cmp.Or(f.immutable.instead, "Revert it, or give the object a new name")
		recreateAdvice := cmp.Or(whyNotRecreate, "or delete the "+id.Kind+" while the sync is suspended; "+
			"or let it be deleted and created again, with `recreate: true` in a rule")
		if whyNotRecreate == "" && decision.HoldsData() {
			recreateAdvice = "deleting it would lose data"
		}
		message := fmt.Sprintf("%s has changed, which the API server would refuse. %s; %s",
			changed, advice, recreateAdvice)
		j.report(denial(f.rule.Rule, message))
	}
}

// chooseLease returns the Lease that the highest layer names for the workload.
func (j *judgement) chooseLease(workload object.ID, findings []finding) (chosen object.ID) {
	var chosenBy policydata.Rule
	for _, f := range findings {
		lease := f.lease
		if lease.Name == "" || kinds.Of(workload).Role != kinds.Workload {
			continue
		}
		lease.Namespace = cmp.Or(lease.Namespace, workload.Namespace)
		switch {
		case kinds.Of(workload).Members != kinds.Whole:
			j.report(denial(f.rule.Rule, "`lease` is for a Deployment, whose new pods can start beside its old ones"))
		case chosen.Name == "":
			chosen = lease
			chosenBy = f.rule.Rule
		case chosen != lease && chosenBy.Layer == f.rule.Layer:
			message := fmt.Sprintf("its lease differs from that of %s; narrow the match of one", chosenBy)
			j.report(denial(f.rule.Rule, message))
		}
	}
	return chosen
}

// findPredecessors returns the departed objects that the object replaces.
// It finds none once a rename is over, so the rule may stay in the policy.
func (j *judgement) findPredecessors(decision policydata.Decision, findings []finding) (found []policydata.Predecessor) {
	id := decision.Object.ID()
	hasLease := decision.Lease.Name != ""
	defaultWhen := policydata.WhenHealthy
	if hasLease {
		defaultWhen = policydata.WhenStarted // the workload cannot become healthy while its predecessor leads
	}
	for _, f := range findings {
		for _, t := range f.replaces {
			departed := j.departed.resolveNear(t, id)
			for _, old := range departed {
				if !slices.ContainsFunc(found, func(p policydata.Predecessor) bool { return p.Object == old }) {
					found = append(found, policydata.Predecessor{Object: old, When: cmp.Or(f.when, defaultWhen)})
				}
			}
			if len(departed) > 0 && hasLease && f.when == policydata.WhenHealthy {
				j.report(warning(f.rule.At(t.position),
					"it is healthy only once it leads, which its predecessor may never allow; leave out `when`"))
			}
			rendered := j.targets.resolveNear(t, id)
			i := slices.IndexFunc(rendered, func(other object.ID) bool { return other != id })
			if len(departed) == 0 && i >= 0 {
				j.report(warning(f.rule.At(t.position),
					"it replaces "+rendered[i].String()+", which stays for as long as git has it"))
			}
		}
	}
	return found
}
