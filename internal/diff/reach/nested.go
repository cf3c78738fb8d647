package reach

import (
	"encoding/json"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// searchFolder queues the wrappers that a wrapper's folder holds.
//
// It renders the folder, since an overlay may change where a wrapper points. That render fetches nothing, so it
// fails for a folder with a remote base. The folder's files are then read one by one.
func (f *follower) searchFolder(ref reference, folder string) {
	settings := ref.settings()
	key, _ := json.Marshal(settings) // settings are plain data
	if folder == f.Rendered || f.searched[folder+string(key)] {
		return
	}
	f.searched[folder+string(key)] = true

	files := f.traced[folder]
	written, needsRender := f.scanFiles(ref.wrapper.ID(), files)
	if !needsRender {
		return
	}
	rendered, err := render.Options{Settings: settings}.Render(f.Files, folder)
	if err != nil {
		f.collect(written)
		if slices.ContainsFunc(object.IDs(written), IsWrapper) {
			f.addPatchedPaths(ref, files)
		}
		return
	}
	f.collect(rendered.Objects)
}

// scanFiles returns the objects of the files that may hold a wrapper, and whether a render could yield a wrapper.
// Wrappers in a chart's templates are queued at once.
func (f *follower) scanFiles(outer object.ID, files Files) (written []object.Object, needsRender bool) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		isCUE := extension(name) == ".cue"
		mayHoldObjects := isYAML(name) || isJSON(name) || isCUE
		if file.Role == Unlisted || !mayHoldObjects {
			continue
		}
		content, _ := fs.ReadFile(f.Files, name) // the report lists an unreadable file as such
		switch {
		case !mayHoldWrapper(content):
			needsRender = needsRender || isCUE
		case file.InChart:
			f.searchTemplate(outer, name, content)
		default:
			needsRender = true
			objects, _ := parseObjects(name, content)
			written = append(written, objects...)
		}
	}
	return written, needsRender
}

var patchedPath = regexp.MustCompile(`\b(?:path|value)"?:\s*["']?((?:\./)?\w[\w./-]*)`)

// addPatchedPaths is the fallback when a render fails. It adds each folder of the repository that a patch names,
// since the patch may point a wrapper there.
func (f *follower) addPatchedPaths(ref reference, files Files) {
	var patches []byte
	for _, patch := range ref.settings().Patches {
		patches = append(patches, patch.Patch+"\n"...)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if files[name].Role == Referenced && !files[name].InChart {
			content, _ := fs.ReadFile(f.Files, name) // the report lists an unreadable file as such
			patches = append(patches, content...)
			patches = append(patches, '\n')
		}
	}
	for _, found := range patchedPath.FindAllSubmatch(patches, -1) {
		folder := fromRoot(string(found[1]))
		info, err := fs.Stat(f.Files, folder)
		if err == nil && info.IsDir() {
			f.addTarget(ref.wrapper.ID(), folder)
			f.searchFolder(ref, folder)
		}
	}
}

// settings returns how the wrapper's controller renders its folder, as far as git shows.
func (ref reference) settings() renderdata.Settings {
	settings := renderdata.Settings{Encrypted: renderdata.Keep}
	if !ref.kind.RendersLikeSync {
		return settings
	}
	var spec v1alpha1.Rendering
	data, _ := json.Marshal(ref.wrapper.Content["spec"]) // an object holds only JSON values
	_ = json.Unmarshal(data, &spec)                      // a field of the wrong type is left out
	settings.TargetNamespace = spec.TargetNamespace
	settings.Components = spec.Components
	settings.Patches = spec.Patches
	settings.Helm = renderdata.HelmOf(spec.Helm)
	if spec.PostBuild != nil {
		settings.Substitutes = true
		settings.SomeUnknown = true
		settings.Variables = spec.PostBuild.Substitute
	}
	return settings
}

const templateVariable = "${TEMPLATE}"

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	onlyActions    = regexp.MustCompile(`(?m)^[ \t]*(` + regexp.QuoteMeta(templateVariable) + `[ \t]*)+\r?$`)
	kindLine       = regexp.MustCompile(`(?m)^[ \t-]*kind:\s*["']?(\w+)`)
)

// searchTemplate queues the wrappers in a chart's template. A render would miss those that other values switch on,
// so the template is read with a variable in place of each action.
func (f *follower) searchTemplate(outer object.ID, name string, content []byte) {
	if !strings.Contains(name, "templates/") {
		return
	}
	text := templateAction.ReplaceAllLiteral(content, []byte(templateVariable))
	objects, ok := parseObjects(name, onlyActions.ReplaceAll(text, nil))
	f.collect(objects)
	if !ok && mayRenderWrapperWithPath(content) {
		f.addTarget(outer, ".") // the wrapper could point anywhere
	}
}

func mayRenderWrapperWithPath(template []byte) bool {
	for _, line := range kindLine.FindAllSubmatch(template, -1) {
		for name, kind := range table().Wrappers {
			if len(kind.Pointers) > 0 && strings.HasPrefix(name, string(line[1])+".") {
				return true
			}
		}
	}
	return false
}

// parseObjects returns the documents of a file, with the items of its Lists. ok says that all of them parsed.
func parseObjects(name string, content []byte) (objects []object.Object, ok bool) {
	documents, problems := document.Parse(name, content)
	for _, root := range documents {
		fields := object.Map(document.Value(root))
		objects = append(objects, object.Object{Content: fields})
		for _, item := range object.List(fields, "items") {
			objects = append(objects, object.Object{Content: object.Map(item)})
		}
	}
	return objects, len(problems) == 0
}
