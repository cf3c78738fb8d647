package revision

import (
	"crypto/sha256"
	"errors"
	"io/fs"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// trackedFiles is a file system that records a fingerprint of each result. It fingerprints exactly what it returns,
// since a directory can change at any time. A commit and a work tree with the same files have the same fingerprints.
type trackedFiles struct {
	files    fs.FS
	tracker  *readTracker
	platform bool
}

func (f trackedFiles) record(aspect render.Aspect, name, result string, err error) {
	result = "=" + result
	if errors.Is(err, fs.ErrNotExist) {
		result = "absent"
	} else if failure, ok := errors.AsType[*fs.PathError](err); ok {
		result = "!" + failure.Err.Error()
	} else if err != nil {
		result = "!" + err.Error()
	}
	f.tracker.record(trackedRead{render.Read{Aspect: aspect, Name: name}, f.platform}, fingerprint(result))
}

// track records the fingerprint of a read, as cheaply as the file system allows.
func (f trackedFiles) track(read render.Read) {
	switch read.Aspect {
	case render.OwnMode, render.TargetMode:
		kind, err := source.TypeOf(f.files, read.Name, read.Aspect == render.TargetMode)
		f.record(read.Aspect, read.Name, kind.String(), err)
	case render.LinkTarget:
		_, _ = f.ReadLink(read.Name)
	case render.FolderEntries:
		_, _ = f.ReadDir(read.Name)
	case render.FolderFiles:
		_, _ = f.ListFiles(read.Name)
	default:
		if hash, known := source.KnownHash(f.files, read.Name); known {
			f.record(render.FileContent, read.Name, string(hash[:]), nil)
		} else {
			_, _ = f.ReadFile(read.Name)
		}
	}
}

func (f trackedFiles) Open(name string) (fs.File, error) {
	return render.WatchedFiles{Files: f.files, Note: f.track}.Open(name)
}

func (f trackedFiles) Lstat(name string) (fs.FileInfo, error) {
	return f.trackStat(render.OwnMode, name, fs.Lstat)
}

func (f trackedFiles) Stat(name string) (fs.FileInfo, error) {
	return f.trackStat(render.TargetMode, name, fs.Stat)
}

func (f trackedFiles) trackStat(
	aspect render.Aspect, name string, stat func(fs.FS, string) (fs.FileInfo, error),
) (fs.FileInfo, error) {
	var kind fs.FileMode
	info, err := stat(f.files, name)
	if err == nil {
		kind = info.Mode().Type()
	}
	f.record(aspect, name, kind.String(), err)
	return info, err
}

func (f trackedFiles) ReadLink(name string) (string, error) {
	target, err := fs.ReadLink(f.files, name)
	f.record(render.LinkTarget, name, target, err)
	return target, err
}

func (f trackedFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(f.files, name)
	f.record(render.FolderEntries, name, sumOfListing(entries), err)
	return entries, err
}

func (f trackedFiles) ListFiles(name string) ([]fs.DirEntry, error) {
	entries, err := cueload.ListFiles(f.files, name)
	f.record(render.FolderFiles, name, sumOfListing(entries), err)
	return entries, err
}

func sumOfListing(entries []fs.DirEntry) string {
	var listing []byte
	for _, entry := range entries {
		listing = append(listing, entry.Type().String()+entry.Name()+"/"...)
	}
	sum := sha256.Sum256(listing)
	return string(sum[:])
}

func (f trackedFiles) ReadFile(name string) ([]byte, error) {
	content, err := fs.ReadFile(f.files, name)
	hash, known := source.KnownHash(f.files, name)
	if !known {
		hash = source.HashOf(content)
	}
	f.record(render.FileContent, name, string(hash[:]), err)
	return content, err
}
