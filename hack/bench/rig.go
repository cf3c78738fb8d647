//go:build bench

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

// rig is a control plane, a git server and the controller, with the steps that a user would take.
type rig struct {
	*plane
	controller *controller
	repository *testgit.Repository
	observer   *observer[*v1alpha1.Sync]
	syncs      []*v1alpha1.Sync
	// revision is the newest commit, as a Sync's status names it.
	revision string
	// timedSync, if set, is the Sync whose being Ready ends the time of a delivery.
	timedSync string
}

// startRig also creates the given namespaces.
func startRig(t *trial, namespaces ...string) (r *rig, err error) {
	r = &rig{}
	r.plane, err = startPlane(t)
	if err != nil {
		return nil, err
	}
	server, err := testgit.Start(t.path("served"), testgit.Options{})
	if err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, func() error { server.Stop(); return nil })
	r.repository, err = server.NewRepository("fleet")
	if err != nil {
		return nil, err
	}
	if err := t.execute(0, t.binary, "install", "--crds-only", "--kubeconfig="+r.cluster.Kubeconfig); err != nil {
		return nil, err
	}
	for _, name := range namespaces {
		if err := r.admin.Create(t.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return nil, err
		}
	}
	r.observer, err = observe(r.plane, &v1alpha1.Sync{}, &v1alpha1.SyncList{}, controllerNamespace)
	if err != nil {
		return nil, err
	}
	r.controller, err = startController(r.plane)
	if err != nil {
		return nil, err
	}
	_, err = r.settle()
	return r, err
}

// record is the trial's, with profiles if they were asked for.
func (r *rig) record(name string, times int, measure func() (measurement, error)) error {
	work := func() error { return r.trial.record(name, times, measure) }
	if r.profiles == "" {
		return work()
	}
	profiles, err := r.controller.profile(fmt.Sprintf("%s-%d", name, r.size), work)
	if err != nil {
		return err
	}
	return writeTree(r.profiles, profiles)
}

// addSync plans a Sync, which firstSync creates. Its interval is so long that only a webhook tells it of a commit.
func (r *rig) addSync(name, path string, dependsOn ...v1alpha1.Dependency) {
	r.syncs = append(r.syncs, &v1alpha1.Sync{
		ObjectMeta: metav1.ObjectMeta{Namespace: controllerNamespace, Name: name},
		Spec: v1alpha1.SyncSpec{
			Git: &v1alpha1.Git{URL: r.repository.URL()}, Path: path, DependsOn: dependsOn,
			Interval: &metav1.Duration{Duration: 24 * time.Hour}, Timeout: &metav1.Duration{Duration: r.timeout},
		},
	})
}

// deliver commits a tree, and measures from the trigger until every Sync is Ready at that commit.
func (r *rig) deliver(files map[string]string, trigger func() error) (measurement, error) {
	commit, err := r.repository.Commit(files)
	if err != nil {
		return measurement{}, err
	}
	r.revision = testgit.DefaultBranch + "@sha1:" + commit
	var untilOwn measurement
	m, err := r.cost(func() (err error) {
		untilOwn, err = timed(func() error {
			if err := trigger(); err != nil {
				return err
			}
			return r.awaitTimedSync()
		})
		if err != nil {
			return err
		}
		return r.awaitReady(len(r.syncs), "")
	})
	if r.timedSync != "" {
		m.Seconds = untilOwn.Seconds
	}
	return m, err
}

func (r *rig) awaitTimedSync() error {
	if r.timedSync == "" {
		return nil
	}
	return r.observer.await(r.controller.alive, 1, func(sync *v1alpha1.Sync) (bool, error) {
		if sync.Name != r.timedSync {
			return false, nil
		}
		return r.isReady(sync)
	})
}

func (r *rig) firstSync(files map[string]string) (measurement, error) {
	return r.deliver(files, func() error {
		return inParallel(parallelApplies, r.syncs, func(sync *v1alpha1.Sync) error { return r.admin.Create(r.ctx, sync) })
	})
}

// change begins with no child process, as after the pause between real commits.
func (r *rig) change(files map[string]string) (measurement, error) {
	for {
		tree, err := processTree(r.controller.process.Process.Pid)
		if len(tree) == 1 {
			break
		}
		err = errors.Join(err, r.pause(100*time.Millisecond))
		if err != nil {
			return measurement{}, err
		}
	}
	return r.deliver(files, func() error {
		status, err := r.repository.Announce(r.ctx, r.controller.receiver, webhookToken)
		if err == nil && status >= http.StatusMultipleChoices {
			return fmt.Errorf("the webhook was answered with %d", status)
		}
		return err
	})
}

// requestPass returns once the first Sync has made a pass.
func (r *rig) requestPass() error {
	token := rand.Text()
	if err := r.patch(r.syncs[0], fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, token)); err != nil {
		return err
	}
	return r.awaitReady(1, token)
}

func (r *rig) patch(target client.Object, mergePatch string) error {
	return r.admin.Patch(r.ctx, target, client.RawPatch(types.MergePatchType, []byte(mergePatch)))
}

// awaitReady waits until so many Syncs are Ready at the newest commit, and have handled the request, if one is given.
func (r *rig) awaitReady(count int, request string) error {
	return r.observer.await(r.controller.alive, count, func(sync *v1alpha1.Sync) (bool, error) {
		isReady, err := r.isReady(sync)
		return isReady && (request == "" || sync.Status.LastHandledReconcileAt == request), err
	})
}

// isReady reports whether a Sync is Ready at the newest commit. A stalled Sync is an error.
func (r *rig) isReady(sync *v1alpha1.Sync) (bool, error) {
	condition := apimeta.FindStatusCondition(sync.Status.Conditions, meta.StalledCondition)
	if condition != nil {
		return false, fmt.Errorf("the Sync %s is stalled: %s", sync.Name, condition.Message)
	}
	isCurrent := sync.Status.ObservedGeneration == sync.Generation && sync.Status.LastAppliedRevision == r.revision
	return isCurrent && apimeta.IsStatusConditionTrue(sync.Status.Conditions, meta.ReadyCondition), nil
}
