package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/authoring/policytest"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

func (a *app) policyTest() *cobra.Command {
	var pattern string
	var verbose bool
	command := onWorkTree(&cobra.Command{
		Use:   "test [DIR]",
		Short: "Run a policy's test cases",
		Long: `Run the test cases in the _test.cue files beside a policy. No cluster is needed.

The cases of DIR run, and so do those of the folders above and below it.
Each case runs against the policy of its own folder.

Exit status:
  0  all cases pass
  1  a case fails
  2  any other error, or no case was found`,
		Example: `  gitops-ops policy test clusters/prod
  gitops-ops policy test clusters/prod --run etcd -v`,
	}, func(ctx context.Context, tree workTree) error {
		selected, err := regexp.Compile(pattern)
		if err != nil {
			return fmt.Errorf("--run: %w", err)
		}
		return a.runPolicyTest(ctx, tree, selected, verbose)
	})
	command.Flags().StringVar(&pattern, "run", "", "run only the cases whose names match this regular expression")
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "also list the cases that pass")
	return command
}

func (a *app) runPolicyTest(ctx context.Context, tree workTree, selected *regexp.Regexp, verbose bool) error {
	suites, err := policytest.Find(tree.Sources, tree.platformDir)
	if err != nil {
		return err
	}
	found, ran, failed := 0, 0, 0
	for _, suite := range suites {
		for _, c := range suite.Cases {
			found++
			if !selected.MatchString(c.Name) {
				continue
			}
			failures := policytest.Run(suite.Policy, c)
			ran++
			if len(failures) > 0 {
				failed++
			}
			if len(failures) > 0 || verbose {
				err = a.println(policytest.Describe(c, failures))
			}
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	switch {
	case found == 0:
		return errors.New(`no case was found; write them under tests, ` +
			`in a file of "package policy" whose name ends in _test.cue`)
	case ran == 0:
		return fmt.Errorf("--run matches no name among %s", status.Count(found, "case"))
	case failed == 0:
		return a.println(status.Count(ran, "case") + " passed")
	}
	if err := a.println(fmt.Sprintf("%d of %s failed", failed, status.Count(ran, "case"))); err != nil {
		return err
	}
	return exitCodeError{status: exitUnhealthy}
}
