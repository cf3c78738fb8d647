package ci

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Steps []struct {
			ID, Run string
			Env     variables
		}
	}
}

// runStep does as the runner does, for a pull request from the same repository unless expressions or env say otherwise.
func (j job) runStep(id string, expressions, env variables) (status int, output string) {
	j.t.Helper()
	action := readYAML[action](j.t, "../action.yml")
	values := variables{"github.event.pull_request.base.ref": "main", "github.event.pull_request.head.repo.full_name": "acme/platform"}
	for name, input := range action.Inputs {
		values["inputs."+name] = input.Default
	}
	maps.Copy(values, expressions)
	runner := variables{
		"RUNNER_TEMP": j.temp, "GITHUB_OUTPUT": filepath.Join(j.temp, "outputs"), "GITHUB_ACTION_PATH": filepath.Join(j.temp, "action"),
		"GITHUB_REPOSITORY": "acme/platform", "GITHUB_EVENT_NAME": "pull_request",
	}
	for _, step := range action.Runs.Steps {
		if step.ID != id {
			continue
		}
		for name, expression := range step.Env {
			value, known := values[strings.Trim(expression, "${} ")]
			if !known {
				j.t.Fatalf("%s is %s, which is no input", name, expression)
			}
			runner[name] = value
		}
		return j.run([]string{"bash", "--noprofile", "--norc", "-eo", "pipefail"}, step.Run, runner, env)
	}
	j.t.Fatalf("there is no step %s", id)
	return 0, ""
}

func builtJob(t *testing.T) job {
	j := newJob(t)
	j.installGo()
	write(t, filepath.Join(j.temp, "action", "go.mod"), "")
	if status, output := j.runStep("build", nil, nil); status != 0 {
		t.Fatalf("the build failed: %s", output)
	}
	return j
}

func TestTheActionBuildsItsOwnCheckout(t *testing.T) {
	j := builtJob(t)
	if got := j.recorded("go"); !strings.HasPrefix(got, filepath.Join(j.temp, "action")+" build ") || !strings.HasSuffix(got, " ./cmd/gitops-ops\n") {
		t.Errorf("go ran as %q", got)
	}
}

func TestTheActionsCacheKeyFollowsItsSource(t *testing.T) {
	digest := func(policy string) string {
		j := newJob(t)
		for _, file := range []string{"go.mod", "go.sum", "api/a.go", "cmd/a.go", "internal/a.go", "policies/a.cue"} {
			write(t, filepath.Join(j.temp, "action", file), "")
		}
		write(t, filepath.Join(j.temp, "action", "policies", "a.cue"), policy)
		if status, output := j.runStep("source", nil, nil); status != 0 {
			t.Fatalf("the step failed: %s", output)
		}
		return j.recorded("outputs")
	}
	if first, same, other := digest("a: 1"), digest("a: 1"), digest("a: 2"); first != same || first == other {
		t.Errorf("the outputs are %q, %q for the same source, and %q for another", first, same, other)
	}
}

func TestNoExpressionIsPastedIntoTheActionsShell(t *testing.T) {
	for _, step := range readYAML[action](t, "../action.yml").Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("the step %s has an expression in its script", step.ID)
		}
	}
}

func TestTheActionTurnsItsInputsIntoArguments(t *testing.T) {
	const target, source = "github.event.pull_request.base.ref", "github.event.pull_request.head.repo.full_name"
	commenting, silent := []string{"diff", "--base=origin/main", "--comment", "--"}, []string{"diff", "--base=origin/main", "--"}
	for name, c := range map[string]struct {
		expressions, env variables
		want             outcome
	}{
		"none": {want: outcome{arguments: commenting}},
		"awkward ones": {
			expressions: variables{
				"inputs.directories": awkward + "\n\n--help\n*\n", "inputs.base": awkward, "inputs.head": "-x", "inputs.recursive": "true",
				"inputs.schemas": awkward, "inputs.kube-version": "1.31", "inputs.expand": awkward,
				"inputs.sync-file": awkward, "inputs.policy": awkward, "inputs.comment-key": awkward + "\nmore",
			},
			want: outcome{arguments: []string{
				"diff", "--base=" + awkward, "--head=-x", "-f", awkward, "--policy=" + awkward,
				"--schemas=" + awkward, "--kube-version=1.31", "--expand=" + awkward, "--recursive",
				"--comment", "--comment-key=" + awkward + "\nmore", "--", awkward, "--help", "*",
			}},
		},
		"an awkward branch": {expressions: variables{target: awkward}, want: outcome{arguments: []string{"diff", "--base=origin/" + awkward, "--comment", "--"}}},
		"no comment":        {expressions: variables{"inputs.comment": "false", "inputs.comment-key": "k"}, want: outcome{arguments: silent}},
		"a fork":            {expressions: variables{source: "other/platform"}, want: outcome{arguments: silent, says: "cannot comment"}},
		"a fork, insisting": {expressions: variables{source: "other/platform", "inputs.comment": "true"}, want: outcome{arguments: commenting}},
		"a fork, under pull_request_target": {
			expressions: variables{source: "other/platform"}, env: variables{"GITHUB_EVENT_NAME": "pull_request_target"},
			want: outcome{arguments: commenting},
		},
		"a push with a base":    {expressions: variables{target: "", source: "", "inputs.base": "origin/main"}, want: outcome{arguments: silent}},
		"a push without a base": {expressions: variables{target: "", source: ""}, want: outcome{status: 2, says: "needs the input base"}},
		"a misspelt recursive":  {expressions: variables{"inputs.recursive": "yes"}, want: outcome{status: 2, says: "recursive must be"}},
		"a misspelt comment":    {expressions: variables{"inputs.comment": awkward}, want: outcome{status: 2, says: "comment must be"}},
	} {
		t.Run(name, func(t *testing.T) {
			j := builtJob(t)
			status, output := j.runStep("diff", c.expressions, c.env)
			j.expect(c.want, status, output)
		})
	}
}

func TestTheActionHandsOverItsTokenInTheEnvironment(t *testing.T) {
	j := builtJob(t)
	j.runStep("diff", variables{"inputs.token": "secret"}, nil)
	if got := j.recorded("token"); got != "secret" {
		t.Errorf("the token is %q", got)
	}
}

func TestTheActionPassesOnChangesAndFailsOnErrorsAndDenials(t *testing.T) {
	for diffStatus, want := range jobStatuses {
		j := builtJob(t)
		status, _ := j.runStep("diff", nil, variables{"DIFF_EXITS_WITH": diffStatus})
		if outputs := j.recorded("outputs"); status != want || outputs != "status="+diffStatus+"\n" {
			t.Errorf("diff's %s gave exit status %d and outputs %q", diffStatus, status, outputs)
		}
	}
}
