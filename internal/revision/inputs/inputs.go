// Package inputs gathers what a render needs besides the repository: variables, keys, charts and remote bases.
// A Sync's spec and a Store of ConfigMaps and Secrets go into Gather. Out comes a Gathered, which gives a
// revision.Reader its settings and its render.Resolver.
package inputs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/handling"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/render/decrypt"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
)

// Environment says which resources of the running process a sync may use. The zero value allows none.
type Environment struct {
	Charts *helmrepo.Client
	// ChartAccess holds credentials for chart repositories. They come after the Sync's own.
	ChartAccess []helmrepo.Access
	// Remotes is nil where remote bases are not allowed.
	Remotes *git.MountOptions
	// OwnKeys allows the process's own keys beside the Sync's.
	OwnKeys bool
	// Capabilities is nil where Helm's defaults will do.
	Capabilities func(context.Context) (helm.Capabilities, error)
	// Cluster is nil where there is none. Charts then see a first install, and look up nothing.
	Cluster *Cluster

	// The remaining fields are for a sync that expands other tools' objects.

	Identity renderdata.Identity
	// Follows reports whether the sync reads this branch of this repository. "" is the default branch. It may be nil.
	Follows func(url, branch string) bool
	// MayBeOf is set for a clone that names no server. It reports whether its files may be those of this branch of
	// this repository.
	MayBeOf func(url, branch string) bool
	// Git is the sync's source, if the Secrets that it names are in the sync's namespace.
	Git *v1alpha1.Git
	// ReadsArtifact says that the sync's source is in a registry.
	ReadsArtifact bool
	// IsUnverified says that the sync takes a commit whether it is signed or not.
	IsUnverified bool
	// Others lists the other syncs. Unless isFresh is asked for, the list may be some seconds old.
	// If it is nil, a source of another folder is taken as its file has it.
	Others func(ctx context.Context, isFresh bool) ([]OtherSync, error)
	// SkipsRelease, if set, names the HelmReleases whose charts the caller has no use for.
	SkipsRelease func(object.ID) bool

	// replacements stand in for failed HelmReleases. onRelease is given the objects of each that is rendered.
	replacements map[object.ID]Replacement
	onRelease    func(renderdata.Output)
}

// Store holds the ConfigMaps and Secrets of a Sync's namespace.
type Store interface {
	// Read returns nil data for an object that does not exist, and ErrUnknown if the store cannot know.
	Read(ctx context.Context, ref Ref) (map[string][]byte, error)
}

// Ref names a ConfigMap or Secret.
type Ref struct {
	Kind, Name string
	// Namespace is by default the Sync's.
	Namespace string
	// Variables marks one whose values will be in the sync's objects.
	Variables bool
	// OfRelease marks one that a HelmRelease or its source names. It is in the cluster of the sync's objects.
	OfRelease bool
}

// ErrUnknown says that only a cluster could answer.
var ErrUnknown = errors.New("only the cluster knows")

// NoStore is the Store where there is no cluster.
type NoStore struct{}

// Read always returns ErrUnknown.
func (NoStore) Read(context.Context, Ref) (map[string][]byte, error) { return nil, ErrUnknown }

// Gathered holds the render settings of a spec, with the variables, keys and credentials that the spec refers to.
type Gathered struct {
	renderdata.Settings
	env         Environment
	keys        decrypt.Keys
	chartAccess []helmrepo.Access
	// spec and store are what Gather was given.
	spec  v1alpha1.Rendering
	store Store
}

// Gather reads all that a spec refers to.
func Gather(ctx context.Context, spec v1alpha1.Rendering, store Store, env Environment) (Gathered, error) {
	g := Gathered{env: env, spec: spec, store: store, keys: decrypt.Keys{Ambient: env.OwnKeys}}
	g.Settings = renderdata.Settings{
		TargetNamespace: spec.TargetNamespace,
		Components:      spec.Components,
		Patches:         spec.Patches,
		Images:          spec.Images,
		Helm:            renderdata.HelmOf(spec.Helm),
		NamePrefix:      spec.NamePrefix,
		NameSuffix:      spec.NameSuffix,
		SourceIgnore:    spec.SourceIgnore,
		CommonMetadata:  spec.CommonMetadata,
		Force:           spec.Force,
		Handling:        spec.Handling,
		ExpandedFrom:    spec.ExpandedFrom,
		Application:     spec.Application,

		IgnoreMissingComponents: spec.IgnoreMissingComponents,
	}
	if len(spec.Expand) > 0 {
		g.Expansion = &renderdata.Expansion{Kinds: slices.Sorted(slices.Values(spec.Expand)), Identity: env.Identity}
	}
	if err := handling.Validate(spec.Handling); err != nil {
		return Gathered{}, fmt.Errorf("spec.%w", err)
	}
	if spec.ExpandedFrom != nil {
		store = storeIn{store, spec.ExpandedFrom.Namespace}
	}
	var err error
	if spec.Decryption != nil {
		g.Encrypted = renderdata.Decrypt
		g.keys.Files, err = readSecret(ctx, store, "decryption", spec.Decryption.SecretRef)
		if err != nil {
			return Gathered{}, err
		}
	}
	for _, repository := range spec.ChartRepositories {
		data, err := readSecret(ctx, store, "chartRepositories", repository.SecretRef)
		if err != nil {
			return Gathered{}, err
		}
		if data != nil || repository.Insecure {
			g.chartAccess = append(g.chartAccess, helmrepo.FromSecret(repository.URL, data, repository.Insecure))
		}
	}
	if spec.PostBuild != nil {
		err = g.gatherVariables(ctx, *spec.PostBuild, store)
	}
	return g, err
}

