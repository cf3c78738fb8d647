package record

import (
	"maps"
	"path"
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Setup is what a sync ran with when a revision last passed, besides its origin and its cluster.
// The command line compares it with its own setup, to catch a mistyped name or a forgotten flag.
type Setup struct {
	// Remote is the URL that the source was cloned from, if it is a clone on disk.
	Remote string `json:"remote,omitempty"`
	// Ref describes the branch, tag or range that was last asked for, if any.
	Ref string `json:"ref,omitempty"`
	// Branch is the last branch that was followed. It outlasts the runs that read a tag, a commit or a work tree.
	Branch string `json:"branch,omitempty"`
	// Manifest is the name, and the namespace if it has one, of the last Sync manifest that gave the settings.
	Manifest        object.Owner `json:"manifest,omitzero"`
	TargetNamespace string       `json:"targetNamespace,omitempty"`
	// Variables holds the variables' names only.
	Variables []string `json:"variables,omitempty"`
	// Substitutes says that substitution was on.
	Substitutes bool `json:"substitutes,omitempty"`
	// Files are the patches, values files and the like that had content.
	Files []string `json:"files,omitempty"`
	// ValuesFiles are those that were given for a chart's folder.
	ValuesFiles []string `json:"valuesFiles,omitempty"`
	// Expand lists the kinds that were expanded.
	Expand []v1alpha1.Expandable `json:"expand,omitempty"`
	// NeedsManifest says that some setting was one that only a Sync manifest can give.
	NeedsManifest bool `json:"needsManifest,omitempty"`
	// Flags are the given flags that, if left out, would drop a safeguard or some objects.
	Flags []string `json:"flags,omitempty"`
}

// With returns the setup, updated from a render's settings.
func (s Setup) With(settings renderdata.Settings) Setup {
	s.TargetNamespace = settings.TargetNamespace
	s.Variables = slices.Sorted(maps.Keys(settings.Variables))
	s.Substitutes = settings.Substitutes
	s.NeedsManifest = s.NeedsManifest || needsManifest(settings)
	s.Expand = nil
	if settings.Expansion != nil {
		s.Expand = settings.Expansion.Kinds
	}
	s.ValuesFiles = nil
	if helm := settings.Helm; helm != nil {
		s.NeedsManifest = s.NeedsManifest || helm.ReleaseName != "" || helm.Values != ""
		for _, file := range helm.ValuesFiles {
			s.ValuesFiles = append(s.ValuesFiles, path.Clean(file))
		}
	}
	return s
}

func needsManifest(settings renderdata.Settings) bool {
	lists := len(settings.Components) + len(settings.Patches) + len(settings.Images) + len(settings.Handling.Ignore)
	texts := settings.NamePrefix + settings.NameSuffix + settings.SourceIgnore
	return lists > 0 || texts != "" || settings.CommonMetadata != nil || settings.Application != nil
}

// After returns the setup with the files that a render has used, and without the variables that it has not used.
func (s Setup) After(used renderdata.Used) Setup {
	given := s.Variables
	s.Variables = nil
	s.Substitutes = used.Substitution
	s.Files = used.Files
	for _, name := range given {
		if slices.Contains(used.Variables, name) {
			s.Variables = append(s.Variables, name)
		}
	}
	return s
}

// LastSetup returns the stored setup. For a record that has none, it derives one from the stored settings.
func (s State) LastSetup() Setup {
	if s.Setup != nil {
		return *s.Setup
	}
	return Setup{NeedsManifest: s.Settings.SomeUnknown}.With(s.Settings)
}
