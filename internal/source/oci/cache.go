package oci

import (
	"compress/gzip"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
)

const (
	// keptArchives is how many of the most recently used archives stay on disk.
	keptArchives = 8
	// abandonedAfter is when a partial download counts as left by a process that was killed.
	abandonedAfter = time.Hour
	// nameRounds keeps a folder's name from being a cheap way to guess a password.
	nameRounds    = 50_000
	archiveSuffix = ".tar"
)

var errNoArchive = errors.New("the artifact's first layer is not a gzipped tar archive")

// cache keeps each artifact as one uncompressed tar file, named by its manifest's digest. Processes may share it.
// An archive that is in use stays readable after its file is deleted, since it holds the file open.
type cache struct {
	dir       string
	temporary bool

	mu sync.Mutex
	// last is the archive that was used last, so that a poll does not index it again.
	last    *archive
	lastHex string
}

// openCache gives each scope a folder of its own, so that what one credential has fetched is kept from any other.
func openCache(root, scope string) (*cache, error) {
	if root == "" {
		dir, err := os.MkdirTemp("", "gitops-ops-oci-")
		return &cache{dir: dir, temporary: true}, err
	}
	name, err := pbkdf2.Key(sha256.New, scope, []byte("gitops-ops artifacts"), nameRounds, 16)
	if err != nil {
		return nil, err
	}
	c := &cache{dir: filepath.Join(root, fmt.Sprintf("oci-%x", name))}
	return c, os.MkdirAll(c.dir, 0o700)
}

func (c *cache) close() error {
	if c.temporary {
		return os.RemoveAll(c.dir)
	}
	return nil
}

func (c *cache) path(hex string) string { return filepath.Join(c.dir, hex+archiveSuffix) }

// get counts a damaged file as missing.
func (c *cache) get(hex string) (*archive, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = os.Chtimes(c.path(hex), time.Time{}, time.Now()) // if this fails, the file is only dropped sooner
	if c.lastHex == hex {
		return c.last, true
	}
	opened, err := openArchive(c.path(hex))
	if err != nil {
		return nil, false
	}
	c.last, c.lastHex = opened, hex
	return opened, true
}

// put stores the layer that download writes.
func (c *cache) put(ctx context.Context, hex string, download func(io.Writer) error) (*archive, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil { // someone may have deleted the cache
		return nil, err
	}
	packed, err := os.CreateTemp(c.dir, "partial-")
	if err != nil {
		return nil, err
	}
	defer discard(packed)
	if err := download(packed); err != nil {
		return nil, err
	}
	unpacked, err := os.CreateTemp(c.dir, "partial-")
	if err != nil {
		return nil, err
	}
	defer discard(unpacked)
	if err := gunzip(ctx, packed, unpacked); err != nil {
		return nil, err
	}
	opened, err := openArchive(unpacked.Name())
	if err != nil {
		return nil, err
	}
	if err := os.Rename(unpacked.Name(), c.path(hex)); err != nil {
		return nil, err
	}
	c.trim()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last, c.lastHex = opened, hex
	return opened, nil
}

// discard ignores errors, since trim removes what is left.
func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

func gunzip(ctx context.Context, from, to *os.File) error {
	stop := context.AfterFunc(ctx, func() { _ = to.Close() }) // which ends the copy
	defer stop()
	if _, err := from.Seek(0, io.SeekStart); err != nil {
		return err
	}
	plain, err := gzip.NewReader(from)
	if err != nil {
		return errNoArchive
	}
	size, err := io.Copy(to, io.LimitReader(plain, limit.RepositorySize.Value()+1))
	if err != nil {
		return fmt.Errorf("unpacking the artifact: %w", err)
	}
	if size > limit.RepositorySize.Value() {
		return limit.RepositorySize.Exceeded("the artifact unpacks to more than %s")
	}
	return to.Sync()
}

// trim ignores errors, since the next trim tries again.
func (c *cache) trim() {
	entries, _ := os.ReadDir(c.dir)
	var archives []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		if filepath.Ext(info.Name()) == archiveSuffix {
			archives = append(archives, info)
		} else if time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(c.dir, info.Name()))
		}
	}
	slices.SortFunc(archives, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range archives[min(len(archives), keptArchives):] {
		_ = os.Remove(filepath.Join(c.dir, old.Name()))
	}
}
