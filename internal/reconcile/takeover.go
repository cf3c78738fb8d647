package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// takeOver stops Flux, Argo CD and Helm from acting on what a revision is about to adopt. It comes before the revision is
// recorded, and so before any of its writes. Each part may be repeated, so a process may die at any point.
func (l *loop) takeOver(ctx context.Context, resolved revision.Resolved, judgement *revision.Judgement) error {
	// Parents go first, since a running parent could undo what is done to its children.
	for _, child := range slices.SortedFunc(maps.Keys(resolved.Children), object.ID.Compare) {
		if entry := l.state.Record.Entries[child]; entry == nil || entry.Departed {
			if err := l.suspendWrapper(ctx, resolved.Children[child]); err != nil {
				return err
			}
		}
	}
	for _, release := range resolved.Releases {
		record := judgement.Releases[release.Name]
		if record.IsTakenOver {
			continue
		}
		if err := l.takeOverRelease(ctx, release, resolved, judgement.Input.Previous); err != nil {
			return err
		}
		record.IsTakenOver = true
		judgement.Releases[release.Name] = record
	}
	return nil
}

func (l *loop) suspendWrapper(ctx context.Context, id object.ID) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	writer := apply.Writer{Client: l.Target}
	if kinds.IsOfArgoCD(id) {
		paused, err := writer.PauseApplication(ctx, id)
		for _, each := range paused {
			l.emit(status.Inform("paused " + each.String() + ", to take over from Argo CD"))
		}
		return err
	}
	changed, err := writer.SuspendWrapper(ctx, id)
	if changed {
		l.emit(status.Inform("suspended " + id.String() + ", to take over from Flux"))
	}
	return err
}

// takeOverRelease is given the objects as they were before, which are the live ones where it adopts.
func (l *loop) takeOverRelease(
	ctx context.Context, release renderdata.Release, resolved revision.Resolved, previous map[object.ID]object.Object,
) error {
	namespace, name, _ := strings.Cut(release.Name, "/")
	takeover := apply.Takeover{Name: name, StorageNamespace: cmp.Or(release.StorageNamespace, namespace), Now: l.Clock.Now()}
	ids := make([]object.ID, len(release.Objects))
	for i, index := range release.Objects {
		ids[i] = resolved.Objects[index].ID()
	}
	if release.Wrapper == (object.ID{}) {
		takeover.Objects = ids
	} else if err := l.suspendWrapper(ctx, release.Wrapper); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	changed, err := apply.Writer{Client: l.Target}.SetReleaseAside(ctx, takeover)
	if changed {
		l.emit(status.Inform("took over the Helm release " + release.Name + ", and set its Secrets aside"))
	}
	isHelms := func(id object.ID) bool {
		return object.String(previous[id].Content, "metadata", "annotations", "meta.helm.sh/release-name") == name
	}
	if apierrors.IsForbidden(err) && !slices.ContainsFunc(ids, isHelms) {
		return nil // an account that may not read Secrets can still install a chart
	}
	return err
}
