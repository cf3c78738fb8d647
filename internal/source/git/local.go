package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

// IsBareRepository reports whether dir is itself a git directory.
func IsBareRepository(dir string) bool {
	for name, wantFolder := range map[string]bool{"HEAD": false, "objects": true, "refs": true} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.IsDir() != wantFolder {
			return false
		}
	}
	return true
}

// localRemote reads a repository on disk. Commits are copied to the cache all
// the same, so that a `git gc` there cannot take a revision's files away.
type localRemote struct {
	dir            string
	withoutHistory bool
}

func (localRemote) close() {}

func (r localRemote) connect(context.Context) (session, error) {
	own, common := source.GitDirectories(r.dir)
	if !IsBareRepository(common) {
		return nil, errors.New("not a git repository")
	}
	if err := checkFormat(common); err != nil {
		return nil, err
	}
	s := &localSession{storage: newLocalStorage(osfs.New(common), common), withoutHistory: r.withoutHistory}
	if err := s.list(own); err != nil {
		s.close()
		return nil, fmt.Errorf("list refs: %w", err)
	}
	return s, nil
}

// checkFormat refuses what go-git would misread as an empty repository.
func checkFormat(gitDir string) error {
	content, err := os.ReadFile(filepath.Join(gitDir, "config"))
	if err != nil {
		return err
	}
	config := gitconfig.New()
	// go-git's parser is stricter than git's; what it could read is enough.
	_ = gitconfig.NewDecoder(strings.NewReader(string(content))).Decode(config)
	for option, supported := range map[string]string{"objectFormat": "sha1", "refStorage": "files"} {
		if value := config.Section("extensions").Option(option); value != "" && value != supported {
			return fmt.Errorf("repositories with extensions.%s=%s are not supported", option, value)
		}
	}
	return nil
}

type localSession struct {
	storage        *localStorage
	offered        listing
	withoutHistory bool
}

func (s *localSession) listing() listing { return s.offered }

func (s *localSession) close() { _ = s.storage.Close() }

func (s *localSession) list(ownDir string) error {
	s.offered = listing{tips: map[plumbing.ReferenceName]tip{}, head: plumbing.HEAD, servesAnyCommit: true}
	content, err := os.ReadFile(filepath.Join(ownDir, "HEAD"))
	if err != nil {
		return err
	}
	head := plumbing.NewReferenceFromStrings("HEAD", strings.TrimSpace(string(content)))
	if head.Type() == plumbing.SymbolicReference {
		s.offered.head = head.Target()
	} else {
		s.offered.tips[plumbing.HEAD] = tip{plumbing.HEAD, head.Hash(), head.Hash()}
	}
	refs, err := s.storage.IterReferences()
	if err != nil {
		return err
	}
	return refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference && shortName(ref.Name()) != "" {
			commit := ref.Hash()
			if ref.Name().IsTag() {
				commit = s.peel(commit)
			}
			s.offered.tips[ref.Name()] = tip{ref.Name(), ref.Hash(), commit}
		}
		return nil
	})
}

// peel follows annotated tags to what they point at.
func (s *localSession) peel(hash plumbing.Hash) plumbing.Hash {
	if tag, err := object.GetTag(s.storage, hash); err == nil {
		return s.peel(tag.Target)
	}
	return hash
}

// fetch copies the wanted commits with their files. It copies their ancestors without files, since those only serve to
// detect a force-push.
func (s *localSession) fetch(ctx context.Context, request fetchRequest, pack io.Writer) error {
	selection := objectSelection{storage: s.storage, cached: request.cached, seen: map[plumbing.Hash]bool{}}
	for _, have := range request.haves {
		selection.seen[have] = true
	}
	for _, want := range request.wants {
		want = selection.addTags(want)
		commit, err := object.GetCommit(s.storage, want)
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			return errNoSuchObject
		}
		if err != nil {
			return err
		}
		if err := selection.addTree(ctx, commit.TreeHash); err != nil {
			return err
		}
		if s.withoutHistory {
			selection.add(want)
		} else if err := selection.addHistory(ctx, want); err != nil {
			return err
		}
	}
	// The files' sizes are not known without reading them.
	release, err := reserveForEncoding(ctx, packSize{objects: int64(len(selection.missing))})
	if err != nil {
		return err
	}
	defer release()
	_, err = packfile.NewEncoder(pack, s.storage, false).Encode(selection.missing, 0)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return errors.New("the repository lacks files of this commit, as a partial clone does; " +
			"`git fetch --refetch --no-filter` brings them")
	}
	return err
}

// objectSelection gathers the objects that the cache lacks.
type objectSelection struct {
	storage *localStorage
	cached  packSet
	seen    map[plumbing.Hash]bool
	missing []plumbing.Hash
}

// add selects an object unless it is cached, and reports whether the object is seen for the first time.
func (s *objectSelection) add(hash plumbing.Hash) bool {
	if s.seen[hash] {
		return false
	}
	s.seen[hash] = true
	if !s.cached.has(hash) {
		s.missing = append(s.missing, hash)
	}
	return true
}

// addTags adds annotated tags, and returns what they point at.
func (s *objectSelection) addTags(hash plumbing.Hash) plumbing.Hash {
	if tag, err := object.GetTag(s.storage, hash); err == nil {
		s.add(hash)
		return s.addTags(tag.Target)
	}
	return hash
}

func (s *objectSelection) addTree(ctx context.Context, hash plumbing.Hash) error {
	if !s.add(hash) || ctx.Err() != nil {
		return ctx.Err()
	}
	tree, err := object.GetTree(s.storage, hash)
	if err != nil {
		return fmt.Errorf("tree %s: %w", hash, err)
	}
	for _, entry := range tree.Entries {
		if entry.Mode == filemode.Dir {
			if err := s.addTree(ctx, entry.Hash); err != nil {
				return err
			}
		} else if entry.Mode != filemode.Submodule {
			s.add(entry.Hash)
		}
	}
	return nil
}

func (s *objectSelection) addHistory(ctx context.Context, from plumbing.Hash) error {
	for queue := []plumbing.Hash{from}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		if s.seen[queue[0]] || s.cached.has(queue[0]) {
			continue
		}
		commit, err := object.GetCommit(s.storage, queue[0])
		// The history of a shallow clone ends early.
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		s.add(commit.Hash)
		queue = append(queue, commit.ParentHashes...)
	}
	return ctx.Err()
}
