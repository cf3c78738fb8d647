package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/internal/schema"
)

// schemaFlags say what manifests are checked against, beside the CRDs that the repository renders.
type schemaFlags struct {
	dirs []string
}

func (f *schemaFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.dirs, "schemas", nil, "folder of CRDs to check custom resources against; may be repeated")
	flags.Lookup("kube-version").Usage = "Kubernetes version that charts see, and that manifests are checked against"
}

func (f *schemaFlags) checker(kubeVersion string) (schema.Checker, error) {
	version, err := schema.ParseVersion(kubeVersion)
	if err != nil {
		return schema.Checker{}, fmt.Errorf("--kube-version: %w", err)
	}
	checker := schema.Checker{Version: version}
	for _, dir := range f.dirs {
		definitions, err := readDefinitions(dir)
		if err != nil {
			return schema.Checker{}, fmt.Errorf("--schemas: %w", err)
		}
		checker.Definitions = checker.Definitions.Or(definitions)
	}
	return checker, nil
}

// readDefinitions follows no link out of the folder, which may be part of anyone's pull request.
func readDefinitions(dir string) (schema.Definitions, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	definitions, err := schema.ReadDefinitions(root.FS(), filepath.ToSlash(dir))
	if err == nil && len(definitions) == 0 {
		err = fmt.Errorf("%s has no CustomResourceDefinition of apiextensions.k8s.io/v1 in a YAML or JSON file", dir)
	}
	return definitions, err
}
