package policy

import (
	"bytes"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// checkCertificates denies an invalid bundle or leaf that is in git. Expiry needs a clock, so the sync checks that.
func (r *domainResolver) checkCertificates(resolved policydata.Domain, users []int) {
	roots := r.checkBundle(resolved, users)
	for _, leaf := range resolved.Leaves {
		index, inGit := r.inGit(leaf)
		if !inGit {
			continue
		}
		content := r.result.Decisions[index].Object.Content
		chain, err := certs.ParsePair(form.Value(content, certs.CertificateKey), form.Value(content, certs.PrivateKeyKey))
		if err != nil {
			r.deny(index, r.origin.Position, "%v", err)
		} else if roots != nil && !chain.EverChainsTo(roots) {
			r.deny(index, r.origin.Position, "%s, issued by %q, chains to no root in %s%s",
				chain, chain[0].Issuer.String(), resolved.Bundle, adviseOnNamesake(chain, roots))
		}
	}
}

// adviseOnNamesake returns "" unless a root has the name of the chain's last issuer, as after a rotation.
func adviseOnNamesake(chain certs.Chain, roots certs.Roots) string {
	last := chain[len(chain)-1]
	for _, root := range roots {
		if bytes.Equal(root.RawSubject, last.RawIssuer) && last.CheckSignatureFrom(root) != nil {
			return "; a root there has that name but did not sign it, so issue the certificate again from that root"
		}
	}
	return ""
}

// checkBundle denies an invalid bundle, and returns the bundle's roots. It returns nil if the bundle is not in git.
func (r *domainResolver) checkBundle(resolved policydata.Domain, users []int) certs.Roots {
	index, inGit := r.inGit(resolved.Bundle)
	if !inGit {
		return nil
	}
	content := r.result.Decisions[index].Object.Content
	roots, err := certs.ParseRoots(form.Value(content, r.key))
	if err != nil {
		r.deny(index, r.bundle.position, "%s %v", r.key, err)
	} else {
		r.denyRotationBeforePinning(index, roots, users)
	}
	isListedAsLeaf := slices.Contains(resolved.Leaves, resolved.Bundle)
	if !isListedAsLeaf && certs.IsLeaf(form.Value(content, certs.CertificateKey)) {
		r.deny(index, r.bundle.position, policydata.UnlistedLeaf)
	}
	return roots
}

// inGit returns the index of a ConfigMap or Secret, and whether its data can be read from git. That is false if the
// object is encrypted, or is a placeholder whose data a rule leaves to others.
func (r *domainResolver) inGit(id object.ID) (index int, found bool) {
	index, found = r.rendered[id]
	if !found {
		return index, false
	}
	decision := r.result.Decisions[index]
	return index, !object.HoldsCiphertext(decision.Object.Content) && !decision.LeavesDataToOthers()
}

// denyRotationBeforePinning denies a change of roots in the revision that declares the domain.
// Nothing proves which roots were loaded by the pods that started before the domain was declared.
func (r *domainResolver) denyRotationBeforePinning(index int, roots certs.Roots, users []int) {
	bundle := r.result.Decisions[index].Object.ID()
	hasUnpinnedUser := false
	bundleRenamed := false
	for _, user := range users {
		previous, known := r.input.Previous[r.result.Decisions[user].Object.ID()]
		// Skip a live workload that is already pinned. It names copies, which the bundle's pattern may match too.
		if !known || len(form.Of(previous.Content).Trust) > 0 {
			continue
		}
		hasUnpinnedUser = true
		sources := sourcesOf(previous)
		if !slices.Contains(sources, bundle) && slices.ContainsFunc(sources, r.bundle.matches) {
			bundleRenamed = true
		}
	}
	// A Secret's previous value is known only as a digest, unless it equals the current value.
	previousValue := form.Value(r.input.Previous[bundle].Content, r.key)
	previousRoots, _ := certs.ParseRoots(previousValue)
	rootsChanged := len(previousValue) > 0 && !slices.Equal(previousRoots.PEM(), roots.PEM())
	rotates := rootsChanged || bundleRenamed
	domainIsPinned := slices.Contains(r.input.Domains, r.Name)
	if rotates && hasUnpinnedUser && !domainIsPinned {
		r.deny(index, r.bundle.position,
			"it changes before the domain's workloads are pinned; declare it first, and rotate once that commit is Ready")
	}
}
