package render

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/textfile"
)

// verbatimSuffix distinguishes a generator's copy of a file from the same file staged as a manifest. No real file name
// contains it.
const verbatimSuffix = "\x00"

func (s *stage) stageManifestFile(in scope, reference *yaml.Node, file entry) {
	if data, ok := s.readInput(in, reference, file); ok {
		s.stageManifests(file, s.parse(file.resolved, data))
	}
}

func (s *stage) stageManifests(file entry, documents []*yaml.Node) {
	manifests, problems := flattenLists(file.resolved, documents)
	s.problems = append(s.problems, problems...)
	for _, manifest := range manifests {
		s.markManifest(manifest, origin{locate: locateIn(file.resolved, manifest)})
	}
	s.staged[mounted(file.walked)] = s.encode(file.resolved, documents)
}

// markManifest adds the source marker to a manifest.
func (s *stage) markManifest(manifest *yaml.Node, from origin) {
	kind := document.Text(document.Field(manifest, "kind"))
	name := document.Text(document.Field(manifest, "metadata", "name"))
	// Any other manifest is checked only after the build, since a patch may fix it.
	if kind == "" || name == "" {
		s.problems = append(s.problems, Options{}.check(object.Map(document.Value(manifest)), from.locate)...)
	}
	if kind == "Secret" {
		s.recordSecretValues(manifest)
	}
	marker := s.addSource(kustomizeID(manifest), from)
	document.SetText(manifest, marker, sourceMarker)
}

func kustomizeID(manifest *yaml.Node) resid.ResId {
	text := func(keys ...string) string { return document.Text(document.Field(manifest, keys...)) }
	group, version := resid.ParseGroupVersion(text("apiVersion"))
	gvk := resid.Gvk{Group: group, Version: version, Kind: text("kind")}
	return resid.NewResIdWithNamespace(gvk, text("metadata", "name"), text("metadata", "namespace"))
}

// recordSecretValues records the values of a Secret or of a patch, so that they can be redacted from errors.
func (s *stage) recordSecretValues(node *yaml.Node) {
	for _, value := range slices.Concat(nodesAt(node, "data"), nodesAt(node, "stringData"), nodesAt(node, "value")) {
		s.secrets = append(s.secrets, document.Value(value))
	}
}

func (s *stage) stagePatchFileOrInline(in scope, node *yaml.Node) {
	if !isInline(node) {
		s.stagePatchFile(in, node)
	} else if !s.refuseRemote(in, node, document.Text(node)) {
		s.checkInlinePatch(in, node)
	}
}

// isInline reports whether a field that takes either YAML or a path holds YAML.
func isInline(node *yaml.Node) bool { return strings.Contains(document.Text(node), ":") }

func (s *stage) checkInlinePatch(in scope, text *yaml.Node) {
	s.checkPatch(in, s.parseInline(in, text))
}

func (s *stage) stagePatchFile(in scope, reference *yaml.Node) {
	file, documents := s.stageYAMLFile(in, reference)
	s.addErrorHint(in, reference, document.Text(reference))
	s.checkPatch(scope{file: file, dir: in.dir}, documents)
}

// checkPatch checks a patch, and adds hints for its errors. The values of every patch are treated as secret, since its
// target may be a Secret.
func (s *stage) checkPatch(in scope, documents []*yaml.Node) {
	for _, patch := range documents {
		s.recordSecretValues(patch)
		kind := document.Text(document.Field(patch, "kind"))
		name := document.Text(document.Field(patch, "metadata", "name"))
		lacksName := name == "" && !strings.HasSuffix(kind, "List")
		switch {
		case patch.Kind == yaml.SequenceNode:
			for _, operation := range patch.Content {
				s.addErrorHint(in, operation, document.Text(document.Field(operation, "path")))
			}
		case kind == "" || lacksName:
			s.refuse(in, patch, "a patch needs a kind and a metadata.name, or must be a list of JSON patch operations")
		default:
			s.addErrorHint(in, patch, kustomizeID(patch).String())
		}
	}
}

// stageConfigFile stages a file that configures kustomize, such as replacements or an OpenAPI schema.
func (s *stage) stageConfigFile(in scope, reference *yaml.Node) {
	s.stageYAMLFile(in, reference)
	s.addErrorHint(in, reference, document.Text(reference))
}

