package flux

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

// Release is a HelmRelease, as far as git tells.
type Release struct {
	// Request lacks its ValuesFrom, which ValuesFrom here names.
	Request    renderdata.ChartRelease
	ValuesFrom []ValuesReference
	Options    renderdata.ReleaseOptions
	Access     Access
	// IsSuspended is also set if the chart's source is suspended.
	IsSuspended bool
	Findings
}

// ValuesReference is one entry of valuesFrom.
type ValuesReference struct {
	Object                object.ID
	Key, TargetPath       string
	IsOptional, IsLiteral bool
}

// ReadRelease reads a HelmRelease and its sources.
func (p *Parent) ReadRelease(input Input, sources Sources) Release {
	r := newObjectReader(input)
	c := p.newConverter(input.Object, sources)
	skipEnvelope(r)
	r.noteListed()
	spec := r.root().at("spec")

	found := Release{
		Request:     readNames(spec, input.Object),
		ValuesFrom:  readValuesFrom(spec.at("valuesFrom"), input.ID().Namespace),
		IsSuspended: spec.at("suspend").boolean(),
	}
	found.Options = p.readOptions(spec, input.Object)
	found.Options.StorageNamespace = found.Request.StorageNamespace
	readActions(spec, &found)
	c.readChart(spec, &found)

	found.Request.Inline = readInline(spec)
	found.Request.PublicInline = found.Request.Inline
	if len(input.SecretFields) > 0 {
		public := object.Object{Content: input.ReplaceSecretFields(func(any) any { return nil })}
		found.Request.PublicInline = readInline(newObjectReader(Input{Object: public}).root().at("spec"))
	}
	r.root().noteUnknown()
	found.Findings = c.findings(r)
	return found
}

// skipEnvelope marks everything in an object but its spec as known.
func skipEnvelope(r *objectReader) {
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		r.root().at(key).markHandled()
	}
}

func readNames(spec field, o object.Object) renderdata.ChartRelease {
	id := o.ID()
	target := spec.at("targetNamespace").text()
	name := id.Name
	if target != "" {
		name = target + "-" + name
	}
	return renderdata.ChartRelease{
		Position:         o.Position,
		Name:             object.ShortenName(cmp.Or(spec.at("releaseName").text(), name), maxReleaseName),
		Namespace:        TargetNamespace(o),
		StorageNamespace: cmp.Or(spec.at("storageNamespace").text(), id.Namespace),
	}
}

// TargetNamespace returns the namespace of a HelmRelease's objects.
func TargetNamespace(o object.Object) string {
	return cmp.Or(object.String(o.Content, "spec", "targetNamespace"), o.ID().Namespace)
}

func readValuesFrom(list field, namespace string) (references []ValuesReference) {
	for _, item := range list.items() {
		item.at("kind").requiredText()
		references = append(references, ValuesReference{
			Object: object.ID{
				Kind:      item.at("kind").oneOf("ConfigMap", "Secret"),
				Namespace: namespace,
				Name:      item.at("name").requiredText(),
			},
			Key:        cmp.Or(item.at("valuesKey").text(), "values.yaml"),
			TargetPath: item.at("targetPath").text(),
			IsOptional: item.at("optional").boolean(),
			IsLiteral:  item.at("literal").boolean(),
		})
	}
	return references
}

func (p *Parent) readOptions(spec field, o object.Object) renderdata.ReleaseOptions {
	id := o.ID()
	options := renderdata.ReleaseOptions{Wrapper: id, KeepsObjects: kinds.Marked(o.Content, kinds.NeverPrune)}
	if account := spec.at("serviceAccountName"); account.text() != "" {
		options.ServiceAccount = object.Owner{Namespace: id.Namespace, Name: account.text()}
		if !p.MayActAs(options.ServiceAccount) {
			account.note(Held, "the sync acts as %s/%s, and may not take another's rights", p.Sync.Namespace, p.ServiceAccount)
		}
	}
	for _, item := range spec.at("dependsOn").items() {
		namespace := cmp.Or(item.at("namespace").text(), id.Namespace)
		options.DependsOn = append(options.DependsOn, idOf(HelmRelease, namespace, item.at("name").requiredText()))
		item.at("readyExpr").noteUnsupported(Held, "a sync waits only until the other's objects have been healthy")
	}

	drift := spec.at("driftDetection")
	options.Handling.Ignore = readIgnoreRules(drift.at("ignore"))
	if mode := drift.at("mode").oneOf("enabled", "warn", "disabled"); mode == "warn" || mode == "disabled" {
		options.Handling.Ignore = []v1alpha1.IgnoreRule{{Paths: []string{""}}}
	}
	options.Handling.HealthCheckExprs = readHealthExpressions(spec.at("healthCheckExprs"))
	return options
}

