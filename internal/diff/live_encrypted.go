package diff

import (
	"context"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// unreadEncrypted names the files of the encrypted objects that may differ from what the sync has applied.
// With no key, such an object is known to be unchanged only if the sync's own commit has the same encrypted form.
func (r *repository) unreadEncrypted(ctx context.Context, head *side, record plan.Record) (unread []review.UnreadFile) {
	encrypted := slices.DeleteFunc(slices.Clone(head.withoutRandomValues()), func(o object.Object) bool {
		return !awaitsDecryption(o.Content)
	})
	if len(encrypted) == 0 {
		return nil
	}
	accepted := r.objectsAt(ctx, record.Accepted.Commit, head)
	for _, o := range encrypted {
		entry := record.Entries[o.ID()]
		if entry == nil { // the report shows it as added or adopted
			continue
		}
		isApplied := entry.Applied != nil && entry.Applied.Digest == entry.Digest
		if isApplied && reflect.DeepEqual(o.Content, accepted[o.ID()]) {
			continue
		}
		isListed := slices.ContainsFunc(unread, func(file review.UnreadFile) bool { return file.File == o.Position.File })
		if !isListed {
			unread = append(unread, review.UnreadFile{File: o.Position.File, State: review.FileEncrypted})
		}
	}
	return unread
}

// withoutRandomValues returns the objects without the values that a chart generates anew at each render.
func (s *side) withoutRandomValues() []object.Object {
	return release.WithoutRandomValues(s.resolved.Objects, s.resolved.RandomFields)
}

// objectsAt returns the contents of a side's objects at another commit.
// It returns nil if there is no clone, if the clone lacks the commit, or if the commit does not render.
func (r *repository) objectsAt(ctx context.Context, commit string, head *side) map[object.ID]map[string]any {
	if commit == "" || r.git == nil {
		return nil
	}
	revision, err := r.git.At(ctx, commit)
	if err != nil {
		return nil
	}
	s := r.readWith(ctx, revision.Files, head.target, head.gathered, head.live)
	if s.err != nil {
		return nil
	}
	objects := map[object.ID]map[string]any{}
	for _, o := range s.withoutRandomValues() {
		objects[o.ID()] = o.Content
	}
	return objects
}

// excludeEncrypted reports the objects that are still encrypted as unknown, instead of comparing them with live ones.
func (p *syncPair) excludeEncrypted() {
	for _, o := range p.head.Objects {
		if awaitsDecryption(o.Content) {
			delete(p.existing, o.ID())
			p.Unknown = append(p.Unknown, "whether "+o.ID().String()+" changes, since it is encrypted; --decrypt tells")
		}
	}
}

// awaitsDecryption reports whether content has ciphertext that a sync would decrypt before it applies the object.
func awaitsDecryption(content map[string]any) bool {
	return object.HoldsCiphertext(content) && !kinds.Marked(content, kinds.LeaveEncrypted)
}
