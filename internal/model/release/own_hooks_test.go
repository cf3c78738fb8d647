package release_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

func rendered(t *testing.T, manifests ...string) renderdata.Output {
	t.Helper()
	result, err := render.Render(fstest.MapFS{"all.yaml": {Data: []byte(strings.Join(manifests, "\n---\n"))}}, ".")
	if err != nil {
		t.Fatal(err)
	}
	return result.Output
}

func webAt(image string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: main, image: " + image + "}]}}}}"
}

func hookJob(name, annotations string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {%s, annotations: {%s}}}", name, annotations)
}

var migration = hookJob("generateName: migrate-", "argocd.argoproj.io/hook: PreSync")

// pastWith is that of a cluster that has these objects, whether or not the sync has applied them.
func pastWith(objects []object.Object, isApplied bool, releases map[string]release.HookRecord) release.Past {
	find := func(id object.ID) object.Object {
		if i := slices.Index(object.IDs(objects), id); i >= 0 {
			return objects[i]
		}
		return object.Object{}
	}
	exists := func(id object.ID) bool { return find(id).Content != nil }
	applied := func(id object.ID) bool { return isApplied && exists(id) }
	return release.Past{Releases: releases, Object: find, Exists: exists, IsApplied: applied, Finished: applied}
}

func runsOf(adapted release.Adapted) (names []string) {
	for _, o := range adapted.Objects {
		if release.IsRun(o) {
			names = append(names, o.ID().Name)
		}
	}
	return names
}

func TestHooksRunUnlessTheClusterHasTheRevisionAlready(t *testing.T) {
	namedHook := hookJob("name: migrate", "argocd.argoproj.io/hook: PreSync")
	for name, test := range map[string]struct {
		cluster   []string
		isApplied bool
		hook      string
		runs      int
	}{
		"an empty cluster":                   {nil, false, migration, 1},
		"adoption":                           {[]string{webAt("example.com/app:1")}, false, migration, 0},
		"adoption after a mutating webhook":  {[]string{webAt("mirror.example.com/team/app:1@sha256:1234")}, false, migration, 0},
		"adoption of an older version":       {[]string{webAt("example.com/app:0")}, false, migration, 1},
		"only the hook is there":             {[]string{namedHook}, false, namedHook, 1},
		"a first hook for a running sync":    {[]string{webAt("example.com/app:1")}, true, migration, 1},
		"a hook that was an ordinary object": {[]string{webAt("example.com/app:1"), namedHook}, true, namedHook, 0},
	} {
		output := rendered(t, webAt("example.com/app:1"), test.hook)
		past := pastWith(rendered(t, test.cluster...).Objects, test.isApplied, nil)
		if runs := runsOf(release.Adapt(output.Objects, output, past)); len(runs) != test.runs {
			t.Errorf("%s: got the runs %q, want %d", name, runs, test.runs)
		}
	}
}

func TestWithNoWorkloadOnlyWhatIsAllThereCountsAsDeployed(t *testing.T) {
	const account, settings = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	const application = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: seed, namespace: argocd}}"
	for name, test := range map[string]struct {
		git, cluster []string
		runs         int
	}{
		"an object that every namespace has": {[]string{account, settings}, []string{account}, 1},
		"every object":                       {[]string{account, settings}, []string{account, settings}, 0},
		"only a hook":                        {nil, nil, 1},
		"only a hook, taken from Argo CD":    {nil, []string{application}, 0},
	} {
		output := rendered(t, append(test.git, migration)...)
		output.Application = &v1alpha1.ApplicationSpec{Namespace: "argocd", Name: "seed"}
		past := pastWith(rendered(t, test.cluster...).Objects, false, nil)
		if runs := runsOf(release.Adapt(output.Objects, output, past)); len(runs) != test.runs {
			t.Errorf("%s: got the runs %q, want %d", name, runs, test.runs)
		}
	}
}

func TestAHookOfArgoCDInAnotherCaseNeverRuns(t *testing.T) {
	output := rendered(t, hookJob("name: a", "argocd.argoproj.io/hook: presync"), hookJob("name: b", "helm.sh/hook: Pre-Install"))
	if runs := runsOf(release.Adapt(output.Objects, output, pastWith(nil, false, nil))); len(runs) != 1 || runs[0][0] != 'b' {
		t.Errorf("got the runs %q", runs)
	}
}

func TestAHookRunsOnceForEachChangeAndNotOnTheWayBack(t *testing.T) {
	last := release.Adapted{}
	next := func(image string, isRollback bool) []string {
		output := rendered(t, webAt(image), migration)
		output.IsRollback = isRollback
		last = release.Adapt(output.Objects, output, pastWith(last.Objects, true, last.Releases))
		return runsOf(last)
	}
	first, same, second := next("app:1", false), next("app:1", false), next("app:2", false)
	if len(first) != 1 || !strings.HasPrefix(first[0], "migrate-presync-") || !slices.Equal(first, same) || len(second) != 1 || second[0] == first[0] {
		t.Errorf("got %q, then for the same content %q, then for a change %q", first, same, second)
	}
	if runs := slices.Concat(next("app:1", true), next("app:1", false)); len(runs) > 0 {
		t.Errorf("the way back, and a revert that follows it, run %q", runs)
	}
}

func TestEachObjectGetsTheWaveThatArgoCDGivesIt(t *testing.T) {
	output := rendered(t,
		webAt("app:1"),
		hookJob("name: late", `argocd.argoproj.io/sync-wave: "2", helm.sh/hook-weight: "7"`),
		hookJob("name: odd", `argocd.argoproj.io/sync-wave: first`),
		hookJob("name: helms", `helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-5"`),
		hookJob("name: both", `helm.sh/hook: pre-install, argocd.argoproj.io/hook: "PostSync,SyncFail"`),
	)
	adapted := release.Adapt(output.Objects, output, pastWith(nil, false, nil))
	var result policydata.Result
	for _, o := range adapted.Objects {
		result.Decisions = append(result.Decisions, policydata.Decision{Object: o})
	}
	adapted.Amend(&result)
	var got []string
	for _, decision := range result.Decisions {
		name, _, _ := strings.Cut(decision.Object.ID().Name, "-")
		got = append(got, name+": "+decision.Wave.String())
	}
	want := []string{"web: wave 0", "late: wave 2", "odd: wave 0", "helms: PreSync, wave -5", "both: PostSync", "both: SyncFail"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if warning := result.Warnings.Error(); !strings.HasPrefix(warning, "all.yaml:5: Job/odd is in wave 0") {
		t.Errorf("the warning is %q", warning)
	}
}
