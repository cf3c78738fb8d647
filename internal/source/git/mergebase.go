package git

import (
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// MergeBase returns the newest commit that is in the history of both base and head. go-git's MergeBase is not used,
// because it fails where a shallow history ends.
func (c *Checkout) MergeBase(ctx context.Context, base, head string) (string, error) {
	common, err := c.commonAncestors(ctx, plumbing.NewHash(base), plumbing.NewHash(head))
	if err == nil && len(common) > 1 {
		common, err = c.dropAncestors(ctx, common)
	}
	switch {
	case err != nil:
		return "", err
	case len(common) > 0:
		return slices.MaxFunc(common, byDate).Hash.String(), nil
	case c.isShallow():
		return "", errors.New("this clone lacks the commit where the two revisions part; " + shallowCloneAdvice)
	}
	return "", errors.New("the two revisions share no history")
}

func byDate(a, b *object.Commit) int { return a.Committer.When.Compare(b.Committer.When) }

// lineage is a set of the following facts about a commit.
type lineage uint8

const (
	inBase lineage = 1 << iota
	inHead
	behindCommon // it is a commit that was found in both histories, or an ancestor of one
)

// commonAncestors returns the commits at which the histories of base and head meet, and perhaps ancestors of those.
// It follows both histories from the newest commit down, so it reads little more than the commits since they parted.
func (c *Checkout) commonAncestors(ctx context.Context, base, head plumbing.Hash) (common []*object.Commit, err error) {
	known := map[plumbing.Hash]lineage{}
	var queue []*object.Commit // the newest is last
	mark := func(hash plumbing.Hash, facts lineage) error {
		if known[hash]&facts == facts {
			return nil
		}
		commit, err := object.GetCommit(c.storage, hash)
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			return nil // a shallow history ends here
		}
		if err != nil {
			return err
		}
		known[hash] |= facts
		index, _ := slices.BinarySearchFunc(queue, commit, byDate)
		queue = slices.Insert(queue, index, commit)
		return nil
	}
	isOpen := func(commit *object.Commit) bool { return known[commit.Hash]&behindCommon == 0 }

	err = errors.Join(mark(base, inBase), mark(head, inHead))
	for err == nil && slices.ContainsFunc(queue, isOpen) {
		commit := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		facts := known[commit.Hash]
		if facts == inBase|inHead {
			common = append(common, commit)
			facts |= behindCommon
			known[commit.Hash] = facts
		}
		for _, parent := range commit.ParentHashes {
			err = errors.Join(err, mark(parent, facts), ctx.Err())
		}
	}
	return common, err
}

// dropAncestors removes each commit that is an ancestor of another in the list.
func (c *Checkout) dropAncestors(ctx context.Context, commits []*object.Commit) ([]*object.Commit, error) {
	var parents []plumbing.Hash
	for _, commit := range commits {
		parents = append(parents, commit.ParentHashes...)
	}
	err := c.walk(ctx, parents, func(older *object.Commit) bool {
		commits = slices.DeleteFunc(commits, func(commit *object.Commit) bool { return commit.Hash == older.Hash })
		return len(commits) > 1
	})
	return commits, err
}

// walk visits commits and, where visit returns true, their parents.
func (c *Checkout) walk(ctx context.Context, queue []plumbing.Hash, visit func(*object.Commit) bool) error {
	seen := map[plumbing.Hash]bool{}
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		commit, err := object.GetCommit(c.storage, queue[0])
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			continue // a shallow history ends here
		}
		if err != nil {
			return err
		}
		if visit(commit) {
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return ctx.Err()
}
