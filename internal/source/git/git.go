// Package git takes a repository's URL, a ref and credentials, and returns revisions from a cache of fetched commits.
// It runs no git program, checks nothing out, and reads no credential that the caller did not pass in.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// DefaultTimeout applies where Options.Timeout is zero.
const DefaultTimeout = time.Minute

var errClosed = errors.New("the source is closed")

// Options say which repository to read, and how.
type Options struct {
	// URL is https://, http://, ssh://, user@host:path, file:// or a local path.
	URL         string
	Ref         Ref
	Credentials Credentials
	// CacheDir gets one subfolder for each URL and credential, and may be shared
	// between processes. If it is empty, the cache is temporary.
	CacheDir string
	// Timeout bounds one call of Latest or At.
	Timeout time.Duration
	// Proxy chooses an HTTP proxy, as http.ProxyFromEnvironment does. Nil is none.
	Proxy   func(*http.Request) (*url.URL, error)
	Mirrors repourl.Mirrors
	// Submodules reads them too, at any depth. Those of a clone on disk come from
	// its .git/modules, and one that is missing there is an error once it is read.
	Submodules bool
	// Verify refuses what no trusted key has signed.
	Verify *Verification
	// WithoutHistory is for a caller that follows no ref of a repository on disk, and so cannot meet a force-push.
	// It spares copying every commit that the repository has.
	WithoutHistory bool
}

// Repository is a Source that fetches commits into a cache.
type Repository struct {
	cleanURL  string
	ref       Ref
	timeout   time.Duration
	redactor  *strings.Replacer
	remote    remote
	cache     *cache
	temporary bool
	verifier  verifier
	// submodules is nil unless they are read.
	submodules *submoduleSources

	// Close cancels lifetime, and then waits for the calls that hold inUse.
	lifetime      context.Context
	stop          context.CancelFunc
	inUse         sync.RWMutex
	lastSnapshot  atomic.Pointer[snapshot]
	lastOverLimit atomic.Pointer[overLimitCommit]
	// latestLock lets one Latest run at a time, and guards the fields below it.
	// It is a channel so that a wait can be cancelled.
	latestLock chan struct{}
	previous   tip
	// commitTimes holds the times of the commits whose tags tie for the highest version.
	commitTimes map[plumbing.Hash]time.Time
}

var _ source.Source = (*Repository)(nil)

// Open validates the options. It does not contact the repository yet.
func Open(options Options) (*Repository, error) {
	g := &Repository{
		cleanURL:    repourl.CleanURL(options.URL),
		ref:         options.Ref,
		timeout:     cmp.Or(options.Timeout, DefaultTimeout),
		temporary:   options.CacheDir == "",
		latestLock:  make(chan struct{}, 1),
		commitTimes: map[plumbing.Hash]time.Time{},
	}
	if err := g.configure(options); err != nil {
		return nil, fmt.Errorf("git %s: %w", g.cleanURL, err)
	}
	g.lifetime, g.stop = context.WithCancel(context.Background())
	return g, nil
}

