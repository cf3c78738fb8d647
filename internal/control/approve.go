package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Approved is an approval that has been recorded.
type Approved struct {
	status.Approval
	// Diff is that of a revision that waited. It is nil for any other step.
	Diff *history.Diff
}

// Event describes the approval.
func (a Approved) Event() history.Event {
	return history.Event{At: a.At, Kind: status.StepApproved, Actor: a.By, Message: a.String()}
}

// Approve approves one step, for the revision at which that step is held.
// Unless revision is "", it must name that one, so that no commit slips in after a person has looked.
func (h Handle) Approve(ctx context.Context, id status.StepID, revision, reason string) (Approved, error) {
	return h.ApproveAsSeen(ctx, id, revision, "", reason)
}

// ApproveAsSeen is Approve for a person who was shown the step. Unless digest is "", the step must still have it.
func (h Handle) ApproveAsSeen(ctx context.Context, id status.StepID, revision, digest, reason string) (Approved, error) {
	state, err := peekOnceDecided(id, func() (record.State, error) { return record.Peek(ctx, h.Client, h.Sync) })
	if err != nil {
		return Approved{}, err
	}
	step, err := findApprovable(state.Status, id)
	if err != nil {
		return Approved{}, err
	}
	if id.Kind == status.RevisionStep && revision == "" {
		return Approved{}, fmt.Errorf("--revision must name the revision whose diff you have read; `%s` shows the one that waits",
			state.Status.Command("status"))
	}
	var approval status.Approval
	if step.ApproverNamespace == "" {
		approval = h.newApproval(ctx, state, step, reason)
	} else {
		approval, err = h.signApproval(ctx, step, reason)
		if err != nil {
			return Approved{}, err
		}
	}
	hasChanged := id.Kind == status.RevisionStep && approval.Digest != step.Digest
	hasChanged = hasChanged || (digest != "" && approval.Digest != digest)
	if hasChanged || (revision != "" && !history.Matches(approval.Revision.Name, revision)) {
		return Approved{}, fmt.Errorf("nothing was approved: %s is now held for %s; `%s` shows it",
			id, approval.Revision.Name, state.Status.Command("status"))
	}
	approved := Approved{Approval: approval}
	if id.Kind == status.RevisionStep {
		approved.Diff = new(state.History.Last().Diff)
	}
	err = record.UpdateRequests(ctx, h.Client, h.Sync, func(requests *record.Requests) {
		requests.Approve(approval, state.Record.Accepted.Revision)
	})
	return approved, err
}

// peekOnceDecided reads the record, and waits a moment if the step is still working.
// A held step can be working for a while, since each approval makes the sync check its other holds again.
func peekOnceDecided(id status.StepID, peek func() (record.State, error)) (record.State, error) {
	const (
		pollInterval = 100 * time.Millisecond
		timeout      = 5 * time.Second
	)
	isWorking := func(step status.Step) bool {
		return step.ID == id && step.State == status.Working && !step.Approvable
	}
	deadline := time.Now().Add(timeout)
	for {
		state, err := peek()
		if err != nil || !slices.ContainsFunc(state.Status.Steps, isWorking) || time.Now().After(deadline) {
			return state, err
		}
		time.Sleep(pollInterval)
	}
}

func (h Handle) newApproval(ctx context.Context, state record.State, step status.Step, reason string) status.Approval {
	approval := status.Approval{
		Step:     step.ID,
		Revision: state.Record.Accepted.Revision,
		Digest:   step.Digest,
		Reason:   reason,
		By:       h.currentUser(ctx),
		At:       time.Now().UTC(),
	}
	if step.ID.Kind.PrecedesAcceptance() {
		approval.Revision = state.Attempted
	}
	return approval
}

// findApprovable returns the step with this id. If there is none, its error lists the steps that can be approved.
func findApprovable(current status.Status, id status.StepID) (status.Step, error) {
	const maxListed = 10
	var approvable []string
	for _, step := range current.Steps {
		switch {
		case step.ID == id && step.Approvable:
			return step, nil
		case step.ID == id:
			return status.Step{}, fmt.Errorf("%s cannot be approved, since it is %s: %s", id, step.State, step.Reason)
		case step.Approvable:
			approvable = append(approvable, step.ID.String())
		}
	}
	if len(approvable) == 0 {
		return status.Step{}, fmt.Errorf("%s holds no step %s, and nothing else awaits approval", current.Name, id)
	}
	shown := strings.Join(approvable[:min(len(approvable), maxListed)], "\n  ")
	return status.Step{}, fmt.Errorf("%s holds no step %s; these can be approved:\n  %s", current.Name, id, shown)
}

func (h Handle) currentUser(ctx context.Context) string {
	if h.OnBehalfOf != nil {
		return h.OnBehalfOf.Name
	}
	reviews := h.Client.Typed.AuthenticationV1().SelfSubjectReviews()
	review, _ := reviews.Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	return cmp.Or(review.Status.UserInfo.Username, "someone") // the server's audit log has the name in any case
}

// signApproval returns the signed approval of one of the platform's steps.
// It reads the record again with the key, so that an administrator signs only what the controller has asked for.
func (h Handle) signApproval(ctx context.Context, step status.Step, reason string) (status.Approval, error) {
	key, err := record.ReadSigningKey(ctx, h.Client, step.ApproverNamespace, h.Sync)
	isRefused := h.OnBehalfOf != nil && !h.OnBehalfOf.MaySign(ctx, step.ApproverNamespace)
	if isRefused || apierrors.IsForbidden(err) {
		return status.Approval{}, fmt.Errorf("%s comes from the platform's policy. %s",
			step.ID, record.WhoCanApprove(step.ApproverNamespace))
	}
	if err != nil {
		return status.Approval{}, err
	}
	state, err := peekOnceDecided(step.ID, func() (record.State, error) { return key.Peek(ctx, h.Client, h.Sync) })
	if errors.Is(err, record.ErrUnverified) {
		return status.Approval{}, fmt.Errorf("%w: run `gitops-ops reconcile %s -n %s`, and read the status again",
			err, h.Sync.Name, h.Sync.Namespace)
	}
	if err != nil {
		return status.Approval{}, err
	}
	step, err = findApprovable(state.Status, step.ID)
	if err != nil {
		return status.Approval{}, err
	}
	return key.Sign(h.newApproval(ctx, state, step, reason)), nil
}
