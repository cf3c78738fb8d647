package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// namesRule is the built-in rule that warns when a certificate loses a name.
const namesRule = "certificate-names"

// certificateIn returns the object's certificate, or nil unless the object is a Secret with a tls.crt that parses.
func certificateIn(o object.Object) *policydata.Certificate {
	if !o.ID().IsSecret() {
		return nil
	}
	chain, err := certs.ParseChain(form.Value(o.Content, certs.CertificateKey))
	if err != nil {
		return nil
	}
	return &policydata.Certificate{Profile: chain.Profile()}
}

// leafByName returns a stand-in for a leaf that is not rendered, with the fields that rules can match.
func leafByName(id object.ID) object.Object {
	metadata := map[string]any{"name": id.Name, "namespace": id.Namespace}
	return object.Object{Content: map[string]any{"apiVersion": "v1", "kind": id.Kind, "metadata": metadata}}
}

// checkLosses reports the usages and names that each leaf in git loses, compared with the certificate that it replaces.
// It also records each leaf's waivers in the domain, because the sync checks the leaves that are not in git.
func (r *domainResolver) checkLosses(resolved *policydata.Domain, users []int) {
	usageRule := r.builtInRule(certs.UsageRule)
	nameRule := r.builtInRule(namesRule)
	for _, leaf := range resolved.Leaves {
		findings := r.findingsOnLeaf(leaf)
		mayLoseUsages := r.evaluation.isWaived(usageRule, findings)
		mayLoseNames := r.evaluation.isWaived(nameRule, findings)
		if mayLoseUsages {
			resolved.MayLoseUsages = append(resolved.MayLoseUsages, leaf)
		}
		if mayLoseNames {
			resolved.MayLoseNames = append(resolved.MayLoseNames, leaf)
		}

		index, inGit := r.inGit(leaf)
		if !inGit {
			continue
		}
		decision := &r.result.Decisions[index]
		chain, err := certs.ParseChain(form.Value(decision.Object.Content, certs.CertificateKey))
		previous := r.previousCertificate(leaf, *resolved, users)
		if err != nil || previous == nil {
			continue // checkCertificates denies a certificate that does not parse
		}
		profile := chain.Profile()
		lostUsages := previous.LostUsages(profile)
		lostNames := previous.LostNames(profile)
		if len(lostUsages) > 0 && !mayLoseUsages {
			message := fmt.Sprintf("%s. Have it issued again; or, if no peer does, waive %q for this Secret",
				certs.DescribeLostUsages(chain, lostUsages), certs.UsageRule)
			r.report(index, denial(usageRule.Rule, message))
		}
		if len(lostNames) > 0 && !mayLoseNames {
			r.report(index, warning(nameRule.Rule, certs.DescribeLostNames(chain, lostNames)))
		}
		// The dropped usages are stored with the decision, and so only if the revision is accepted.
		decision.Certificate = &policydata.Certificate{Profile: profile}
		for _, usage := range slices.Concat(previous.Dropped, lostUsages) {
			if !profile.Allows(usage) {
				decision.Certificate.Dropped = append(decision.Certificate.Dropped, usage)
			}
		}
	}
}

func (r *domainResolver) builtInRule(name string) *rule {
	rules := r.evaluation.builtIn.rules
	return rules[slices.IndexFunc(rules, func(each *rule) bool { return each.Name == name })]
}

func (r *domainResolver) findingsOnLeaf(leaf object.ID) []finding {
	e := r.evaluation
	secret := leafByName(leaf)
	if index, rendered := r.rendered[leaf]; rendered {
		secret = r.result.Decisions[index].Object
	}
	judged := e.newSubject(secret)
	return slices.Concat(e.evaluateOwnLayer(e.platform, judged), e.evaluateOwnLayer(e.repository, judged))
}

// previousCertificate returns the certificate that a leaf replaces, or nil. The old certificate may have been in a
// Secret of another name.
func (r *domainResolver) previousCertificate(
	leaf object.ID, resolved policydata.Domain, users []int,
) *policydata.Certificate {
	if previous, known := r.input.Certificates[leaf]; known {
		return &previous
	}
	for _, id := range slices.SortedFunc(maps.Keys(r.input.Certificates), object.ID.Compare) {
		if kinds.WithoutHashSuffix(id) == kinds.WithoutHashSuffix(leaf) && !slices.Contains(resolved.Leaves, id) {
			return new(r.input.Certificates[id])
		}
	}
	for _, user := range users {
		if id, found := r.findSwappedCertificate(leaf, r.result.Decisions[user].Object, resolved); found {
			return new(r.input.Certificates[id])
		}
	}
	return certificateIn(r.input.Previous[leaf]) // the previous version of an adopted Secret has its values
}

// findSwappedCertificate returns the one certificate that a workload stops reading, if the leaf is the only one that it
// starts to read.
func (r *domainResolver) findSwappedCertificate(
	leaf object.ID, workload object.Object, resolved policydata.Domain,
) (old object.ID, found bool) {
	before, now := sourcesOf(r.input.Previous[workload.ID()]), sourcesOf(workload)
	var removed, added []object.ID
	for _, id := range before {
		if _, isCertificate := r.input.Certificates[id]; isCertificate && !slices.Contains(now, id) {
			removed = append(removed, id)
		}
	}
	for _, id := range resolved.Leaves {
		if slices.Contains(now, id) && !slices.Contains(before, id) {
			added = append(added, id)
		}
	}
	if len(removed) != 1 || !slices.Equal(added, []object.ID{leaf}) {
		return object.ID{}, false
	}
	return removed[0], true
}

func sourcesOf(workload object.Object) (sources []object.ID) {
	for _, use := range form.Uses(workload) {
		sources = append(sources, use.Source)
	}
	return sources
}
