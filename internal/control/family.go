package control

import (
	"context"
	"errors"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// member is one sync of a family, with its record's head.
type member struct {
	Handle
	state record.State
}

// family returns the sync, and then its descendants that read the same commits.
func (h Handle) family(ctx context.Context) ([]member, error) {
	state, err := record.Peek(ctx, h.Client, h.Sync)
	if err != nil {
		return nil, record.ExplainDamage(err, h.Sync)
	}
	ours := state.Record.Accepted.Origin
	members := []member{{h, state}}
	for i := 0; i < len(members); i++ {
		parent, err := members[i].Object(ctx)
		if err != nil {
			return nil, err
		}
		if parent == nil {
			continue
		}
		for _, listed := range parent.Status.Children {
			child := Handle{Client: h.Client, Sync: object.Owner{Namespace: listed.Namespace, Name: listed.Name}}
			if slices.ContainsFunc(members, func(known member) bool { return known.Sync == child.Sync }) {
				continue
			}
			state, err := record.Peek(ctx, h.Client, child.Sync)
			if err != nil && !errors.Is(err, record.ErrNoSync) {
				return nil, err
			}
			theirs := state.Record.Accepted.Origin
			if err == nil && repourl.SameRepository(ours.URL, theirs.URL) && ours.Branch == theirs.Branch {
				members = append(members, member{child, state})
			}
		}
	}
	return members, nil
}
