package plan

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// stagedSource returns what a workload is to read in place of a source: the source itself,
// or what its trust domain allows of the source at this stage. A source that does not exist is nil.
// A verifier that reads only a leaf gets its roots in that leaf, under the bundle's key.
func (d *decider) stagedSource(n *node, id object.ID, source map[string]any) (map[string]any, *obstacle) {
	i := roleThatReads(n.entry.Decision.Trust, id)
	if i < 0 {
		return source, nil
	}
	role := n.entry.Decision.Trust[i]
	state := d.domainStates[role.Domain]
	if state == nil {
		return source, nil
	}
	if state.unread != nil {
		return nil, state.unread
	}
	current := d.currentForm(n)
	if source == nil && current.Pins[id] == "" {
		return nil, nil
	}
	material := current.Trust[role.Domain]
	oldRoots := d.pinnedCopy(material.Roots)
	if slices.Contains(role.Leaves, id) {
		var unmet *obstacle
		source, unmet = d.stagedLeaf(n, state, id, source)
		if unmet != nil {
			return nil, unmet
		}
	} else {
		_, err := certs.ParseRoots(form.Value(source, state.Key))
		if err != nil && oldRoots != nil && material.Roots.Kind == id.Kind {
			source = form.AsSource(oldRoots, id)
		}
	}
	if role.Roots != id || source == nil {
		return source, nil
	}
	loaded, _ := certs.ParseRoots(form.Value(oldRoots, material.Key)) // what does not parse has no roots
	roots := state.Roots(loaded)
	if roots == nil {
		return nil, state.noRoots()
	}
	return form.WithText(source, state.Key, roots.PEM()), nil
}

// stagedLeaf returns the Secret with the certificate that a workload may present: the source, or an earlier copy.
func (d *decider) stagedLeaf(
	n *node, state *domainState, id object.ID, source map[string]any,
) (map[string]any, *obstacle) {
	var presented certs.Chain
	if pinned := d.currentPair(n, state.Name, id); pinned != nil {
		presented, _ = certs.ParseChain(form.Value(pinned, certs.CertificateKey)) // what does not parse is no chain
	}
	chosen := state.Certificate(slices.Index(state.Leaves, id), presented)
	if chosen == nil {
		return nil, state.noCertificate(n, id)
	}
	offered, err := parsePairOf(source)
	if err == nil && offered.ID() == chosen.ID() {
		return source, nil
	}
	// The whole earlier copy is used, since the Secret's other values may be derived from the private key.
	return form.AsSource(state.copies[chosen.ID()], id), nil
}

func parsePairOf(secret map[string]any) (certs.Chain, error) {
	return certs.ParsePair(form.Value(secret, certs.CertificateKey), form.Value(secret, certs.PrivateKeyKey))
}

func (s *domainState) noCertificate(n *node, leaf object.ID) *obstacle {
	unmet := &obstacle{
		waitsFor: "every verifier of trust " + s.Name + " to accept " + leaf.String(),
		lastSeen: "it has no earlier certificate to start with",
		// A group does not roll while a member is missing.
		stuck: n.isMember() && s.Status.Stage == status.Distribute,
	}
	if unmet.stuck {
		unmet.lastSeen += ", and its group cannot roll without it: take it out of git until the rotation has ended"
	}
	return unmet
}

// leavesDuringRotation reports whether a workload has left a trust domain
// while it loads other certificates than its sources now hold.
func (d *decider) leavesDuringRotation(n *node, before form.Form) (differs bool, unmet *obstacle) {
	for id, keys := range n.sourcesOfLeftDomains(before) {
		source, unread := d.readSource(id)
		if unread != nil {
			return false, unread
		}
		if copies := d.Observed.AllCopies[pinScopeOf(id)]; copies.State != ViewOpen {
			return false, viewObstacle("its pinned copies to be listed", copies.View)
		}
		pinned := d.pinnedCopy(copyID(id, before.Pins[id]))
		for _, key := range keys {
			loaded, _ := certs.ParseRoots(form.Value(pinned, key)) // what does not parse is empty
			offered, _ := certs.ParseRoots(form.Value(source, key))
			if source != nil && !bytes.Equal(loaded.PEM(), offered.PEM()) {
				differs = true
			}
		}
	}
	return differs, nil
}

func (s *domainState) noRoots() *obstacle {
	return &obstacle{
		waitsFor: "the roots of trust " + s.Name,
		lastSeen: s.Bundle.String() + " has none that vouch for every certificate in use",
	}
}

// isStagedCopyLost reports whether the copy that holds a workload's roots or certificate has been deleted.
// Without approval, only the same content may then take its place.
func (d *decider) isStagedCopyLost(n *node, source object.ID, before form.Form) bool {
	pinned := copyID(source, before.Pins[source])
	for name, material := range before.Trust {
		holdsPair := source.IsSecret() && slices.Contains(material.Pairs, pinned.Name)
		isStaged := material.Roots == pinned || holdsPair
		if isStaged && d.domainStates[name] != nil && d.pinnedCopy(pinned) == nil && !d.Approved[n.step] {
			return true
		}
	}
	return false
}

// chooseTrust notes in the form what a workload's pods load for each domain, or which roots a registration trusts.
func (d *decider) chooseTrust(n *node, before form.Form, progress *stepProgress) (unmet *obstacle) {
	progress.form.Trust = map[string]form.TrustMaterial{}
	for _, role := range n.entry.Decision.Trust {
		state := d.domainStates[role.Domain]
		if state == nil {
			continue
		}
		switch {
		case !role.Inject:
			progress.form.Trust[state.Name] = state.materialFor(n, role, progress.form.Pins)
		case state.unread != nil:
			progress.form.CABundle = before.CABundle
			unmet = state.unread
		default:
			progress.form.CABundle = base64.StdEncoding.EncodeToString(state.Roots(InjectedRoots(before)).PEM())
			if progress.form.CABundle == "" {
				unmet = state.noRoots()
			}
		}
	}
	return unmet
}

// materialFor picks from a workload's pins the copies that hold the domain's roots and certificates.
func (s *domainState) materialFor(n *node, role policydata.Role, pins map[object.ID]string) form.TrustMaterial {
	var material form.TrustMaterial
	if name := pins[role.Roots]; name != "" {
		material.Roots = object.ID{Kind: role.Roots.Kind, Namespace: n.id.Namespace, Name: name}
		material.Key = s.Key
	}
	for _, leaf := range role.Leaves {
		if name := pins[leaf]; name != "" {
			material.Pairs = append(material.Pairs, name)
		}
	}
	return material
}

// cutOffPod returns an outdated pod whose certificate no verifier accepts, or nil.
// Its StatefulSet would keep that pod until the new pods are ready, and they cannot be ready without it.
func (d *decider) cutOffPod(n *node, live *Live) *Target {
	revision := object.String(live.Content, "status", "updateRevision")
	if revision == "" || len(n.entry.Decision.Trust) == 0 || !isObserved(live) {
		return nil
	}
	for _, content := range d.Observed.Pods[n.pods].Objects {
		pod := pods.Pod(content)
		isOutdated := pod.BelongsTo(n.id) && !pod.Terminating() && pod.Label(pods.RevisionLabel) != revision
		if isOutdated && d.isCutOff(n, pod) {
			return new(NewLive(content).Target())
		}
	}
	return nil
}
