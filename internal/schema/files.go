package schema

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// ReadDefinitions returns the CRDs in the YAML and JSON files of a tree. It ignores other objects, and hidden files.
// Messages give the tree the name dir.
func ReadDefinitions(files fs.FS, dir string) (Definitions, error) {
	var objects []object.Object
	var problems object.Problems
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
		if isHidden || entry.IsDir() || !isManifest {
			return nil
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		found, fileProblems := parseObjects(path.Join(dir, name), data)
		objects = append(objects, found...)
		problems = append(problems, fileProblems...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return DefinitionsIn(objects), nil
}

// parseObjects returns the objects of a file, and those in a List, as `kubectl get` prints one.
func parseObjects(file string, data []byte) ([]object.Object, object.Problems) {
	documents, problems := document.Parse(file, data)
	var objects []object.Object
	for _, node := range documents {
		value := document.Value(node)
		contents := []any{value}
		if strings.HasSuffix(object.String(value, "kind"), "List") {
			contents = object.List(value, "items")
		}
		for _, content := range contents {
			objects = append(objects, object.Object{Content: object.Map(content)})
		}
	}
	return objects, problems
}
