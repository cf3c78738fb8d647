package oci

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// maxPathLength is Linux's. It bounds the memory that one entry takes.
const maxPathLength = 4096

// archive is the source.Tree of a tar file. Only the names are in memory.
// The garbage collector closes the file, once no revision refers to it.
type archive struct {
	file    *os.File
	entries map[string]*entry
}

// entry is a file, folder or symlink. It is its own fs.FileInfo.
type entry struct {
	name         string
	mode         fs.FileMode
	offset, size int64
	linkTarget   string
	children     []*entry
}

func (e *entry) Name() string       { return e.name }
func (e *entry) Size() int64        { return e.size }
func (e *entry) Mode() fs.FileMode  { return e.mode }
func (e *entry) ModTime() time.Time { return time.Time{} }
func (e *entry) IsDir() bool        { return e.mode.IsDir() }
func (e *entry) Sys() any           { return nil }

const folderMode = fs.ModeDir | 0o755

func openArchive(name string) (*archive, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	a := &archive{file: file, entries: map[string]*entry{".": {name: ".", mode: folderMode}}}
	if err := a.index(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	for _, each := range a.entries {
		slices.SortFunc(each.children, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	}
	return a, nil
}

func (a *archive) index() error {
	reader := tar.NewReader(a.file)
	var end int64
	for {
		header, readErr := reader.Next()
		offset, err := a.file.Seek(0, io.SeekCurrent)
		switch {
		case err != nil:
			return err
		// An archive that is cut between two files would seem to lack the rest, and their objects would be pruned.
		case errors.Is(readErr, io.EOF) && offset >= end+2*blockSize:
			return nil
		case readErr != nil:
			return errNoArchive
		}
		end = offset + header.Size
		if err := a.addHeader(header, offset); err != nil {
			return err
		}
	}
}

// blockSize is tar's. Two empty blocks end an archive.
const blockSize = 512

// addHeader adds the entry whose content begins at offset.
func (a *archive) addHeader(header *tar.Header, offset int64) error {
	if len(header.Name)+len(header.Linkname) > maxPathLength {
		return errors.New("the artifact has a path that is too long")
	}
	name := path.Clean(header.Name)
	if !fs.ValidPath(name) {
		return fmt.Errorf("the artifact has the path %q, which leads out of it", header.Name)
	}
	isSparse := header.PAXRecords["GNU.sparse.major"]+header.PAXRecords["GNU.sparse.size"] != ""
	linked := a.entries[path.Clean(header.Linkname)]
	switch kind := header.Typeflag; {
	case kind == tar.TypeXGlobalHeader || slices.ContainsFunc(strings.Split(name, "/"), source.IsGitFolder):
		return nil
	case kind == tar.TypeDir:
		return a.add(name, entry{mode: folderMode})
	case kind == tar.TypeReg && !isSparse:
		return a.add(name, entry{mode: 0o644, offset: offset, size: header.Size})
	case kind == tar.TypeSymlink:
		return a.add(name, entry{mode: fs.ModeSymlink | 0o777, linkTarget: header.Linkname})
	case kind == tar.TypeLink && linked != nil && !linked.IsDir():
		return a.add(name, *linked)
	}
	return fmt.Errorf("the artifact's %q is no plain file, folder or link", name)
}

// add adds an entry, and the folders above it. Of two files with one name the later wins, as when tar unpacks them.
func (a *archive) add(name string, added entry) error {
	added.name = path.Base(name)
	if known := a.entries[name]; known != nil {
		if known.IsDir() != added.IsDir() {
			return fmt.Errorf("the artifact has %q both as a folder and as a file", name)
		}
		added.children = known.children
		*known = added
		return nil
	}
	if err := a.add(path.Dir(name), entry{mode: folderMode}); err != nil {
		return err
	}
	if int64(len(a.entries)) > limit.RepositoryFiles.Value() {
		return limit.RepositoryFiles.Exceeded("the artifact has more than %s files and folders")
	}
	a.entries[name] = &added
	parent := a.entries[path.Dir(name)]
	parent.children = append(parent.children, &added)
	return nil
}

func (a *archive) find(name string) (*entry, error) {
	if found := a.entries[name]; found != nil {
		return found, nil
	}
	return nil, fs.ErrNotExist
}

func (a *archive) Kind(name string) (fs.FileMode, error) {
	found, err := a.find(name)
	if err != nil {
		return 0, err
	}
	return found.mode.Type(), nil
}

func (a *archive) Stat(name string) (fs.FileInfo, error) {
	found, err := a.find(name)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (a *archive) List(name string) ([]fs.DirEntry, error) {
	found, err := a.find(name)
	if err != nil {
		return nil, err
	}
	listed := make([]fs.DirEntry, len(found.children))
	for i, child := range found.children {
		listed[i] = fs.FileInfoToDirEntry(child)
	}
	return listed, nil
}

func (a *archive) Read(name string) ([]byte, error) {
	found, err := a.find(name)
	if err != nil {
		return nil, err
	}
	if err := source.CheckFileSize(found.size); err != nil {
		return nil, err
	}
	content := make([]byte, found.size)
	_, err = a.file.ReadAt(content, found.offset)
	return content, err
}

func (a *archive) ReadLink(name string) (string, error) {
	found, err := a.find(name)
	if err != nil {
		return "", err
	}
	return found.linkTarget, nil
}
