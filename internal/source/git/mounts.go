package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// mountFolder holds one folder for each mount.
const mountFolder = ".remote"

// MountOptions say how other repositories are reached.
type MountOptions struct {
	// Parent is the sync's own URL. Only its scheme, host and port are given the Credentials.
	Parent      string
	Credentials Credentials
	CacheDir    string
	// Timeout bounds each fetch.
	Timeout time.Duration
	Proxy   func(*http.Request) (*url.URL, error)
	Mirrors repourl.Mirrors
}

// Mounts is a file system of a revision's files, with the trees of other repositories added under .remote/ on demand.
// It is safe for concurrent use. A mount never changes: only a new Mounts sees that a branch has moved.
type Mounts struct {
	revisionFiles fs.FS
	options       MountOptions

	// Close cancels lifetime, and then waits for the calls that hold inUse.
	lifetime context.Context
	stop     context.CancelFunc
	inUse    sync.RWMutex

	mu     sync.RWMutex
	byKey  map[mountKey]*mount
	byName map[string]*mount
}

// mountKey names a repository at a ref, or a raw file.
type mountKey struct {
	url, ref        string
	raw, submodules bool
}

type mount struct {
	name   string
	files  fs.FS
	pinned bool
	git    *Repository // nil for a raw file
}

func (m *mount) close() error {
	if m.git == nil {
		return nil
	}
	return m.git.Close()
}

// NewMounts wraps a revision's files. It fetches nothing yet.
func NewMounts(files fs.FS, options MountOptions) *Mounts {
	m := &Mounts{revisionFiles: files, options: options, byKey: map[mountKey]*mount{}, byName: map[string]*mount{}}
	m.lifetime, m.stop = context.WithCancel(context.Background())
	return m
}