func (g *Repository) configure(options Options) error {
	if err := options.Ref.Validate(); err != nil {
		return err
	}
	if options.Timeout < 0 {
		return fmt.Errorf("the timeout, %s, is negative", options.Timeout)
	}
	location, err := repourl.Parse(options.URL)
	if err != nil {
		return err
	}
	g.verifier, err = newVerifier(options.Verify, options.Ref)
	if err != nil {
		return err
	}
	if options.Submodules {
		g.submodules = newSubmoduleSources(options, location)
	}
	// Submodules are named relative to the written URL. From here on, only the one that is fetched counts.
	written := location.String()
	location, err = mirroredLocation(options.Mirrors, options.URL)
	if err != nil {
		return err
	}
	if location.String() != written {
		g.cleanURL += " from the mirror " + repourl.CleanURL(location.String())
	}
	dir, err := createCacheDir(options, location)
	if err != nil {
		return fmt.Errorf("create the cache: %w", err)
	}
	g.cache = newCache(dir)
	g.redactor = newRedactor(location, options.Credentials)
	g.remote, err = newRemote(location, options, dir)
	if err != nil && g.temporary {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

func createCacheDir(options Options, location *url.URL) (string, error) {
	if options.CacheDir == "" {
		return os.MkdirTemp("", "gitops-ops-git-")
	}
	name, err := cacheName(location, options.Credentials)
	if err != nil {
		return "", err
	}
	dir, err := filepath.Abs(filepath.Join(options.CacheDir, name))
	if err != nil {
		return "", err
	}
	return dir, os.MkdirAll(dir, 0o700)
}

// Latest asks the repository where the ref points, and fetches what is new.
func (g *Repository) Latest(ctx context.Context) (source.Revision, error) {
	return g.runOperation(ctx, func(ctx context.Context) (source.Revision, error) {
		if g.ref.Commit != "" {
			return g.fetchPinned(ctx, g.ref.Commit, g.ref.Branch, g.verifier)
		}
		select {
		case g.latestLock <- struct{}{}:
			defer func() { <-g.latestLock }()
			return g.fetchTip(ctx, func(session session) (tip, error) {
				if g.ref.Semver != "" && len(session.listing().tips) > 0 {
					return g.resolveRange(ctx, session, g.ref.Semver)
				}
				return session.listing().resolve(g.ref)
			})
		case <-ctx.Done():
			return source.Revision{}, ctx.Err()
		}
	})
}

// At returns any commit of the repository, named sha1:<hash>. If tags are verified, a signed tag must point at the
// commit.
func (g *Repository) At(ctx context.Context, commit string) (source.Revision, error) {
	return g.revisionAt(ctx, commit, g.verifier)
}

// Accepted is like At, but does not verify: the commit has been verified before.
func (g *Repository) Accepted(ctx context.Context, commit string) (source.Revision, error) {
	return g.revisionAt(ctx, commit, verifier{})
}

func (g *Repository) revisionAt(ctx context.Context, commit string, v verifier) (source.Revision, error) {
	return g.runOperation(ctx, func(ctx context.Context) (source.Revision, error) {
		content, err := g.loadCommit(ctx, commit, "")
		if err != nil {
			return source.Revision{}, err
		}
		if v.tag {
			if err := g.verifyAnyTagOf(ctx, content.commit); err != nil {
				return source.Revision{}, err
			}
		}
		return g.verifiedRevision(ctx, source.Pinned, "", content, v)
	})
}

// fetchByName returns what `git fetch URL name` would. pinned is set if name is a commit or a tag.
func (g *Repository) fetchByName(ctx context.Context, name string) (revision source.Revision, pinned bool, err error) {
	if plumbing.IsHash(name) {
		revision, err = g.runOperation(ctx, func(ctx context.Context) (source.Revision, error) {
			return g.fetchPinned(ctx, name, "", verifier{})
		})
		return revision, true, err
	}
	revision, err = g.runOperation(ctx, func(ctx context.Context) (source.Revision, error) {
		return g.fetchTip(ctx, func(session session) (tip, error) {
			target, err := session.listing().lookUp(name)
			pinned = target.name.IsTag()
			return target, err
		})
	})
	return revision, pinned, err
}

// Close interrupts any fetch and closes the cache, deleting it if it is temporary.
func (g *Repository) Close() error {
	g.stop()
	g.inUse.Lock()
	defer g.inUse.Unlock()
	g.remote.close()
	err := g.cache.close()
	if g.submodules != nil {
		err = errors.Join(err, g.submodules.close())
	}
	if g.temporary {
		err = errors.Join(err, os.RemoveAll(g.cache.dir))
	}
	return err
}

// runOperation runs an operation under the timeout, and makes its error safe to show.
func (g *Repository) runOperation(
	parent context.Context, operation func(context.Context) (source.Revision, error),
) (source.Revision, error) {
	g.inUse.RLock()
	defer g.inUse.RUnlock()
	if g.lifetime.Err() != nil {
		return source.Revision{}, fmt.Errorf("git %s: %w", g.cleanURL, errClosed)
	}
	ctx, cancel := context.WithTimeout(parent, g.timeout)
	defer cancel()
	unregister := context.AfterFunc(g.lifetime, cancel)
	defer unregister()
	revision, err := operation(ctx)
	switch {
	case err == nil:
		return revision, nil
	case g.lifetime.Err() != nil:
		err = errClosed
	case parent.Err() != nil:
		err = parent.Err()
	case ctx.Err() != nil:
		err = g.timeoutError(ctx, err)
	}
	return source.Revision{}, &redactedError{
		message: fmt.Sprintf("git %s: %s", g.cleanURL, oneLine(g.redactor.Replace(err.Error()))),
		is:      func(target error) bool { return errors.Is(err, target) },
	}
}

// timeoutError replaces the error of an operation that timed out. It does not wrap the cause: a search that was cut
// short does not prove ErrRefNotFound.
func (g *Repository) timeoutError(ctx context.Context, cause error) error {
	message := fmt.Sprintf("timed out after %s", g.timeout)
	for _, busy := range []error{errCacheBusy, errProcessBusy} {
		if errors.Is(cause, busy) {
			message += ", as " + busy.Error()
		}
	}
	if failed, ok := errors.AsType[*submoduleError](cause); ok {
		message += ", at the submodule " + failed.path
	}
	return fmt.Errorf("%s: %w", message, ctx.Err())
}

// fetchTip lists the repository's refs, and returns the revision of the one that choose selects.
func (g *Repository) fetchTip(ctx context.Context, choose func(session) (tip, error)) (source.Revision, error) {
	session, err := g.remote.connect(ctx)
	if err != nil {
		return source.Revision{}, err
	}
	defer session.close()
	target, err := choose(session)
	if err != nil {
		return source.Revision{}, err
	}
	// Prefer the tip that this Repository saw last: another process may have advanced the tip in the cache.
	before := g.previous.commit
	if g.previous.name != target.name {
		before = g.cache.lastCommit(target.name)
	}
	content, err := g.cachedSnapshot(ctx, target.commit)
	if errors.Is(err, errNotCached) {
		content, err = g.fetch(ctx, session, target.commit, []plumbing.Hash{target.object}, before)
	}
	if err != nil {
		return source.Revision{}, err
	}
	if err := g.verifyTag(ctx, session, target); err != nil {
		return source.Revision{}, err
	}
	revision, err := g.verifiedRevision(ctx, kindOf(target.name), shortName(target.name), content, g.verifier)
	if err != nil {
		return source.Revision{}, err
	}
	revision.Rewritten = !before.IsZero() && g.wasForcePushed(ctx, session, before, content)
	if err := ctx.Err(); err != nil {
		return source.Revision{}, err
	}
	if revision.Rewritten {
		// The old commit may still be enforced, and the remote repository will drop it.
		g.cache.keepObject(before)
	}
	g.previous = target
	g.cache.recordTip(target.name, target.commit)
	return revision, nil
}

// fetchPinned returns a commit, and keeps it cached while the repository moves on.
func (g *Repository) fetchPinned(ctx context.Context, hash, branch string, v verifier) (source.Revision, error) {
	content, err := g.loadCommit(ctx, hash, branch)
	if err != nil {
		return source.Revision{}, err
	}
	g.cache.keepObject(content.commit)
	return g.verifiedRevision(ctx, source.Pinned, branch, content, v)
}

// verifiedRevision verifies a commit, attaches its submodules, and returns it as a revision. It verifies first, so that
// no submodule URL of a refused commit is fetched.
func (g *Repository) verifiedRevision(
	ctx context.Context, kind source.RefKind, ref string, content *snapshot, v verifier,
) (_ source.Revision, err error) {
	if err := v.checkCommit(content); err != nil {
		return source.Revision{}, err
	}
	var tree source.Tree = content
	if g.submodules != nil {
		tree, err = g.submodules.attach(ctx, content)
		if err != nil {
			return source.Revision{}, err
		}
	}
	digest := source.Digest{Algorithm: "sha1", Hex: content.commit.String()}
	return source.Revision{
		Kind: kind, Ref: ref, Digest: digest, Files: source.FilesOf(tree), Author: content.author, Subject: content.subject,
	}, nil
}
