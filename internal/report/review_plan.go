package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// headlineOf says what a step does, and to what.
func headlineOf(step simulate.Step) string {
	switch step.Action {
	case simulate.Restart, simulate.Remove, simulate.Configure:
		return string(step.Action) + " " + strings.Join(step.Members, ", ") + " of the group " + step.Group
	case simulate.Join:
		return "add " + strings.Join(step.Members, ", ") + " to the voters of the group " + step.Group
	case simulate.Hold:
		return "wait for approval of " + step.ID.String()
	case simulate.Wait:
		return "wait for " + step.Detail
	case simulate.Unbridge:
		return "give " + step.Object.String() + " its final form"
	case simulate.Handover:
		return "send the old pods of " + step.Object.String() + " away, once a new one has started"
	}
	return string(step.Action) + " " + step.Object.String()
}

// describeLeader promises "the leader last" only if the cluster has said which member leads.
// Without --live, or for a later restart of the same group, no leader is known. The plan says nothing of a leader if
// the group has no `leader` check, or if --live found that the check cannot work or could not try it.
func describeLeader(step simulate.Step) string {
	if len(step.Leaders) == 0 {
		return "followers first, if the check \"leader\" works"
	}
	now := "(now " + strings.Join(step.Leaders, ", ") + ")"
	if !slices.Equal(step.Members[len(step.Members)-len(step.Leaders):], step.Leaders) {
		return "the leader " + now + " after the followers of its entry"
	}
	return "the leader last " + now
}

func describeStep(step simulate.Step) string {
	var parts []string
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	add(len(step.Members) > 1 && step.AtOnce > 0, fmt.Sprintf("%d at a time", step.AtOnce))
	add(step.LeaderLast && len(step.Members) > 1, describeLeader(step))
	add(len(step.Gates) > 0, "gated by "+strings.Join(step.Gates, ", "))
	add(len(step.Hooks) > 0, "each with "+strings.Join(step.Hooks, ", "))
	add(len(step.After) > 0, "once "+strings.Join(mapStrings(step.After, object.ID.String), " and ")+" is healthy")
	add(len(step.Restarts) > 0 && step.Action != simulate.Restart, "its pods restart")
	add(step.Detail != "" && step.Action != simulate.Wait && step.Action != simulate.Hold, step.Detail)
	text := headlineOf(step)
	if wave := step.Wave.String(); wave != "" {
		text += " (" + wave + ")"
	}
	if step.Stage != "" {
		text = "trust " + step.Domain + ", " + string(step.Stage) + ": " + text
	}
	return strings.Join(append([]string{text}, parts...), "; ")
}

// describeRounds returns the descriptions of the plan's steps, grouped by round.
func describeRounds(steps []simulate.Step) (all [][]string) {
	for i, step := range steps {
		if i == 0 || step.Round != steps[i-1].Round {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], describeStep(step))
	}
	return all
}
