package git

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"
)

// Work on a pack within both of these sizes is small.
const (
	smallPackObjects = 20_000
	smallPackBytes   = 32 << 20
)

const (
	// maxJobs is how many small packs are worked on at once, and how many large ones.
	maxJobs = 4
	// largeWorkObjects is how many objects the large packs in progress may have together. A larger pack runs alone.
	largeWorkObjects = 1_000_000
)

// Like the memory that they protect, the budgets belong to the whole process. Small packs have their own, so that
// an ordinary commit never waits behind a large repository.
//
// A budget is never held while waiting for a server, or else servers that hang would stop every other fetch. Receiving
// a pack needs none, since it goes straight to disk.
//
// The budgets cover only indexing and merging packs. They do not cover a server's list of refs, or what each open
// repository keeps in memory: its indexes, the folders of its commit, and 16 MiB of files. Nor do they cover reading
// a file, which also loads the file that it is a delta of.
var (
	smallWork = semaphore.NewWeighted(maxJobs)
	largeWork = semaphore.NewWeighted(largeWorkObjects)
)

var errProcessBusy = errors.New("other fetches use the memory for indexing")

// packSize is what a pack holds once it is unpacked.
type packSize struct {
	objects int64
	bytes   int64
}

func (s packSize) isSmall() bool { return s.objects <= smallPackObjects && s.bytes <= smallPackBytes }

// reserveForIndexing waits until a pack may be indexed. That takes memory for each object, whatever its size.
func reserveForIndexing(ctx context.Context, size packSize) (release func(), err error) {
	if size.isSmall() {
		return reserve(ctx, smallWork, 1)
	}
	share := max(size.objects, largeWorkObjects/maxJobs)
	return reserve(ctx, largeWork, min(share, largeWorkObjects))
}

// reserveForEncoding waits until a pack may be written. go-git's encoder loads whole files, so a large one runs alone.
func reserveForEncoding(ctx context.Context, size packSize) (release func(), err error) {
	if size.isSmall() {
		return reserve(ctx, smallWork, 1)
	}
	return reserve(ctx, largeWork, largeWorkObjects)
}

func reserve(ctx context.Context, budget *semaphore.Weighted, share int64) (release func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := budget.Acquire(ctx, share); err != nil {
		return nil, errProcessBusy
	}
	return func() { budget.Release(share) }, nil
}
