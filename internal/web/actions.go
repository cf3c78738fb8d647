package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// action is something that a person can ask of a sync.
type action struct {
	label string
	// verb is the one that the person needs on the Sync.
	verb string
	// consequence is said beforehand, and done afterwards.
	consequence, done   string
	needsReason, canEnd bool
}

var actions = map[string]action{
	"approve": {label: "Approve", verb: "approve", needsReason: true, done: "Your approval is recorded."},
	"reconcile": {
		label: "Reconcile", verb: "patch", done: "The sync has been asked to fetch and retry.",
		consequence: "The sync fetches its source now, and retries each step that has failed.",
	},
	"suspend": {
		label: "Suspend", verb: "patch", needsReason: true, canEnd: true, done: "The sync is suspended.",
		consequence: "Nothing is applied, repaired or pruned until the sync is resumed. What runs keeps running.",
	},
	"freeze": {
		label: "Freeze", verb: "patch", needsReason: true, canEnd: true, done: "The freeze is recorded.",
		consequence: "The sync takes no new revision, and nor do its children that read the same commits. " +
			"Drift is still repaired, and a revision that is under way goes on. A suspended sync runs again.",
	},
	"resume": {
		label: "Resume", verb: "patch", needsReason: true, done: "The sync follows git again.",
		consequence: "The sync follows git again: it applies the newest revision, and undoes any edits that were made by hand. " +
			"This also ends a freeze and a rollback.",
	},
	"rollback": {
		label: "Roll back", verb: "rollback", needsReason: true, done: "The rollback is recorded.",
		consequence: "The sync returns to an earlier revision, and deletes what that did not have. Children that read the same commits go back too. " +
			"It stays there until it is resumed, or until git renders the same again. A suspended sync runs again.",
	},
}

func offeredActions(current status.Status) []string {
	switch {
	case current.Phase == status.Suspended:
		return []string{"resume", "rollback"}
	case isPaused(current):
		return []string{"resume", "suspend", "rollback"}
	}
	return []string{"reconcile", "freeze", "suspend", "rollback"}
}

type confirmData struct {
	Header                     syncHeader
	Label, Consequence, Submit string
	NeedsReason, CanEnd        bool
	IsDestructive              bool
	Cautions                   []string
	// To is the revision that a rollback is to return to, or "". Rollback is set once its diff is known.
	To       string
	Rollback *rollbackData
}

// confirmView says what an action will do, and asks for the reason. It changes nothing.
func confirmView(r *request) page {
	name := r.http.PathValue("action")
	chosen := actions[name]
	if chosen.consequence == "" {
		return notFound("There is no such action.")
	}
	if !r.may(rightOnSync(chosen.verb, r.known.Sync)) {
		return lacksVerb(r, chosen)
	}
	data := r.confirmDataOf(chosen)
	if name == "rollback" {
		data.NeedsReason, data.Submit, data.To = false, "Show what would change", r.http.FormValue("to")
	}
	if name == "suspend" {
		for _, group := range control.RollingGroups(r.known.Record.Record) {
			data.Cautions = append(data.Cautions, "The group "+group+" is in the middle of a roll. While the sync is suspended, "+
				"a pod that is lost may return with the new content, even if that fails. To be safe from that, revert the commit first.")
		}
	}
	return r.syncPage("confirm", chosen.label, data)
}

func (r *request) confirmDataOf(chosen action) confirmData {
	return confirmData{
		Header: r.header("-"), Label: chosen.label, Consequence: chosen.consequence, Submit: chosen.label,
		NeedsReason: chosen.needsReason, CanEnd: chosen.canEnd,
	}
}

func lacksVerb(r *request, chosen action) page {
	return forbidden("This needs the verb `" + chosen.verb + "` on the Sync " + r.known.Sync.String() + ". Nothing was done.")
}

// act carries an action out.
func act(r *request) page {
	name := r.http.PathValue("action")
	chosen, exists := actions[name]
	if !exists {
		return notFound("There is no such action.")
	}
	// A browser that goes away must not leave half an action.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.http.Context()), kube.RequestTimeout)
	defer cancel()
	allowed, err := r.user.mayNow(ctx, rightOnSync(chosen.verb, r.known.Sync))
	if err != nil {
		return r.failure(err)
	}
	if !allowed {
		return lacksVerb(r, chosen)
	}
	handle := r.newHandle()
	if name == "rollback" && r.http.PostFormValue("from") == "" {
		return r.previewRollback(ctx, handle)
	}
	event, err := r.carryOut(ctx, handle, name)
	if err != nil {
		return r.failure(err)
	}
	if event.Kind != "" {
		_ = handle.EmitEvent(ctx, event) // the history has it in any case
	}
	return page{redirect: r.issueReceipt(chosen.done)}
}

func (r *request) newHandle() control.Handle {
	handle := control.Handle{Client: r.Client, Sync: r.known.Sync}
	if r.user.Name == "" {
		return handle
	}
	maySign := func(ctx context.Context, namespace string) bool {
		allowed, _ := r.user.mayNow(ctx, right{Verb: "get", Resource: "secrets", Namespace: namespace}) // false on an error
		return allowed
	}
	handle.OnBehalfOf = &control.Person{Name: r.user.Name, MaySign: maySign}
	return handle
}

func (r *request) carryOut(ctx context.Context, handle control.Handle, name string) (history.Event, error) {
	form := r.http.PostFormValue
	reason := strings.TrimSpace(form("reason"))
	if (reason == "" && actions[name].needsReason) || len(reason) > control.MaxReasonBytes {
		return history.Event{}, fmt.Errorf("give a reason, of at most %d bytes: it goes into the history", control.MaxReasonBytes)
	}
	var until time.Time
	if actions[name].canEnd && form("for") != "" {
		duration, err := time.ParseDuration(form("for"))
		if err != nil || duration <= 0 {
			return history.Event{}, errors.New("that is no duration")
		}
		until = time.Now().UTC().Add(duration).Truncate(time.Second)
	}
	switch name {
	case "approve":
		return approve(ctx, handle, r.http, reason)
	case "suspend":
		return handle.Suspend(ctx, handle.NewAct(ctx, reason, until))
	case "freeze":
		return handle.Freeze(ctx, handle.NewAct(ctx, reason, until))
	case "resume":
		return handle.Resume(ctx, handle.NewAct(ctx, reason, until))
	case "rollback":
		return r.rollBack(ctx, handle, reason)
	}
	return history.Event{}, handle.AskToReconcile(ctx)
}

func approve(ctx context.Context, handle control.Handle, r *http.Request, reason string) (history.Event, error) {
	id, revision, digest := status.ParseStepID(r.PostFormValue("step")), r.PostFormValue("revision"), r.PostFormValue("digest")
	if revision == "" || (id.Kind == status.RevisionStep && digest == "") {
		return history.Event{}, errors.New("an approval must name the revision, and the diff, that was shown")
	}
	approved, err := handle.ApproveAsSeen(ctx, id, revision, digest, reason)
	return approved.Event(), err
}

func (r *request) failure(err error) page {
	shown := notice{Kind: "failed", Title: "That did not work", Text: err.Error(), Back: r.syncLink(r.known.Sync).Address}
	code := http.StatusConflict
	if apierrors.IsForbidden(err) {
		code = http.StatusForbidden
	}
	return page{template: "notice", title: shown.Title, status: code, data: shown}
}
