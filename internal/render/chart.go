package render

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// chartManifest is one manifest of a chart's output.
type chartManifest struct {
	node *yaml.Node
	origin
	isInCRDFolder bool
}

func (r *renderer) renderChart(dir string) {
	var problems object.Problems
	request := helm.Request{Files: r.files, Dir: dir, Namespace: r.TargetNamespace, IncludeCRDs: true}
	position := object.Position{File: path.Join(dir, "Chart.yaml")}
	if dir == r.root && r.Helm != nil && !r.applyHelmSettings(&request) {
		return
	}
	for _, each := range r.inflateChart(request, position, &problems) {
		r.add(object.Map(document.Value(each.node)), each.origin)
	}
	r.fail(problems...)
}

// inflateChart returns a chart's manifests for the current variant. position is where the chart is referred to.
func (r *renderer) inflateChart(request helm.Request, position object.Position, problems *object.Problems) []chartManifest {
	chart := chartLocation{dir: request.Dir, isArchive: request.Archive != nil, position: position}
	chart.isOfWrapper = r.Release != nil
	defaults, valuesProblems := r.decryptedDefaults(request)
	if len(valuesProblems) > 0 {
		*problems = append(*problems, valuesProblems...)
		return nil
	}
	request.Values = slices.Concat(defaults, request.Values)
	rendering, err := r.renderChartCached(request, position)
	if err != nil {
		*problems = append(*problems, chart.problemFromError(err))
		return nil
	}
	r.recordChartFiles(request.Dir, rendering)
	r.volatile = r.volatile || len(rendering.Variants) > 0

	manifests := r.chooseVariant(rendering)
	release := r.registerRelease(renderdata.Release{
		Name:      cmp.Or(request.Namespace, "default") + "/" + rendering.Release,
		Namespace: request.Namespace,
		Position:  position,
		States:    []renderdata.ReleaseState{rendering.State},
		LooksUp:   rendering.LooksUp,
		Found:     rendering.Found,
	})
	var all []chartManifest
	for _, manifest := range manifests {
		at := chart.problem(manifest.File, 0, "").Position
		nodes, parseProblems := parseChartOutput(at.File, manifest.Text)
		for _, problem := range parseProblems {
			message := fmt.Sprintf("line %d of its output: %s", problem.Position.Line, problem.Message)
			*problems = append(*problems, chart.problem(manifest.File, 0, message))
		}
		for _, node := range nodes {
			if r.Substitutes {
				// The line numbers of the output are not those of the template.
				document.Walk(node, func(each *yaml.Node) { each.Line = at.Line })
				r.variableSites.record(at.File, node)
			}
			from := origin{func(...string) object.Position { return at }, release}
			all = append(all, chartManifest{node, from, manifest.IsInCRDFolder})
		}
	}
	return resolveNameClashes(all)
}

// chooseVariant returns the chart's manifests for the current variant, and records their random values.
func (r *renderer) chooseVariant(rendering helm.Rendering) []helm.Manifest {
	if r.variant == steadyVariant && rendering.Steady != nil {
		return rendering.Steady
	}
	r.lacksSteady = r.lacksSteady || (rendering.Steady == nil && len(rendering.Variants) > 0)
	chosen := max(0, min(r.variant, len(rendering.Variants)))
	r.randomValues = append(r.randomValues, rendering.RandomValues[chosen]...)
	return append([][]helm.Manifest{rendering.Manifests}, rendering.Variants...)[chosen]
}

// parseChartOutput returns the manifests in one document of a chart's output.
func parseChartOutput(file string, text []byte) ([]*yaml.Node, object.Problems) {
	documents, problems := document.Parse(file, text)
	// Helm lets the last of two equal keys win, and charts rely on it.
	if lenient, err := kubeyaml.YAMLToJSON(text); len(problems) > 0 && err == nil {
		documents, problems = document.Parse(file, lenient)
	}
	nodes, listProblems := flattenLists(file, documents)
	return nodes, slices.Concat(problems, listProblems)
}

// chartLocation says where the problems of a chart are reported.
type chartLocation struct {
	dir       string
	isArchive bool
	// isOfWrapper says that a HelmRelease refers to the chart.
	isOfWrapper bool
	// position is where the chart is referred to.
	position object.Position
}

