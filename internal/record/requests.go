package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// keptApprovals is how many old approvals are kept, as an audit trail.
const keptApprovals = 50

// Requests is what people have asked of a sync.
// Commands write it without the loop's Lease. The loop writes it only to withdraw a rollback that has ended.
type Requests struct {
	Format    int  `json:"format"`
	Suspended bool `json:"suspended,omitempty"`
	// Suspension says who has suspended the sync, by this record or by its Sync.
	Suspension status.Act `json:"suspension,omitzero"`
	// Freeze and Rollback are kept apart, since each may outlast the other.
	Freeze   status.Act     `json:"freeze,omitzero"`
	Rollback status.Lock    `json:"rollback,omitzero"`
	Preview  PreviewRequest `json:"preview,omitzero"`
	// Log holds the last suspensions, freezes, rollbacks and resumptions, for the history.
	Log []history.Event `json:"log,omitempty"`
	// ResumedAt, ReconcileAt and DeleteAt each make a request whenever their value changes.
	ResumedAt   string            `json:"resumedAt,omitempty"`
	ReconcileAt string            `json:"reconcileAt,omitempty"`
	DeleteAt    string            `json:"deleteAt,omitempty"`
	Approvals   []status.Approval `json:"approvals,omitempty"`
}

// PreviewRequest asks what going back to a revision would do.
type PreviewRequest struct {
	Token    string `json:"token"`
	Revision string `json:"revision"`
}

// IsSuspended reports whether a suspension is in force.
func (r Requests) IsSuspended(now time.Time) bool {
	return r.Suspended && !r.Suspension.HasExpired(now)
}

// AddToLog drops the oldest event of a full log.
func (r *Requests) AddToLog(event history.Event) {
	const kept = 100
	r.Log = append(r.Log[max(0, len(r.Log)+1-kept):], event)
}

// Approved returns the steps that are approved for a revision.
func (r Requests) Approved(revision status.Revision) map[status.StepID]bool {
	steps := map[status.StepID]bool{}
	for _, approval := range r.Approvals {
		if approval.Revision == revision {
			steps[approval.Step] = true
		}
	}
	return steps
}

// ApprovedAt returns when each step was last approved for a revision.
func (r Requests) ApprovedAt(revision status.Revision) map[status.StepID]time.Time {
	steps := map[status.StepID]time.Time{}
	for _, approval := range r.Approvals {
		if approval.Revision == revision {
			steps[approval.Step] = approval.At
		}
	}
	return steps
}

// Approve adds an approval. Beyond keptApprovals it drops the oldest, if they are from before the accepted revision.
func (r *Requests) Approve(approval status.Approval, accepted status.Revision) {
	r.Approvals = append(r.Approvals, approval)
	excess := len(r.Approvals) - keptApprovals
	r.Approvals = slices.DeleteFunc(r.Approvals, func(old status.Approval) bool {
		excess--
		return excess >= 0 && old.Revision.Sequence < accepted.Sequence
	})
}

func decodeRequests(sync object.Owner, data []byte) (Requests, error) {
	var requests Requests
	if err := json.Unmarshal(data, &requests); err != nil {
		return Requests{}, damagedError(secretName(requestsRole, sync), err)
	}
	return requests, checkFormat(secretName(requestsRole, sync), requests.Format)
}

// ReadRequests returns what has been asked of a sync.
func ReadRequests(ctx context.Context, client *kube.Client, sync object.Owner) (Requests, error) {
	secrets := client.Typed.CoreV1().Secrets(sync.Namespace)
	secret, err := secrets.Get(ctx, secretName(requestsRole, sync), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Requests{}, nil
	}
	if err != nil {
		return Requests{}, fmt.Errorf("reading the record: %w", err)
	}
	return decodeRequests(sync, secret.Data[dataKey])
}

// UpdateRequests changes a sync's requests. If the stored requests are damaged, it starts from empty ones.
func UpdateRequests(ctx context.Context, client *kube.Client, sync object.Owner, change func(*Requests)) error {
	isRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	backoff := retry.DefaultBackoff
	backoff.Steps = 12
	backoff.Factor = 1.5
	backoff.Jitter = 1
	err := retry.OnError(backoff, isRace, func() error { return updateRequestsOnce(ctx, client, sync, change) })
	if err != nil {
		return fmt.Errorf("recording the request: %w", err)
	}
	return nil
}

// updateRequests reads, changes and writes a sync's requests once.
func updateRequestsOnce(ctx context.Context, client *kube.Client, sync object.Owner, change func(*Requests)) error {
	secrets := client.Typed.CoreV1().Secrets(sync.Namespace)
	name := secretName(requestsRole, sync)
	old, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	requests, err := decodeRequests(sync, old.Data[dataKey])
	if errors.Is(err, ErrNewer) {
		return err
	}
	requests.Format = formatVersion
	change(&requests)
	data, err := json.Marshal(requests)
	if err != nil {
		return err
	}
	secret := newSecret(requestsRole, name, sync, data)
	secret.ResourceVersion = old.ResourceVersion
	if secret.ResourceVersion == "" {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}
