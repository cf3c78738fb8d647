package policytest

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// caseRun is the state of one case while it runs.
type caseRun struct {
	Case
	policy *policy.Policy
	input  policydata.Input
	result policydata.Result
	// record is what a sync would have stored, with the previous objects applied and the new ones accepted.
	record   plan.Record
	redactor object.Redactor
	failures object.Problems
}

// Run runs a case, and returns each way in which it fails. It does no I/O. No failure holds a Secret's value.
func Run(p *policy.Policy, c Case) object.Problems {
	t := &caseRun{Case: c, policy: p, redactor: object.NewRedactor(slices.Concat(c.objects, c.previous, c.live)...)}
	if err := t.evaluate(); err != nil {
		return revision.Problems(err)
	}
	t.checkViolations()
	t.checkDecisions()
	t.checkOrder()
	t.checkVerdicts()
	leaders := t.checkReplies()
	t.checkRestarts(leaders)
	return t.failures
}

func (t *caseRun) fail(at object.Position, format string, arguments ...any) {
	message := t.redactor.Redact(fmt.Sprintf(format, arguments...))
	t.failures = append(t.failures, object.Problem{Position: at, Message: message})
}

func (t *caseRun) evaluate() (err error) {
	scopes := definedScopes(slices.Concat(t.previous, t.objects))
	t.objects, _, err = revision.ResolveNamespaces(t.objects, scopes)
	if err != nil {
		return err
	}
	t.previous, _, err = revision.ResolveNamespaces(t.previous, scopes)
	if err != nil {
		return err
	}
	var key object.Key
	t.input = policydata.Input{Objects: t.objects, Previous: map[object.ID]object.Object{}, Now: t.now}
	if len(t.previous) > 0 {
		t.applyPrevious(key)
	}
	for _, old := range t.previous {
		// A sync remembers a Secret's values only as digests.
		if i := slices.IndexFunc(t.objects, func(o object.Object) bool { return o.ID() == old.ID() }); i >= 0 {
			t.input.Previous[old.ID()] = key.Unseal(key.Seal(old), t.objects[i])
		} else {
			t.input.Departed = append(t.input.Departed, key.Seal(old))
		}
	}
	t.result = t.policy.Evaluate(t.input)
	t.record = t.record.Accept(plan.Accepted{}, t.result, key)
	return nil
}

// applyPrevious sets the record and the input as if a sync had applied the previous objects, and all were healthy.
func (t *caseRun) applyPrevious(key object.Key) {
	before := t.policy.Evaluate(policydata.Input{Objects: t.previous})
	t.input.Certificates = before.Certificates()
	t.record = t.record.Accept(plan.Accepted{}, before, key)
	for _, entry := range t.record.Entries {
		entry.Applied = &plan.Applied{Digest: entry.Digest, Healthy: true}
	}
	for _, domain := range before.Settings.Trust {
		t.input.Domains = append(t.input.Domains, domain.Name)
	}
}

// definedScopes stands in for a cluster that serves the CustomResourceDefinitions among objects.
func definedScopes(objects []object.Object) revision.Scopes {
	defined := map[schema.GroupKind]bool{}
	for _, o := range objects {
		if kinds.Of(o.ID()).Role == kinds.Definition {
			kind, namespaced := kinds.Defined(o)
			defined[kind] = namespaced
		}
	}
	return func(kind schema.GroupKind) (namespaced, known bool) {
		namespaced, known = defined[kind]
		return namespaced, known
	}
}

// acceptedNames returns the names that a case may give an object: with the group of its kind, or without.
func acceptedNames(id object.ID) []string {
	full, _ := id.MarshalText() // it never fails
	withoutGroup := object.ID{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
	return []string{id.String(), string(full), withoutGroup.String()}
}

// resolve finds the one object that a name stands for, or fails the case.
func (t *caseRun) resolve(at object.Position, name string, among []object.ID) (object.ID, bool) {
	var found []object.ID
	var names []string
	for _, id := range among {
		if id.String() == name {
			return id, true
		}
		names = append(names, id.String())
		if slices.Contains(acceptedNames(id), name) && !slices.Contains(found, id) {
			found = append(found, id)
		}
	}
	switch len(found) {
	case 0:
		t.fail(at, "%s is not among %s", name, formatList(names))
	case 1:
		return found[0], true
	default:
		t.fail(at, "%s may be %s or %s", name, found[0], found[1])
	}
	return object.ID{}, false
}

func formatList(names []string) string { return "[" + strings.Join(names, ", ") + "]" }
