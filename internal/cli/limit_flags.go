package cli

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gitops-ops/gitops-ops/internal/revision/sandbox"
)

// limitFlags limit the time and memory of rendering.
type limitFlags struct {
	time   time.Duration
	memory resource.QuantityValue
}

func (l *limitFlags) register(flags *pflag.FlagSet, timeout time.Duration, memory, subject string) {
	l.memory.Quantity = resource.MustParse(memory)
	flags.DurationVar(&l.time, "render-timeout", timeout, "time limit for "+subject)
	flags.Var(&l.memory, "render-memory", "memory limit for "+subject)
}

// registerForChildren is for the commands that render in child processes, so that they survive a runaway render.
func (l *limitFlags) registerForChildren(flags *pflag.FlagSet) {
	l.register(flags, 2*time.Minute, "512Mi", "one render, or one evaluation of policy")
}

func (l *limitFlags) limits(processes int) sandbox.Limits {
	const linger = 2 * time.Second // long enough for the Syncs that one commit wakes
	return sandbox.Limits{Time: l.time, Memory: l.memory.Value(), Processes: processes, Linger: linger}
}

// withRenderLimits makes a command that renders in this process end when it exceeds its time or memory.
func withRenderLimits(command *cobra.Command) *cobra.Command {
	var flags limitFlags
	flags.register(command.Flags(), 10*time.Minute, "4Gi", "the whole command")
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		limits := flags.limits(1)
		if os.Getenv("GOMEMLIMIT") == "" && limits.Memory > 0 {
			debug.SetMemoryLimit(limits.SoftMemory())
		}
		// An abandoned render cannot remove its own temporary files, so they all go in one folder.
		if dir, err := os.MkdirTemp("", "gitops-ops-"); err == nil {
			defer os.RemoveAll(dir)
			_ = os.Setenv("TMPDIR", dir) // the name is valid
		}
		return sandbox.InProcess(command.Context(), limits, func() error { return run(command, args) })
	}
	return command
}
