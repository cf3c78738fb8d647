package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// maxTreeDepth is git's own default for core.maxTreeDepth.
const maxTreeDepth = 2048

// snapshot is the tree of one commit. Its folders are parsed once, and its
// files read on demand from packs that it keeps open.
type snapshot struct {
	commit plumbing.Hash
	packs  packSet
	// folders holds each tree's entries, sorted by name.
	folders map[plumbing.Hash][]object.TreeEntry
	root    plumbing.Hash

	author, subject string
}

// newSnapshot fails with errNotCached unless every file of the commit is in packs.
func newSnapshot(ctx context.Context, packs packSet, hash plumbing.Hash) (*snapshot, error) {
	commit, err := packs.commit(hash)
	if err != nil {
		return nil, err
	}
	s := &snapshot{commit: hash, packs: packs, root: commit.TreeHash, folders: map[plumbing.Hash][]object.TreeEntry{}}
	s.author, s.subject = firstLine(commit.Author.String()), firstLine(commit.Message)
	if err := s.load(ctx, s.root, 0, map[plumbing.Hash]int64{}); err != nil {
		return nil, err
	}
	return s, nil
}

// firstLine returns the start of a text, short enough to be stored and shown.
func firstLine(text string) string {
	const maxBytes = 200
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.ToValidUTF8(strings.TrimSpace(line[:min(len(line), maxBytes)]), "")
}

// load parses a tree and the trees below it. It records in entryCounts how many entries lie below each, because a few
// trees that refer to one another many times can stand for billions of files.
func (s *snapshot) load(
	ctx context.Context, hash plumbing.Hash, depth int, entryCounts map[plumbing.Hash]int64,
) error {
	if _, loaded := s.folders[hash]; loaded || ctx.Err() != nil {
		return ctx.Err()
	}
	if depth > maxTreeDepth {
		return fmt.Errorf("folders nest more than %d deep", maxTreeDepth)
	}
	entries, err := s.packs.folder(hash)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry object.TreeEntry) bool { return source.IsGitFolder(entry.Name) })
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return cmp.Compare(a.Name, b.Name) })
	s.folders[hash] = entries
	var count int64
	for i, entry := range entries {
		isInvalid := entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/")
		isRepeated := i > 0 && entry.Name == entries[i-1].Name
		switch {
		case isInvalid || isRepeated:
			return fmt.Errorf("tree %s has an invalid or repeated name, %q", hash, entry.Name)
		case entry.Mode == filemode.Dir:
			if err := s.load(ctx, entry.Hash, depth+1, entryCounts); err != nil {
				return err
			}
		case entry.Mode != filemode.Submodule && !s.packs.has(entry.Hash):
			return notCached(entry.Hash)
		}
		count += 1 + entryCounts[entry.Hash]
		if count > limit.RepositoryFiles.Value() {
			return limit.RepositoryFiles.Exceeded("the commit has more than %s files and folders")
		}
	}
	entryCounts[hash] = count
	return nil
}

func (s *snapshot) find(name string) (treeEntry, error) {
	entry := object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: s.root}
	if name == "." {
		return treeEntry{entry, s.packs}, nil
	}
	for element := range strings.SplitSeq(name, "/") {
		siblings, err := s.children(entry)
		if err != nil {
			return treeEntry{}, err
		}
		i, found := slices.BinarySearchFunc(siblings, element, func(sibling object.TreeEntry, name string) int {
			return cmp.Compare(sibling.Name, name)
		})
		if !found {
			return treeEntry{}, fs.ErrNotExist
		}
		entry = siblings[i]
	}
	return treeEntry{entry, s.packs}, nil
}

func (s *snapshot) children(folder object.TreeEntry) ([]object.TreeEntry, error) {
	if folder.Mode == filemode.Submodule {
		return nil, fmt.Errorf("%q is a submodule: %w", folder.Name, errSubmodule)
	}
	return s.folders[folder.Hash], nil
}

func (s *snapshot) Kind(name string) (fs.FileMode, error) {
	found, err := s.find(name)
	return found.Type(), err
}

func (s *snapshot) Stat(name string) (fs.FileInfo, error) {
	found, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return found.Info()
}

func (s *snapshot) List(name string) ([]fs.DirEntry, error) {
	found, err := s.find(name)
	if err != nil {
		return nil, err
	}
	children, err := s.children(found.entry)
	entries := make([]fs.DirEntry, len(children))
	for i, child := range children {
		entries[i] = treeEntry{child, s.packs}
	}
	return entries, err
}

func (s *snapshot) Read(name string) ([]byte, error) {
	found, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return s.packs.content(found.entry.Hash)
}

func (s *snapshot) ReadLink(name string) (string, error) {
	target, err := s.Read(name)
	return string(target), err
}

// treeEntry is an fs.DirEntry.
type treeEntry struct {
	entry object.TreeEntry
	packs packSet
}

func (e treeEntry) Name() string { return e.entry.Name }

func (e treeEntry) IsDir() bool { return e.Mode().IsDir() }

func (e treeEntry) Type() fs.FileMode { return e.Mode().Type() }

func (e treeEntry) Mode() fs.FileMode {
	switch e.entry.Mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	default:
		return 0o644
	}
}

func (e treeEntry) Info() (fs.FileInfo, error) {
	if e.IsDir() {
		return treeEntryInfo{treeEntry: e}, nil
	}
	size, err := e.packs.size(e.entry.Hash)
	if err != nil {
		return nil, err
	}
	return treeEntryInfo{e, size}, nil
}

type treeEntryInfo struct {
	treeEntry
	size int64
}

func (i treeEntryInfo) Size() int64 { return i.size }

func (i treeEntryInfo) ModTime() time.Time { return time.Time{} }

func (i treeEntryInfo) Sys() any { return nil }

var errSubmodule = errors.New("git submodules are not supported " +
	"without --recurse-submodules or spec.git.recurseSubmodules")

func (s *snapshot) Hash(name string) (source.BlobHash, error) {
	found, err := s.find(name)
	return found.entry.Hash, err
}
