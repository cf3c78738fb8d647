package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// specFlags are the flags that set fields of a Sync.
// Each flag that is given edits the Sync of -f, or an empty one.
type specFlags struct {
	flags *pflag.FlagSet
	edits []specEdit

	file       string
	decrypt    bool
	verifyKeys []string
}

type specEdit struct {
	flag  string
	apply func(*v1alpha1.Sync) error
}

// newSpecFlags registers the flags of every command that renders.
func newSpecFlags(flags *pflag.FlagSet) *specFlags {
	s := &specFlags{flags: flags}
	flags.StringVarP(&s.file, "filename", "f", "", "file with a Sync to take the settings from; other flags override it")

	path := flags.String("path", ".", "folder to read, within the repository or DIR")
	s.addEdit("path", func(sync *v1alpha1.Sync) { sync.Spec.Path = *path })

	namespace := flags.String("target-namespace", "", "put every namespaced object in this namespace")
	s.addEdit("target-namespace", func(sync *v1alpha1.Sync) {
		sync.Spec.TargetNamespace = cmp.Or(*namespace, sync.Spec.TargetNamespace)
	})

	variables := flags.StringArray("var", nil, "NAME=VALUE to put in place of ${NAME} in the manifests; may be repeated")
	s.addCheckedEdit("var", func(sync *v1alpha1.Sync) error { return addVariables(&sync.Spec, *variables) })

	values := flags.StringArray("values", nil,
		"values file for a folder that is a Helm chart, relative to that folder; may be repeated")
	s.addEdit("values", func(sync *v1alpha1.Sync) {
		sync.Spec.Helm = cmp.Or(sync.Spec.Helm, &v1alpha1.Helm{})
		sync.Spec.Helm.ValuesFiles = append(sync.Spec.Helm.ValuesFiles, *values...)
	})

	expand := addExpandFlag(flags)
	s.addEdit("expand", func(sync *v1alpha1.Sync) { sync.Spec.Expand = *expand })

	flags.BoolVar(&s.decrypt, "decrypt", false, "decrypt SOPS files, with your own keys")
	s.addEdit("decrypt", func(sync *v1alpha1.Sync) {
		if s.decrypt && sync.Spec.Decryption == nil {
			sync.Spec.Decryption = &v1alpha1.Decryption{}
		}
	})
	return s
}

func (s *specFlags) addName(usage string) {
	name := s.flags.String("name", "", usage)
	s.addEdit("name", func(sync *v1alpha1.Sync) { sync.Name = cmp.Or(*name, sync.Name) })
}

func (s *specFlags) addSubmodules(usage string) {
	recurse := s.flags.Bool("recurse-submodules", false, usage)
	s.addEdit("recurse-submodules", func(sync *v1alpha1.Sync) { ensureGit(sync).RecurseSubmodules = *recurse })
}

func (s *specFlags) addTimes() {
	interval := s.flags.Duration("interval", v1alpha1.DefaultInterval,
		"how often to look for a new revision; drift is noticed at once")
	s.addEdit("interval", func(sync *v1alpha1.Sync) { sync.Spec.Interval = &metav1.Duration{Duration: *interval} })

	timeout := s.flags.Duration("timeout", v1alpha1.DefaultTimeout,
		"how long a step may wait before the sync is Stalled; without --watch, the command then ends")
	s.addEdit("timeout", func(sync *v1alpha1.Sync) { sync.Spec.Timeout = &metav1.Duration{Duration: *timeout} })
}

// addRef registers flags that together replace the file's whole ref.
func (s *specFlags) addRef() {
	var ref v1alpha1.GitRef
	s.flags.StringVar(&ref.Branch, "branch", "", "branch to follow (default the repository's default branch)")
	s.flags.StringVar(&ref.Tag, "tag", "", "tag to follow")
	s.flags.StringVar(&ref.Semver, "semver", "", "follow the highest tag in this range, such as '1.x'")
	s.flags.StringVar(&ref.Commit, "commit", "", "full hash of the commit to apply")
	for _, flag := range []string{"branch", "tag", "semver", "commit"} {
		s.addEdit(flag, func(sync *v1alpha1.Sync) {
			if ref != (v1alpha1.GitRef{}) {
				ensureGit(sync).Ref = &ref
			}
		})
	}
}

func (s *specFlags) addVerify() {
	s.flags.StringArrayVar(&s.verifyKeys, "verify-keys", nil,
		"file of PGP or SSH public keys, one of which must have signed the revision; may be repeated")
	s.addEdit("verify-keys", func(sync *v1alpha1.Sync) {
		git := ensureGit(sync)
		git.Verify = cmp.Or(git.Verify, &v1alpha1.Verification{})
	})

	mode := s.flags.String("verify-mode", "", "what must be signed: HEAD, Tag or TagAndHEAD (default HEAD)")
	s.addCheckedEdit("verify-mode", func(sync *v1alpha1.Sync) error {
		if *mode == "" {
			return nil
		}
		if ensureGit(sync).Verify == nil {
			return errors.New("--verify-mode needs --verify-keys")
		}
		sync.Spec.Git.Verify.Mode = *mode
		return nil
	})
}

// addEdit registers how a flag changes the Sync, if the flag is given.
func (s *specFlags) addEdit(flag string, apply func(*v1alpha1.Sync)) {
	s.addCheckedEdit(flag, func(sync *v1alpha1.Sync) error {
		apply(sync)
		return nil
	})
}

// addCheckedEdit is addEdit for an edit that can fail.
func (s *specFlags) addCheckedEdit(flag string, apply func(*v1alpha1.Sync) error) {
	s.edits = append(s.edits, specEdit{flag, apply})
}

// read returns the Sync that the file and the flags describe together.
func (s *specFlags) read() (*v1alpha1.Sync, error) {
	sync, err := s.readFile()
	if err != nil {
		return nil, err
	}
	return sync, s.edit(sync)
}

func (s *specFlags) readFile() (*v1alpha1.Sync, error) {
	if s.file == "" {
		return &v1alpha1.Sync{}, nil
	}
	return readSyncFile(s.file)
}

func (s *specFlags) edit(sync *v1alpha1.Sync) error {
	for _, edit := range s.edits {
		if !s.flags.Changed(edit.flag) {
			continue
		}
		if err := edit.apply(sync); err != nil {
			return err
		}
	}
	return nil
}

// useSyncNamespace makes the command use the namespace of the Sync of -f, unless -n gives one.
func (a *app) useSyncNamespace(sync *v1alpha1.Sync, flags *pflag.FlagSet) {
	if !flags.Changed("namespace") {
		a.namespace = cmp.Or(sync.Namespace, a.namespace)
	}
}

func ensureGit(sync *v1alpha1.Sync) *v1alpha1.Git {
	if sync.Spec.Git == nil {
		sync.Spec.Git = &v1alpha1.Git{}
	}
	return sync.Spec.Git
}

func addVariables(spec *v1alpha1.SyncSpec, variables []string) error {
	spec.PostBuild = cmp.Or(spec.PostBuild, &v1alpha1.PostBuild{})
	if spec.PostBuild.Substitute == nil {
		spec.PostBuild.Substitute = map[string]string{}
	}
	for i, variable := range variables {
		name, value, valid := strings.Cut(variable, "=")
		if !valid {
			return fmt.Errorf("--var number %d does not have the form NAME=VALUE", i+1)
		}
		spec.PostBuild.Substitute[name] = value
	}
	return nil
}
