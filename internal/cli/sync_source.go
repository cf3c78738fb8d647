package cli

import (
	"errors"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

var errOnlyForGit = errors.New("an artifact is selected by --tag or --semver, or by spec.oci.ref; " +
	"a branch, a commit, submodules and the verification of signatures are only for git")

// editSource applies the argument, which may be "", and then all flags, to the Sync.
func (f *syncFlags) editSource(sync *v1alpha1.Sync, location string) error {
	if sync.Spec.Git != nil && sync.Spec.OCI != nil {
		return errors.New("the Sync has both spec.git and spec.oci; keep one")
	}
	if location != "" {
		// Verification stays, since naming a mirror must not switch it off.
		inFile := ensureGit(sync)
		sync.Spec.Git = &v1alpha1.Git{URL: location, Verify: inFile.Verify, RecurseSubmodules: inFile.RecurseSubmodules}
		sync.Spec.OCI = nil
		if strings.HasPrefix(location, "oci://") {
			sync.Spec.OCI = &v1alpha1.OCI{URL: location}
		}
	}
	if !sync.Spec.HasSource() {
		return errors.New("the Sync has no spec.git or spec.oci: name a git URL or a directory")
	}
	if err := f.spec.edit(sync); err != nil {
		return err
	}
	if sync.Spec.OCI == nil {
		sync.Spec.Git.Insecure = sync.Spec.Git.Insecure || f.renderEnv.allowPlainHTTP
		return nil
	}
	sync.Spec.OCI.Insecure = sync.Spec.OCI.Insecure || f.renderEnv.allowPlainHTTP
	return moveGitToOCI(sync)
}

// moveGitToOCI gives an artifact's source what the flags, which edit spec.git, have asked for.
func moveGitToOCI(sync *v1alpha1.Sync) error {
	asked := ensureGit(sync)
	sync.Spec.Git = nil
	if asked.Verify != nil || asked.RecurseSubmodules {
		return errOnlyForGit
	}
	if asked.Ref == nil {
		return nil
	}
	if asked.Ref.Branch != "" || asked.Ref.Commit != "" {
		return errOnlyForGit
	}
	sync.Spec.OCI.Ref = &v1alpha1.OCIRef{Tag: asked.Ref.Tag, Semver: asked.Ref.Semver}
	return nil
}
