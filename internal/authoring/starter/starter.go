// Package starter writes a first policy for a folder. Write takes a repository and a folder in it, and returns the text
// of a policy.cue with the groups, trust domains and rules that it recognises there. It only reads the tree that it is
// given.
package starter

import (
	"context"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// FileName is the name of the policy's file.
const FileName = "policy.cue"

// Policy is the text of a starter policy, and what it holds.
type Policy struct {
	Text     []byte
	Findings []Finding
}

// Finding is a group, trust domain or rule that the policy suggests.
type Finding struct {
	// What names the group, domain or rule, and what it is for.
	What string
	// Active is false if the suggestion is commented out.
	Active bool
	// IsGroup marks a group, and LacksBudget one with pods that no PodDisruptionBudget of the folder selects.
	IsGroup, LacksBudget bool
	// IsOfLibrary marks a rule of the library that the folder passes.
	IsOfLibrary bool
}

// suggestion is one block of the policy.
type suggestion struct {
	Finding
	comment, code string
	// members are a group's workloads, and users a trust domain's. A trust domain is active only if all its users are
	// members of active groups.
	members, users []object.ID
}

// Write returns a policy for sources.Path that adds to the folder's present policy. Its error is an object.Problems.
func Write(ctx context.Context, sources policy.Sources, read revision.Reader) (Policy, error) {
	request := revision.Request{Files: sources.Repository, Path: sources.Path, Platform: sources.Platform}
	rendered, err := read(ctx, request)
	if err != nil {
		return Policy{}, err
	}
	resolved, err := rendered.ResolveNamespaces(nil)
	if err != nil {
		return Policy{}, err
	}
	judgement, err := revision.Judge(ctx, resolved, revision.History{})
	if err != nil {
		return Policy{}, err
	}
	inv := newInventory(resolved, judgement.Result)
	present, err := policy.Load(sources)
	if err != nil {
		return Policy{}, err
	}
	for _, name := range present.RuleNames() {
		inv.usedNames[policyName{"rules", name}] = true
	}
	groups := inv.addBudgetAdvice(slices.Concat(inv.suggestGroups(), inv.suggestOperatorGroups()))
	suggestions := slices.Concat(groups, inv.suggestDomains(), inv.suggestRestartRules())
	base := baseline{sources: sources, resolved: resolved, result: judgement.Result}
	deactivateUnsafe(ctx, suggestions, base)
	suggestions = append(suggestions, inv.suggestLibraryRules(ctx, base)...)

	var written Policy
	for _, each := range suggestions {
		written.Findings = append(written.Findings, each.Finding)
	}
	written.Text, err = formatPolicy(append(suggestions, loadCatalog().example))
	return written, err
}
