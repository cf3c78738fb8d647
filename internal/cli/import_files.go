package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// readFluxFiles reads Flux's objects from files, folders and stdin.
// Objects that name no namespace get the given one, unless that is "".
func (a *app) readFluxFiles(
	ctx context.Context, names []string, stdin io.Reader, namespace string,
) (inputs []flux.Input, err error) {
	for _, name := range names {
		read, err := a.readFluxArgument(ctx, name, stdin)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, read...)
	}
	setDefaultNamespace(inputs, namespace)
	return a.addPatchedChildren(ctx, inputs, names[0], namespace)
}

func setDefaultNamespace(inputs []flux.Input, namespace string) {
	for _, input := range inputs {
		if namespace != "" && input.ID().Namespace == "" {
			object.Set(input.Content, namespace, "metadata", "namespace")
		}
	}
}

func (a *app) readFluxArgument(ctx context.Context, name string, stdin io.Reader) ([]flux.Input, error) {
	var data []byte
	var err error
	if name == "-" {
		name = "stdin"
		data, err = io.ReadAll(stdin)
	} else if info, statErr := os.Stat(name); statErr == nil && info.IsDir() {
		return a.readFluxFolder(ctx, name)
	} else {
		data, err = os.ReadFile(name)
	}
	if err != nil {
		return nil, err
	}
	// Under its own name, the file might be skipped, or taken for a kustomization.
	alias := "input.yaml"
	if strings.EqualFold(filepath.Ext(name), ".json") {
		alias = "input.json"
	}
	return a.renderFlux(fstest.MapFS{alias: {Data: data}}, ".", renderdata.Settings{}, strings.NewReplacer(alias, name))
}

func (a *app) readFluxFolder(ctx context.Context, dir string) ([]flux.Input, error) {
	tree, err := findWorkTree(dir, ".")
	if err != nil {
		return nil, err
	}
	files, err := openFiles(ctx, tree)
	if err != nil {
		return nil, err
	}
	inputs, err := a.renderFlux(files, tree.Folder, renderdata.Settings{}, strings.NewReplacer())
	if err != nil {
		return nil, fmt.Errorf("%s does not render; name one cluster's folder, "+
			"or the files that hold Flux's objects:\n%w", dir, err)
	}
	return inputs, nil
}

// renderFlux renders a folder as a sync would, so that overlays apply to Flux's objects.
// realNames turns a file's alias back into the name that the user gave.
func (a *app) renderFlux(files fs.FS, dir string, settings renderdata.Settings, realNames *strings.Replacer) ([]flux.Input, error) {
	settings.Encrypted = renderdata.Keep
	rendered, err := render.Options{Settings: settings}.Render(files, dir)
	if err != nil {
		return nil, errors.New(realNames.Replace(err.Error()))
	}
	for _, warning := range rendered.Warnings {
		a.warn(realNames.Replace(warning.String()))
	}
	parsed := map[string][]*yaml.Node{}
	var inputs []flux.Input
	for _, o := range rendered.Objects {
		if !strings.HasSuffix(o.ID().Group, ".fluxcd.io") {
			continue
		}
		file := o.Position.File
		if _, found := parsed[file]; !found {
			// Errors are ignored: for a file that is not YAML, such as CUE, only the fields' line numbers are lost.
			data, _ := fs.ReadFile(files, file)
			parsed[file], _ = document.Parse(file, data)
		}
		o.Position.File = realNames.Replace(file)
		inputs = append(inputs, flux.InputFromFile(o, parsed[file]))
	}
	return inputs, nil
}
