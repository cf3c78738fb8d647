package argocd

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

var shortHash = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// convertSource returns a source with its variables filled in. all holds the sources that it may refer to.
func (c *Child) convertSource(written writtenSource, all []writtenSource) v1alpha1.ApplicationSource {
	c.checkSource(written)
	converted := written.ApplicationSource
	if written.Path != "" {
		converted.Path = v1alpha1.CleanPath(written.Path)
	}
	converted.Directory = written.Directory.DirectoryOptions
	converted.Helm = c.convertHelm(written, all)
	converted.Kustomize = c.convertKustomize(written)
	return converted
}

func (c *Child) checkSource(written writtenSource) {
	at := written.at
	switch {
	case written.Plugin != nil:
		c.leave(at.with("plugin"), "it uses a plugin")
	case len(written.Directory.Jsonnet) > 0:
		c.leave(at.with("directory", "jsonnet"), "it uses Jsonnet")
	case written.Directory.DisableExtensionFilter:
		c.leave(at.with("directory", "disableExtensionFilter"), "it reads files of any name")
	case written.TagPrefix != "":
		c.leave(at.with("tagPrefix"), "it follows tags by a prefix")
	case written.isGit() && shortHash.MatchString(written.TargetRevision):
		c.leave(at.with("targetRevision"), "it names a commit by less than its full hash")
	case written.RepoURL == "":
		c.fail(at.with("repoURL"), "it is missing")
	case written.Path == "" && written.Ref == "" && written.isGit():
		c.fail(at, "it needs a path or a chart")
	case slices.Contains(strings.Split(path.Clean(written.Path), "/"), ".."):
		c.fail(at.with("path"), "it leads out of the repository")
	}
}

func (c *Child) convertHelm(written writtenSource, all []writtenSource) v1alpha1.HelmOptions {
	at := written.at.with("helm")
	helm := *written.Helm.DeepCopy()
	if written.Helm.ValuesObject != nil { // it takes the place of values
		text, _ := json.Marshal(written.Helm.ValuesObject) // it has just been decoded
		values, _ := yaml.JSONToYAML(text)
		helm.Values = string(values)
	} else if yaml.Unmarshal([]byte(helm.Values), new(map[string]json.RawMessage)) != nil {
		c.fail(at.with("values"), "it must be the text of a YAML map")
	}
	for i, name := range helm.ValueFiles {
		helm.ValueFiles[i] = c.convertFileName(written, all, at.with("valueFiles", strconv.Itoa(i)), name)
	}
	for i, parameter := range helm.FileParameters {
		helm.FileParameters[i].Path = c.convertFileName(written, all, at.with("fileParameters", strconv.Itoa(i)), parameter.Path)
	}
	for i, parameter := range helm.Parameters {
		helm.Parameters[i].Value = c.substitute(written, at.with("parameters", strconv.Itoa(i)), parameter.Value)
	}
	if written.Helm.PassCredentials {
		c.warn(at.with("passCredentials"), "credentials go only to the repository's own host")
	}
	return helm
}

// convertFileName keeps a leading $REF, and fills in the variables after it.
func (c *Child) convertFileName(written writtenSource, all []writtenSource, at Field, name string) string {
	if repourl.Scheme(name) != "" {
		c.leave(at, "it reads values from a URL")
	}
	if strings.Contains(name, "**") {
		c.leave(at, "it names values files by a pattern with **")
	}
	first, rest, _ := strings.Cut(name, "/")
	ref, isReference := strings.CutPrefix(first, "$")
	if !isReference || strings.Contains(ref, "ARGOCD_") {
		return c.substitute(written, at, name)
	}
	if !slices.ContainsFunc(all, func(other writtenSource) bool { return other.Ref == ref && other.isGit() }) {
		c.fail(at, "no git repository among its sources has `ref: %s`", ref)
	}
	return first + "/" + c.substitute(written, at, rest)
}

func (c *Child) convertKustomize(written writtenSource) v1alpha1.KustomizeOptions {
	at := written.at.with("kustomize")
	options := *written.Kustomize.DeepCopy()
	for i, image := range options.Images {
		options.Images[i] = c.substitute(written, at.with("images", strconv.Itoa(i)), image)
	}
	substituteAll := func(field string, values map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			values[key] = c.substitute(written, at.with(field, key), values[key])
		}
	}
	substituteAll("commonLabels", options.CommonLabels)
	if written.Kustomize.CommonAnnotationsEnvsubst {
		substituteAll("commonAnnotations", options.CommonAnnotations)
	}
	if written.Kustomize.KubeVersion != "" || len(written.Kustomize.APIVersions) > 0 {
		c.warn(at, "kubeVersion and apiVersions are not used; its charts see those of the cluster")
	}
	return options
}

var variable = regexp.MustCompile(`\$(\{[^}]*\}|[-*#$@!?0-9]|\w+)`)

// substitute fills in the variables of Argo CD's build environment. As there, any other variable is empty.
func (c *Child) substitute(written writtenSource, at Field, text string) string {
	id := IDOf(c.application)
	known := map[string]string{
		"$":                                 "$",
		"ARGOCD_APP_NAME":                   id.Name,
		"ARGOCD_APP_NAMESPACE":              c.spec.Destination.Namespace,
		"ARGOCD_APP_PROJECT_NAME":           c.spec.Project,
		"ARGOCD_APP_SOURCE_REPO_URL":        written.RepoURL,
		"ARGOCD_APP_SOURCE_PATH":            written.Path,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": written.TargetRevision,
	}
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference[1:], "{}")
		value, isKnown := known[name]
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			c.leave(at, "it uses $%s, so every commit would change it", name)
		} else if !isKnown {
			c.warn(at, "it has a $ that begins no known variable, and so is cut out, as in Argo CD; write $$ to keep it")
		}
		return value
	})
}
