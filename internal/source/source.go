// Package source defines the interface of every kind of source: a Config goes in, and revisions come out, each with a
// read-only file tree. It also holds the simplest source, a directory on disk. Of git's settings, that source reads
// only the ignore rules.
package source

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

// ErrRefNotFound means that the repository answered, and has no such revision:
// a deleted branch, a missing tag or commit, no tag in the range, or no commit at all.
var ErrRefNotFound = errors.New("ref not found")

// Source yields revisions. It is safe for concurrent use.
type Source interface {
	// Latest returns what the source's ref points to now. It verifies the signature, if the source asks for one.
	Latest(ctx context.Context) (Revision, error)
	// At returns a commit by its full hash. It verifies the signature as Latest does.
	At(ctx context.Context, commit string) (Revision, error)
	// Accepted returns a commit that the caller's own record has accepted, without the network if it is cached. It does
	// not verify the signature again: the commit stays in force after its signing key is removed.
	Accepted(ctx context.Context, commit string) (Revision, error)
	// Close closes the source. The files of its revisions cannot be read afterwards.
	Close() error
}

// Config says where revisions come from. Each kind of source has a type that implements it.
type Config interface {
	// Open checks the config. It does not contact the source yet.
	Open(Environment) (Source, error)
	// Key is equal for two configs that give the same revisions, so that they may share one Source.
	Key() Key
}

// Key identifies a Config. It may hold credentials, so it is never shown.
type Key struct {
	// Access identifies the location and the credentials. Configs with the same Access may share a cache.
	Access string
	// Selection identifies the rest of the config.
	Selection string
}

// Environment is what the process gives to every source.
type Environment struct {
	// CacheDir may be shared between processes. If it is empty, the cache is temporary.
	CacheDir string
	// Timeout bounds one fetch. Zero is the source's default.
	Timeout time.Duration
	// Proxy chooses an HTTP proxy, as http.ProxyFromEnvironment does. Nil is none.
	Proxy   func(*http.Request) (*url.URL, error)
	Mirrors repourl.Mirrors
}
