package spec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
	"github.com/gitops-ops/gitops-ops/internal/source/oci"
)

// resolveSource sets URL and SourceConfig. The Secrets of an inherited source are in the ancestor's namespace.
func (o *Options) resolveSource(sync *v1alpha1.Sync, caller Caller) error {
	owner := cmp.Or(caller.Ancestor, sync)
	if !owner.Spec.HasSource() {
		return nil
	}
	o.URL = repourl.CleanURL(owner.Spec.SourceURL())
	var config source.Config
	var err error
	if owner.Spec.OCI != nil {
		config, err = resolveOCI(owner.Spec.OCI, owner.SourceNamespace(), caller)
	} else {
		config, err = resolveGit(owner.Spec.Git, owner.SourceNamespace(), caller)
	}
	if err != nil {
		return err
	}
	o.SourceConfig = config
	if owner.SourceNamespace() == sync.Namespace && len(sync.Spec.Expand) > 0 {
		o.Git = owner.Spec.Git
	}
	return nil
}

func resolveOCI(spec *v1alpha1.OCI, namespace string, caller Caller) (oci.Config, error) {
	config := oci.Config{URL: spec.URL, Ref: OCIRef(spec), Access: caller.RegistryAccess, Insecure: spec.Insecure}
	if spec.SecretRef != nil {
		data, err := caller.ReadSecret(namespace, spec.SecretRef.Name)
		if err != nil {
			return oci.Config{}, fmt.Errorf("spec.oci.secretRef: %w", err)
		}
		config.Access = []helmrepo.Access{helmrepo.FromSecret(spec.URL, data, spec.Insecure)}
	}
	return config, nil
}

// OCIRef returns the ref that a spec follows. It is zero for a spec without oci.
func OCIRef(spec *v1alpha1.OCI) oci.Ref {
	switch {
	case spec == nil:
		return oci.Ref{}
	case spec.Ref == nil || *spec.Ref == v1alpha1.OCIRef{}:
		return oci.Ref{Tag: oci.DefaultTag}
	}
	return oci.Ref(*spec.Ref)
}

func resolveGit(spec *v1alpha1.Git, namespace string, caller Caller) (git.Config, error) {
	config := git.Config{
		URL:         spec.URL,
		Ref:         GitRef(spec),
		Credentials: caller.Credentials,
		Submodules:  spec.RecurseSubmodules,
	}
	if !caller.TypedURL {
		if err := errors.Join(repourl.CheckRemote(config.URL), config.Ref.Validate()); err != nil {
			return git.Config{}, err
		}
	}
	if spec.SecretRef != nil {
		data, err := caller.ReadSecret(namespace, spec.SecretRef.Name)
		if err != nil {
			return git.Config{}, fmt.Errorf("spec.git.secretRef: %w", err)
		}
		config.Credentials = git.CredentialsFromSecret(data)
	}
	config.Credentials.AllowPlainHTTP = spec.Insecure
	config.Credentials.Advice = cmp.Or(config.Credentials.Advice, git.SecretAdvice)
	if spec.Verify == nil {
		return config, nil
	}
	config.Verify = &git.Verification{Mode: git.VerifyMode(spec.Verify.Mode), Keys: caller.VerifyKeys}
	if len(caller.VerifyKeys) == 0 {
		keys, err := caller.ReadSecret(namespace, spec.Verify.SecretRef.Name)
		if err != nil {
			return git.Config{}, fmt.Errorf("spec.git.verify.secretRef: %w", err)
		}
		config.Verify.Keys = keys
	}
	return config, nil
}

// GitRef returns the ref that a spec follows. It is zero for the default branch, and for a spec without git.
func GitRef(spec *v1alpha1.Git) git.Ref {
	if spec == nil || spec.Ref == nil {
		return git.Ref{}
	}
	return git.Ref(*spec.Ref)
}

// ShareCredentialsWith lets the remote bases on the source's own server use the source's credentials.
func (o Options) ShareCredentialsWith(remotes *git.MountOptions) {
	if config, isGit := o.SourceConfig.(git.Config); isGit {
		remotes.Parent, remotes.Credentials = config.URL, config.Credentials
	}
}

// Verifies reports whether the source refuses a revision that no trusted key has signed.
func (o Options) Verifies() bool {
	config, isGit := o.SourceConfig.(git.Config)
	return isGit && config.Verify != nil
}

// FollowsDefaultBranch reports whether the source is a git repository for which no ref is given.
func (o Options) FollowsDefaultBranch() bool {
	config, isGit := o.SourceConfig.(git.Config)
	return isGit && config.Ref == git.Ref{}
}
