package web

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

type rollbackData struct {
	From, To link
	// Bound is the revision from which the diff was made.
	Bound string
	Parts []rollbackPart
}

// rollbackPart is the diff of one sync.
type rollbackPart struct {
	Title string
	Diff  diffData
}

// previewRollback asks the running syncs what going back would do. That is a write, so it answers a POST.
func (r *request) previewRollback(ctx context.Context, handle control.Handle) page {
	rollback, err := handle.PrepareRollback(ctx, r.http.PostFormValue("to"))
	if err = errors.Join(err, rollback.Lacks()); err != nil {
		return r.failure(err)
	}
	data := r.confirmDataOf(actions["rollback"])
	data.IsDestructive, data.To = true, rollback.To
	data.Rollback = &rollbackData{From: revisionLink(r.known, rollback.From), To: revisionLink(r.known, rollback.To), Bound: rollback.From}
	for _, each := range rollback.Syncs {
		known := r.snapshot.Find(each.Sync)
		if known == nil || !r.maySee(each.Sync) {
			data.Cautions = append(data.Cautions, "The child "+each.Sync.String()+" goes back too. You may not see how.")
			continue
		}
		data.addPart(r, known, each)
	}
	if rollback.WasUnhealthy {
		data.Cautions = append(data.Cautions, "That revision never became wholly healthy.")
	}
	if rollback.ChangesNoObject() {
		data.Cautions = append(data.Cautions, "At most the policy differs. Choose an earlier revision in the history.")
	}
	return r.syncPage("confirm", "Roll back", data)
}

func (d *confirmData) addPart(r *request, known *control.Known, each control.SyncRollback) {
	name := each.Sync.String()
	if each.Preview == nil {
		d.Cautions = append(d.Cautions, "No process runs "+name+". It goes back once one does.")
		for _, entry := range slices.Backward(each.Undone) {
			title := name + " undoes " + status.ShortRevision(entry.Revision)
			d.Rollback.Parts = append(d.Rollback.Parts, rollbackPart{title, r.diffOf(known, entry.Diff)})
		}
		return
	}
	d.Rollback.Parts = append(d.Rollback.Parts, rollbackPart{name, r.diffOf(known, each.Preview.Diff)})
	for _, change := range each.Preview.Diff.Changes {
		if change.Action == history.Removed && kinds.Of(change.Object).StoredData {
			d.Cautions = append(d.Cautions, change.Object.String()+" holds data, so it is deleted only if policy or an approval says so.")
		}
	}
	for _, task := range each.Preview.Tasks {
		d.Cautions = append(d.Cautions, task.String()+" has run since then, and its work is not undone.")
	}
	for _, denial := range each.Preview.Denials {
		d.Cautions = append(d.Cautions, "Policy denies the way back, until that is approved: "+denial)
	}
}

func (r *request) rollBack(ctx context.Context, handle control.Handle, reason string) (history.Event, error) {
	to := r.http.PostFormValue("to")
	if to == "" {
		return history.Event{}, errors.New("a rollback must name the revision that was shown")
	}
	rollback, err := handle.PrepareRollback(ctx, to)
	if err = errors.Join(err, rollback.Lacks()); err != nil {
		return history.Event{}, err
	}
	if rollback.From != r.http.PostFormValue("from") {
		return history.Event{}, errors.New("nothing was rolled back: the sync has gone on to " + rollback.From + " since the diff was shown")
	}
	return handle.RollBack(ctx, rollback, handle.NewAct(ctx, reason, time.Time{}))
}
