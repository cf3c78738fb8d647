package plan

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// spreadProtection protects the objects through which the platform's data could be lost:
// the StatefulSet of its claims, a password that unlocks it, and its Namespace or CRD.
// The steps prune, scale, password and recreate of a protected object need an administrator's approval, or the
// platform's own `prune: true`.
func (r *Record) spreadProtection() {
	data := map[object.ID]bool{}
	for id, entry := range r.Entries {
		content := entry.Decision.Object.Content
		if r.hasPlatformsClaims(id, content) {
			r.protect(id)
		}
		if r.Entries[id].Decision.Protection == policydata.Protected {
			data[id] = true
			for _, claim := range pods.Claims(content) {
				data[claim] = true
			}
		}
	}
	if len(data) == 0 && len(r.Accepted.Settings.PlatformData) == 0 {
		return
	}
	isData := func(id object.ID) bool {
		if data[id] {
			return true
		}
		return id.Group == "" && r.isPlatformsData(id, nil)
	}
	for id, entry := range r.Entries {
		if slices.ContainsFunc(entry.Decision.Unlocks, isData) || containsAny(entry.Decision.Object, data) {
			r.protect(id)
		}
	}
}

// protect marks an object as protected, unless the platform's policy has set its protection itself.
func (r *Record) protect(id object.ID) {
	if entry := *r.Entries[id]; entry.Decision.Protection == "" {
		entry.Decision = entry.Decision.WithProtection(policydata.Protected)
		r.Entries[id] = &entry
	}
}

// hasPlatformsClaims reports whether a StatefulSet's claims are the platform's data.
// It tests the first claim of each template, with the labels that Kubernetes gives that claim.
func (r *Record) hasPlatformsClaims(id object.ID, content map[string]any) bool {
	if len(r.Accepted.Settings.PlatformData) == 0 || kinds.Of(id).ClaimsWhenDeleted == nil {
		return false
	}
	return slices.ContainsFunc(object.List(content, "spec", "volumeClaimTemplates"), func(template any) bool {
		labels := map[string]any{}
		maps.Copy(labels, object.Map(template, "metadata", "labels"))
		maps.Copy(labels, object.Map(content, "spec", "selector", "matchLabels"))
		name := object.String(template, "metadata", "name") + "-" + pods.NameFor(id.Name, 0)
		return r.isPlatformsData(pods.ClaimID(id.Namespace, name), labels)
	})
}

// isPlatformsData reports whether the platform protects an object of the core group that git does not hold.
func (r *Record) isPlatformsData(id object.ID, labels map[string]any) bool {
	metadata := map[string]any{"namespace": id.Namespace, "name": id.Name, "labels": labels}
	content := map[string]any{"apiVersion": "v1", "kind": id.Kind, "metadata": metadata}
	return slices.ContainsFunc(r.Accepted.Settings.PlatformData, func(match object.Pattern) bool {
		return match.Matches(content)
	})
}

// containsAny reports whether an object is the Namespace or the CRD of one of the others.
func containsAny(container object.Object, others map[object.ID]bool) bool {
	kind := kinds.Of(container.ID())
	if !kind.IsContainer() {
		return false
	}
	for other := range others {
		if kind.Role == kinds.Namespace && other.Namespace == container.ID().Name {
			return true
		}
		if defined, _ := kinds.Defined(container); kind.Role == kinds.Definition && defined == other.GroupKind() {
			return true
		}
	}
	return false
}