// problem points at a file of the chart if the repository has that file, and otherwise at the reference to the chart.
func (c chartLocation) problem(file string, line int, message string) object.Problem {
	if file == "" {
		return object.Problem{Position: c.position, Message: message}
	}
	if c.isOfWrapper {
		position := c.position
		position.Template = object.Position{File: path.Join(c.dir, file), Line: line}.String()
		return object.Problem{Position: position, Message: message}
	}
	if !c.isArchive {
		return problemAt(path.Join(c.dir, file), line, message)
	}
	inChart := object.Position{File: file, Line: line}
	return object.Problem{Position: c.position, Message: "in the chart, at " + inChart.String() + ": " + message}
}

func (c chartLocation) problemFromError(err error) object.Problem {
	if chartErr, ok := errors.AsType[*helm.Error](err); ok {
		return c.problem(chartErr.File, chartErr.Line, chartErr.Message)
	}
	return c.problem("", 0, err.Error())
}

// chartCacheKey identifies one use of a chart. It includes the part, since each part must read the chart's files itself
// to record that it depends on them.
type chartCacheKey struct {
	part               PartKey
	position           object.Position
	namespace, release string
}

// renderedChart is a chart's output, and a digest of the values that gave it.
type renderedChart struct {
	helm.Rendering
	valuesDigest string
	// lookups holds what `lookup` has returned.
	lookups chartLookups
}

// renderChartCached runs Helm, unless the chart has already been rendered with the same values.
func (r *renderer) renderChartCached(request helm.Request, position object.Position) (helm.Rendering, error) {
	key := chartCacheKey{r.partKey, position, request.Namespace, request.Release}
	values := object.Key{}.Digest(request.Values, request.Defaults)
	known, found := r.charts[key]
	probesLookups := r.isProbe() && len(known.lookups.secretValues()) > 0
	if found && known.valuesDigest == values && !probesLookups {
		r.recordSecretLookups(known.lookups)
		return known.Rendering, nil
	}
	served, err := r.Resolver.Capabilities()
	if err != nil {
		return helm.Rendering{}, err
	}
	request.Capabilities.KubeVersion = cmp.Or(request.Capabilities.KubeVersion, served.KubeVersion)
	request.Capabilities.APIVersions = slices.Concat(served.APIVersions, request.Capabilities.APIVersions)
	request.Capabilities.FromCluster = served.FromCluster
	request.Fetch = func(reference renderdata.ChartReference) ([]byte, error) { return r.fetchChart(reference, position) }
	if found && r.isProbe() {
		request.State = func(string, string) (renderdata.ReleaseState, error) { return known.State, nil }
		request.Lookup = known.lookups.masked
		return probeChart(request, known.Rendering), nil
	}
	lookups := chartLookups{}
	// Argo CD runs `helm template`, which sees a first install and looks up nothing.
	if r.isRealPass() && r.source == nil {
		request.State = r.stateAsker(request)
		request.Lookup = lookups.asker(r.Resolver)
	}
	rendering, err := helm.Render(request)
	r.recordSecretLookups(lookups)
	if err == nil && r.isRealPass() {
		r.charts[key] = renderedChart{rendering, values, lookups}
	}
	return rendering, err
}

// fetchChart returns a chart's archive, and reports its warning at the position that refers to the chart.
func (r *renderer) fetchChart(reference renderdata.ChartReference, position object.Position) ([]byte, error) {
	chart, err := r.Resolver.Chart(reference)
	if chart.Warning != "" {
		r.warn(object.Problem{Position: position, Message: chart.Warning})
	}
	return chart.Archive, err
}

// registerRelease returns the number of a Helm release, counted from 1. Charts with the same release name and namespace
// share one release.
func (r *renderer) registerRelease(release renderdata.Release) int {
	hasSameName := func(known renderdata.Release) bool { return known.Name == release.Name }
	i := slices.IndexFunc(r.releases, hasSameName)
	if i < 0 {
		r.releases = append(r.releases, release)
		return len(r.releases)
	}
	known := &r.releases[i]
	known.LooksUp = known.LooksUp || release.LooksUp
	for _, id := range release.Found {
		if !slices.Contains(known.Found, id) {
			known.Found = append(slices.Clip(known.Found), id)
		}
	}
	for _, state := range release.States {
		hasSameInput := func(other renderdata.ReleaseState) bool { return other.Input == state.Input }
		if !slices.ContainsFunc(known.States, hasSameInput) {
			known.States = append(slices.Clip(known.States), state)
		}
	}
	return i + 1
}
