// Package diff previews a change. It takes folders of a repository, and compares them with another revision or with
// a cluster. It returns a review.Report, and changes neither the repository nor the cluster.
package diff

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/schema"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// Options say what to compare.
type Options struct {
	// Root is the repository's work tree, and Paths are folders in it.
	Root  string
	Paths []string
	// Base and Head are git revisions. An empty Head means the work tree.
	Base, Head string
	// Sync gives the folders their settings. HasManifest says that Sync comes from a file, and not from flags alone.
	Sync        *v1alpha1.Sync
	HasManifest bool
	// ReadSync returns the Sync as a revision has it. It is nil unless the Sync's file is in the repository.
	ReadSync func(fs.FS) (*v1alpha1.Sync, error)
	// RenderEnv says what a render may use.
	RenderEnv inputs.Environment
	// Schemas has the Kubernetes version, and the CRDs that the repository does not render.
	Schemas   schema.Checker
	Recursive bool
	// Namespace is that of a folder's own Sync, if Sync names none. Expanded Kustomizations become Syncs there.
	Namespace string
	// Decrypts lets a render use the keys of a Sync that has `decryption`.
	Decrypts bool
	// Platform is the platform's policy, or nil. PlatformPath is that policy's folder, if the repository holds it.
	Platform     fs.FS
	PlatformPath string
	// Unreviewed says that the head may be anyone's pull request. Its checks must then not run commands in pods.
	Unreviewed bool
	Now        time.Time
}

// repository reads the revisions of one comparison.
type repository struct {
	Options
	checkout *git.Checkout
	git      *git.Repository
	// clusters is nil unless the head is compared with a cluster.
	clusters *clusters
	// renders lets the head reuse the parts of the base's render that have not changed.
	renders map[renderKey]*revision.Cache
	guess   branchGuess
}

func newRepository(options Options) *repository {
	return &repository{Options: options, renders: map[renderKey]*revision.Cache{}}
}

func (r *repository) open() (err error) {
	r.checkout, err = git.OpenCheckout(r.Root)
	if err != nil {
		return err
	}
	submodules := r.Sync.Spec.Git != nil && r.Sync.Spec.Git.RecurseSubmodules
	r.git, err = git.Open(git.Options{URL: r.Root, Timeout: time.Hour, Submodules: submodules, WithoutHistory: true})
	return err
}

func (r *repository) close() {
	if r.git != nil {
		_ = r.git.Close() // it removes only its temporary cache
	}
	if r.checkout != nil {
		_ = r.checkout.Close()
	}
}

// knownURLs returns the URLs of the clone's remotes, and the URL in the given Sync.
func (r *repository) knownURLs() []string {
	var urls []string
	if r.checkout != nil {
		urls = r.checkout.Remotes()
	}
	if r.Sync.Spec.Git != nil {
		urls = append(urls, r.Sync.Spec.Git.URL)
	}
	return urls
}

// openHead returns the head revision, and its label for the report.
func (r *repository) openHead(ctx context.Context) (source.Revision, review.Side, error) {
	if r.Head == "" {
		directory, err := source.OpenWorkTree(r.Root, r.Paths...)
		if err != nil {
			return source.Revision{}, review.Side{}, err
		}
		revision, err := directory.Latest(ctx)
		return revision, review.Side{Name: "the work tree"}, err
	}
	commit, err := r.checkout.Resolve(r.Head)
	if err != nil {
		return source.Revision{}, review.Side{}, fmt.Errorf("--head: %w", err)
	}
	revision, err := r.git.At(ctx, commit)
	return revision, review.Side{Name: r.Head, Commit: commit}, err
}

func (r *repository) openMergeBase(ctx context.Context, head string) (source.Revision, error) {
	base, err := r.checkout.Resolve(r.Base)
	if err != nil {
		return source.Revision{}, fmt.Errorf("--base: %w", err)
	}
	if head == "" {
		head, err = r.checkout.Resolve("HEAD")
		if err != nil {
			return source.Revision{}, err
		}
	}
	base, err = r.checkout.MergeBase(ctx, base, head)
	if err != nil {
		return source.Revision{}, err
	}
	return r.git.At(ctx, base)
}

// Revisions compares the head with the commit where it branched from the base, as a pull request does.
// Of a folder that only one of the revisions has, every object is added or deleted.
func Revisions(ctx context.Context, options Options) (review.Report, error) {
	r := newRepository(options)
	defer r.close()
	if err := r.open(); err != nil {
		return review.Report{}, err
	}
	head, headLabel, err := r.openHead(ctx)
	if err != nil {
		return review.Report{}, err
	}
	base, err := r.openMergeBase(ctx, headLabel.Commit)
	if err != nil {
		return review.Report{}, err
	}
	var families [][]*syncPair
	var secrets []object.Object
	for _, path := range expandPatterns(r.Paths, base.Files, head.Files) {
		family, err := r.withOwnGuess("").pairSyncs(ctx, path, base, head)
		if err != nil {
			return review.Report{}, err
		}
		for _, p := range family {
			secrets = append(secrets, p.base.secrets()...)
			secrets = append(secrets, p.head.secrets()...)
		}
		families = append(families, family)
	}
	r.findUnread(families, base.Files, head.Files)
	r.checkSchemas(families, head.Files)
	report := review.Report{
		Schema: review.Schema,
		Base:   review.Side{Name: r.Base, Commit: base.Commit()},
		Head:   headLabel,
	}
	redactor := object.NewCopyRedactor(secrets...)
	for _, family := range families {
		findMoves(family)
		findChildLosses(family)
		reportFamilyFaults(family)
		for _, p := range family {
			report.Syncs = append(report.Syncs, p.buildReview(redactor, r.Now))
		}
	}
	return report, ctx.Err()
}

// expandPatterns matches glob patterns in every revision, since a shell cannot match a folder that has been deleted.
func expandPatterns(patterns []string, revisions ...fs.FS) (expanded []string) {
	for _, pattern := range patterns {
		var found []string
		for _, files := range revisions {
			found = append(found, globFolders(files, pattern)...)
		}
		slices.Sort(found)
		if len(found) == 0 {
			found = []string{pattern}
		}
		expanded = append(expanded, slices.Compact(found)...)
	}
	return expanded
}

// globFolders returns the folders that match a pattern. A hidden folder matches only its exact path.
func globFolders(files fs.FS, pattern string) (folders []string) {
	matches, _ := fs.Glob(files, pattern) // the caller takes a bad pattern for a plain name
	for _, match := range matches {
		info, err := fs.Stat(files, match)
		if err != nil || !info.IsDir() {
			continue
		}
		if match == pattern || !strings.HasPrefix(info.Name(), ".") {
			folders = append(folders, match)
		}
	}
	return folders
}

// isMissing reports whether a revision lacks a folder, as opposed to having one that does not render.
func isMissing(files fs.FS, path string) bool {
	_, err := fs.Stat(files, path)
	return errors.Is(err, fs.ErrNotExist)
}

func firstProblem(err error) string { return revision.Problems(err)[0].String() }
