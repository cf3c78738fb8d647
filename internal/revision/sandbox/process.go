package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
)

// process is a running child.
type process struct {
	command            *exec.Cmd
	toChild, fromChild *os.File
	in                 *decoder
	out                encoder
	stderr             prefixBuffer
	// jobs counts the jobs that the child has done.
	jobs int
}

func (r *Runner) start() (*process, error) {
	childReads, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childReads.Close()
	fromChild, childWrites, err := os.Pipe()
	if err != nil {
		toChild.Close()
		return nil, err
	}
	defer childWrites.Close()

	command := exec.Command(r.executable) //nolint:noctx // it may outlast the call that starts it
	p := &process{command: command, toChild: toChild, fromChild: fromChild}
	p.in, p.out = newDecoder(fromChild), newEncoder(toChild)
	command.Dir = "/"
	command.Env = environment(r.limits)
	command.Stderr = &p.stderr
	command.ExtraFiles = []*os.File{childReads, childWrites}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the parent to handle
	// The command holds this pipe open until Wait: see exitWithParent.
	_, err = command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		p.closePipes()
		return nil, err
	}
	return p, nil
}

// environment is all that a child gets. It inherits none of the parent's variables, which may hold credentials.
func environment(limits Limits) []string {
	return []string{
		fmt.Sprintf("%s=%d", childVariable, limits.Memory),
		fmt.Sprintf("GOMEMLIMIT=%d", limits.SoftMemory()),
		limitsVariable + "=" + limit.Settings(),
		// Without this, the garbage collector of a runaway child would take every core.
		fmt.Sprintf("GOMAXPROCS=%d", min(2, runtime.GOMAXPROCS(0))),
		"GOTRACEBACK=none",
	}
}

func (p *process) kill() { _ = p.command.Process.Kill() } // it may have ended

func (p *process) killAndWait() {
	p.kill()
	p.wait()
}

// wait returns once the child is gone.
func (p *process) wait() *os.ProcessState {
	_ = p.command.Wait() // ProcessState says more than the error
	p.closePipes()
	return p.command.ProcessState
}

func (p *process) closePipes() {
	p.toChild.Close()
	p.fromChild.Close()
}

// prefixBuffer keeps the first bytes that are written to it. They may hold a Secret, so they may be searched but never
// shown.
type prefixBuffer []byte

func (b *prefixBuffer) Write(data []byte) (int, error) {
	const maxSize = 16 << 10
	*b = append(*b, data[:min(len(data), maxSize-len(*b))]...)
	return len(data), nil
}
