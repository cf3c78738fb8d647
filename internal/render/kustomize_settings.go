package render

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// specFile is the file name in the position of anything that comes from the Sync's spec.
const specFile = "spec"

// addSettings writes a Sync's settings into the root kustomization, as Flux does.
func (s *stage) addSettings(dir string, kustomization *yaml.Node) {
	for field, text := range map[string]string{"namePrefix": s.r.NamePrefix, "nameSuffix": s.r.NameSuffix} {
		if text != "" {
			document.SetText(kustomization, text, field)
		}
	}
	components := slices.DeleteFunc(slices.Clone(s.r.Components), func(name string) bool {
		if !s.r.IgnoreMissingComponents || strings.Contains(name, "://") {
			return false
		}
		_, _, err := Resolve(s.files, path.Join(dir, name))
		return errors.Is(err, fs.ErrNotExist)
	})
	s.appendToLists(dir, kustomization, map[string]any{"components": components, "patches": s.r.Patches, "images": s.r.Images})
}

// appendToLists adds items to the lists of a kustomization. An image replaces the kustomization's own of that name.
func (s *stage) appendToLists(dir string, kustomization *yaml.Node, lists map[string]any) {
	data, _ := json.Marshal(lists) // they hold only plain data
	settings := s.parse(specFile, data)[0]
	document.Walk(settings, func(node *yaml.Node) { node.Line = 0 })
	s.stageFields(scope{file: specFile, dir: dir}, settings)
	for _, image := range nodesAt(settings, "images") {
		list := ensureList(kustomization, "images")
		list.Content = slices.DeleteFunc(list.Content, func(own *yaml.Node) bool {
			return document.Text(document.Field(own, "name")) == document.Text(document.Field(image, "name"))
		})
	}
	for key, more := range document.Fields(settings) {
		if len(more.Content) > 0 {
			list := ensureList(kustomization, key)
			list.Content = append(list.Content, more.Content...)
		}
	}
}

// ensureList returns the list in a field of a kustomization. It adds an empty list if the field is missing.
func ensureList(kustomization *yaml.Node, name string) *yaml.Node {
	for key := range document.Fields(kustomization) {
		if strings.EqualFold(key, name) {
			name = key
		}
	}
	if document.IsNull(document.Field(kustomization, name)) {
		document.SetText(kustomization, "", name)
		*document.Field(kustomization, name) = yaml.Node{Kind: yaml.SequenceNode}
	}
	return document.Field(kustomization, name)
}

// addResources adds manifests that are in no file to the resources of a kustomization.
func (s *stage) addResources(in scope, kustomization *yaml.Node, name string, manifests []*yaml.Node) {
	name += verbatimSuffix
	s.staged[mounted(path.Join(in.dir, name))] = s.encode(in.file, manifests)
	list := ensureList(kustomization, "resources")
	item := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: name}
	list.Content = append(list.Content, item)
}

// applySettingsToPending applies the Sync's settings to the objects of a root folder that has no kustomization.
func (r *renderer) applySettingsToPending() {
	r.applySettingsInto(nil)
}

// applySettingsInto makes the results pending again, in next, unless that is nil.
func (r *renderer) applySettingsInto(next *[]pendingObject) {
	dir := r.root
	pending := *r.pending
	r.fail(Duplicates(r.objects, object.IDs(r.objects))...)
	r.pending = next
	r.objects = nil
	if len(r.problems) > 0 {
		return
	}
	s := newStage(r)
	in := scope{file: specFile, dir: dir}
	kustomization := &yaml.Node{Kind: yaml.MappingNode}
	var manifests []*yaml.Node
	for _, each := range pending {
		data, _ := json.Marshal(each.content) // it holds only JSON values
		parsed, _ := document.Parse(specFile, data)
		s.markManifest(parsed[0], each.origin)
		manifests = append(manifests, parsed[0])
	}
	s.addResources(in, kustomization, "objects", manifests)
	if r.TargetNamespace != "" {
		document.SetText(kustomization, r.TargetNamespace, "namespace")
	}
	s.kustomizations[dir] = object.Position{File: specFile}
	s.folders[mounted(dir)] = mounted(dir)
	s.namespace = r.TargetNamespace
	s.addSettings(dir, kustomization)
	file := path.Join(dir, konfig.DefaultKustomizationFileName())
	s.staged[mounted(file)] = s.encode(specFile, []*yaml.Node{kustomization})
	r.buildStaged(s, dir, object.Position{File: specFile})
}
