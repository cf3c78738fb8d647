package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"sync"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

const (
	maxSubmoduleDepth = 8
	// maxSubmodules counts every level, since a few small repositories can nest into millions.
	maxSubmodules = 256
)

var (
	errSkippedSubmodule = errors.New("this git submodule is not fetched: " +
		".gitmodules has no entry for it, or one with update = none")
	errSubmoduleNotInClone = errors.New("this clone lacks the git submodule's commit")
)

// submoduleError says which submodule failed, by its path from the top. It does not unwrap,
// since an ErrRefNotFound would be about the wrong repository.
type submoduleError struct {
	path  string
	cause error
}

func (e *submoduleError) Error() string { return fmt.Sprintf("submodule %s: %s", e.path, e.cause) }

// submoduleSources holds a Repository for each URL that the submodules of one top-level repository have named.
type submoduleSources struct {
	parent Options
	top    superproject

	mu     sync.Mutex
	opened map[string]*Repository
}

// superproject is a repository that may have submodules.
type superproject struct {
	location *url.URL
	// path is its folder from the top, and depth how many repositories are above it.
	path  string
	depth int
	// gitDirs is set for a clone on disk, whose submodules are read from there and never fetched.
	gitDirs []string
}

func newSubmoduleSources(parent Options, location *url.URL) *submoduleSources {
	top := superproject{location: location}
	if location.Scheme == "file" && !IsBareRepository(location.Path) {
		own, common := source.GitDirectories(location.Path)
		top.gitDirs = []string{own, common}
	}
	return &submoduleSources{parent: parent, top: top, opened: map[string]*Repository{}}
}

// attach returns a commit's tree with those of its submodules in place.
// The repository's one timeout covers all its submodules. A cached submodule commit needs no network.
func (s *submoduleSources) attach(ctx context.Context, content *snapshot) (source.Tree, error) {
	remaining := maxSubmodules
	return s.attachSubmodules(ctx, s.top, content, &remaining)
}

// attachSubmodules does the work of attach for one repository, and recurses. remaining counts down the submodules that
// are still allowed, over all levels.
func (s *submoduleSources) attachSubmodules(
	ctx context.Context, parent superproject, content *snapshot, remaining *int,
) (source.Tree, error) {
	modules, err := content.submodules()
	switch {
	case err != nil && parent.gitDirs != nil:
		return nestedTree{outer: content, missingModuleErr: err}, nil
	case err != nil && parent.depth > 0:
		return nil, &submoduleError{parent.path, err}
	case err != nil:
		return nil, err
	}
	tree := nestedTree{outer: content, modules: map[string]source.Tree{}, missingModuleErr: errSkippedSubmodule}
	for _, module := range modules {
		child := superproject{path: path.Join(parent.path, module.path), depth: parent.depth + 1}
		var inner *snapshot
		*remaining--
		switch {
		case child.depth > maxSubmoduleDepth:
			err = fmt.Errorf("submodules nest more than %d deep", maxSubmoduleDepth)
		case *remaining < 0:
			err = fmt.Errorf("there are more than %d submodules", maxSubmodules)
		case parent.gitDirs != nil:
			inner, child.gitDirs, err = s.loadFromClone(ctx, parent, module)
		default:
			inner, child.location, err = s.loadFromURL(ctx, parent, module)
		}
		switch {
		case errors.Is(err, errSubmoduleNotInClone):
			// A clone often lacks the submodules that nobody reads.
			tree.modules[module.path] = unreadableTree{err}
		case err != nil:
			return nil, &submoduleError{child.path, err}
		default:
			tree.modules[module.path], err = s.attachSubmodules(ctx, child, inner, remaining)
			if err != nil {
				return nil, err
			}
		}
	}
	return tree, nil
}

func (s *submoduleSources) loadFromURL(
	ctx context.Context, parent superproject, module submodule,
) (*snapshot, *url.URL, error) {
	address, err := submoduleURL(parent.location, module.url)
	if err != nil {
		return nil, nil, err
	}
	location, err := repourl.Parse(address)
	if err != nil {
		return nil, nil, err
	}
	if location.Scheme == "file" && parent.location.Scheme != "file" {
		return nil, nil, errors.New("a remote repository may not name a local one")
	}
	mirrored, err := mirroredLocation(s.parent.Mirrors, address)
	if err != nil {
		return nil, nil, err
	}
	credentials := mirroredCredentials(s.parent.Mirrors, s.parent.URL, s.parent.Credentials, mirrored)
	content, err := s.loadCommit(ctx, address, credentials, module)
	if err != nil {
		return nil, nil, explainWithheldCredentials(err, s.parent.Credentials, credentials)
	}
	return content, location, nil
}

// loadFromClone looks where git keeps a submodule: under modules/, or in the submodule's own folder if it was cloned
// there before it was added.
func (s *submoduleSources) loadFromClone(
	ctx context.Context, parent superproject, module submodule,
) (*snapshot, []string, error) {
	var candidates []string
	for _, gitDir := range parent.gitDirs {
		candidates = append(candidates, filepath.Join(gitDir, "modules", module.name))
	}
	candidates = append(candidates, filepath.Join(s.top.location.Path, parent.path, module.path, ".git"))
	for _, gitDir := range candidates {
		if !IsBareRepository(gitDir) {
			continue
		}
		content, err := s.loadCommit(ctx, gitDir, Credentials{}, module)
		if !errors.Is(err, source.ErrRefNotFound) {
			return content, []string{gitDir}, err
		}
	}
	return nil, nil, fmt.Errorf("%w %s; run `git submodule update --init --recursive`, "+
		"and then `git -C %s fetch origin %[2]s` if it is still missing",
		errSubmoduleNotInClone, module.commit, path.Join(parent.path, module.path))
}

func (s *submoduleSources) loadCommit(
	ctx context.Context, address string, credentials Credentials, module submodule,
) (content *snapshot, err error) {
	repository, err := s.open(address, credentials)
	if err != nil {
		return nil, err
	}
	_, err = repository.runOperation(ctx, func(ctx context.Context) (source.Revision, error) {
		content, err = repository.loadCommit(ctx, module.commit.String(), "")
		if err == nil {
			repository.cache.keepObject(module.commit)
		}
		return source.Revision{}, err
	})
	return content, err
}

func (s *submoduleSources) open(address string, credentials Credentials) (*Repository, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if repository := s.opened[address]; repository != nil {
		return repository, nil
	}
	repository, err := Open(Options{
		URL:         address,
		Credentials: credentials,
		CacheDir:    s.parent.CacheDir,
		Timeout:     s.parent.Timeout,
		Proxy:       s.parent.Proxy,
		Mirrors:     s.parent.Mirrors,
	})
	if err == nil {
		s.opened[address] = repository
	}
	return repository, err
}

func (s *submoduleSources) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, repository := range s.opened {
		err = errors.Join(err, repository.Close())
	}
	clear(s.opened)
	return err
}
