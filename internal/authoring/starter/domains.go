package starter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

const (
	bundleKey  = "ca.crt"
	domainCost = "Declaring a trust domain costs one roll of its workloads, which is ordered for those in a group. " +
		"Rotate only once that commit is Ready."
)

// authority is a certificate authority: the ConfigMaps and Secrets of one namespace that share the same roots.
type authority struct {
	// origin is the object in which the authority was first seen.
	origin object.Object
	// key is equal for the same roots or the same issuer. It is never written out.
	key string
	// rootHolders are the objects that hold the roots. A leaf may be one of them.
	rootHolders, leaves []object.ID
	roots               certs.Roots
	// issuer is nil if the certificates are in git.
	issuer *product
}

func (inv *inventory) suggestDomains() (suggestions []suggestion) {
	for _, found := range slices.Concat(inv.authoritiesInGit(), inv.issuedAuthorities()) {
		each, used := inv.suggestDomain(found)
		if used {
			suggestions = append(suggestions, each)
		}
	}
	return suggestions
}

func findOrAddAuthority(all *[]*authority, origin object.Object, key string) *authority {
	key = origin.ID().Namespace + "/" + key
	for _, a := range *all {
		if a.key == key {
			return a
		}
	}
	added := &authority{origin: origin, key: key}
	*all = append(*all, added)
	return added
}

func (inv *inventory) authoritiesInGit() (found []*authority) {
	var leavesWithoutRoots []object.Object
	for _, decision := range inv.all {
		o := decision.Object
		id := o.ID()
		isSecretOrConfigMap := id.Group == "" && (id.Kind == "Secret" || id.Kind == "ConfigMap")
		if !isSecretOrConfigMap || inv.isDeclared(id) {
			continue
		}
		isLeaf := id.IsSecret() && len(form.Value(o.Content, certs.CertificateKey)) > 0
		bundle := form.Value(o.Content, bundleKey)
		if len(bundle) == 0 {
			if isLeaf {
				leavesWithoutRoots = append(leavesWithoutRoots, o)
			}
			continue
		}
		roots, err := certs.ParseRoots(bundle)
		if err == nil {
			bundle = roots.PEM()
		}
		a := findOrAddAuthority(&found, o, string(bundle))
		a.roots = roots
		a.rootHolders = append(a.rootHolders, id)
		if isLeaf {
			a.leaves = append(a.leaves, id)
		}
	}
	for _, leaf := range leavesWithoutRoots {
		chain, err := certs.ParseChain(form.Value(leaf.Content, certs.CertificateKey))
		if err != nil {
			continue
		}
		i := slices.IndexFunc(found, func(a *authority) bool {
			return a.origin.ID().Namespace == leaf.ID().Namespace && chain.EverChainsTo(a.roots)
		})
		if i >= 0 {
			found[i].leaves = append(found[i].leaves, leaf.ID())
		}
	}
	return found
}

// issuedAuthorities returns the authorities whose Secrets a known issuer writes, such as cert-manager.
func (inv *inventory) issuedAuthorities() (found []*authority) {
	issuers := loadCatalog().issuers
	for _, decision := range inv.all {
		o := decision.Object
		for i, issuer := range issuers {
			if !matchesIfSet(issuer.match, o.Content) || matchesIfSet(issuer.unless, o.Content) {
				continue
			}
			secret := object.ID{Kind: "Secret", Namespace: o.ID().Namespace, Name: textAt(issuer.secret, o)}
			inGit := len(form.Value(inv.byID[secret].Content, bundleKey)) > 0
			if secret.Name == "" || inGit || inv.isDeclared(secret) {
				continue
			}
			a := findOrAddAuthority(&found, o, issuer.title+"/"+textAt(issuer.issuer, o))
			a.issuer = &issuers[i]
			a.rootHolders = append(a.rootHolders, secret)
			a.leaves = append(a.leaves, secret)
		}
	}
	return found
}

func textAt(path object.Path, o object.Object) string {
	return strings.Join(object.Strings(path.Values(o.Content)), "")
}

// isDeclared reports whether an object is already the bundle or a leaf of a trust domain.
func (inv *inventory) isDeclared(id object.ID) bool {
	return slices.ContainsFunc(inv.settings.Trust, func(d policydata.Domain) bool {
		return d.Bundle == id || slices.Contains(d.Leaves, id)
	})
}

