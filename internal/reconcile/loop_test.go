package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/spec"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

// These tests run the loop in this process, against a real API server and git server, on a clock that they move.

var cluster *testcluster.Cluster

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m.Run, testcluster.Options{}, &cluster)) }

// running is a loop, and what it has sent to its sink.
type running struct {
	*testsync.Harness
	clock *clocktesting.FakeClock

	mu     sync.Mutex
	status status.Status
	events []status.Event
}

func (r *running) Event(event status.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *running) Status(current status.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = current
}

const interval, timeout = 24 * time.Hour, 48 * time.Hour

func start(t *testing.T, files testsync.Files, edits ...func(*reconcile.Options)) *running {
	t.Parallel()
	r := &running{Harness: testsync.New(t, cluster), clock: clocktesting.NewFakeClock(time.Now())}
	r.Commit(files)
	repository, err := git.Open(git.Options{URL: r.Git.URL()})
	r.Must(err)
	options := reconcile.Options{
		Options: spec.Options{Sync: r.Owner(), URL: r.Git.URL(), Path: ".", Interval: interval, Timeout: timeout},
		Source:  repository, Read: revision.Read, Watch: true, Sink: r, Clock: r.clock,
	}
	for _, edit := range edits {
		edit(&options)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		_, err := reconcile.Run(ctx, r.Client, options)
		ended <- errors.Join(err, repository.Close())
	}()
	t.Cleanup(func() {
		stop()
		r.Must(<-ended)
	})
	return r
}

// await lets a second pass at each look, which is far less than the interval in all.
func (r *running) await(what string, isSo func() bool) {
	r.T.Helper()
	r.awaitInSteps(time.Second, what, isSo)
}

func (r *running) awaitInSteps(step time.Duration, what string, isSo func() bool) {
	r.T.Helper()
	r.Eventually(func() string {
		r.mu.Lock()
		defer r.mu.Unlock()
		if isSo() {
			return ""
		}
		r.clock.Step(step)
		return fmt.Sprintf("never %s: %+v", what, r.status)
	})
}

func (r *running) awaitEvent(kind status.EventKind) (found status.Event) {
	r.T.Helper()
	r.await("told of "+string(kind), func() bool {
		index := slices.IndexFunc(r.events, func(event status.Event) bool { return event.Kind == kind })
		if index >= 0 {
			found, r.events = r.events[index], r.events[index+1:]
		}
		return index >= 0
	})
	return found
}

func configMap(value string) testsync.Files {
	return testsync.Files{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS}, data: {key: " + value + "}}"}
}

func TestACommitIsFoundAtTheIntervalAndDriftIsRepairedBeforeIt(t *testing.T) {
	r := start(t, configMap("one"))
	first := r.awaitEvent(status.ObjectCreated).Revision
	second := r.Commit(configMap("two"))

	r.Kubectl("patch", "configmap/a", "-p", `{"data": {"key": "edited"}}`)
	repair := r.awaitEvent(status.ObjectUpdated)
	if !repair.RepairsDrift || repair.Revision != first || repair.Object.Name != "a" {
		t.Errorf("the first write after the edit is %+v", repair)
	}

	r.clock.Step(interval)
	update := r.awaitEvent(status.ObjectUpdated)
	if update.RepairsDrift || update.Revision != second {
		t.Errorf("the write after the interval is %+v", update)
	}
}

func TestAWaitStallsAtTheTimeout(t *testing.T) {
	r := start(t, testsync.Files{"a.yaml": "{apiVersion: example.com/v1, kind: Unknown, metadata: {name: a, namespace: $NS}}"})
	r.await("waited", func() bool { return len(r.status.Steps) == 1 && r.status.Steps[0].State == status.Waiting })
	r.await("was reconciling", func() bool { return r.status.Phase == status.Reconciling })
	r.clock.Step(timeout)
	r.await("stalled", func() bool { return r.status.Phase == status.Stalled })
}

// gate holds each caller until it is let through.
type gate chan struct{}

func (g gate) wait(ctx context.Context) {
	select {
	case <-g:
	case <-ctx.Done():
	}
}

// gatedSource stands in for a server that hangs.
type gatedSource struct {
	source.Source
	gate gate
}

func (s gatedSource) Latest(ctx context.Context) (source.Revision, error) {
	s.gate.wait(ctx)
	return s.Source.Latest(ctx)
}

func TestAFetchThatHangsOrQueuesForItsRenderSaysSo(t *testing.T) {
	next := make(gate, 3)
	r := start(t, configMap("one"), func(options *reconcile.Options) {
		options.Source = gatedSource{options.Source, next}
		options.Read = func(ctx context.Context, request revision.Request) (revision.Rendered, error) {
			revision.ReportQueued(ctx, true)
			next.wait(ctx)
			revision.ReportQueued(ctx, false)
			next.wait(ctx)
			return revision.Read(ctx, request)
		}
	})
	for i, value := range []string{"first", "later"} {
		r.Commit(configMap(value))
		if i > 0 {
			r.clock.Step(interval)
		}
		for _, reason := range []string{"has not answered yet", "other Syncs are rendering", "it is still running"} {
			r.await("said "+reason, func() bool {
				return len(r.status.Steps) == 1 && strings.Contains(r.status.Steps[0].Reason, reason)
			})
			next <- struct{}{}
		}
		r.await("was ready", func() bool { return r.status.Phase == status.Ready })
		r.WantField("configmap/a", ".data.key", value)
	}
}

// Commands read the record as soon as the Sync's status says Stalled, so the record must not lag behind it.
func TestAStepThatNeedsAPersonIsRecordedAtOnceWhileOtherWorkGoesOn(t *testing.T) {
	next := make(gate, 1)
	next <- struct{}{}
	r := start(t, configMap("one"), func(options *reconcile.Options) { options.Source = gatedSource{options.Source, next} })
	r.await("was ready", func() bool { return r.status.Phase == status.Ready })
	r.clock.Step(interval)
	r.await("waited for the fetch", func() bool { return r.status.Phase == status.Reconciling })

	r.Kubectl("patch", "configmap/a", "-p", `{"immutable": true, "data": {"key": "edited"}}`)
	r.awaitInSteps(50*time.Millisecond, "stalled", func() bool { return r.status.Phase == status.Stalled })
	r.AwaitStatus("stalled, with no more time passing", func(recorded status.Status) bool { return recorded.Phase == status.Stalled })
}
