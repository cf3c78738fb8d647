package trust

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
)

// startTimeout is the longest that a starting pod delays the next stage, which would replace that pod again.
// A pod that has yet to be created delays nothing. So a group's last member may skip a stage, or be replaced again
// before it runs.
const startTimeout = time.Minute

// pass is the state of one call of Next.
type pass struct {
	DomainFacts
	next NextStage

	// verifiers are the holders whose roots are known.
	verifiers []Holder
	// unknownHolder, if set, is a holder for which we cannot tell what it has loaded.
	unknownHolder *Holder
	// startingHolder, if set, is a holder that delays the next stage while it starts.
	startingHolder *Holder
	// foreignHolder, if set, presents a certificate that chains to no known root, though some verifier trusts it.
	foreignHolder *Holder

	// knownRoots are the roots of the bundle, and the roots that we have given out.
	knownRoots certs.Roots
	// requiredRoots are given to every verifier.
	requiredRoots certs.Roots
	// retainedRoots are old roots that nothing needs, but that a verifier keeps for now if it has them.
	retainedRoots certs.Roots

	// heldUsages lists, for each leaf, the usages for whose loss its new certificate is held back.
	heldUsages [][]string
	pathCache  map[pathKey][][]*x509.Certificate
}

// Next decides what the domain's users may be given now. It changes none of its arguments.
// No stage is stored: a certificate is given out once every verifier trusts it, and a root stays for as long as some
// certificate needs it.
func Next(facts DomainFacts) NextStage {
	p := &pass{DomainFacts: facts, knownRoots: facts.Bundle.Roots, pathCache: map[pathKey][][]*x509.Certificate{}}
	p.next = NextStage{Record: DomainRecord{}, pass: p}
	for _, holder := range facts.Holders {
		if holder.Given {
			p.knownRoots = p.knownRoots.With(holder.Roots...)
		}
	}
	p.Holders = slices.DeleteFunc(slices.Clone(facts.Holders), p.isIgnoredByApproval)
	p.classifyHolders()
	for _, leaf := range p.Leaves {
		p.heldUsages = append(p.heldUsages, p.findHeldUsages(leaf))
	}
	p.findRequiredRoots()
	p.findRetainedRoots()
	p.reportAll()
	return p.next
}

// isIgnoredByApproval reports whether someone has approved going on without a holder.
// The approval does not apply to a later pod with the same name.
func (p *pass) isIgnoredByApproval(holder Holder) bool {
	at, approved := p.Approved[p.holderStepID(holder)]
	return approved && !at.Before(holder.Created)
}

// classifyHolders sets verifiers, unknownHolder and startingHolder.
func (p *pass) classifyHolders() {
	for _, holder := range p.Holders {
		if holder.Unknown != "" && p.unknownHolder == nil {
			p.unknownHolder = &holder
		}
		if holder.Roots != nil {
			p.verifiers = append(p.verifiers, holder)
		}
		if end := holder.Created.Add(startTimeout); holder.Starting && p.Now.Before(end) {
			p.startingHolder = &holder
			p.wakeAt(end)
		}
	}
}

func (p *pass) wakeAt(at time.Time) {
	if at.After(p.Now) && (p.next.WakeAt.IsZero() || at.Before(p.next.WakeAt)) {
		p.next.WakeAt = at
	}
}

// findRequiredRoots finds the roots without which some certificate, in use or about to be, would fail.
// So the bundle and the leaves may change in either order. If the new root comes first, verifiers keep the old root
// too, even if the bundle has lost it. If a new certificate comes first, no one is given it yet.
func (p *pass) findRequiredRoots() {
	p.requiredRoots = p.Bundle.Roots
	for _, leaf := range p.Leaves {
		// Presenters that we cannot see read the source itself.
		if p.isTrustedByAll(leaf.Target) {
			p.requireRootsOf(leaf.Target)
		}
	}
	for _, holder := range p.Holders {
		for _, chain := range holder.Presents {
			p.requireRootsOf(chain)
			if !p.chainsTo(chain, p.knownRoots) && p.isTrustedBySome(chain) {
				p.foreignHolder = &holder
			}
		}
	}
}

func (p *pass) requireRootsOf(chain certs.Chain) {
	if chain != nil && !p.chainsTo(chain, p.Bundle.Roots) {
		p.requiredRoots = p.requiredRoots.With(p.rootsOf(chain, p.knownRoots)...)
	}
}

// findRetainedRoots finds the old roots that nothing needs, but that must stay for now.
// It records since when each of them has been unused.
func (p *pass) findRetainedRoots() {
	isUncertain := p.hasUnreadSource() || p.unknownHolder != nil
	unneeded := p.knownRoots.Filter(func(root *x509.Certificate) bool { return !p.requiredRoots.Has(root) })
	for _, root := range unneeded {
		if p.Bundle.Roots != nil && p.isExpired(root) {
			continue
		}
		unusedSince, wasUnused := p.Record[certs.Fingerprint(root)]
		if !wasUnused {
			if isUncertain || p.startingHolder != nil {
				p.retainedRoots = p.retainedRoots.With(root)
				continue
			}
			unusedSince = p.Now
		}
		p.next.Record[certs.Fingerprint(root)] = unusedSince
		if isUncertain || !p.mayRetireRoot(unusedSince) {
			p.retainedRoots = p.retainedRoots.With(root)
			p.wakeAt(unusedSince.Add(p.MinOverlap))
		}
	}
}

func (p *pass) hasUnreadSource() bool {
	isUnread := func(leaf Leaf) bool { return leaf.Target == nil && leaf.Fault == "" }
	return p.Bundle.Roots == nil || slices.ContainsFunc(p.Leaves, isUnread)
}

// mayRetireRoot reports whether an approval, or the end of minOverlap, lets an unused root go.
func (p *pass) mayRetireRoot(unusedSince time.Time) bool {
	// An approval from before the root became unused was for another rotation.
	if at, approved := p.Approved[p.retireStepID()]; approved && !at.Before(unusedSince) {
		return true
	}
	return !p.Manual && !p.Now.Before(unusedSince.Add(p.MinOverlap))
}
