package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// maxNamedObjects is how many objects one weakening names.
const maxNamedObjects = 3

// listWeakenings lists what the base's policy refused or safeguarded, and the head's policy does not.
//
// That is a denial that is lifted, a rule that is loosened or newly waived, and an onError that no longer halts. It is
// also an object that gains prune, recreate, ignore or notAfter, or loses a dependency, health rule, group, trust
// domain, Lease, bridge or retained field. For a group or trust domain, it is a lost gate, check or hook, or an eased
// limit.
func (c Comparison) listWeakenings() (found []Finding) {
	for _, loosened := range c.Loosened {
		found = append(found, Finding{Rule: loosened.Rule, Message: loosened.Message})
	}
	found = append(found, c.liftedDenials()...)
	found = append(found, lostSettings(c.UnderBase.Settings, c.Head.Settings)...)
	return append(found, c.weakenedObjects()...)
}

// liftedDenials lists the denials that the base's policy would make, of objects that the head's policy does not deny.
func (c Comparison) liftedDenials() (found []Finding) {
	for _, violation := range c.UnderBase.Violations {
		deniesSameObject := func(v policydata.Violation) bool { return v.Denied && v.Object == violation.Object }
		if violation.Denied && !slices.ContainsFunc(c.Head.Violations, deniesSameObject) {
			finding := findingOf(violation)
			finding.Message = "the base's policy would deny it: " + violation.Message
			found = append(found, finding)
		}
	}
	return found
}

