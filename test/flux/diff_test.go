package flux_test

import (
	"slices"
	"strings"
	"testing"
)

// review compares the last two commits, as a pull request would.
func (l lab) review(exit int, more ...string) string {
	l.T.Helper()
	args := slices.Concat([]string{"diff", l.Clone() + "/cluster", "--base", "HEAD~1", "--expand", "flux", "-R"}, more)
	return l.Run(exit, args...).Stdout()
}

func (l lab) wantText(text string, wanted ...string) {
	l.T.Helper()
	for _, each := range wanted {
		if !strings.Contains(text, l.Expand(each)) {
			l.T.Errorf("want %q in:\n%s", l.Expand(each), text)
		}
	}
}

const claim = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: "{{ .Release.Name }}"}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

// tree has a release whose source comes in a later folder, beside releases whose chart no registry has.
func (l lab) tree(version string) files {
	return files{
		"cluster/all.yaml": stream(kustomization("web", "./web"), kustomization("far", "./far"), kustomization("sources", "./sources")),
		"web/web.yaml":     helmRelease("web", "web"),
		"web/beside.yaml":  helmRelease("beside", "absent"),
		"far/far.yaml":     helmRelease("far", "absent"),
		"sources/all.yaml": stream(l.source("web", version), l.source("absent", "1.0.0")),
	}
}

func TestDiffShowsWhatAChartsNewVersionDoesAndRendersNoOtherChart(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, claim, job("bye", "pre-delete", "1"))
	l.publish("web", "2.0.0", app, keptPassword)
	l.publish("web", "3.0.0", strings.ReplaceAll(app, "{app:", "{name:"), claim)
	l.Commit(l.tree("1.0.0"))
	l.Commit(l.tree("2.0.0"))
	text := l.review(1)
	l.wantText(text, "1 workload to restart", "PersistentVolumeClaim/$NS/web: STORED DATA", "web/web.yaml:1 (templates/0.yaml)",
		"what the charts of $NS/web look up in the cluster")
	if strings.Contains(text, "absent") {
		t.Errorf("a chart that the change cannot reach was fetched:\n%s", text)
	}

	l.Commit(l.tree("1.0.0"))
	l.Commit(l.tree("3.0.0"))
	text = l.review(3)
	l.wantText(text, "spec.selector")

	l.Commit(l.tree("9.0.0"))
	text = l.review(2)
	l.wantText(text, "waits for its chart")

	l.Commit(l.tree("1.0.0"))
	l.Commit(l.tree("1.0.0").Without("web/web.yaml"))
	text = l.review(1)
	l.wantText(text, "delete Deployment/$NS/web", "create Job/$NS/bye-", "wait for approval of prune:PersistentVolumeClaim/$NS/web")
}

func TestDiffShowsWhatARemovedKustomizationOwnedAndNothingForOneLeftToFlux(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, claim)
	base := files{"cluster/stays.yaml": configMap("stays", "1"), "web/all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"))}
	with := base.With(files{"cluster/web.yaml": kustomization("web", "./web")})
	l.Commit(with)
	l.Commit(base)
	text := l.review(1)
	l.wantText(text, "delete Deployment/$NS/web", "deleting it would lose stored data: PersistentVolumeClaim/$NS/web")

	l.Commit(with)
	l.Commit(base.With(files{"cluster/web.yaml": leftToFlux(kustomization("web", "./web"))}))
	if text = l.review(1); strings.Contains(text, "delete ") {
		t.Errorf("handing a Kustomization back deletes nothing:\n%s", text)
	}
}

func TestDiffNamesTheValuesThatOnlyTheClusterHas(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app)
	l.publish("strict", "1.0.0", `{{ required "give a key" .Values.key }}`)
	commit := func(tag string) {
		from := "valuesFrom: [{kind: Secret, name: made}]"
		l.Commit(files{"cluster/all.yaml": stream(l.source("web", "1.0.0"), l.source("strict", "1.0.0"),
			helmRelease("web", "web", from, "values: {tag: "+tag+"}"), helmRelease("strict", "strict", from, "values: {tag: "+tag+"}"))})
	}
	commit("one")
	commit("two")
	text := l.review(1)
	l.wantText(text, "app:one → app:two", "the values in the key values.yaml of Secret/$NS/made",
		"$NS/strict", "it is not compared, since it waits for values that only the cluster has")
}

func TestDiffLiveLeavesAWaitingReleaseAsItIs(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, keptPassword)
	l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"))})
	l.sync(0)
	l.Diff(0, "--live", "--name", l.Name, "--expand", "flux")
	l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", "valuesFrom: [{kind: Secret, name: made}]"))})
	if report := l.Diff(1, "--live", "--name", l.Name, "--expand", "flux"); len(report.Changes) > 0 || len(report.Warnings) != 1 {
		t.Errorf("want one warning and no change, got %+v", report)
	}
}

func TestDiffDeletesNothingOfWhatIsSuspendedOrTakenOver(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, job("bye", "pre-delete", "1"))
	base := files{
		"cluster/all.yaml": stream(l.source("web", "1.0.0"), kustomization("a", "./a"), kustomization("b", "./b")),
		"a/stays.yaml":     configMap("a", "1"),
		"b/stays.yaml":     configMap("b", "1"),
		"c/all.yaml":       configMap("c", "1"),
		"d/all.yaml":       configMap("d", "1"),
	}
	l.Commit(base.With(files{
		"a/web.yaml":        helmRelease("web", "web"),
		"cluster/more.yaml": stream(kustomization("c", "./c", "suspend: true"), kustomization("d", "./d")),
	}))
	l.Commit(base.With(files{"b/web.yaml": helmRelease("web", "web", "suspend: true"), "cluster/more.yaml": kustomization("renamed", "./d")}))
	text := l.review(1)
	l.wantText(text, "other Syncs take over all its objects")
	for _, unwanted := range []string{"delete Deployment", "delete ConfigMap", "create Job", "GO WITH IT"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("want no %q in:\n%s", unwanted, text)
		}
	}
}

func TestOnlyAnUndeclaredGitRepositoryIsTheRootsOwnAndThatIsSaid(t *testing.T) {
	l := newLab(t)
	base := files{"cluster/stays.yaml": configMap("stays", "1"), "web/all.yaml": configMap("web", "1")}
	review := func(kind string) string {
		manifest := strings.Replace(kustomization("web", "./web"), "GitRepository, name: flux-system", kind+", name: vendor", 1)
		l.Commit(base)
		l.Commit(base.With(files{"cluster/web.yaml": manifest}))
		return l.review(1)
	}
	l.wantText(review("GitRepository"), "ConfigMap/$NS/web", "vendor, so it is taken to be the root Sync's own source")
	if text := review("OCIRepository"); strings.Contains(text, "ConfigMap/") || !strings.Contains(text, "no folder declares it") {
		t.Errorf("an artifact was read from git:\n%s", text)
	}
}
