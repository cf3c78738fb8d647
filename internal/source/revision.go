package source

import (
	"io/fs"
	"strings"
)

// RefKind says how a revision was selected.
type RefKind string

// The kinds.
const (
	Branch RefKind = "branch"
	Tag    RefKind = "tag"
	// Pinned is for a revision that was asked for by its hash.
	Pinned RefKind = "pinned"
	// OnDisk is for files that are read as they are, committed or not.
	OnDisk RefKind = "on disk"
)

// WorkTreeRef is the Ref of every revision that is read from disk.
const WorkTreeRef = "dir"

// Digest identifies a revision's content.
type Digest struct{ Algorithm, Hex string }

func (d Digest) String() string { return d.Algorithm + ":" + d.Hex }

// Revision is the content of a source at one moment.
type Revision struct {
	Kind RefKind
	// Ref is the branch or the tag. A pinned revision has the branch on which it was looked for, if any.
	Ref string
	// Digest is zero for files on disk, until the caller has computed one from the rendered objects.
	Digest Digest
	// Files also implements fs.StatFS, fs.ReadDirFS, fs.ReadFileFS and
	// fs.ReadLinkFS. It follows symlinks that stay in the repository, is safe
	// for concurrent use, and stays valid until the source is closed.
	Files fs.FS
	// Author and Subject are the commit's. They are "" for other kinds of source.
	Author, Subject string
	// Rewritten reports a force-push: the ref's previous commit is not an ancestor of this one. Only the call that
	// first sees the ref move sets it.
	Rewritten bool
}

// Name returns the revision in Flux's form: main@sha1:<hash>, v1.2.0@sha1:<hash> or sha1:<hash>. It is "" without a
// digest.
func (r Revision) Name() string {
	switch {
	case r.Digest == Digest{}:
		return ""
	case r.Ref == "":
		return r.Digest.String()
	}
	return r.Ref + "@" + r.Digest.String()
}

// Commit returns the hash by which the source can give this revision again. It is "" for files on disk.
func (r Revision) Commit() string {
	if r.Kind == OnDisk {
		return ""
	}
	return r.Digest.Hex
}

// Branch returns the branch that the source follows, or "". Files on disk count as a branch of their own.
func (r Revision) Branch() string {
	if r.Kind == Branch || r.Kind == OnDisk {
		return r.Ref
	}
	return ""
}

// RefOfName returns the Ref from a Name that was stored, as in another Sync's status.
func RefOfName(name string) string {
	at := strings.LastIndex(name, "@")
	return name[:max(at, 0)]
}

// CommitOfName returns the Commit from a Name that was stored. It is "" for files on disk.
func CommitOfName(name string) string {
	algorithm, hex, _ := strings.Cut(name[strings.LastIndex(name, "@")+1:], ":")
	if algorithm == DiskAlgorithm {
		return ""
	}
	return hex
}

// DiskAlgorithm stands in the Digest of files on disk.
const DiskAlgorithm = "digest"
