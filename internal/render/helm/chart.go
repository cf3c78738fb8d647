// Package helm renders a Helm chart as `helm template` does, with neither network nor disk.
// A chart's files or archive go in, with its values. The manifests come out, along with further renderings if the chart
// uses random values or the clock.
package helm

import (
	"cmp"
	"fmt"
	"io/fs"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Fetch returns the archive of a chart.
type Fetch func(renderdata.ChartReference) (archive []byte, err error)

// Request says what to render.
type Request struct {
	// Files is the repository, and Dir is the chart's folder in it. Files must follow the links that stay inside the
	// repository.
	Files fs.FS
	Dir   string
	// Archive is the chart if Files is nil. It must hold its dependencies.
	Archive []byte
	// Release defaults to the chart's name, and Namespace to "default".
	Release, Namespace string
	// Values are merged in order, like repeated -f flags.
	Values                 []map[string]any
	Capabilities           Capabilities
	IncludeCRDs, SkipHooks bool
	// ValuesFromChart fills some layers of Values with files of the chart. Parameters come after all layers.
	ValuesFromChart []ChartValues
	Parameters      []Parameter
	// ValuesFiles are the paths in the repository from which Values were read.
	ValuesFiles []string
	// Fetch gets the dependencies that charts/ lacks. Render wraps its errors.
	Fetch Fetch

	// Defaults, or else the archive's files that DefaultFiles names, replace the chart's own values.yaml.
	Defaults      []map[string]any
	DefaultFiles  []string
	IgnoreMissing bool
	SkipSchemas   bool

	// State returns what the templates see of their release. input digests the chart and its values.
	// If it is nil, they see a first install.
	State func(release, input string) (renderdata.ReleaseState, error)
	// Lookup returns an object or a list, or nil if there is none. If it is nil, `lookup` finds nothing.
	Lookup func(renderdata.Lookup) (map[string]any, error)
}

// Manifest is one YAML document.
type Manifest struct {
	// File is the template's path within the chart. A dependency is at charts/ALIAS, wherever it came from.
	File string
	Text []byte
	// IsInCRDFolder marks a document of crds/.
	IsInCRDFolder bool
}

// Rendering is a chart's output.
type Rendering struct {
	Release   string
	Manifests []Manifest
	// Variants is nil if the output is the same every time. Otherwise it holds one or two more renderings, aligned with
	// Manifests. Whatever is random or depends on the clock differs in at least one of them.
	Variants [][]Manifest
	// RandomValues holds the random strings of the first rendering, followed by those of each variant.
	RandomValues [][]string
	// Steady is set with Variants, unless the chart refuses it. It is a rendering in which chance and the clock give
	// constants, so it changes only with the chart's other inputs.
	Steady []Manifest
	// State is what the templates saw. Its Missing holds every object that `lookup` did not find.
	State renderdata.ReleaseState
	// LooksUp says that a template called `lookup`.
	LooksUp bool
	// Found are the objects that `lookup` found by name.
	Found []object.ID
	// BlankFiles and NonBlankFiles list the chart's files by their paths in the repository.
	BlankFiles, NonBlankFiles []string
}

// Error is a problem in the chart or its values. It quotes no value, unless the chart's `fail` or `required` does.
type Error struct {
	// File is a path within the chart, or empty. Line is 0 if unknown.
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

func errorf(file, format string, args ...any) *Error {
	return &Error{File: file, Message: fmt.Sprintf(format, args...)}
}

// Render returns what `helm template --skip-tests` prints. Its error is an *Error, unless it wraps an error of Fetch,
// State or Lookup.
func Render(request Request) (rendering Rendering, err error) {
	defer func() {
		if recover() != nil { // the panic's message may quote a value
			rendering, err = Rendering{}, errorf("", "Helm crashed on this chart")
		}
	}()
	unmute := muteHelm()
	defer unmute()
	r, err := prepareRelease(request)
	if err != nil {
		return Rendering{}, err
	}
	first := newRandomSource(nil, 0)
	manifests, err := r.render(first.functions())
	if err != nil {
		return Rendering{}, err
	}
	rendering = Rendering{
		Release:       r.options.Name,
		Manifests:     manifests,
		RandomValues:  [][]string{first.generated},
		BlankFiles:    r.blankFiles,
		NonBlankFiles: r.nonBlankFiles,
	}
	if err := r.renderVariants(&rendering, first); err != nil {
		return Rendering{}, err
	}
	rendering.State, rendering.LooksUp = r.state, r.lookups.wasCalled
	rendering.State.Missing, rendering.Found = r.lookups.missing, r.lookups.found
	return rendering, nil
}

// release is a chart with its values, ready to be rendered any number of times.
type release struct {
	chart                     *helmchart.Chart
	values                    map[string]any
	options                   common.ReleaseOptions
	state                     renderdata.ReleaseState
	lookups                   *lookups
	capabilities              *common.Capabilities
	includeCRDs, skipHooks    bool
	blankFiles, nonBlankFiles []string
}

// prepareRelease loads the chart, merges its values, and checks both.
func prepareRelease(request Request) (*release, error) {
	l := &chartLoader{Request: request}
	c, err := l.load()
	if err != nil {
		return nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, errorf(chartFile, "a library chart cannot be rendered by itself")
	}
	r := &release{
		chart:         c,
		blankFiles:    l.blankFiles,
		nonBlankFiles: l.nonBlankFiles,
		includeCRDs:   request.IncludeCRDs,
		skipHooks:     request.SkipHooks,
		options: common.ReleaseOptions{
			Name:      cmp.Or(request.Release, c.Name()),
			Namespace: cmp.Or(request.Namespace, "default"),
		},
	}
	if chartutil.ValidateReleaseName(r.options.Name) != nil {
		return nil, errorf("", "the release's name %q is not a lower-case DNS name of at most 53 characters",
			r.options.Name)
	}
	r.capabilities, err = request.Capabilities.forHelm()
	if err != nil {
		return nil, err
	}
	want := c.Metadata.KubeVersion
	have := r.capabilities.KubeVersion
	if want != "" && !chartutil.IsCompatibleRange(want, have.String()) {
		return nil, errorf(chartFile, "the chart needs Kubernetes %s, and is rendered for %s", want, have.Version)
	}
	r.values, err = userValues(c, request)
	if err != nil {
		return nil, err
	}
	if err := replaceDefaults(c, request); err != nil {
		return nil, err
	}
	if err := r.setState(request); err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, r.values); err != nil {
		return nil, valuesError(err)
	}
	scope, err := r.templateData()
	if err != nil || request.SkipSchemas {
		return r, err
	}
	return r, checkSchemas(c, scope["Values"].(common.Values))
}
