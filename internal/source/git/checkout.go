package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

// Checkout answers questions about the history of a repository on disk.
type Checkout struct {
	storage *localStorage
}

// OpenCheckout opens the work tree at root.
func OpenCheckout(root string) (*Checkout, error) {
	own, common := source.GitDirectories(root)
	if !IsBareRepository(common) {
		return nil, fmt.Errorf("%s is not in a git repository", root)
	}
	if err := checkFormat(common); err != nil {
		return nil, err
	}
	gitDir := dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common))
	return &Checkout{newLocalStorage(gitDir, common)}, nil
}

// Close closes the repository's files.
func (c *Checkout) Close() error { return c.storage.Close() }

// Resolve returns the commit that a name means to git: a branch, a tag, a hash, or one of those with ~ or ^.
func (c *Checkout) Resolve(name string) (string, error) {
	if strings.Contains(name, "..") {
		return "", fmt.Errorf("%q is a range; give its two ends apart", name)
	}
	hash, err := (&gogit.Repository{Storer: c.storage}).ResolveRevision(plumbing.Revision(name))
	switch {
	case err == nil:
		return hash.String(), nil
	case c.isShallow():
		return "", fmt.Errorf("this clone has no revision %q; %s", name, shallowCloneAdvice)
	}
	return "", fmt.Errorf("this clone has no revision %q; "+
		"if it is on the server, `git fetch origin` may bring it, as origin/NAME", name)
}

const shallowCloneAdvice = "it is shallow. " +
	"Fetch the rest with `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, " +
	"or set `fetch-depth: 0` in GitHub's or Gitea's checkout action, or `GIT_DEPTH: 0` in GitLab"

func (c *Checkout) isShallow() bool {
	ends, _ := c.storage.Shallow() // with no such file, there are none
	return len(ends) > 0
}

// Branch returns the branch, here or on a remote, that a name stands for, or "".
func (c *Checkout) Branch(name string) string {
	for _, rule := range plumbing.RefRevParseRules {
		ref, err := c.storage.Reference(plumbing.ReferenceName(fmt.Sprintf(rule, name)))
		if err != nil || ref.Type() != plumbing.HashReference {
			continue
		}
		switch {
		case ref.Name().IsBranch():
			return ref.Name().Short()
		case ref.Name().IsRemote():
			_, branch, _ := strings.Cut(ref.Name().Short(), "/")
			return branch
		}
	}
	return ""
}

// HeadBranches returns the branch that is checked out, and then the default branch of origin, as far as they are known.
func (c *Checkout) HeadBranches() (branches []string) {
	for _, head := range []plumbing.ReferenceName{plumbing.HEAD, plumbing.NewRemoteHEADReferenceName(gogit.DefaultRemoteName)} {
		ref, err := c.storage.Reference(head)
		if err == nil && ref.Type() == plumbing.SymbolicReference {
			branches = append(branches, c.Branch(ref.Target().String()))
		}
	}
	return branches
}

// Remotes returns the URLs that the clone knows.
func (c *Checkout) Remotes() (urls []string) {
	if config, err := c.storage.Config(); err == nil {
		for _, remote := range config.Remotes {
			urls = append(urls, remote.URLs...)
		}
	}
	return urls
}

// OriginOf returns the URL of the remote "origin" of the clone around dir, or "".
func OriginOf(dir string) string {
	root, _, err := source.FindRoot(dir)
	if err != nil {
		return ""
	}
	checkout, err := OpenCheckout(root)
	if err != nil {
		return ""
	}
	defer checkout.Close()
	config, err := checkout.storage.Config()
	if err != nil || config.Remotes[gogit.DefaultRemoteName] == nil {
		return ""
	}
	urls := config.Remotes[gogit.DefaultRemoteName].URLs
	if len(urls) == 0 {
		return ""
	}
	return urls[0]
}

// Parent returns a commit's first parent, or "".
func (c *Checkout) Parent(commit string) string {
	found, err := object.GetCommit(c.storage, plumbing.NewHash(commit))
	if err == nil && len(found.ParentHashes) > 0 {
		return found.ParentHashes[0].String()
	}
	return ""
}

// MergeBase returns the newest commit that is in the history of both base and head. go-git's MergeBase is not used,
// because it fails where a shallow history ends.
func (c *Checkout) MergeBase(ctx context.Context, base, head string) (string, error) {
	common, err := c.commonAncestors(ctx, plumbing.NewHash(base), plumbing.NewHash(head))
	if err == nil && len(common) > 1 {
		common, err = c.dropAncestors(ctx, common)
	}
	switch {
	case err != nil:
		return "", err
	case len(common) > 0:
		byDate := func(a, b *object.Commit) int { return a.Committer.When.Compare(b.Committer.When) }
		return slices.MaxFunc(common, byDate).Hash.String(), nil
	case c.isShallow():
		return "", errors.New("this clone lacks the commit where the two revisions part; " + shallowCloneAdvice)
	}
	return "", errors.New("the two revisions share no history")
}

// commonAncestors returns the commits at which the history of head first meets the history of base.
func (c *Checkout) commonAncestors(ctx context.Context, base, head plumbing.Hash) ([]*object.Commit, error) {
	inBase := map[plumbing.Hash]bool{}
	baseErr := c.walk(ctx, []plumbing.Hash{base}, func(commit *object.Commit) bool {
		inBase[commit.Hash] = true
		return true
	})
	var common []*object.Commit
	headErr := c.walk(ctx, []plumbing.Hash{head}, func(commit *object.Commit) bool {
		if inBase[commit.Hash] {
			common = append(common, commit)
		}
		return !inBase[commit.Hash]
	})
	return common, errors.Join(baseErr, headErr)
}

// dropAncestors removes each commit that is an ancestor of another in the list.
func (c *Checkout) dropAncestors(ctx context.Context, commits []*object.Commit) ([]*object.Commit, error) {
	var parents []plumbing.Hash
	for _, commit := range commits {
		parents = append(parents, commit.ParentHashes...)
	}
	err := c.walk(ctx, parents, func(older *object.Commit) bool {
		commits = slices.DeleteFunc(commits, func(commit *object.Commit) bool { return commit.Hash == older.Hash })
		return len(commits) > 1
	})
	return commits, err
}

// walk visits commits and, where visit returns true, their parents.
func (c *Checkout) walk(ctx context.Context, queue []plumbing.Hash, visit func(*object.Commit) bool) error {
	seen := map[plumbing.Hash]bool{}
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		commit, err := object.GetCommit(c.storage, queue[0])
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			continue // a shallow history ends here
		}
		if err != nil {
			return err
		}
		if visit(commit) {
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return ctx.Err()
}
