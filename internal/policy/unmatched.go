package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// Unmatched lists the rules, groups, trust domains and windows that matched no object in an evaluation.
// It leaves out the built-in ones, and those that the evaluation has already warned of.
func (p *Policy) Unmatched(input policydata.Input, result policydata.Result) (unmatched object.Problems) {
	add := func(origin policydata.Rule, predicate string) {
		if slices.Contains(result.WarnedOf, origin) {
			return
		}
		message := fmt.Sprintf("the %s %q %s", cmp.Or(origin.Of, "rule"), origin.Name, predicate)
		unmatched = append(unmatched, object.Problem{Position: origin.Position, Message: message})
	}
	for _, r := range slices.Concat(p.platform.rules, p.repository.rules) {
		if !matchesAnyObject(r, input, result) && !matchesWaivedLeaf(r, result.Settings.Trust) {
			add(r.Rule, "matches nothing")
			continue
		}
		for _, each := range r.relations {
			// A preset has no slips, and may well ask for a kind that this render lacks.
			if strings.Contains(each.position.File, presetsPackage) {
				continue
			}
			if why := each.query.WhyIdle(input.Objects); why != "" {
				add(r.At(each.position), fmt.Sprintf("finds nothing by related.%s: %s", each.name, why))
			}
		}
	}
	for _, g := range p.groups() {
		hasName := func(built policydata.Group) bool { return built.Name == g.Name }
		if !slices.ContainsFunc(result.Settings.Groups, hasName) {
			add(g.origin, "has no member")
		}
	}
	for _, d := range p.domains() {
		hasName := func(resolved policydata.Domain) bool { return resolved.Name == d.Name }
		if !slices.ContainsFunc(result.Settings.Trust, hasName) {
			add(d.origin, "has no user")
		}
	}
	for _, w := range p.Windows() {
		matches := func(d policydata.Decision) bool { return w.Match.Matches(d.Object.Content) }
		if w.Match != nil && !slices.ContainsFunc(result.Decisions, matches) {
			add(policydata.Rule{Of: "window", Name: w.Name, Position: w.Position}, "matches nothing")
		}
	}
	return sortProblems(unmatched)
}

func matchesAnyObject(r *rule, input policydata.Input, result policydata.Result) bool {
	if slices.ContainsFunc(input.Objects, r.appliesTo) {
		return true
	}
	// Only the platform's rules see the fields that other rules add.
	return r.Layer == policydata.Platform && slices.ContainsFunc(result.Decisions, func(d policydata.Decision) bool {
		return r.appliesTo(d.Object)
	})
}

// matchesWaivedLeaf reports whether the rule matches a leaf certificate that has a waiver.
// Such a rule is in use even if the leaf is written by others, and so is not rendered.
func matchesWaivedLeaf(r *rule, domains []policydata.Domain) bool {
	matchesLeaf := func(leaf object.ID) bool { return r.match.Matches(leafByName(leaf).Content) }
	return slices.ContainsFunc(domains, func(d policydata.Domain) bool {
		return slices.ContainsFunc(slices.Concat(d.MayLoseUsages, d.MayLoseNames), matchesLeaf)
	})
}