// weakenedObjects returns one finding for each lost safeguard, which names the objects that lose it.
func (c Comparison) weakenedObjects() (found []Finding) {
	affected := map[string][]string{}
	for i, decision := range c.Head.Decisions {
		for _, lost := range lostSafeguards(objectPolicyOf(c.UnderBase.Decisions[i]), objectPolicyOf(decision)) {
			affected[lost] = append(affected[lost], decision.Object.ID().String())
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(c.Head.Prune), object.ID.Compare) {
		if c.Head.Prune[id] && !c.UnderBase.Prune[id] {
			affected[mayBeDeleted] = append(affected[mayBeDeleted], id.String())
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(c.Head.StoresData), object.ID.Compare) {
		stored, wasSet := c.UnderBase.StoresData[id]
		mayHaveStored := stored || !wasSet
		if mayHaveStored && !c.Head.StoresData[id] {
			affected[notHeldAsData] = append(affected[notHeldAsData], id.String())
		}
	}
	for _, lost := range slices.Sorted(maps.Keys(affected)) {
		names := affected[lost]
		if more := len(names) - maxNamedObjects; more > 0 {
			names = append(names[:maxNamedObjects], fmt.Sprintf("and %d more", more))
		}
		found = append(found, Finding{Message: strings.Join(names, ", ") + ": " + lost})
	}
	return found
}

const (
	mayBeDeleted  = "may now be deleted with no approval"
	notHeldAsData = "no longer held as stored data"
)

// weakeningList gathers the ways in which something has become weaker.
type weakeningList []string

func (l *weakeningList) addIf(happened bool, format string, args ...any) {
	if happened {
		*l = append(*l, fmt.Sprintf(format, args...))
	}
}

// addMissing adds a weakening for each of the items that others lacks.
func (l *weakeningList) addMissing(items, others []string, format string) {
	for _, item := range items {
		l.addIf(!slices.Contains(others, item), format, item)
	}
}

func lostSafeguards(was, is objectPolicy) (lost weakeningList) {
	isSetTo := func(choice *bool, value bool) bool { return choice != nil && *choice == value }
	lost.addIf(isSetTo(is.Prune, true) && !isSetTo(was.Prune, true), mayBeDeleted)
	lost.addIf(isSetTo(was.Prune, false) && is.Prune == nil, "no longer protected from pruning")
	lost.addIf(was.StoresData && !is.StoresData, notHeldAsData)
	lost.addIf(is.Recreate && !was.Recreate, "may now be deleted to be created again")
	lost.addIf(was.Bridge && !is.Bridge, "no longer bridged")
	lost.addIf(was.Lease != "" && is.Lease == "", "no longer judged by the Lease %s", was.Lease)
	losesReady := was.Ready != "" && is.Ready == ""
	losesFailed := was.Failed != "" && is.Failed == ""
	lost.addIf(losesReady || losesFailed, "no longer judged by a health rule")
	lost.addIf(was.Group != "" && is.Group == "", "no longer restarted in order by the group %s", was.Group)
	lost.addIf(was.Voter && !is.Voter && is.Group != "", "no longer counted for the quorum of the group %s", is.Group)
	lost.addMissing(was.Trust, is.Trust, "no longer in the trust domain %s")
	lost.addMissing(was.After, is.After, "no longer applied after %s")
	lost.addMissing(is.NotAfter, was.NotAfter, "no longer applied after %s")
	lost.addMissing(was.RestartOn, is.RestartOn, "no longer restarted by %s")
	lost.addMissing(was.Retain, is.Retain, "%s is no longer retained")
	lost.addMissing(is.Ignore, was.Ignore, "%s is no longer enforced")
	return lost
}

func lostSettings(before, after policydata.Settings) (found []Finding) {
	add := func(subject string, position object.Position, lost weakeningList) {
		for _, each := range lost {
			found = append(found, Finding{Position: position, Message: subject + ": " + each})
		}
	}
	if before.HaltOnError && !after.HaltOnError {
		found = append(found, Finding{Message: "a failure no longer halts the sync"})
	}
	for _, is := range after.Groups {
		if i := slices.IndexFunc(before.Groups, func(g policydata.Group) bool { return g.Name == is.Name }); i >= 0 {
			add("group "+is.Name, is.Position, lostByGroup(before.Groups[i], is))
		}
	}
	for _, is := range after.Trust {
		if i := slices.IndexFunc(before.Trust, func(d policydata.Domain) bool { return d.Name == is.Name }); i >= 0 {
			var lost weakeningList
			was := before.Trust[i]
			lost.addIf(is.MinOverlap < was.MinOverlap, "minOverlap falls from %s to %s", was.MinOverlap, is.MinOverlap)
			lost.addIf(was.Manual && !is.Manual, "an old root is now retired with no approval")
			add("trust "+is.Name, is.Position, lost)
		}
	}
	return found
}

func lostByGroup(was, is policydata.Group) (lost weakeningList) {
	lost.addIf(is.MaxUnavailable > was.MaxUnavailable,
		"maxUnavailable rises from %d to %d", was.MaxUnavailable, is.MaxUnavailable)
	lost.addIf(sizeOf(is) < sizeOf(was), "its size falls from %d to %d", sizeOf(was), sizeOf(is))
	lost.addIf(is.StableFor < was.StableFor, "stableFor falls from %s to %s", was.StableFor, is.StableFor)
	lost.addIf(is.AllowDowntime && !was.AllowDowntime, "it may now lose its quorum with no approval")
	lost.addIf(was.Pin && !is.Pin, "its configuration is no longer pinned")
	lost.addIf(was.ZoneLabel != "" && is.ZoneLabel == "", "it no longer restarts zone by zone")
	lost.addIf(mayRequireFewer(was.Require, is.Require), "what depends on it may start with fewer healthy members")
	before, after := describeCalls(was), describeCalls(is)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		current, kept := after[name]
		lost.addIf(!kept, "%s is removed", name)
		isHealthCheckOrGate := name == policydata.HealthyCheck || policydata.IsGate(name)
		lost.addIf(kept && isHealthCheckOrGate && current != before[name],
			"%s changes, and may pass where it did not", name)
	}
	return lost
}

// mayRequireFewer reports whether a group may now count as healthy with fewer healthy members.
func mayRequireFewer(was, is policydata.Require) bool {
	requiresAll := is == policydata.Require{}
	if is == was || requiresAll {
		return false
	}
	return was.Count == 0 || is.Count < was.Count
}
