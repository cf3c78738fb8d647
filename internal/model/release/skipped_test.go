package release_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// installed returns how many objects a first sync of the files applies.
func installed(t *testing.T, files map[string]string) int {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	rendered, err := render.Render(tree, ".")
	if err != nil {
		t.Fatal(err)
	}
	never := func(object.ID) bool { return false }
	adapted := release.Adapt(rendered.Objects, rendered.Output, release.Past{
		Object: func(object.ID) object.Object { return object.Object{} }, Exists: never, Finished: never,
	})
	var result policydata.Result
	for _, o := range adapted.Objects {
		result.Decisions = append(result.Decisions, policydata.Decision{Object: o})
	}
	adapted.Amend(&result) // no edge may lead from an object that was left out
	return len(result.Decisions)
}

func TestOnlyHooksThatMayBeDueAtASyncGetARun(t *testing.T) {
	const argo, helm = `"argocd.argoproj.io/hook": `, `"helm.sh/hook": `
	const job = `{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "%s", "annotations": {%s}}}`
	for annotations, want := range map[string]int{
		argo + `"Skip"`:                                  0,
		argo + `"SyncFail"`:                              1,
		argo + `"PreDelete, PostDelete"`:                 0,
		argo + `"Skip", ` + helm + `"post-install"`:      0,
		helm + `"pre-delete"`:                            0,
		helm + `"post-delete,post-rollback"`:             0,
		helm + `"pre-rollback"`:                          0,
		helm + `"test"`:                                  0,
		helm + `"test-success"`:                          0,
		helm + `"predelete"`:                             0,
		argo + `"Sync-Fail"`:                             0,
		argo + `"Sync-Fail", ` + helm + `"post-install"`: 1,
		argo + `"PreSync"`:                               1,
		argo + `"PostSync,SyncFail"`:                     2,
		argo + `"PreSync,Skip"`:                          1,
		helm + `"pre-install, pre-delete"`:               1,
		argo + `"Sync", ` + helm + `"post-install"`:      1,
		argo + `"", "example.com/hook": "PreDelete"`:     1,
	} {
		manifest := fmt.Sprintf(job, "a", annotations)
		for where, files := range map[string]map[string]string{
			"a plain file": {"a.yaml": manifest},
			"kustomize":    {"a.yaml": manifest, "kustomization.yaml": "resources: [a.yaml]\nnamespace: b\n"},
			"CUE":          {"a.cue": "objects: a: " + manifest},
		} {
			if got := installed(t, files); got != want {
				t.Errorf("in %s, {%s} applies %d objects, want %d", where, annotations, got, want)
			}
		}
		chart := map[string]string{
			"Chart.yaml":       "apiVersion: v2\nname: app\nversion: 1.0.0\n",
			"templates/a.yaml": manifest,
			"templates/b.yaml": fmt.Sprintf(job, "b", helm+`"pre-install"`),
		}
		if got := installed(t, chart) - 1; got != want {
			t.Errorf("in a chart, {%s} applies %d objects, want %d", annotations, got, want)
		}
	}
}

func TestAHookThatIsNeverAppliedNeedsNoName(t *testing.T) {
	const job = "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: wipe-, annotations: {argocd.argoproj.io/hook: Skip}}\n"
	if got := installed(t, map[string]string{"a.yaml": job, "b.yaml": job}); got != 0 {
		t.Errorf("%d objects are applied", got)
	}
}

func TestAnUnknownEventIsNamedWithItsPlace(t *testing.T) {
	const job = "# wipes all\napiVersion: batch/v1\nkind: Job\nmetadata: {%s: wipe, annotations: {helm.sh/hook: predelete}}\n"
	named, nameless := []byte(fmt.Sprintf(job, "name")), []byte(fmt.Sprintf(job, "generateName"))
	for want, tree := range map[string]fstest.MapFS{
		"a.yaml:2: Job/wipe": {"a.yaml": {Data: named}},
		"a.yaml:2: this Job": {"a.yaml": {Data: nameless}},
	} {
		rendered, err := render.Render(tree, ".")
		if err != nil {
			t.Fatal(err)
		}
		result := policydata.Result{Warnings: rendered.Warnings}
		release.Adapt(rendered.Objects, rendered.Output, release.Past{}).Amend(&result)
		want += ` is not applied, since helm.sh/hook has the unknown event "predelete"`
		if got := result.Warnings.Error(); got != want {
			t.Errorf("the warning is %q, want %q", got, want)
		}
	}
}
