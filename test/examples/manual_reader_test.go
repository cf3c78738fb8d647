package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

// reader types the manual's commands, in a clone of a repository that has what they name.
type reader struct {
	*testsync.Harness
	example, clone string
	synced         bool
}

const fluxObjects = `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: apps, namespace: flux-system}, spec: {url: "https://example.com/apps.git"}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: flux-system}, spec: {sourceRef: {kind: GitRepository, name: apps}}}
`

var namedExample = regexp.MustCompile(`examples/([a-z-]+)[/\s]`)

func repositoryFor(h *testsync.Harness, b block) testsync.Files {
	if exampleOf(b.page) == "monorepo" {
		return read(h, "monorepo")
	}
	files := testsync.Files{}
	for _, folder := range []string{"clusters/prod", "clusters/dev", "deploy", "apps"} {
		files[folder+"/app.yaml"] = h.Expand("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + filepath.Base(folder) + ", namespace: $NS}}")
	}
	if strings.Contains(b.text, "import flux") {
		files["clusters/prod/flux.yaml"] = fluxObjects
	}
	for _, found := range namedExample.FindAllStringSubmatch(b.text, -1) {
		for name, content := range read(h, found[1]) {
			files["examples/"+found[1]+"/"+name] = content
		}
	}
	return files
}

func newReader(t *testing.T, b block) *reader {
	r := &reader{Harness: testsync.New(t, cluster), example: exampleOf(b.page), clone: t.TempDir()}
	key := testgit.NewPGPKey(t, 0)
	commit := r.Git.CommitSigned(key, testgit.Change{Files: repositoryFor(r.Harness, b)})
	r.Git.Git("tag", "v1.0.0", commit)
	_, err := testgit.Git(r.clone, "clone", r.Git.Dir(), ".")
	r.Must(err)
	for name, public := range map[string]string{"team.asc": key.Public(), "allowed_signers": testgit.NewSSHKey(t).Public()} {
		r.Must(os.WriteFile(filepath.Join(r.clone, name), []byte(public), 0o644))
	}
	switch {
	case b.page == "docs/guides/fix-a-stuck-sync.md":
		r.getStuck()
	case beginsWithTheSyncPlatform.MatchString(b.text):
		r.runPlatform()
	}
	return r
}

var beginsWithTheSyncPlatform = regexp.MustCompile(`^\s*gitops-ops [a-z]+ platform\b`)

// runPlatform leaves the sync "platform" running, with two healthy revisions behind it.
func (r *reader) runPlatform() {
	platform := r.For("platform")
	for i, value := range []string{"first", "second"} {
		settings := "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS}, data: {key: " + value + "}}"
		revision := platform.Commit(testsync.Files{"settings.yaml": settings})
		if i == 0 {
			platform.Watch()
		}
		platform.AwaitReady(revision)
	}
}

// getStuck leaves the sync "platform" running, with its folder empty.
func (r *reader) getStuck() {
	platform := r.For("platform")
	platform.Watch().Says("Ready")
	platform.Commit(testsync.Files{"README.md": ""})
	platform.AwaitStep("prune:all", status.Held, "")
}

func (r *reader) enter(line commandLine, env ...string) (output string, exit int) {
	args := slices.Clone(line.args)
	for i, arg := range args {
		if gitURL.MatchString(arg) {
			args[i] = r.Git.URL()
		} else if arg == "$dir" { // a copy of the example
			args[i] = "examples/" + r.example
		}
	}
	command := r.Command(args...)
	command.Dir, command.Env = r.clone, slices.Concat(command.Env, line.env, env)
	printed, err := command.CombinedOutput()
	r.T.Logf("gitops-ops %s: %v", strings.Join(args, " "), command.ProcessState)
	if command.ProcessState == nil {
		r.T.Fatal(err)
	}
	return string(printed), command.ProcessState.ExitCode()
}

func (r *reader) run(line commandLine) {
	if line.args[0] == "sync" {
		// An example's own namespace is in use by its own test.
		r.synced, line.args = true, slices.Concat(line.args, []string{"--target-namespace", r.NS, "--timeout", "3m"})
	}
	if slices.Contains(line.args, "--live") {
		line.args = slices.Concat(line.args, []string{"--target-namespace", r.NS})
	}
	onlyReports := slices.Contains([]string{"diff", "status", "reconcile"}, line.args[0])
	if output, exit := r.enter(line); exit != 0 && (exit != 1 || !onlyReports) {
		r.T.Fatalf("%q ended with status %d:\n%s", line.args, exit, output)
	}
}

// parse has the command check its flags and arguments, and stop where it would connect.
func (r *reader) parse(line commandLine) {
	if output, _ := r.enter(line, "KUBECONFIG="+os.DevNull); !strings.Contains(output, "no cluster is configured") {
		r.T.Fatalf("%q stopped before it needed a cluster:\n%s", line.args, output)
	}
}

// checkFlags has the command read its name and its flags, which it does before --help takes effect.
func checkFlags(h *testsync.Harness, where string, line commandLine) {
	if printed, err := h.Command(slices.Concat(line.args, []string{"--help"})...).CombinedOutput(); err != nil {
		h.T.Errorf("%s: gitops-ops %s: %s", where, strings.Join(line.args, " "), printed)
	}
}
