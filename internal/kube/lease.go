package kube

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// The timing of a Lease. A candidate polls every 2 to 4.4 s, and waits for LeaseDuration from when it first sees the
// Lease. So a killed holder delays the next holder by 14.4 s at most.
const (
	LeaseDuration = 10 * time.Second
	RenewDeadline = 7 * time.Second
	RetryPeriod   = 2 * time.Second
)

// ErrLeaseLost ends the work of a process that could not renew its Lease.
var ErrLeaseLost = errors.New("the sync's Lease could not be renewed")

// Lease keeps two processes from running the same sync.
type Lease struct {
	client   *Client
	sync     object.Owner
	identity string
	parent   *ParentLease
}

// newIdentity returns a unique name for this process.
func newIdentity() string {
	host, _ := os.Hostname() // the host name only helps people find the holder
	return fmt.Sprintf("%s_%d_%s", host, os.Getpid(), rand.Text()[:6])
}

// Lease returns this process's handle on a sync's Lease. It makes no request.
func (c *Client) Lease(sync object.Owner) *Lease {
	return &Lease{client: c, sync: sync, identity: newIdentity()}
}

func (l *Lease) name() string { return leaseName(l.sync) }

func leaseName(sync object.Owner) string { return "gitops-ops." + sync.Name }

// hasLapsed has a margin for skew between our clock and the holder's.
func hasLapsed(renewedAt, now time.Time) bool {
	return now.Sub(renewedAt) > LeaseDuration+5*time.Second
}

// get returns an empty Lease if there is none.
func (l *Lease) get(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := l.client.Typed.CoordinationV1().Leases(l.sync.Namespace).Get(ctx, l.name(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the sync's Lease: %w", err)
	}
	return lease, nil
}

// Holder names the process that runs the sync, or returns "" if none does.
func (l *Lease) Holder(ctx context.Context) (string, error) {
	lease, err := l.get(ctx)
	if err != nil {
		return "", err
	}
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	renewedAt := ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
	if parent, hasParent := parseParentLease(holder); hasParent {
		renewedAt, err = parent.lastRenewal(ctx, l.client)
		if err != nil {
			return "", err
		}
	}
	if hasLapsed(renewedAt, time.Now()) {
		return "", nil
	}
	return holder, nil
}

// Hold acquires the Lease, runs work, and then frees the Lease. It gives up acquiring when waitCtx ends.
// The context of work ends with ctx, or with ErrLeaseLost. No write under that context is sent once the Lease may have
// passed to another process. onOtherHolder is called with each other holder that is seen.
func (l *Lease) Hold(
	ctx, waitCtx context.Context, onOtherHolder func(holder string), work func(context.Context) error,
) error {
	electionCtx, stopElection := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopElection(nil)
	validity := &leaseValidity{}
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          l.newLock(validity, stopElection),
		LeaseDuration: LeaseDuration,
		RenewDeadline: RenewDeadline,
		RetryPeriod:   RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leaderCtx context.Context) { won <- leaderCtx },
			OnStoppedLeading: func() {},
			OnNewLeader: func(holder string) {
				if holder != "" && holder != l.identity {
					onOtherHolder(holder)
				}
			},
		},
	})
	if err != nil {
		return fmt.Errorf("setting up the sync's Lease: %w", err)
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		elector.Run(electionCtx)
	}()
	defer func() {
		stopElection(nil)
		<-stopped
		l.unlock(context.WithoutCancel(ctx))
	}()
	select {
	case <-waitCtx.Done():
		return context.Cause(waitCtx)
	case <-electionCtx.Done():
		return fmt.Errorf("taking the sync's Lease: %w", context.Cause(electionCtx))
	case leaderCtx := <-won:
		return l.runGuarded(ctx, leaderCtx, validity, work)
	}
}

// newLock returns the elector's lock: client-go's, inside our three wrappers.
func (l *Lease) newLock(validity *leaseValidity, onForbidden func(error)) resourcelock.Interface {
	var lock resourcelock.Interface = &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: l.sync.Namespace, Name: l.name()},
		Client:     l.client.Typed.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: l.identity},
	}
	lock = &parentAwareLock{Interface: lock, client: l.client}
	lock = validityLock{Interface: lock, validity: validity}
	return stopOnForbiddenLock{Interface: lock, onForbidden: onForbidden}
}

// runGuarded runs work under a context that ends, and refuses writes, once the Lease or its parent is lost.
func (l *Lease) runGuarded(
	ctx, leaderCtx context.Context, validity *leaseValidity, work func(context.Context) error,
) error {
	workCtx, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	unregister := context.AfterFunc(leaderCtx, func() { stopWork(ErrLeaseLost) })
	defer unregister()
	mayWrite := func() bool {
		valid := validity.isValid() && (l.parent == nil || l.parent.validity.isValid())
		if !valid {
			stopWork(ErrLeaseLost)
		}
		return valid
	}
	return work(context.WithValue(workCtx, writeGuardKey{}, writeGuard(mayWrite)))
}

// unlock frees the Lease, and is called only after the work has stopped. If it fails, the Lease expires by itself.
func (l *Lease) unlock(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, RetryPeriod)
	defer cancel()
	for {
		lease, err := l.get(ctx)
		if err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") != l.identity {
			return
		}
		lease.Spec.HolderIdentity = nil
		_, err = l.client.Typed.CoordinationV1().Leases(l.sync.Namespace).Update(ctx, lease, metav1.UpdateOptions{})
		// A conflict is retried, because a renewal that was cancelled may still reach the server.
		if !apierrors.IsConflict(err) {
			return
		}
	}
}

// Delete removes the Lease of a sync that is gone.
func (l *Lease) Delete(ctx context.Context) error {
	err := l.client.Typed.CoordinationV1().Leases(l.sync.Namespace).Delete(ctx, l.name(), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the sync's Lease: %w", err)
	}
	return nil
}

// stopOnForbiddenLock ends the election when the server answers Forbidden. The elector would silently retry.
type stopOnForbiddenLock struct {
	resourcelock.Interface
	onForbidden func(error)
}

func (r stopOnForbiddenLock) check(err error) error {
	if apierrors.IsForbidden(err) {
		r.onForbidden(err)
	}
	return err
}

func (r stopOnForbiddenLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := r.Interface.Get(ctx)
	return record, raw, r.check(err)
}

func (r stopOnForbiddenLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return r.check(r.Interface.Create(ctx, record))
}

func (r stopOnForbiddenLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return r.check(r.Interface.Update(ctx, record))
}
