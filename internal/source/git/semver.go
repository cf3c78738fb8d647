package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitops-ops/gitops-ops/internal/model/versions"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// resolveRange finds the tag with the highest version in a range. Of tags that differ only in their build metadata,
// the one with the newest commit wins, as in Flux.
func (g *Repository) resolveRange(ctx context.Context, session session, within string) (tip, error) {
	tied, err := session.listing().highestTags(within)
	if err != nil {
		return tip{}, err
	}
	if slices.ContainsFunc(tied, func(other tip) bool { return other.commit != tied[0].commit }) {
		if err := g.learnCommitTimes(ctx, session, tied); err != nil {
			return tip{}, err
		}
	}
	return slices.MaxFunc(tied, func(a, b tip) int {
		return cmp.Or(
			g.commitTimes[a.commit].Compare(g.commitTimes[b.commit]),
			versions.CompareBuilds(a.name.String(), b.name.String()),
		)
	}), nil
}

// highestTags returns all the tags that have the highest version in a range.
func (l listing) highestTags(within string) ([]tip, error) {
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return nil, err
	}
	tied := versions.Highest(slices.Collect(maps.Values(l.tips)), constraint, func(each tip) *semver.Version {
		if !each.name.IsTag() {
			return nil
		}
		return versions.OfTag(shortName(each.name))
	})
	if len(tied) == 0 {
		return nil, fmt.Errorf("%w: no tag matches %q", source.ErrRefNotFound, within)
	}
	return tied, nil
}

// learnCommitTimes sets g.commitTimes to the times of these tags' commits. It fetches each commit at most once.
func (g *Repository) learnCommitTimes(ctx context.Context, session session, tags []tip) error {
	times := map[plumbing.Hash]time.Time{}
	for _, tag := range tags {
		if _, isKnown := g.commitTimes[tag.commit]; !isKnown {
			committedAt, err := g.commitTime(ctx, session, tag)
			if err != nil {
				return fmt.Errorf("reading the date of the tag %s: %w", shortName(tag.name), err)
			}
			g.commitTimes[tag.commit] = committedAt // at once, so that a fetch that times out need not start over
		}
		times[tag.commit] = g.commitTimes[tag.commit]
	}
	g.commitTimes = times
	return nil
}

func (g *Repository) commitTime(ctx context.Context, session session, tag tip) (time.Time, error) {
	packs := g.cache.packs()
	if !packs.has(tag.commit) {
		content, err := g.fetch(ctx, session, tag.commit, []plumbing.Hash{tag.object}, plumbing.ZeroHash)
		if err != nil {
			return time.Time{}, err
		}
		packs = content.packs
	}
	commit, err := packs.commit(tag.commit)
	if err != nil {
		return time.Time{}, err
	}
	return commit.Committer.When, nil
}
