package git

import (
	"bufio"
	"bytes"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	objectcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/gofrs/flock"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
)

const (
	decodedObjectsLimit = 16 * objectcache.MiByte
	lockRetryDelay      = 20 * time.Millisecond
	cacheNameRounds     = 50_000
)

var errCacheBusy = errors.New("another fetch holds the cache")

// cache is a folder of pack files that processes share. A pack appears by
// rename and never changes, so only writers need the lock. go-git's storage is
// not used for this: it is unsafe for concurrent use and trusts what it reads.
type cache struct {
	dir     string
	decoded objectcache.Object

	mu   sync.Mutex
	open packSet
}

func newCache(dir string) *cache {
	return &cache{dir: dir, decoded: newObjectCache()}
}

func newObjectCache() objectcache.Object { return objectcache.NewObjectLRU(decodedObjectsLimit) }

// cacheName returns the cache's folder name for a URL and credentials, so that what one credential fetched is kept from
// any other. The hash is slow, so that the folder's name is no cheap way to guess a password.
func cacheName(location *url.URL, credentials Credentials) (string, error) {
	username, password := basicAuth(location, credentials)
	// Only the presence of an SSH agent counts, because its socket has a new path at each login.
	identity := fmt.Sprintf("%q %q %q %q %t",
		username, password, credentials.BearerToken, credentials.SSHKey, credentials.SSHAgentSocket != "")
	if credentials.hasGitHubApp() {
		identity += fmt.Sprintf(" %q", credentials.GitHubApp)
	}
	repository := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", location.Scheme, location.Host, location.Path))
	name, err := pbkdf2.Key(sha256.New, identity, repository[:], cacheNameRounds, 16)
	return fmt.Sprintf("%x", name), err
}

func (c *cache) packDir() string { return filepath.Join(c.dir, "objects", "pack") }

// packs returns the undamaged packs that are on disk now. A pack that is no longer among them is closed by the garbage
// collector, once no revision refers to it.
func (c *cache) packs() packSet {
	c.mu.Lock()
	defer c.mu.Unlock()
	// An unreadable cache counts as empty: the fetch that follows repairs it, or reports why it cannot.
	entries, _ := os.ReadDir(c.packDir())
	var current packSet
	for _, entry := range entries {
		base, isPack := strings.CutSuffix(filepath.Join(c.packDir(), entry.Name()), ".pack")
		if !isPack {
			continue
		}
		if i := slices.IndexFunc(c.open, func(p *pack) bool { return p.base == base && p.isIntact() }); i >= 0 {
			current = append(current, c.open[i])
		} else if opened, err := openPack(base, c.decoded); err == nil {
			current = append(current, opened)
		}
	}
	c.open = current
	return current
}

// withWriteLock runs change as the cache's only writer, and then compacts the cache, keeping the commit inUse. The lock
// is freed if its process dies.
func (c *cache) withWriteLock(ctx context.Context, inUse plumbing.Hash, change func() error) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return fmt.Errorf("create the cache: %w", err)
	}
	lock := flock.New(filepath.Join(c.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, lockRetryDelay); err != nil {
		if ctx.Err() != nil {
			return errCacheBusy
		}
		return fmt.Errorf("lock the cache: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	if err := c.removeUnusablePacks(); err != nil {
		return fmt.Errorf("clean the cache: %w", err)
	}
	err := change()
	compactErr := c.compact(ctx, inUse)
	if compactErr != nil && err == nil {
		return fmt.Errorf("compact the cache: %w", compactErr)
	}
	return err
}

// removeUnusablePacks deletes damaged packs, and what a killed writer left behind.
func (c *cache) removeUnusablePacks() error {
	if os.MkdirAll(c.packDir(), 0o700) != nil {
		// A file that is not a folder is in the way.
		if err := os.RemoveAll(filepath.Dir(c.packDir())); err != nil {
			return err
		}
		return os.MkdirAll(c.packDir(), 0o700)
	}
	keep := map[string]bool{}
	for _, usable := range c.packs() {
		keep[usable.base+".pack"] = true
		keep[usable.base+".idx"] = true
	}
	entries, err := os.ReadDir(c.packDir())
	for _, entry := range entries {
		if path := filepath.Join(c.packDir(), entry.Name()); !keep[path] {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// addPack stores the pack that produce writes, whole or not at all, and returns
// its path without the extension. The caller holds the lock.
func (c *cache) addPack(ctx context.Context, produce func(io.Writer) error) (string, error) {
	file, err := os.CreateTemp(c.packDir(), "incoming-")
	if err != nil {
		return "", err
	}
	defer func() {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}()
	incoming := cancellableFile{ctx, file}
	buffered := bufio.NewWriter(incoming)
	if err := produce(buffered); err != nil {
		return "", err
	}
	if err := buffered.Flush(); err != nil {
		return "", err
	}
	index, err := indexPack(ctx, incoming)
	if errors.Is(err, limit.ErrExceeded) || errors.Is(err, errProcessBusy) {
		return "", err
	}
	if err != nil {
		return "", fmt.Errorf("received a damaged or incomplete pack: %w", err)
	}
	if count, err := index.Count(); err != nil || count == 0 {
		return "", err
	}
	var rawIndex bytes.Buffer
	if _, err := idxfile.NewEncoder(&rawIndex).Encode(index); err != nil {
		return "", err
	}
	// The index goes first, because readers look for the pack.
	base := filepath.Join(c.packDir(), fmt.Sprintf("pack-%x", index.PackfileChecksum))
	if err := os.WriteFile(base+".idx", rawIndex.Bytes(), 0o600); err != nil {
		return "", err
	}
	return base, os.Rename(file.Name(), base+".pack")
}

// cancellableFile fails once ctx has ended. That stops go-git's encoder and scanner, which take no context.
type cancellableFile struct {
	ctx  context.Context
	file *os.File
}

func (f cancellableFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.file.Read(p)
}

func (f cancellableFile) Write(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.file.Write(p)
}

func (f cancellableFile) Seek(offset int64, whence int) (int64, error) {
	return f.file.Seek(offset, whence)
}

func (c *cache) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, p := range c.open {
		err = errors.Join(err, p.close())
	}
	c.open = nil
	return err
}
