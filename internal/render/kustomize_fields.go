package render

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// deprecatedFields maps each deprecated field of a kustomization, in lower case, to the field that replaces it.
var deprecatedFields = map[string]string{
	"bases": "resources", "commonlabels": "labels", "imagetags": "images",
	"patchesjson6902": "patches", "patchesstrategicmerge": "patches", "vars": "replacements",
}

// stageKustomization stages the kustomization of a resolved folder, and all that it refers to. It returns the
// kustomization's position, whose file is empty if the folder has none.
func (s *stage) stageKustomization(dir string) object.Position {
	if position, found := s.kustomizations[dir]; found {
		return position
	}
	file, data := s.readKustomization(dir)
	s.kustomizations[dir] = object.Position{File: file}
	s.folders[mounted(dir)] = mounted(dir)
	s.inProgress[dir] = true
	defer delete(s.inProgress, dir)

	documents := s.parse(file, data)
	if len(documents) > 0 {
		in := scope{file: file, dir: dir}
		if len(documents) > 1 {
			s.refuse(in, documents[1], "a kustomization is one document, and kustomize would ignore this one")
		}
		s.checkFields(in, documents[0])
		s.stageReferences(in, documents[0])
	}
	s.staged[mounted(file)] = s.encode(file, documents)
	return s.kustomizations[dir]
}

// stageReferences stages what a kustomization refers to. It adds the Sync's settings to the root kustomization.
func (s *stage) stageReferences(in scope, kustomization *yaml.Node) {
	isRoot := in.dir == s.r.root && s.r.pending == nil
	takesSettings := isRoot && s.r.Kustomizes() && kustomization.Kind == yaml.MappingNode
	if takesSettings && s.r.TargetNamespace != "" {
		document.SetText(kustomization, s.r.TargetNamespace, "namespace")
	}
	inherited := s.namespace
	inheritingBefore := s.inheritingCharts
	own := document.Text(document.Field(kustomization, "namespace"))
	s.namespace = cmp.Or(own, inherited)
	s.stageFields(in, kustomization)
	s.inflateCharts(in, kustomization)
	if takesSettings {
		s.addSettings(in.dir, kustomization)
	}
	if isRoot && s.r.source != nil && kustomization.Kind == yaml.MappingNode {
		s.addSourceOptions(in.dir, kustomization)
	}
	s.namespace = inherited
	if own != "" {
		s.inheritingCharts = inheritingBefore
	} else if s.inheritingCharts > inheritingBefore {
		s.chartNamespaces[in.dir] = inherited
	}
}

// readKustomization returns a folder's kustomization. file is empty if the folder has none.
func (s *stage) readKustomization(dir string) (file string, data []byte) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		candidate := path.Join(dir, name)
		if _, err := fs.Lstat(s.files, candidate); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if file != "" {
			s.problems = append(s.problems, problemAt(candidate, 0, "the folder already has a kustomization, "+file))
			continue
		}
		file = candidate
		resolved, _, err := Resolve(s.files, file)
		if err == nil {
			data, err = fs.ReadFile(s.files, resolved)
		}
		if err != nil {
			s.problems = append(s.problems, unreadableProblem(file, err))
		}
	}
	return file, data
}

func (s *stage) checkFields(in scope, kustomization *yaml.Node) {
	if kustomization.Kind != yaml.MappingNode {
		s.refuse(in, kustomization, "a kustomization must be a map of fields such as resources")
	}
	for key, value := range document.Fields(kustomization) {
		line := document.Line(kustomization, key)
		if problem, found := findFieldProblem(in.file, key, line, value); found {
			s.problems = append(s.problems, problem)
		}
		if successor, deprecated := deprecatedFields[strings.ToLower(key)]; deprecated {
			s.usesDeprecatedFields = true
			s.warnings = append(s.warnings, problemAt(in.file, line, key+" is deprecated in kustomize; use "+successor))
		}
	}
	for _, chart := range nodesAt(kustomization, "helmChartInflationGenerator") {
		s.refuse(in, chart, "helmChartInflationGenerator is not supported; use helmCharts")
	}
	s.setsSchema = s.setsSchema || len(nodesAt(kustomization, "openapi")) > 0
	s.configuresBuild = s.configuresBuild || configuresBuild(kustomization)
}

// stageFields stages the files that the fields of a kustomization name, and adds hints for errors in other fields.
func (s *stage) stageFields(in scope, kustomization *yaml.Node) {
	for _, field := range []struct {
		path  string
		stage func(scope, *yaml.Node)
	}{
		{"resources", s.stageResource},
		{"bases", s.stageResource},
		{"components", s.stageComponent},
		{"configMapGenerator", s.stageConfigMapGenerator},
		{"secretGenerator", s.stageSecretGenerator},
		{"patches.path", s.stagePatchFile},
		{"patches.patch", s.checkInlinePatch},
		{"patchesJson6902.path", s.stagePatchFile},
		{"patchesJson6902.patch", s.checkInlinePatch},
		{"patchesStrategicMerge", s.stagePatchFileOrInline},
		{"replacements.path", s.stageConfigFile},
		{"configurations", s.stageConfigFile},
		{"crds", s.stageConfigFile},
		{"openapi.path", s.stageConfigFile},
		{"generators", s.stagePlugins},
		{"transformers", s.stagePlugins},
		{"validators", s.stagePlugins},
	} {
		for _, node := range nodesAt(kustomization, strings.Split(field.path, ".")...) {
			field.stage(in, node)
		}
	}
	hintFields := []string{
		"replacements.source.name", "replacements.source.fieldPath", "replacements.targets.fieldPaths",
		"replicas.name", "vars.name",
	}
	for _, field := range hintFields {
		for _, node := range nodesAt(kustomization, strings.Split(field, ".")...) {
			s.addErrorHint(in, node, document.Text(node))
		}
	}
}

func (s *stage) stageResource(in scope, reference *yaml.Node) {
	found, ok := s.findOrMount(in, reference)
	if !ok {
		return
	}
	if found.isDir {
		s.stageBase(in, reference, found)
	} else {
		s.stageManifestFile(in, reference, found)
	}
}

func (s *stage) stageComponent(in scope, reference *yaml.Node) {
	found, ok := s.findOrMount(in, reference)
	if !ok {
		return
	}
	if found.isDir {
		s.stageBase(in, reference, found)
	} else {
		s.refuse(in, reference, "%s is a file; a component is a folder", found.walked)
	}
}

// stageBase stages a folder that a kustomization includes.
func (s *stage) stageBase(in scope, reference *yaml.Node, folder entry) {
	s.folders[mounted(folder.walked)] = mounted(folder.resolved)
	namespace, hasCharts := s.chartNamespaces[folder.resolved]
	if hasCharts {
		s.inheritingCharts++
	}
	if hasCharts && namespace != s.namespace {
		s.refuse(in, reference, "a chart in %s would inherit two namespaces in one build; "+
			"build the overlays apart, or give the chart a namespace", folder.resolved)
		return
	}
	if s.inProgress[folder.resolved] {
		s.refuse(in, reference, "cycle: %s includes itself", folder.resolved)
		return
	}
	position := s.stageKustomization(folder.resolved)
	if position.File == "" {
		s.refuse(in, reference, "%s has no kustomization.yaml; %s", folder.walked, s.adviceForBase(folder.resolved))
	}
}