// readers returns the workloads that read any of the sources.
func (inv *inventory) readers(sources ...object.ID) (ids []object.ID) {
	for _, source := range sources {
		ids = append(ids, inv.readBy[source]...)
	}
	slices.SortFunc(ids, object.ID.Compare)
	return slices.Compact(ids)
}

// suggestDomain suggests a trust domain for an authority.
// It reports false if no workload presents any of the leaves, as with the certificate of an Ingress.
// The domain is active only if its certificates are in git, one object holds the roots, and no caBundle needs them.
func (inv *inventory) suggestDomain(a *authority) (suggestion, bool) {
	isUnread := func(id object.ID) bool { return len(inv.readBy[id]) == 0 }
	leaves := slices.DeleteFunc(slices.Clone(a.leaves), isUnread)
	if len(leaves) == 0 {
		return suggestion{}, false
	}
	rootHolders := slices.DeleteFunc(slices.Clone(a.rootHolders), isUnread)
	if len(rootHolders) == 0 {
		rootHolders = a.rootHolders
	}
	bundle := chooseBundle(rootHolders, a.leaves)
	if slices.Contains(a.leaves, bundle) && !slices.Contains(leaves, bundle) {
		leaves = append(leaves, bundle)
	}
	var items []string
	for _, leaf := range leaves {
		items = append(items, inv.formatIdentity(leaf, a.origin.ID()))
	}
	body := fmt.Sprintf("bundle: %s\nleaves: %s\n", inv.formatIdentity(bundle, a.origin.ID()), formatList(items))
	// A workload that gets the roots only from its own leaf is not a verifier unless it is listed as one.
	if verifiers := inv.readers(rootHolders...); len(verifiers) > len(inv.readers(bundle)) {
		body += "verifiers: " + inv.formatMatches(verifiers) + "\n"
	}
	inject := inv.registrationsToInject(inv.readers(leaves...))
	if len(inject) > 0 {
		body += "inject: " + inv.formatMatches(inject) + "\n"
	}

	stem := bundle.Name
	if parts := generatedName.FindStringSubmatch(stem); parts != nil {
		stem = parts[1]
	}
	name := inv.reserveName("trust", stem)
	source := "git"
	advice := ""
	if a.issuer != nil {
		source = a.issuer.title
		advice = a.issuer.advice + " "
	}
	return suggestion{
		Finding: Finding{
			What:   fmt.Sprintf("trust domain %q: certificates from %s", name, source),
			Active: a.issuer == nil && len(rootHolders) == 1 && len(inject) == 0,
		},
		comment: fmt.Sprintf("Certificates from %s, in %s. "+
			"In a trust domain a new root reaches the pods in stages, so that none is cut off. %s%s",
			source, a.origin.Position.File, advice, domainCost),
		code:  fmt.Sprintf("trust: %s: {\n%s}", formatLabel(name), body),
		users: inv.readers(append(leaves, bundle)...),
	}, true
}

// chooseBundle prefers an object that holds the roots and is not a leaf.
func chooseBundle(rootHolders, leaves []object.ID) object.ID {
	for _, id := range rootHolders {
		if !slices.Contains(leaves, id) {
			return id
		}
	}
	return rootHolders[0]
}

// registrationsToInject returns the registrations that the workloads serve, and whose caBundle nobody else manages.
func (inv *inventory) registrationsToInject(workloads []object.ID) (ids []object.ID) {
	isAmongWorkloads := func(backend policydata.Decision) bool { return slices.Contains(workloads, backend.Object.ID()) }
	for _, decision := range inv.all {
		o := decision.Object
		skipsVerification := object.Field(o.Content, "spec", "insecureSkipTLSVerify") == true
		if hasManagedCABundle(decision) || skipsVerification {
			continue
		}
		if slices.ContainsFunc(inv.backends(o), isAmongWorkloads) {
			ids = append(ids, o.ID())
		}
	}
	return ids
}

func hasManagedCABundle(decision policydata.Decision) bool {
	if len(decision.Ignore) > 0 || len(decision.Trust) > 0 {
		return true
	}
	return slices.ContainsFunc(loadCatalog().injected, func(p object.Pattern) bool {
		return p.Matches(decision.Object.Content)
	})
}
