package git

import (
	"fmt"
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

// BranchBehind returns the branch that a symbolic ref such as HEAD points at, or "".
func (c *Checkout) BranchBehind(name string) string {
	ref, err := c.storage.Reference(plumbing.ReferenceName(name))
	if err != nil || ref.Type() != plumbing.SymbolicReference {
		return ""
	}
	return c.Branch(ref.Target().String())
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