// Mount fetches what a kustomization's resource or component names: a folder or file of a git repository, or one file
// over HTTP. root is the repository's folder, and path is root or lies below it. pinned is set if the reference names a
// commit or a tag.
func (m *Mounts) Mount(ctx context.Context, reference string) (root, path string, pinned bool, err error) {
	m.inUse.RLock()
	defer m.inUse.RUnlock()
	if m.lifetime.Err() != nil {
		return "", "", false, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unregister := context.AfterFunc(m.lifetime, cancel)
	defer unregister()
	mounted, subPath, err := m.resolve(ctx, reference)
	if err != nil {
		return "", "", false, err
	}
	root = mountFolder + "/" + mounted.name
	path = strings.TrimSuffix(root+"/"+subPath, "/.")
	if _, err := m.Stat(path); err != nil {
		return "", "", false, err
	}
	return root, path, mounted.pinned, nil
}

// resolve mounts a reference, and returns the path that it names in the mount. Like kustomize, it tries an HTTP URL as
// a file first, unless the URL is plainly a repository.
func (m *Mounts) resolve(ctx context.Context, reference string) (mounted *mount, subPath string, err error) {
	repository, notGitErr := parseGitReference(reference)
	address, err := url.Parse(reference)
	isHTTP := err == nil && (address.Scheme == "https" || address.Scheme == "http")
	mayBeFile := isHTTP && address.Host != "" && (!repository.explicitRepository || hasManifestName(address.Path))
	if !mayBeFile && notGitErr != nil {
		return nil, "", fmt.Errorf("remote %s: %w", redactReference(reference), notGitErr)
	}
	if notGitErr == nil {
		mounted, err = m.mountGit(ctx, repository, mayBeFile)
		if !mayBeFile || err == nil {
			return mounted, repository.path, err
		}
	}
	mounted, subPath, fileErr := m.mountFile(ctx, address)
	if fileErr == nil || notGitErr != nil || errors.Is(fileErr, context.DeadlineExceeded) {
		return mounted, subPath, fileErr
	}
	mounted, err = m.mountGit(ctx, repository, false)
	if err != nil && hasManifestName(address.Path) && !repository.explicitRepository {
		err = fileErr
	}
	return mounted, repository.path, err
}

// gitOptions takes an address as it is written, and the location from which it is fetched.
func (m *Mounts) gitOptions(address string, location *url.URL) Options {
	return Options{
		URL:         address,
		Credentials: mirroredCredentials(m.options.Mirrors, m.options.Parent, m.options.Credentials, location),
		CacheDir:    m.options.CacheDir,
		Timeout:     m.options.Timeout,
		Proxy:       m.options.Proxy,
		Mirrors:     m.options.Mirrors,
	}
}

// mountGit mounts a git repository. If offline is set, it succeeds only for a reference that is mounted already, or
// that names a cached commit.
func (m *Mounts) mountGit(ctx context.Context, reference gitReference, offline bool) (*mount, error) {
	key := mountKey{url: reference.url, ref: reference.ref, submodules: reference.submodules}
	if mounted := m.find(key); mounted != nil {
		return mounted, nil
	}
	if offline && !plumbing.IsHash(reference.ref) {
		return nil, errNotCached
	}
	location, err := repourl.Parse(reference.url)
	if err != nil {
		return nil, fmt.Errorf("remote %s: %w", redactReference(reference.url), err)
	}
	mirrored, err := mirroredLocation(m.options.Mirrors, reference.url)
	if err != nil {
		return nil, fmt.Errorf("remote %s: %w", redactReference(reference.url), err)
	}
	options := m.gitOptions(reference.url, mirrored)
	options.Submodules = reference.submodules
	repository, err := Open(options)
	if err != nil {
		return nil, explainWithheldCredentials(err, m.options.Credentials, options.Credentials)
	}
	if offline {
		if _, err := repository.cachedSnapshot(ctx, plumbing.NewHash(reference.ref)); err != nil {
			return nil, errors.Join(err, repository.Close())
		}
	}
	revision, pinned, err := repository.fetchByName(ctx, reference.ref)
	if err != nil {
		err = explainWithheldCredentials(err, m.options.Credentials, options.Credentials)
		return nil, errors.Join(err, repository.Close())
	}
	name := mountName(location, reference.ref)
	return m.add(key, &mount{name: name, files: revision.Files, pinned: pinned, git: repository})
}

func (m *Mounts) mountFile(ctx context.Context, address *url.URL) (mounted *mount, name string, err error) {
	name = path.Base(address.Path)
	if !hasManifestName(name) {
		name = "manifests.yaml"
	}
	key := mountKey{url: address.String(), raw: true}
	if mounted := m.find(key); mounted != nil {
		return mounted, name, nil
	}
	mirrored, err := mirroredFile(m.options.Mirrors, address)
	if err != nil {
		return nil, "", fmt.Errorf("remote %s: %w", redactReference(key.url), err)
	}
	content, err := fetchRawFile(ctx, mirrored, m.gitOptions(key.url, mirrored))
	if err != nil {
		return nil, "", err
	}
	folder := url.URL{Host: address.Host, Path: strings.TrimSuffix(address.Path, name)}
	files := source.FilesOf(singleFileTree{name, content})
	mounted, err = m.add(key, &mount{name: mountName(&folder, ""), files: files})
	return mounted, name, err
}

func (m *Mounts) find(key mountKey) *mount {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.byKey[key]
}

// add registers a mount. If another call has registered the same key meanwhile, that mount is kept. If the name is
// taken, a number is appended to it.
func (m *Mounts) add(key mountKey, fresh *mount) (*mount, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if first := m.byKey[key]; first != nil {
		return first, fresh.close()
	}
	baseName := fresh.name
	for n := 2; m.isNameTaken(fresh.name); n++ {
		fresh.name = fmt.Sprintf("%s~%d", baseName, n)
	}
	m.byKey[key] = fresh
	m.byName[fresh.name] = fresh
	return fresh, nil
}

// isNameTaken reports whether a mount, or one of the revision's own files, has the name. The caller holds m.mu.
func (m *Mounts) isNameTaken(name string) bool {
	_, err := fs.Lstat(m.revisionFiles, mountFolder+"/"+name)
	return err == nil || m.byName[name] != nil
}

// Close interrupts any fetch and closes the mounts. The revision's own files stay readable.
func (m *Mounts) Close() error {
	m.stop()
	m.inUse.Lock()
	defer m.inUse.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	var err error
	for _, mounted := range m.byName {
		err = errors.Join(err, mounted.close())
	}
	clear(m.byKey)
	clear(m.byName)
	return err
}
