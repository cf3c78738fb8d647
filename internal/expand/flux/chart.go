package flux

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Access says how a release's chart is reached.
type Access struct {
	// Namespace has the Secrets that the other fields name.
	Namespace string
	// URL is that of a chart repository or a registry, and Secrets hold its credentials and certificates.
	URL      string
	Secrets  []string
	Insecure bool
	// Git is set if the chart is in another repository than the sync's own.
	Git *v1alpha1.Git
}

// readChart reads where a HelmRelease's chart is.
func (c converter) readChart(spec field, into *Release) {
	chart, reference := spec.at("chart"), spec.at("chartRef")
	namespace := spec.reader.ID().Namespace
	switch {
	case chart.present() == reference.present():
		chart.markHandled()
		reference.markHandled()
		spec.note(Held, "set either chart or chartRef")
	case chart.present():
		c.readChartSpec(chart.at("spec"), namespace, into)
	default:
		c.readChartRef(reference, namespace, into)
	}
}

// sourceOf returns the id that a reference names. It is zero if the kind is none of those allowed.
func sourceOf(reference field, namespace string, allowed ...string) object.ID {
	reference.at("apiVersion") // marks the field as known
	id := object.ID{
		Group:     sourceGroup,
		Kind:      reference.at("kind").requiredText(),
		Namespace: cmp.Or(reference.at("namespace").text(), namespace),
		Name:      reference.at("name").requiredText(),
	}
	if id.Kind != "" && !slices.Contains(allowed, id.Kind) {
		reference.at("kind").note(Held, "a chart is read from one of %s", strings.Join(allowed, ", "))
	}
	if id.Name == "" || !slices.Contains(allowed, id.Kind) {
		return object.ID{}
	}
	return id
}

// openSource returns the spec of a source that only charts are read from. The caller must call noteUnknown on it.
func (c converter) openSource(id object.ID, into *Release) field {
	r := c.repositories[id].objectReader
	skipEnvelope(r)
	r.noteListed()
	spec := r.root().at("spec")
	if suspend := spec.at("suspend"); suspend.boolean() {
		suspend.note(Dropped, "Flux would keep the chart that it last fetched, so the releases of this source are suspended")
		into.IsSuspended = true
	}
	return spec
}

func (c converter) readChartRef(reference field, namespace string, into *Release) {
	id := sourceOf(reference, namespace, OCIRepository.Kind, helmChart.Kind, externalArtifact.Kind)
	switch id.GroupKind() {
	case helmChart:
		spec := c.openSource(id, into)
		c.readChartSpec(spec, id.Namespace, into)
		spec.noteUnknown()
	case OCIRepository:
		spec := c.openSource(id, into)
		into.Access = readAccess(spec, id.Namespace)
		ref := readOCIRef(spec.at("ref"))
		chart := renderdata.ChartReference{Version: cmp.Or(ref.Digest, ref.Semver, ref.Tag), IsTag: ref.Tag != ""}
		chart.Repository, chart.Name = path.Split(strings.TrimSuffix(into.Access.URL, "/"))
		if filter := spec.at("ref").at("semverFilter").text(); ref.Semver != "" {
			chart.Filter = filter
		}
		into.Request.Chart = chart
		spec.noteUnknown()
	case externalArtifact:
		repository, folder, isCopy := c.resolveArtifact(id.Namespace, id.Name, ".")
		if !isCopy {
			reference.note(Held, "its ArtifactGenerator does more than copy a GitRepository's folder")
			return
		}
		into.Request.Folder = v1alpha1.CleanPath(folder)
		c.readGitAccess(reference, repository, into)
	}
}

// readChartSpec reads the spec of a HelmChart, or of a HelmRelease's template for one.
func (c converter) readChartSpec(spec field, namespace string, into *Release) {
	name, version := spec.at("chart").requiredText(), spec.at("version").text()
	into.Request.ValuesFiles = spec.at("valuesFiles").texts()
	if file := spec.at("valuesFile").text(); file != "" { // the beta APIs had it
		into.Request.ValuesFiles = slices.Insert(into.Request.ValuesFiles, 0, file)
	}
	into.Request.IgnoreMissingValuesFiles = spec.at("ignoreMissingValuesFiles").boolean()

	reference := spec.at("sourceRef")
	id := sourceOf(reference, namespace, helmRepository.Kind, GitRepository.Kind)
	switch id.GroupKind() {
	case helmRepository:
		source := c.openSource(id, into)
		source.at("type").oneOf("default", "oci") // the URL says the same
		into.Access = readAccess(source, id.Namespace)
		into.Request.Chart = renderdata.ChartReference{Repository: into.Access.URL, Name: name, Version: version}
		source.noteUnknown()
	case GitRepository:
		into.Request.Folder = v1alpha1.CleanPath(name)
		for i, file := range into.Request.ValuesFiles {
			into.Request.ValuesFiles[i] = v1alpha1.CleanPath(file)
		}
		c.readGitAccess(reference, id, into)
	}
}

func readAccess(spec field, namespace string) Access {
	access := Access{Namespace: namespace, URL: spec.at("url").requiredText()}
	// In Flux the field only lets a registry speak plain HTTP.
	access.Insecure = spec.at("insecure").boolean() && strings.HasPrefix(access.URL, "oci://")
	for _, key := range []string{"secretRef", "certSecretRef"} {
		if secret := spec.at(key).localReference(); secret != nil {
			access.Secrets = append(access.Secrets, secret.Name)
		}
	}
	return access
}

func (c converter) readGitAccess(reference field, id object.ID, into *Release) {
	declared := c.repositories[id]
	switch {
	case c.parent.reads(id, declared):
		if declared != nil {
			c.parent.checkOwnSource(declared)
		}
	case declared == nil:
		reference.note(Held, "git does not declare %s, and this folder is not from the root's repository", shortName(id))
	default:
		declared.readOnce()
		into.Access = Access{Namespace: id.Namespace, Git: declared.git}
	}
}
