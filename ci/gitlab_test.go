package ci

import (
	"path/filepath"
	"strings"
	"testing"
)

// The runner uses bash, or sh in an image that has none.
var gitLabShells = [][]string{{"bash", "-eo", "pipefail"}, {"sh", "-e"}}

func (j job) runGitLab(shell []string, env variables) (status int, output string) {
	j.t.Helper()
	snippet := readYAML[map[string]struct {
		Variables variables
		Script    []string
	}](j.t, "gitlab-ci.yml")["gitops-ops-diff"]
	j.installGo()
	return j.run(shell, strings.Join(snippet.Script, ""), snippet.Variables,
		variables{"CI_MERGE_REQUEST_DIFF_BASE_SHA": "abc", "GITLAB_TOKEN": "secret"}, env)
}

func TestTheGitLabJobTurnsItsVariablesIntoArguments(t *testing.T) {
	commenting, silent := []string{"diff", "--base=abc", "--comment", "--"}, []string{"diff", "--base=abc", "--"}
	for name, c := range map[string]struct {
		env  variables
		want outcome
	}{
		"none": {want: outcome{arguments: commenting}},
		"awkward ones": {
			env: variables{
				"DIFF_DIRECTORIES": awkward + "\n\n--help\nEND\n*\n", "DIFF_RECURSIVE": "true",
				"DIFF_SCHEMAS": awkward, "DIFF_KUBE_VERSION": "1.31", "DIFF_EXPAND": awkward,
				"DIFF_SYNC_FILE": awkward, "DIFF_POLICY": awkward, "DIFF_COMMENT_KEY": awkward + "\nmore",
			},
			want: outcome{arguments: []string{
				"diff", "--base=abc", "-f", awkward, "--policy=" + awkward,
				"--schemas=" + awkward, "--kube-version=1.31", "--expand=" + awkward, "--recursive",
				"--comment", "--comment-key=" + awkward + "\nmore", "--", awkward, "--help", "END", "*",
			}},
		},
		"merged results":       {variables{"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "def"}, outcome{arguments: []string{"diff", "--base=def", "--comment", "--"}}},
		"no comment":           {variables{"DIFF_COMMENT": "false", "DIFF_COMMENT_KEY": "k"}, outcome{arguments: silent}},
		"no token":             {variables{"GITLAB_TOKEN": ""}, outcome{arguments: silent, says: "GITLAB_TOKEN is not set"}},
		"no token, insisting":  {variables{"GITLAB_TOKEN": "", "DIFF_COMMENT": "true"}, outcome{arguments: commenting}},
		"the other token":      {variables{"GITLAB_TOKEN": "", "GITOPS_OPS_TOKEN": "secret"}, outcome{arguments: commenting}},
		"a misspelt recursive": {variables{"DIFF_RECURSIVE": "yes"}, outcome{status: 2, says: "DIFF_RECURSIVE must be"}},
		"a misspelt comment":   {variables{"DIFF_COMMENT": awkward}, outcome{status: 2, says: "DIFF_COMMENT must be"}},
	} {
		for _, shell := range gitLabShells {
			t.Run(name+" in "+shell[0], func(t *testing.T) {
				j := newJob(t)
				status, output := j.runGitLab(shell, c.env)
				j.expect(c.want, status, output)
			})
		}
	}
}

func TestTheGitLabJobPassesOnChangesAndFailsOnErrorsAndDenials(t *testing.T) {
	for diffStatus, want := range jobStatuses {
		for _, shell := range gitLabShells {
			if status, _ := newJob(t).runGitLab(shell, variables{"DIFF_EXITS_WITH": diffStatus}); status != want {
				t.Errorf("diff's %s gave exit status %d in %s", diffStatus, status, shell[0])
			}
		}
	}
}

func TestTheGitLabJobInstallsItsVersionUnlessTheImageHasTheProgram(t *testing.T) {
	j := newJob(t)
	j.runGitLab(gitLabShells[0], variables{"GITOPS_OPS_VERSION": "v1.2.3"})
	if got := j.recorded("go"); !strings.HasSuffix(got, " install github.com/gitops-ops/gitops-ops/cmd/gitops-ops@v1.2.3\n") {
		t.Errorf("go ran as %q", got)
	}

	j = newJob(t)
	write(t, filepath.Join(j.temp, "bin", "gitops-ops"), recordingProgram)
	j.runGitLab(gitLabShells[0], nil)
	if j.recorded("go") != "" || j.recorded("arguments") == "" {
		t.Errorf("go ran as %q, and gitops-ops as %q", j.recorded("go"), j.recorded("arguments"))
	}
}
