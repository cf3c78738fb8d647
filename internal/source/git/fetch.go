package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// loadCommit returns a commit from the cache, and fetches it if it is missing. branch, if set, is where to look for it.
func (g *Repository) loadCommit(ctx context.Context, hash, branch string) (*snapshot, error) {
	commit, err := parseCommit(hash)
	if err != nil {
		return nil, err
	}
	content, err := g.cachedSnapshot(ctx, commit)
	if errors.Is(err, errNotCached) {
		var session session
		session, err = g.remote.connect(ctx)
		if err != nil {
			return nil, err
		}
		defer session.close()
		wants := session.listing().wantsFor(commit, branch)
		content, err = g.fetch(ctx, session, commit, wants, plumbing.ZeroHash)
		if err == nil {
			g.cache.keepObject(commit)
		}
	}
	if errors.Is(err, errNoSuchObject) {
		err = fmt.Errorf("%w: the repository has no %s", source.ErrRefNotFound, Ref{Branch: branch, Commit: hash})
	}
	return content, err
}

// cachedSnapshot returns a commit from the cache, or errNotCached. It needs neither the network nor the cache's write
// lock.
func (g *Repository) cachedSnapshot(ctx context.Context, commit plumbing.Hash) (*snapshot, error) {
	packs := g.cache.packs()
	last := g.lastSnapshot.Load()
	if last != nil && last.commit == commit && slices.Equal(last.packs, packs) {
		return last, nil
	}
	content, err := newSnapshot(ctx, packs, commit)
	if err == nil {
		g.lastSnapshot.Store(content)
	}
	return content, err
}

// fetch downloads a commit by asking the server for wants. before is the previous commit of the same ref, or zero if
// that is unknown.
func (g *Repository) fetch(
	ctx context.Context, session session, commit plumbing.Hash, wants []plumbing.Hash, before plumbing.Hash,
) (*snapshot, error) {
	if last := g.lastOverLimit.Load(); last != nil && last.commit == commit {
		return nil, last.err
	}
	var content *snapshot
	err := g.cache.withWriteLock(ctx, commit, func() (err error) {
		for request := range g.fetchRequests(ctx, session.listing(), commit, wants, before) {
			// Whoever held the lock may have fetched the same commit.
			content, err = g.cachedSnapshot(ctx, commit)
			if !errors.Is(err, errNotCached) {
				return err
			}
			if err := g.downloadCommit(ctx, session, commit, request); err != nil {
				return err
			}
		}
		if !g.cache.packs().has(commit) {
			return errNoSuchObject
		}
		content, err = g.cachedSnapshot(ctx, commit)
		return err
	})
	if errors.Is(err, limit.ErrExceeded) {
		g.lastOverLimit.Store(&overLimitCommit{commit, err})
	}
	return content, err
}

// fetchRequests yields up to three ever larger requests for a commit. Each takes into account what the previous one
// brought. One may not be enough: a server leaves out the objects that it believes we have, and the cache may have lost
// or dropped some of those.
func (g *Repository) fetchRequests(
	ctx context.Context, offered listing, commit plumbing.Hash, wants []plumbing.Hash, before plumbing.Hash,
) iter.Seq[fetchRequest] {
	return func(yield func(fetchRequest) bool) {
		direct := offered.isDirect(wants, commit)
		if !direct {
			g.cache.recordTip(lastSearch, commit)
		}
		packs := g.cache.packs()
		missing := slices.DeleteFunc(slices.Clone(wants), packs.has)
		if len(missing) > 0 {
			haves := packs.haves(ctx, g.cache.tips())
			// Only a first fetch is shallow. In a later one, that would make the server send every file again, and
			// leave out the commits that tell a force-push.
			// So a ref that shares no history with the cache costs all of its commits.
			shallow := direct && len(haves) == 0
			if !yield(fetchRequest{wants: missing, haves: haves, cached: packs, shallow: shallow}) {
				return
			}
		}
		// The commit may be far behind another ref, as on a branch that follows main at a distance.
		packs = g.cache.packs()
		if !packs.has(commit) && packs.has(before) {
			haves := packs.haves(ctx, []plumbing.Hash{before})
			if !yield(fetchRequest{wants: wants, haves: haves, cached: packs}) {
				return
			}
		}
		// The last request claims to have nothing.
		packs = g.cache.packs()
		if packs.has(commit) || !packs.hasWholeHistory(ctx, wants) {
			yield(fetchRequest{wants: wants, cached: packs, shallow: direct})
		}
	}
}

// overLimitCommit is a commit that exceeded a limit. It is remembered so that it is not downloaded again at each
// interval.
type overLimitCommit struct {
	commit plumbing.Hash
	err    error
}

// downloadCommit makes a request for a commit. If the reply exceeds a limit, the cause may lie in the history that
// came with the commit, so it asks for the commit alone.
func (g *Repository) downloadCommit(
	ctx context.Context, session session, commit plumbing.Hash, request fetchRequest,
) error {
	err := g.download(ctx, session, request)
	if !errors.Is(err, limit.ErrExceeded) || request.shallow {
		return err
	}
	offered := session.listing()
	if !offered.servesShallow || !offered.isDirect(request.wants, commit) {
		return err
	}
	return g.download(ctx, session, fetchRequest{wants: request.wants, shallow: true})
}

func (g *Repository) download(ctx context.Context, session session, request fetchRequest) error {
	_, err := g.cache.addPack(ctx, func(w io.Writer) error {
		return session.fetch(ctx, request, &boundedPack{Writer: w})
	})
	if err != nil {
		return fmt.Errorf("fetch: %w", err)
	}
	g.cache.recordTip(lastFetch, request.wants[0])
	return nil
}

// fetchExtra downloads objects that go with a cached commit, such as its tag or its history, and returns packs that
// hold them.
func (g *Repository) fetchExtra(
	ctx context.Context, session session, request fetchRequest,
) (packs packSet, err error) {
	err = g.cache.withWriteLock(ctx, request.wants[0], func() error {
		err := g.download(ctx, session, request)
		packs = g.cache.packs()
		return err
	})
	return packs, err
}