// readActions reads the fields install, upgrade and uninstall.
func readActions(spec field, into *Release) {
	install, upgrade := spec.at("install"), spec.at("upgrade")
	for _, action := range []struct {
		field field
		event release.Event
	}{{install, release.Install}, {upgrade, release.Upgrade}, {spec.at("uninstall"), release.Delete}} {
		if action.field.at("disableHooks").boolean() {
			into.Options.SkippedEvents = append(into.Options.SkippedEvents, string(action.event))
		}
	}
	// One render and one order serve both actions.
	onEither := func(key string) bool {
		onInstall, onUpgrade := install.at(key).boolean(), upgrade.at(key).boolean()
		return onInstall || onUpgrade
	}
	into.Options.RemediateAfter = readRemediation(spec)
	into.Options.SkipsWait = onEither("disableWait")
	into.Request.SkipSchemas = onEither("disableSchemaValidation")
	into.Request.CreateNamespace = install.at("createNamespace").boolean()
	into.Request.SparesHooks = spec.at("postRenderStrategy").oneOf("nohooks", "combined", "separate") == "nohooks"

	const skip, create, replace = "Skip", "Create", "CreateReplace"
	onInstall := cmp.Or(install.at("crds").oneOf(skip, create, replace), create)
	onUpgrade := cmp.Or(upgrade.at("crds").oneOf(skip, create, replace), skip)
	if install.at("skipCRDs").boolean() {
		onInstall = skip
	}
	switch {
	case onUpgrade == replace:
		into.Request.CRDs = renderdata.UpdateCRDs
	case onInstall == skip && onUpgrade == skip:
		into.Request.CRDs = renderdata.SkipCRDs
	}
}

// readRemediation returns how long an upgrade may take before it goes back, or zero if Flux would leave it failed.
// The retries are needless: a failed step is tried again until then.
func readRemediation(spec field) time.Duration {
	const defaultTimeout = 5 * time.Minute
	upgrade := spec.at("upgrade")
	remediation := upgrade.at("remediation").markHandled()
	retries, _ := object.Int(remediation.value, "retries")
	goesBack := retries != 0
	if last := remediation.at("remediateLastFailure"); last.present() && retries >= 0 {
		goesBack = last.boolean()
	}
	if !goesBack {
		return 0
	}
	if strategy := remediation.at("strategy"); strategy.oneOf("rollback", "uninstall") == "uninstall" {
		strategy.note(Dropped, "a failed upgrade goes back, and is not uninstalled")
	}
	for _, timeout := range []field{upgrade.at("timeout"), spec.at("timeout")} {
		if !timeout.present() {
			continue
		}
		parsed, err := time.ParseDuration(timeout.text())
		if err != nil || parsed <= 0 {
			timeout.note(Held, "it must be a duration such as 5m; correct it")
		}
		return parsed
	}
	return defaultTimeout
}

// readInline returns the JSON form of a renderdata.InlineSettings.
func readInline(spec field) string {
	inline := renderdata.InlineSettings{
		Values:         valueOf[map[string]any](spec.at("values").markHandled(), "a map"),
		CommonMetadata: readCommonMetadata(spec.at("commonMetadata")),
	}
	for _, item := range spec.at("postRenderers").items() {
		var renderer renderdata.PostRenderer
		renderer.Kustomize.Patches = readPatches(item.at("kustomize"))
		renderer.Kustomize.Images = readImages(item.at("kustomize").at("images"))
		inline.PostRenderers = append(inline.PostRenderers, renderer)
	}
	text, _ := json.Marshal(inline) // it holds only JSON's values
	return string(text)
}
