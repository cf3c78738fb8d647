package diff

import (
	"context"
	"io/fs"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// RenderedSync is one of the syncs that a folder leads to.
type RenderedSync struct {
	// Sync is zero for the folder itself.
	Sync object.Owner
	Path string
	// WhyNotFollowed is set for a Sync that reads other files than these. Nothing else is known of it.
	WhyNotFollowed string
	Resolved       revision.Resolved
	Err            error
}

// Render renders the first of the options' Paths, and each Sync that it leads to. Parents come before their children.
func Render(ctx context.Context, options Options, files fs.FS) []RenderedSync {
	r := newRepository(options)
	r.checkout, _ = git.OpenCheckout(r.Root) // outside a repository, only Syncs that inherit their source are followed
	defer r.close()
	tree := r.withOwnGuess("").readTree(ctx, target{r.Paths[0], *r.Sync}, source.Revision{Files: files}, &syncTree{})
	var rendered []RenderedSync
	for _, key := range tree.order {
		each := RenderedSync{Sync: key, WhyNotFollowed: tree.notes[key]}
		if s := tree.sides[key]; s != nil {
			s.expand(nil)
			each.Path, each.Resolved, each.Err = s.path, s.resolved, s.err
		}
		rendered = append(rendered, each)
	}
	return rendered
}
