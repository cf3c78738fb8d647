package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"
)

// startTimeout is separate from the time limit, since a slow start is not the revision's fault.
const startTimeout = time.Minute

// run waits for a slot and runs one job in a child. It returns once that child has ended or is idle.
func (r *Runner) run(ctx context.Context, task job, files responder) (jobResult, error) {
	var result jobResult
	err := r.slots.use(ctx, r.tenant, func(ctx context.Context) (err error) {
		result, err = r.supervise(ctx, task, files)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return jobResult{}, ctx.Err()
	case err != nil:
		return jobResult{}, err
	case len(result.Problems) > 0:
		return jobResult{}, result.Problems
	}
	return result, nil
}

// supervise runs one job in a child, and kills the child if it exceeds a limit.
func (r *Runner) supervise(ctx context.Context, task job, files responder) (jobResult, error) {
	var watcher sync.WaitGroup // it opens files, so it must not outlive the call
	defer watcher.Wait()
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	child, err := r.idleOrNewChild()
	if err != nil {
		return jobResult{}, fmt.Errorf("starting a process to render in: %w", err)
	}
	cancelKill := context.AfterFunc(ctx, child.kill)
	conn := childConn{
		in:     child.in,
		out:    child.out,
		files:  files,
		budget: r.limits.parentBudget(),
	}

	starting := time.AfterFunc(startTimeout, func() { kill(nil) })
	greeted := child.jobs > 0 || conn.awaitGreeting()
	inTime := starting.Stop()
	if !greeted || !inTime {
		kill(nil)
		state := child.wait()
		return jobResult{}, fmt.Errorf("starting a process to render in: %s did not answer (%s)", r.executable, state)
	}

	deadline := time.AfterFunc(r.limits.Time, func() { kill(errOverTime) })
	defer deadline.Stop()
	watcher.Go(func() {
		if waitUntilOverLimit(ctx, r.limits.Memory, func() int64 { return residentMemory(child.command.Process.Pid) }) {
			kill(errOverMemory)
		}
	})
	result, err := conn.runJob(task)
	if err == nil && cancelKill() {
		if !r.idle.put(child, r.tenant, r.limits) {
			child.killAndWait()
		}
		return result, nil
	}
	// A child that closed its pipe is left to exit by itself, since its exit status says why.
	if !isPipeClosed(err) {
		kill(err)
	}
	state := child.wait()
	if err == nil {
		return result, nil
	}
	err = context.Cause(ctx)
	if err == nil {
		err = exitCause(state, child.stderr)
	}
	return jobResult{}, r.limits.explain(err, conn.phase)
}

func (r *Runner) idleOrNewChild() (*process, error) {
	child := r.idle.take(r.tenant)
	if child != nil {
		return child, nil
	}
	return r.start()
}

func isPipeClosed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE)
}

// childConn is the parent's end of the pipes to a child.
type childConn struct {
	in     *decoder
	out    encoder
	files  responder
	budget int64
	phase  phase
}

func (c *childConn) awaitGreeting() bool {
	received, err := receive[string](c.in, int64(len(greeting)))
	return err == nil && received == greeting
}

// runJob sends a job to the child, and responds to its queries until the result arrives.
func (c *childConn) runJob(task job) (jobResult, error) {
	c.phase = rendering
	if task.Input != nil {
		c.phase = evaluatingPolicy
	}
	if err := send(c.out, task); err != nil {
		return jobResult{}, err
	}
	for {
		message, err := receive[childMessage](c.in, c.budget)
		if err != nil {
			return jobResult{}, err
		}
		switch {
		case message.Result != nil:
			return *message.Result, nil
		case message.Query != nil:
			if err := c.respondTo(*message.Query); err != nil {
				return jobResult{}, err
			}
		default:
			c.phase = message.Phase
		}
	}
}

func (c *childConn) respondTo(q query) error {
	resp, err := c.files.respond(q, c.phase)
	if err != nil {
		return err
	}
	return send(c.out, resp)
}
