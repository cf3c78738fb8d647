package sandbox

import (
	"errors"
	"io/fs"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// responder serves a child's queries in the parent. An error from it ends the child.
type responder interface {
	respond(q query, current phase) (response, error)
}

// recordedFiles holds the responses from which a policy was loaded, including the errors.
type recordedFiles map[query]response

var errNotRecorded = errors.New("the policy asked for a file that it did not read when it was loaded")

func (r recordedFiles) respond(q query, _ phase) (response, error) {
	resp, found := r[q]
	if !found {
		return response{}, errNotRecorded
	}
	return resp, nil
}

// liveFiles responds from the real files and the Resolver, and records what the policy reads.
type liveFiles struct {
	repository, platform fs.FS
	resolver             render.Resolver
	// budget bounds the size of one file, and the total size of the recorded responses.
	budget       int64
	recorded     recordedFiles
	recordedSize int64
}

func (l *liveFiles) respond(q query, current phase) (response, error) {
	if resp, found := l.recorded[q]; found {
		return resp, nil
	}
	if q.Operation >= opDecrypt {
		return queryResolver(l.resolver, q)
	}
	files := l.repository
	if q.Platform {
		files = l.platform
	}
	if files == nil {
		return response{}, errMalformed
	}
	if q.Operation == opReadFile || q.Operation == opOpen { // opening a file of a commit reads it
		if info, err := fs.Stat(files, q.Name); err == nil && info.Size() > l.budget {
			return response{}, errFileTooLarge
		}
	}
	resp := queryFiles(files, q)
	if current == loadingPolicy {
		l.recordedSize += sizeOf(q, resp)
		if l.recordedSize > l.budget {
			return response{}, errFileTooLarge
		}
		l.recorded[q] = resp
	}
	return resp, nil
}

func sizeOf(q query, resp response) int64 {
	const overhead = 256 // an estimate for the structs and a file's name
	return int64(len(q.Name) + len(resp.Content) + len(resp.Target) + overhead*(1+len(resp.Entries)))
}

func queryFiles(files fs.FS, q query) (resp response) {
	var info fs.FileInfo
	var entries []fs.DirEntry
	var err error
	switch q.Operation {
	case opOpen:
		info, err = statOpened(files, q.Name)
	case opStat:
		info, err = fs.Stat(files, q.Name)
	case opLstat:
		info, err = fs.Lstat(files, q.Name)
	case opReadDir:
		entries, err = fs.ReadDir(files, q.Name)
	case opListFiles:
		entries, err = cueload.ListFiles(files, q.Name)
	case opReadFile:
		resp.Content, err = fs.ReadFile(files, q.Name)
	case opReadLink:
		resp.Target, err = fs.ReadLink(files, q.Name)
	}
	resp.Err = toWireError(err)
	if err == nil && info != nil {
		resp.Info = fileInfo{Base: info.Name(), Length: info.Size(), Bits: info.Mode()}
	}
	for _, entry := range entries {
		resp.Entries = append(resp.Entries, fileInfo{Base: entry.Name(), Bits: entry.Type()})
	}
	return resp
}

func statOpened(files fs.FS, name string) (fs.FileInfo, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}