// stageYAMLFile stages a file as it was written, except that its text encoding is normalized.
func (s *stage) stageYAMLFile(in scope, reference *yaml.Node) (name string, documents []*yaml.Node) {
	file, ok := s.find(in, reference, document.Text(reference))
	if !ok {
		return "", nil
	}
	data, ok := s.readInput(in, reference, file)
	if !ok {
		return "", nil
	}
	documents = s.parse(file.resolved, data)
	text, _ := document.Decode(file.resolved, data) // parse has reported any problem
	if len(documents) == 1 && json.Valid(text) {
		// Encoding it again drops the tabs and escapes that YAML refuses. It cannot fail.
		text, _ = json.Marshal(document.Value(documents[0]))
	}
	s.stageIfAbsent(file, text)
	return file.resolved, documents
}

func (s *stage) stageConfigMapGenerator(in scope, generator *yaml.Node) {
	s.stageGenerator(in, generator)
}

func (s *stage) stageSecretGenerator(in scope, generator *yaml.Node) {
	s.secrets = append(s.secrets, s.stageGenerator(in, generator)...)
}

// stageGenerator stages the inputs of a generated ConfigMap or Secret, and returns their values.
// The generated object has the position of its generator's entry.
func (s *stage) stageGenerator(in scope, generator *yaml.Node) (values []any) {
	for _, literal := range nodesAt(generator, "literals") {
		key, value, found := strings.Cut(document.Text(literal), "=")
		if !found || key == "" {
			s.refuse(in, literal, "a literal must have the form key=value")
		}
		values = append(values, value, strings.Trim(value, `"'`))
	}
	for _, reference := range slices.Concat(nodesAt(generator, "envs"), nodesAt(generator, "env")) {
		for line := range bytes.Lines(s.stageEnvFile(in, reference)) {
			_, value, _ := bytes.Cut(line, []byte("="))
			values = append(values, string(bytes.TrimSpace(value)))
		}
	}
	for _, reference := range nodesAt(generator, "files") {
		values = append(values, string(s.stageDataFile(in, reference)))
	}
	for _, name := range slices.Concat(nodesAt(generator, "name"), nodesAt(generator, "metadata", "name")) {
		s.addErrorHint(in, generator, document.Text(name))
	}
	position := object.Position{File: in.file, Line: generator.Line}
	marker := s.addSource(resid.ResId{}, origin{locate: func(...string) object.Position { return position }})
	document.SetText(generator, marker, "options", "annotations", sourceMarker)
	return values
}

func (s *stage) stageEnvFile(in scope, reference *yaml.Node) []byte {
	file, ok := s.find(in, reference, document.Text(reference))
	if !ok {
		return nil
	}
	data, _ := s.readInput(in, reference, file)
	s.r.recordIfBlank(file.resolved, data)
	text, problems := document.Decode(file.resolved, data)
	s.problems = append(s.problems, problems...)
	s.stageIfAbsent(file, text)
	return text
}

// stageDataFile stages an item of a generator's files, which has the form [key=]path, and returns its content.
// Such a file is taken byte for byte, while every other input of kustomize may also be UTF-16.
func (s *stage) stageDataFile(in scope, reference *yaml.Node) []byte {
	text := document.Text(reference)
	if s.refuseRemote(in, reference, text) {
		return nil
	}
	key, name, keyed := strings.Cut(text, "=")
	if !keyed {
		key, name = path.Base(text), text
	}
	file, ok := s.find(in, reference, name)
	if !ok {
		return nil
	}
	data, _ := s.read(in, reference, file)
	s.r.recordIfBlank(file.resolved, data)
	s.problems = append(s.problems, textfile.Check(file.resolved, data)...)
	data, err := s.r.convertForKey(key, file.resolved, data)
	if err != nil {
		s.refuse(in, reference, "%s cannot be read: %s", file.walked, errorCause(err))
	}
	// One file may be staged in several formats, under several keys.
	suffix := verbatimSuffix + hex.EncodeToString([]byte(key))
	s.staged[mounted(file.walked)+suffix] = data
	document.SetText(reference, key+"=./"+path.Clean(name)+suffix)
	return data
}
