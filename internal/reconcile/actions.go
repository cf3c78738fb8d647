package reconcile

import (
	"context"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/prune/cascade"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// drainTimeout is how long a stopping loop waits for its running requests.
const drainTimeout = 2 * time.Second

// actionRunner runs the decided actions, a bounded number at a time.
type actionRunner struct {
	queue     []plan.Action
	running   int
	results   chan *plan.Result
	neighbors *neighbors.Finder
	// cascades finds what a deletion would destroy. It is only valid for the plan in cascadesFor.
	cascades    *cascade.Inspector
	cascadesFor *plan.Plan
}

func (l *loop) newWorker() apply.Worker {
	return apply.Worker{
		Writer:    apply.Writer{Client: l.Target, Owner: l.Sync},
		Neighbors: l.actions.neighbors,
		Cascades:  l.cascadeInspector(),
		Redactor:  l.secrets.redactor,
	}
}

// dispatch starts queued actions for as long as there are free workers.
func (l *loop) dispatch(ctx, workCtx context.Context) error {
	actions := &l.actions
	for len(actions.queue) > 0 && actions.running < kube.Concurrency && ctx.Err() == nil {
		action := actions.queue[0]
		// Retries are last in the queue and get half of the workers, so that slow failures starve nothing else.
		isRetry := l.attempts[action.ID].Failure.Count > 0
		if isRetry && actions.running >= kube.Concurrency/2 {
			break
		}
		actions.queue = actions.queue[1:]
		if action.AfterRecord && l.recorder.hasChanges() {
			if err := l.checkpoint(ctx, true); err != nil {
				return err
			}
			if l.recorder.hasChanges() { // the save failed
				continue
			}
		}
		l.startAction(workCtx, action)
	}
	return nil
}

// startAction performs an action on a new goroutine. Only the worker's copy of the action has a Secret's values.
func (l *loop) startAction(workCtx context.Context, sealed plan.Action) {
	l.actions.running++
	l.attempts.Start(sealed)
	worker, err := l.workerFor(&sealed)
	unsealed := sealed
	if hasValues := l.secrets.unseal(&unsealed, l.state.Key); !hasValues {
		err = apply.ErrSealed
	}
	go func() {
		var result plan.Result
		if err == nil {
			result = worker.Perform(workCtx, unsealed)
		} else {
			result.Error = apply.Explain(err, sealed, worker.Redactor)
		}
		result.Action = sealed // the result goes into the record, which must hold no secret value
		l.actions.results <- &result
	}()
}

func (l *loop) handleActionResult(result *plan.Result) {
	l.actions.running--
	if result.Live != nil {
		l.observer.RecordWrite(result.Live, result.AnsweredAt)
	}
	entry := l.attempts.Finish(*result, l.state.Record, l.Clock.Now())
	if entry != nil {
		l.setEntry(result.Action.ID, entry)
	}
	if result.Error != nil && l.state.Record.Accepted.Settings.HaltOnError {
		l.actions.queue = nil
	}
	for _, event := range result.Events() {
		l.emit(event)
	}
}

// cascadeInspector returns the inspector for the current plan.
func (l *loop) cascadeInspector() *cascade.Inspector {
	if l.actions.cascadesFor == l.plan {
		return l.actions.cascades
	}
	cluster := cascade.Live{Objects: l.Target, Records: l.home}
	if l.Cluster != "" {
		cluster.Records = l.Target // a Sync that we put in another cluster runs there
	}
	sync := cascade.Sync{Owner: l.Sync, Accepted: l.state.Record.Accepted, Rendered: l.plan.Rendered}
	l.actions.cascades = cascade.NewInspector(cluster, sync)
	l.actions.cascadesFor = l.plan
	return l.actions.cascades
}

// newNeighborFinder returns a finder that lists the other syncs afresh.
func (l *loop) newNeighborFinder() *neighbors.Finder {
	ours := neighbors.Ours{
		Sync:           l.Sync,
		Generation:     l.Generation,
		Cluster:        l.Cluster,
		Home:           l.home,
		Target:         l.Target,
		VariableReader: l.store.Own,
		IsDeleting:     l.mode == deleting,
		Source:         l.Source,
		Read:           l.Read,
		Shared:         l.Neighbors,
		MayBlockPrune:  l.Host.MayBlockPrune,
		Clock:          l.Clock,
	}
	var renderInputs inputs.Gathered
	if l.intake.newest != nil {
		renderInputs = l.intake.newest.renderInputs
	}
	return neighbors.NewFinder(ours, l.state.Record, renderInputs)
}
