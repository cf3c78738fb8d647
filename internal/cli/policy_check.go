package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/diff"
	"github.com/gitops-ops/gitops-ops/internal/health/groupcheck"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

func (a *app) policyCheck() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Try each group's checks and gates on the live pods",
		Long: `Try each group's checks and gates on the live pods, and print the replies.
It runs no hook and writes nothing to the cluster. The sync need not exist yet.

A check may run any command in a pod. Run this only on a policy that you trust.

Exit status:
  0  every check can work
  1  a check cannot work, or could not be tried
  2  any other error, or the policy has no group`,
		Example: `  gitops-ops policy check clusters/prod`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.runPolicyCheck(command, dirArgument(args), &f)
		},
	}
	f.spec = newSpecFlags(command.Flags())
	f.renderEnv.register(command.Flags())
	addPlatformFlag(command.Flags(), &f.platformDir)
	return command
}

func (a *app) runPolicyCheck(command *cobra.Command, dir string, f *diffFlags) error {
	ctx := command.Context()
	if err := a.readSync(f); err != nil {
		return err
	}
	if err := f.prepare(ctx, []string{dir}); err != nil {
		return err
	}
	client, err := a.connect()
	if err != nil {
		return err
	}
	cluster, _, err := a.connectToCluster(ctx, client, a.namespace, f.Sync)
	if err != nil {
		return err
	}
	results, warnings, err := diff.CheckGroups(ctx, f.Options, cluster)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		a.warn(warning)
	}
	if len(results) == 0 {
		return errors.New("no group has a member in this folder, so there is nothing to check; " +
			"`policy vet` lists what matches nothing")
	}
	return a.printChecks(results)
}

func (a *app) printChecks(results []groupcheck.Result) error {
	var lines []string
	failed := 0
	for _, result := range results {
		verdict := result.Conclude()
		lines = append(lines, describeReplies(result)...)
		lines = append(lines, describeVerdict(verdict)...)
		if len(verdict.Problems)+len(verdict.Untried) > 0 {
			failed++
		}
	}
	if failed > 0 {
		lines = append(lines, fmt.Sprintf("%d of %s failed", failed, status.Count(len(results), "group")))
	} else {
		lines = append(lines, status.Count(len(results), "group")+" passed")
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(report.Clean(strings.ReplaceAll(line, "\n", " ")) + "\n")
	}
	if err := printQuoted(a.stdout, text.String()); err != nil {
		return err
	}
	if failed == 0 {
		return nil
	}
	return exitCodeError{status: exitUnhealthy}
}

func describeReplies(result groupcheck.Result) []string {
	lines := []string{fmt.Sprintf("group %s (%s)", result.Group.Name, result.Group.Position)}
	width := 0
	for _, member := range result.Members {
		for _, reply := range member.Replies {
			width = max(width, len(reply.Call))
		}
	}
	for _, member := range result.Members {
		switch {
		case !member.Runs:
			lines = append(lines, "  "+member.Name+" is not asked: "+member.Trouble)
		case member.Trouble != "":
			lines = append(lines, "  "+member.Name+" is not ready: "+member.Trouble)
		case len(member.Replies) == 0 && member.Broken == "":
			lines = append(lines, "  "+member.Name+" is ready, and has no check")
		default:
			lines = append(lines, "  "+member.Name)
		}
		for _, reply := range member.Replies {
			lines = append(lines, fmt.Sprintf("    %-*s  %s", width, reply.Call, reply.Describe()))
		}
	}
	return lines
}

func describeVerdict(verdict groupcheck.Conclusion) (lines []string) {
	add := func(label string, texts ...string) {
		for _, text := range texts {
			lines = append(lines, "  "+label+": "+text)
		}
	}
	add("leader", verdict.Leaders...)
	add("note", verdict.Notes...)
	add("FAIL", verdict.Problems...)
	add("FAIL", verdict.Untried...)
	return lines
}
