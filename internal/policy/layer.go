package policy

import (
	"io/fs"
	"slices"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

// layer is the built-in, the platform's or the repository's policy.
type layer struct {
	paths       []string
	rules       []*rule
	groups      []*group
	domains     []*domain
	windows     []window.Window
	haltOnError bool
	// unwaivable names the built-in rules that a repository may not waive.
	unwaivable []string
}

// loader builds layers, and collects the problems of all of them.
type loader struct {
	context      *cue.Context
	library      fs.FS
	schema       schema
	builtInNames []string
	problems     object.Problems
}

func (l *loader) loadLayer(name policydata.Layer, from folder) *layer {
	paths, problems := from.policyFiles()
	l.problems = append(l.problems, problems...)
	loaded := &layer{paths: paths}
	if len(paths) == 0 {
		// A repository needs no policy, but a platform folder without one must be the wrong folder.
		if name == policydata.Platform && len(problems) == 0 {
			message := `the platform's policy has no .cue file of "package policy" at its top`
			l.problems = append(l.problems, object.Problem{Message: message})
		}
		return loaded
	}
	source, err := cueload.Load(cueload.Request{Files: from.files, Paths: paths, Label: from.label, Library: l.library})
	if err != nil {
		l.problems = append(l.problems, asProblems(err)...)
		return loaded
	}
	for _, file := range source.BlankSources {
		l.problems = append(l.problems, blankFileProblem(file))
	}
	files := parsedFiles(source.Instance)
	outline, problems := buildOutline(source.Instance, l.schema)
	l.problems = append(l.problems, problems...)
	shared := &ruleContext{
		layer:        name,
		schema:       l.schema,
		builtInNames: l.builtInNames,
		outline:      outline,
		views:        viewsOf(source.Instance),
		text:         indexText(files),
	}
	forceHelperEvaluation(files)

	root := l.context.BuildInstance(source.Instance)
	if err := root.Validate(); err != nil && source.NamesSecret {
		l.problems = append(l.problems, cueload.RedactedProblems(err)...)
	} else if err != nil {
		l.problems = append(l.problems, cueload.Problems(err)...)
	}
	r := &reader{ruleContext: shared}
	r.readLayer(root, loaded)
	l.problems = append(l.problems, r.problems...)
	return loaded
}

func (r *reader) readLayer(root cue.Value, into *layer) {
	r.requireStruct("the policy", root)
	for selector, value := range children(root) {
		if !selector.IsString() {
			continue
		}
		switch selector.Unquoted() {
		case "rules":
			into.rules = r.readRules(value)
		case "groups":
			into.groups = r.readGroups(value)
		case "trust":
			into.domains = r.readDomains(value)
		case "windows":
			into.windows = r.readWindows(value)
		default:
			r.readLayerSetting(selector, value, into)
		}
	}
}

// readLayerSetting reads a top-level field other than rules, groups, trust and windows.
func (r *reader) readLayerSetting(selector cue.Selector, value cue.Value, into *layer) {
	if hasConflict(value) {
		return
	}
	valid := r.checkFieldShape(selector, value, r.schema.policy)
	if !valid || isOptional(selector) {
		return
	}
	switch selector.Unquoted() {
	case "onError":
		choice, _ := r.readString("onError", value)
		into.haltOnError = choice == "halt"
	case "forbidWaive":
		into.unwaivable = r.readUnwaivable(value)
	}
}

// hasConflict reports whether a value holds a conflict. The validation of the whole layer has already reported it.
func hasConflict(value cue.Value) bool {
	return errorOf(value) != nil && !cue.IsIncomplete(errorOf(value))
}

func (r *reader) readRules(value cue.Value) (rules []*rule) {
	r.requireStruct("rules", value)
	for selector := range children(value) {
		if selector.IsString() && !isOptional(selector) {
			r.ruleNames = append(r.ruleNames, selector.Unquoted())
		}
	}
	for selector, source := range children(value) {
		if !selector.IsString() || isOptional(selector) || hasConflict(source) {
			continue
		}
		if isRequired(selector) {
			r.errorf(source.Pos(), "rule %q is required and not set", selector.Unquoted())
			continue
		}
		loaded, problems := r.loadRule(selector.Unquoted(), source)
		rules = append(rules, loaded)
		r.problems = append(r.problems, problems...)
	}
	return rules
}

func (r *reader) readUnwaivable(value cue.Value) []string {
	if r.layer != policydata.Platform {
		r.errorf(value.Pos(), "forbidWaive may be set only by the platform's policy")
		return nil
	}
	if withDefault(value).Kind() == cue.StringKind {
		return slices.Clone(r.builtInNames)
	}
	return r.readRuleNames("forbidWaive", value, nil)
}
