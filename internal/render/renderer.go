package render

import (
	"errors"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// renderer collects the objects, warnings and problems of one pass over a folder, or over one part of it.
type renderer struct {
	Options
	pass
	files fs.FS
	root  string
	// variant selects one output of each chart that has several. All variants share the cache in charts.
	variant int
	charts  map[chartCacheKey]renderedChart
	// randomValues are the random strings that the charts generated for this variant.
	randomValues []string
	// lacksSteady says that a chart with random values has no steady rendering.
	lacksSteady bool
	// pending, while it is not nil, collects the objects that the Sync's settings have yet to be applied to.
	pending          *[]pendingObject
	variableSites    variableSites
	releases         []renderdata.Release
	unknownVariables []string
	emptyFiles       []object.EmptyFile
	used             renderdata.Used
	// visited holds resolved paths, so that links neither loop nor render anything twice.
	visited  map[string]bool
	objects  []object.Object
	warnings []object.Problem
	problems object.Problems
	// reported keeps a problem in a shared base from being listed once for each overlay.
	reported map[object.Problem]bool

	// earlier holds the parts that are already rendered.
	earlier map[PartKey]*Part
	// parts and partOrder hold the parts that this render has used.
	parts     map[PartKey]*Part
	partOrder []*Part
	// placements maps an index in objects to the part that the object came from.
	placements map[int]partMember
	// builds counts the runs of kustomize.
	builds int
	// composed counts how often each listing has been composed.
	composed map[*listing]int

	// decrypted holds a masked copy of each decrypted file, for the probe to read.
	decrypted map[string]maskedFile
	// decryptedWithDollar are the decrypted values that variable substitution might change.
	decryptedWithDollar []string
	// escapes are the places where substitution turned $$ into $, in objects that did not ask for that.
	escapes []escape
	// sawEncryptedFile says that one of the files read was encrypted.
	sawEncryptedFile bool
	// sawLeaveEncrypted says that an unencrypted file mentioned the mark kinds.LeaveEncrypted.
	sawLeaveEncrypted bool

	// The remaining fields are set only in the renderer of a part.
	result   *Part
	partKey  PartKey
	volatile bool
	built    []*builtObject
}

func (r *renderer) hasTooManyObjects() bool { return int64(len(r.objects)) > limit.Objects.Value() }

func (r *renderer) fail(problems ...object.Problem) {
	for _, problem := range problems {
		if r.markReported(problem) {
			r.problems = append(r.problems, problem)
		}
	}
}

func (r *renderer) warn(warnings ...object.Problem) {
	for _, warning := range warnings {
		if r.markReported(warning) {
			r.warnings = append(r.warnings, warning)
		}
	}
}

// markReported records a problem, and reports whether this is its first occurrence.
func (r *renderer) markReported(problem object.Problem) bool {
	known := r.reported[problem]
	r.reported[problem] = true
	return !known
}

// origin says where an object was written. release is the number of its Helm release, or 0 for none.
type origin struct {
	locate  locator
	release int
}

// pendingObject is an object that the Sync's settings have yet to be applied to.
type pendingObject struct {
	content map[string]any
	origin
}

// add decrypts an object, fills in its variables, and keeps it if it passes the checks.
func (r *renderer) add(content map[string]any, from origin) {
	o := object.Object{Content: content, Position: from.locate()}
	hook := kinds.HookOf(content)
	nameHook(content, hook)
	id := o.ID()
	if id.Name == "" && hook.NeverRuns() {
		// Such a hook often has only a generateName. That does no harm, since the hook is never applied.
		if hook.Unknown {
			message := "this " + id.Kind + " is not applied, since " + hook.WhySkipped()
			r.warn(object.Problem{Position: o.Position, Message: message})
		}
		return
	}
	if r.pending != nil && id.Kind != "" && id.Name != "" {
		*r.pending = append(*r.pending, pendingObject{content, from})
		r.objects = append(r.objects, o)
		return
	}
	// The objects of the other passes are only inspected, so they need not be valid.
	isReal := r.isRealPass()
	if isReal && !r.decryptSecretData(o, from.locate) {
		return
	}
	if r.Substitutes && !kinds.Marked(content, kinds.Verbatim) {
		o = r.substitute(o, from.locate)
	}
	r.addCommonMetadata(o.Content)
	if problems := r.check(o.Content, from.locate); isReal && len(problems) > 0 {
		r.fail(problems...)
		return
	}
	if from.release > 0 {
		release := &r.releases[from.release-1]
		release.Objects = append(release.Objects, len(r.objects))
	}
	r.objects = append(r.objects, o)
}

// nameHook gives a hook that has only a generateName a name for the render. Each of its runs gets a name of its own.
// The phase is part of the name, since hooks of different phases may share a generateName.
func nameHook(content map[string]any, hook kinds.Hook) {
	prefix := object.String(content, "metadata", "generateName")
	if prefix != "" && len(hook.Phases) > 0 && object.String(content, "metadata", "name") == "" {
		name := strings.TrimRight(prefix, "-.") + "-" + strings.ToLower(string(hook.Phases[0]))
		object.Set(content, name, "metadata", "name")
	}
}

// addCommonMetadata adds the labels and annotations that the settings give to every object.
func (r *renderer) addCommonMetadata(content map[string]any) {
	if object.Map(content, "metadata") == nil {
		return // check reports that
	}
	if r.Force {
		kinds.SetMark(content, kinds.Recreate)
	}
	if r.CommonMetadata != nil {
		setMetadata(content, r.CommonMetadata)
	}
}

func setMetadata(content map[string]any, metadata *v1alpha1.CommonMetadata) {
	for key, value := range metadata.Labels {
		object.Set(content, value, "metadata", "labels", key)
	}
	for key, value := range metadata.Annotations {
		object.Set(content, value, "metadata", "annotations", key)
	}
}

func (r *renderer) parse(file string, data []byte) ([]*yaml.Node, object.Problems) {
	documents, problems := document.Parse(file, data)
	if len(documents) == 0 {
		r.recordEmptyUnlessCommented(file, data)
	}
	for _, root := range documents {
		if r.Substitutes {
			r.variableSites.record(file, root)
		}
	}
	return documents, problems
}

func problemAt(file string, line int, message string) object.Problem {
	return object.Problem{Position: object.Position{File: file, Line: line}, Message: message}
}

func unreadableProblem(file string, err error) object.Problem {
	return problemAt(file, 0, "cannot be read: "+errorCause(err))
}

// errorCause returns the text of an error without the operation and the path, which may be a path on this machine.
func errorCause(err error) string {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return errorCause(pathError.Err)
	}
	return err.Error()
}
