package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	maxPacks    = 16
	deltaWindow = 10
	// A pack of largePack bytes or more is merged only once it is mostly unused. Otherwise the merge could outlast the
	// timeout.
	largePack = 16 << 20
	// A merge drops a file of more than largeFile bytes unless a tip has it, since copying it would load it whole.
	largeFile = 8 << 20
)

// compact merges packs once there are too many, and so drops what is not needed. The caller holds the lock.
//
// It keeps the recently used tips: refs, commits named by hash, submodule commits and force-pushed commits. So a range
// of versions keeps each of the day's tags. What is dropped is fetched again on demand. A branch that moves to an old
// commit, or far ahead to a cached one, costs the commits in between. An old commit costs its files, and on some
// servers so does a new commit that restores an old file.
func (c *cache) compact(ctx context.Context, inUse plumbing.Hash) error {
	packs := c.packs()
	if len(packs) <= maxPacks {
		return nil
	}
	defer c.decoded.Clear() // or the object cache would fill with the trees of old commits
	needed, err := c.neededObjects(ctx, packs, inUse)
	if err != nil {
		return err
	}
	neededByPack := packs.assignToPacks(needed)
	var mostlyUnused, small packSet
	for _, p := range packs {
		if p.isMostlyUnused(neededByPack[p]) {
			mostlyUnused = append(mostlyUnused, p)
		} else if p.info.Size() < largePack {
			small = append(small, p)
		}
	}
	ofTips := packs.objectsOf(ctx, append(c.tips(), inUse))
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.merge(ctx, append(mostlyUnused, selectPacksToMerge(small)...), neededByPack, ofTips)
}

// neededObjects returns the objects of inUse, of the tips, and of their nearest ancestors. If a commit was recently
// searched for in the history, it returns every object, since the next search would fetch the whole history again.
func (c *cache) neededObjects(ctx context.Context, packs packSet, inUse plumbing.Hash) (map[plumbing.Hash]bool, error) {
	if !c.usedWithin(lastSearch, tipLifetime) {
		objects := packs.recentObjects(ctx, append(c.tips(), inUse))
		return objects, ctx.Err()
	}
	objects := map[plumbing.Hash]bool{}
	for _, p := range packs {
		if err := p.addHashesTo(objects); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// isMostlyUnused reports whether the needed objects of a pack, even uncompressed, take less than half its size and are
// quick to copy.
func (p *pack) isMostlyUnused(needed []plumbing.Hash) bool {
	room := min(p.info.Size()/2, largePack)
	for _, hash := range needed {
		size, err := p.size(hash)
		room -= size
		if err != nil || room < 0 {
			return false
		}
	}
	return true
}

// merge replaces packs with one pack that holds their needed objects. Of the large ones, it keeps those in ofTips.
func (c *cache) merge(
	ctx context.Context, packs packSet, neededByPack map[*pack][]plumbing.Hash, ofTips map[plumbing.Hash]bool,
) error {
	var objects []plumbing.Hash
	var total packSize
	for _, p := range packs {
		for _, hash := range neededByPack[p] {
			size, err := p.size(hash)
			if err != nil {
				return err
			}
			if size > largeFile && !ofTips[hash] {
				continue
			}
			objects = append(objects, hash)
			total.objects++
			total.bytes += size
		}
	}
	merged, err := c.addPack(ctx, func(w io.Writer) error {
		release, err := reserveForEncoding(ctx, total)
		if err != nil {
			return err
		}
		defer release()
		options := filesystem.Options{KeepDescriptors: true}
		storage := filesystem.NewStorageWithOptions(osfs.New(c.dir), newObjectCache(), options)
		_, err = packfile.NewEncoder(w, storage, false).Encode(objects, deltaWindow)
		return errors.Join(err, storage.Close())
	})
	if err != nil {
		return err
	}
	for _, p := range packs {
		if p.base != merged {
			err = errors.Join(err, os.Remove(p.base+".pack"), os.Remove(p.base+".idx"))
		}
	}
	return err
}

// assignToPacks gives each object to the largest pack that has it, which is the least likely to be merged.
func (s packSet) assignToPacks(objects map[plumbing.Hash]bool) map[*pack][]plumbing.Hash {
	largestFirst := s.sortedBySize()
	slices.Reverse(largestFirst)
	byPack := map[*pack][]plumbing.Hash{}
	for hash := range objects {
		if p, err := largestFirst.packWith(hash); err == nil {
			byPack[p] = append(byPack[p], hash)
		}
	}
	return byPack
}

// selectPacksToMerge leaves out the packs that are twice the size of all smaller ones
// together, so that a large first fetch is not rewritten time and again.
func selectPacksToMerge(packs packSet) packSet {
	bySize := packs.sortedBySize()
	count := max(len(packs)-maxPacks+1, 0)
	var sizeOfSmaller int64
	for i, p := range bySize {
		if p.info.Size() < 2*sizeOfSmaller {
			count = max(count, i+1)
		}
		sizeOfSmaller += p.info.Size()
	}
	return bySize[:count]
}

func (s packSet) sortedBySize() packSet {
	return slices.SortedFunc(slices.Values(s), func(a, b *pack) int {
		return cmp.Compare(a.info.Size(), b.info.Size())
	})
}
