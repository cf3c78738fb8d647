package sandbox

import (
	"io/fs"
	"path"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

// remoteFiles is one of the parent's file systems, as the child sees it. It has no modification times.
type remoteFiles struct {
	ask      func(query) response
	platform bool
}

var _ interface {
	fs.StatFS
	fs.ReadDirFS
	fs.ReadFileFS
	fs.ReadLinkFS
} = remoteFiles{}

func (r remoteFiles) call(op operation, name string) (response, error) {
	resp := r.ask(query{Platform: r.platform, Operation: op, Name: name})
	return resp, resp.Err.toError()
}

func (r remoteFiles) info(op operation, name string) (fs.FileInfo, error) {
	resp, err := r.call(op, name)
	if err != nil {
		return nil, err
	}
	return resp.Info, nil
}

func (r remoteFiles) Stat(name string) (fs.FileInfo, error)  { return r.info(opStat, name) }
func (r remoteFiles) Lstat(name string) (fs.FileInfo, error) { return r.info(opLstat, name) }

func (r remoteFiles) ReadFile(name string) ([]byte, error) {
	resp, err := r.call(opReadFile, name)
	return resp.Content, err
}

func (r remoteFiles) ReadLink(name string) (string, error) {
	resp, err := r.call(opReadLink, name)
	return resp.Target, err
}

func (r remoteFiles) ReadDir(name string) ([]fs.DirEntry, error)   { return r.list(opReadDir, name) }
func (r remoteFiles) ListFiles(name string) ([]fs.DirEntry, error) { return r.list(opListFiles, name) }

func (r remoteFiles) list(op operation, name string) ([]fs.DirEntry, error) {
	resp, err := r.call(op, name)
	var entries []fs.DirEntry
	for _, entry := range resp.Entries {
		entries = append(entries, remoteEntry{fs.FileInfoToDirEntry(entry), r, name})
	}
	return entries, err
}

func (r remoteFiles) Open(name string) (fs.File, error) {
	info, err := r.info(opOpen, name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		entries, err := r.ReadDir(name)
		if err != nil {
			return nil, err
		}
		return source.OpenFolder(info, entries), nil
	}
	content, err := r.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return source.OpenFile(info, content), nil
}

func (i fileInfo) Name() string       { return i.Base }
func (i fileInfo) Size() int64        { return i.Length }
func (i fileInfo) Mode() fs.FileMode  { return i.Bits }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.Bits.IsDir() }
func (i fileInfo) Sys() any           { return nil }

// remoteEntry asks for a file's size only on demand, since the size of a file in a commit is known only by reading the
// file.
type remoteEntry struct {
	fs.DirEntry
	files remoteFiles
	dir   string
}

func (e remoteEntry) Info() (fs.FileInfo, error) { return e.files.Lstat(path.Join(e.dir, e.Name())) }
