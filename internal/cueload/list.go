package cueload

import (
	"io/fs"
	"slices"
)

// FileLister is a file system that can leave the subfolders out of a listing. A reader that uses it does not depend
// on those, so a new app's folder does not make every other app load its policy again.
type FileLister interface {
	ListFiles(dir string) ([]fs.DirEntry, error)
}

// ListFiles returns a folder's entries, without its subfolders.
func ListFiles(files fs.FS, dir string) ([]fs.DirEntry, error) {
	if lister, ok := files.(FileLister); ok {
		return lister.ListFiles(dir)
	}
	entries, err := fs.ReadDir(files, dir)
	return slices.DeleteFunc(entries, fs.DirEntry.IsDir), err
}
