package render

import (
	"crypto/sha256"
	"encoding/json"
	"io/fs"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// Read is one thing that a render has requested from its files or from its Resolver.
type Read struct {
	Aspect Aspect
	// Name is a path, the reference of a remote base, or a digest of encrypted data.
	Name string
	// Query holds a renderdata.ChartReference, ReleaseQuery or Lookup, depending on the aspect.
	Query Query
}

// Query is the argument of a call on the Resolver, in one string. Most reads are of files, and a Read stays small.
type Query string

// NewQuery encodes an argument.
func NewQuery[T renderdata.ChartReference | renderdata.ReleaseQuery | renderdata.Lookup](argument T) Query {
	encoded, _ := json.Marshal(argument) // it holds only strings and booleans
	return Query(encoded)
}

// ArgumentOf decodes what NewQuery has encoded.
func ArgumentOf[T renderdata.ChartReference | renderdata.ReleaseQuery | renderdata.Lookup](query Query) (argument T) {
	_ = json.Unmarshal([]byte(query), &argument) // a zero argument names nothing
	return argument
}

// Aspect says what a Read requests.
type Aspect uint8

// The aspects. A file's size is not among them, since it is only ever checked before the content is read.
const (
	// OwnMode is the result of Lstat, and TargetMode the result of Stat.
	OwnMode Aspect = iota
	TargetMode
	LinkTarget
	FolderEntries
	// FolderFiles is a folder's entries without its subfolders.
	FolderFiles
	FileContent
	ChartArchive
	ClusterCapabilities
	RemoteBase
	StateOfRelease
	ClusterObject
	Plaintext
)

// DecryptionRead returns the Read that stands for the decryption of data.
func DecryptionRead(data []byte) Read {
	sum := sha256.Sum256(data)
	return Read{Aspect: Plaintext, Name: string(sum[:])}
}

// WatchedFiles is a file system that calls Note before each read.
type WatchedFiles struct {
	Files fs.FS
	Note  func(Read)
}

// Open implements fs.FS.
func (w WatchedFiles) Open(name string) (fs.File, error) {
	if info, err := w.Stat(name); err == nil && info.IsDir() {
		w.Note(Read{Aspect: FolderEntries, Name: name})
	} else {
		w.Note(Read{Aspect: FileContent, Name: name})
	}
	return w.Files.Open(name)
}

// Lstat implements fs.ReadLinkFS.
func (w WatchedFiles) Lstat(name string) (fs.FileInfo, error) {
	w.Note(Read{Aspect: OwnMode, Name: name})
	return fs.Lstat(w.Files, name)
}

// Stat implements fs.StatFS.
func (w WatchedFiles) Stat(name string) (fs.FileInfo, error) {
	w.Note(Read{Aspect: TargetMode, Name: name})
	return fs.Stat(w.Files, name)
}

// ReadLink implements fs.ReadLinkFS.
func (w WatchedFiles) ReadLink(name string) (string, error) {
	w.Note(Read{Aspect: LinkTarget, Name: name})
	return fs.ReadLink(w.Files, name)
}

// ReadDir implements fs.ReadDirFS.
func (w WatchedFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	w.Note(Read{Aspect: FolderEntries, Name: name})
	return fs.ReadDir(w.Files, name)
}

// ListFiles implements cueload.FileLister.
func (w WatchedFiles) ListFiles(name string) ([]fs.DirEntry, error) {
	w.Note(Read{Aspect: FolderFiles, Name: name})
	return cueload.ListFiles(w.Files, name)
}

// ReadFile implements fs.ReadFileFS.
func (w WatchedFiles) ReadFile(name string) ([]byte, error) {
	w.Note(Read{Aspect: FileContent, Name: name})
	return fs.ReadFile(w.Files, name)
}

// watchedResolver is a Resolver that calls note before each request.
type watchedResolver struct {
	Resolver
	note func(Read)
}

func (w watchedResolver) Decrypt(name string, data []byte) ([]byte, error) {
	w.note(DecryptionRead(data))
	return w.Resolver.Decrypt(name, data)
}

func (w watchedResolver) Chart(reference renderdata.ChartReference) (renderdata.Chart, error) {
	w.note(Read{Aspect: ChartArchive, Query: NewQuery(reference)})
	return w.Resolver.Chart(reference)
}

func (w watchedResolver) Capabilities() (helm.Capabilities, error) {
	w.note(Read{Aspect: ClusterCapabilities})
	return w.Resolver.Capabilities()
}

func (w watchedResolver) Mount(reference string) (Mounted, error) {
	w.note(Read{Aspect: RemoteBase, Name: reference})
	return w.Resolver.Mount(reference)
}

func (w watchedResolver) ReleaseState(query renderdata.ReleaseQuery) (renderdata.ReleaseState, error) {
	w.note(Read{Aspect: StateOfRelease, Query: NewQuery(query)})
	return w.Resolver.ReleaseState(query)
}

func (w watchedResolver) Lookup(query renderdata.Lookup) (map[string]any, error) {
	w.note(Read{Aspect: ClusterObject, Query: NewQuery(query)})
	return w.Resolver.Lookup(query)
}
