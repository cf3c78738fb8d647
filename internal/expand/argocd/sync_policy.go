package argocd

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/handling"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// readSyncPolicy sets when the Sync applies, and what it may delete.
func (c *Child) readSyncPolicy() {
	spec, automated := &c.Sync.Spec, c.spec.SyncPolicy.Automated
	isAutomated := automated != nil && ptr.Deref(automated.Enabled, true)
	if !isAutomated {
		spec.Approval = v1alpha1.Manual
	}
	spec.Prune = new(isAutomated && automated.Prune)
	if isAutomated && !ptr.Deref(automated.SelfHeal, true) {
		spec.Ignore = append(spec.Ignore, v1alpha1.IgnoreRule{Paths: []string{""}})
	}

	spec.DeletionPolicy = v1alpha1.Orphan
	for _, finalizer := range object.Strings(c.application.Content, "metadata", "finalizers") {
		if name, _, _ := strings.Cut(finalizer, "/"); name == kinds.ArgoCD().CascadeFinalizer {
			spec.DeletionPolicy = v1alpha1.Delete
		}
	}
	spec.Suspend, _ = strconv.ParseBool(c.Sync.Annotations[kinds.ArgoCD().PauseAnnotation]) // Argo CD ignores the error too
	c.readSyncOptions()
}

func (c *Child) readSyncOptions() {
	spec, policy := &c.Sync.Spec, c.spec.SyncPolicy
	has := func(option string) bool { return slices.Contains(policy.SyncOptions, option) }
	if has("CreateNamespace=true") && spec.Application.DefaultNamespace != "" {
		spec.Application.CreateNamespace = true
		spec.Application.NamespaceMetadata = policy.ManagedNamespaceMetadata
	}
	spec.Application.RespectIgnoreDifferences = has("RespectIgnoreDifferences=true")
	spec.Force = has("Replace=true") && has("Force=true")
	// Argo CD takes only one spelling. Whoever wrote another still meant to keep the objects.
	protects := func(option string) bool {
		return slices.ContainsFunc(policy.SyncOptions, func(written string) bool { return strings.EqualFold(written, option) })
	}
	if protects("Prune=false") {
		spec.Prune = new(false)
	}
	if protects("Delete=false") {
		spec.DeletionPolicy = v1alpha1.Orphan
	}
	if protects("Prune=confirm") || protects("Delete=confirm") {
		marked := map[string]any{}
		kinds.SetMark(marked, kinds.HoldPrune)
		spec.CommonMetadata = &v1alpha1.CommonMetadata{Annotations: object.StringMap(marked, "metadata", "annotations")}
	}

	known := slices.Concat(
		[]string{"CreateNamespace", "RespectIgnoreDifferences", "Replace", "Force", "Prune", "Delete"},
		kinds.ArgoCD().NeedlessOptions,
	)
	for i, option := range policy.SyncOptions {
		name, value, _ := strings.Cut(option, "=")
		isProtection := slices.ContainsFunc([]string{"Prune", "Delete"}, func(each string) bool { return strings.EqualFold(each, name) })
		if isProtection && (strings.EqualFold(value, "false") || strings.EqualFold(value, "confirm")) {
			continue
		}
		isKnownValue := value == "true" || value == "false" || (value != "" && slices.Contains(kinds.ArgoCD().NeedlessOptions, name))
		if !slices.Contains(known, name) || !isKnownValue {
			c.warn(specField("syncPolicy", "syncOptions", strconv.Itoa(i)), "%q is no known option, and has no effect", option)
		}
	}
}

func (c *Child) readIgnoreDifferences() {
	for i, written := range c.spec.IgnoreDifferences {
		at := specField("ignoreDifferences", strconv.Itoa(i))
		rule := v1alpha1.IgnoreRule{
			JQPaths: written.JQPathExpressions,
			Target: &v1alpha1.Selector{
				Group:     globAsRegexp(written.Group),
				Kind:      globAsRegexp(written.Kind),
				Namespace: regexp.QuoteMeta(written.Namespace),
				Name:      regexp.QuoteMeta(written.Name),
			},
		}
		for _, pointer := range written.JSONPointers {
			rule.Paths = append(rule.Paths, pointer)
			// Argo CD compares a Secret as the server stores it.
			if rest, isData := strings.CutPrefix(pointer, "/data"); isData && written.Kind == "Secret" {
				rule.Paths = append(rule.Paths, "/stringData"+rest)
			}
		}
		if len(written.ManagedFieldsManagers) > 0 {
			c.warn(at.with("managedFieldsManagers"),
				"a field that git sets is repaired, whoever has changed it; name such a field in jsonPointers")
		}
		if err := handling.Validate(v1alpha1.Handling{Ignore: []v1alpha1.IgnoreRule{rule}}); err != nil {
			_, problem, _ := strings.Cut(err.Error(), ": ") // the note has the field's name
			c.fail(at, "%s", problem)
		} else if len(rule.Paths)+len(rule.JQPaths) > 0 {
			c.Sync.Spec.Ignore = append(c.Sync.Spec.Ignore, rule)
		}
	}
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// globAsRegexp never returns "", which a selector takes for any text. To Argo CD the empty group is Kubernetes' own.
func globAsRegexp(pattern string) string {
	return cmp.Or(wildcards.Replace(regexp.QuoteMeta(pattern)), "^$")
}
