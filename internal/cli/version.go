package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: `  gitops-ops version`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.println(fmt.Sprintf("gitops-ops version %s, %s %s/%s",
				version(), runtime.Version(), runtime.GOOS, runtime.GOARCH))
		},
	}
}

// version is what Go has stamped on the program: a tag, or a commit's time and hash.
func version() string {
	if build, known := debug.ReadBuildInfo(); known && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