// storeIn reads the references of a Sync that stands for a Kustomization, in the Kustomization's namespace.
type storeIn struct {
	Store
	namespace string
}

func (s storeIn) Read(ctx context.Context, ref Ref) (map[string][]byte, error) {
	ref.Namespace = s.namespace
	return s.Store.Read(ctx, ref)
}

// readSecret returns the data of the Secret that a field of the spec refers to.
// It returns nil if there is no reference, or if the store cannot know.
func readSecret(
	ctx context.Context, store Store, field string, reference *v1alpha1.LocalReference,
) (map[string][]byte, error) {
	if reference == nil {
		return nil, nil
	}
	data, err := store.Read(ctx, Ref{Kind: "Secret", Name: reference.Name})
	switch {
	case errors.Is(err, ErrUnknown):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("spec.%s: %w", field, err)
	case data == nil:
		return nil, fmt.Errorf("spec.%s: the Secret %s does not exist", field, reference.Name)
	}
	return data, nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (g *Gathered) gatherVariables(ctx context.Context, spec v1alpha1.PostBuild, store Store) error {
	g.Substitutes = true
	g.Variables = map[string]string{}
	g.SecretVariables = map[string]bool{}
	for _, from := range spec.SubstituteFrom {
		data, err := store.Read(ctx, Ref{Kind: from.Kind, Name: from.Name, Variables: true})
		switch {
		case errors.Is(err, ErrUnknown):
			g.SomeUnknown = true
		case err != nil:
			return fmt.Errorf("spec.postBuild.substituteFrom: %w", err)
		case data == nil && !from.Optional:
			return fmt.Errorf("spec.postBuild.substituteFrom: the %s %s does not exist", from.Kind, from.Name)
		}
		for name, value := range data {
			if object.HoldsCiphertext(string(value)) {
				g.SomeUnknown = true
				continue
			}
			// A value made from a file usually ends in a newline.
			g.Variables[name] = strings.TrimRight(string(value), "\r\n")
			g.SecretVariables[name] = from.Kind == "Secret"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Substitute)) {
		if !variableName.MatchString(name) {
			return fmt.Errorf("spec.postBuild.substitute: %q is no name for a variable, "+
				"which has only letters, digits and _, and no digit first", name)
		}
		g.Variables[name] = spec.Substitute[name]
		g.SecretVariables[name] = false
	}
	if g.ExpandedFrom != nil {
		for name, value := range g.Variables {
			g.Variables[name] = strings.ReplaceAll(value, "\n", "") // as Flux does
		}
	}
	if spec.SubstituteStrategy == v1alpha1.WithVariables {
		g.Substitutes = len(g.Variables) > 0 || g.SomeUnknown
	}
	return nil
}

// Digest changes whenever anything in g that a render could read changes.
func (g Gathered) Digest(key object.Key) string {
	return key.Digest(g.Settings, g.SecretVariables, g.keys.Files, g.chartAccess)
}

// Public returns the settings that others need to work out which objects the sync renders. They hold no secret.
func (g Gathered) Public() renderdata.Settings {
	public := g.Settings
	public.SecretVariables = nil
	if public.Encrypted == renderdata.Decrypt {
		public.Encrypted = renderdata.Keep
	}
	public.Variables = maps.Clone(public.Variables)
	maps.DeleteFunc(public.Variables, func(name string, _ string) bool { return g.SecretVariables[name] })
	public.SomeUnknown = public.SomeUnknown || len(public.Variables) < len(g.Variables)
	if len(public.Variables) == 0 {
		public.Variables = nil
	}
	return public
}

// ForOther returns inputs that render another sync's folder with its public settings, and with our own access to
// charts and remote bases. They read nothing of the cluster.
func (g Gathered) ForOther(settings renderdata.Settings) Gathered {
	g.Settings, g.spec = settings, v1alpha1.Rendering{}
	g.store, g.env.Cluster, g.env.IsUnverified = NoStore{}, nil, false
	g.env.replacements = nil
	return g
}

// WithoutKeys returns the inputs of a reader that decrypts nothing.
func (g Gathered) WithoutKeys() Gathered {
	g.Encrypted, g.keys = renderdata.Keep, decrypt.Keys{}
	return g
}

// secretsToRedact returns the variables that came from Secrets, as one Secret.
func (g Gathered) secretsToRedact() []object.Object {
	values := map[string]any{}
	for name, value := range g.Variables {
		if g.SecretVariables[name] {
			values[name] = value
		}
	}
	if len(values) == 0 {
		return nil
	}
	return []object.Object{asSecret(values)}
}

// asSecret wraps values in a Secret, which is the form in which a redactor takes them.
func asSecret(values any) object.Object {
	return object.Object{Content: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": values}}
}

// IsSameRepository reports whether a URL that git names, or its mirror, is that of a clone's remote.
func (env Environment) IsSameRepository(written, remote string) bool {
	mirrored := written
	if env.Remotes != nil {
		mirrored, _ = env.Remotes.Mirrors.Apply(written) // a URL that no mirror takes is compared as it is written
	}
	return repourl.SameRepository(written, remote) || (mirrored != "" && repourl.SameRepository(mirrored, remote))
}
