package sync_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

var stays = files{"stays.yaml": configMap("stays", "1")}

// Guarantee: Pruning.
func TestStoredDataIsHeldUntilApprovedOrAllowedByARule(t *testing.T) {
	h := setUp(t)
	h.Apply(storageClass)
	full := stays.With(files{"data.yaml": stream(claim("approved"), claim("ruled"), configMap("plain", "1"))})
	h.Commit(full)
	h.Sync(0)
	h.Commit(stays)
	h.Sync(1).Says("held prune:PersistentVolumeClaim/$NS/approved", "stored data", "to approve it: gitops-ops approve app")
	h.WantPresent("pvc/approved", "pvc/ruled")
	h.WantAbsent("configmap/plain")

	h.Approve("prune:PersistentVolumeClaim/$NS/approved").Says("the next `gitops-ops sync` acts on it")
	h.Sync(1)
	h.WantAbsent("pvc/approved")
	h.WantPresent("pvc/ruled")

	h.Commit(stays.With(files{"policy.cue": policy(`rules: x: {match: name: "ruled", prune: true}`)}))
	h.Sync(0)
	h.WantAbsent("pvc/ruled")
}

func TestAnApprovalIsNotSpentAgainWhenItsRevisionReturns(t *testing.T) {
	h := setUp(t)
	h.Apply(storageClass)
	with := h.Commit(stays.With(files{"data.yaml": claim("data")}))
	h.Sync(0)
	without := h.Commit(stays)
	h.Sync(1)
	h.Approve("prune:PersistentVolumeClaim/$NS/data")
	h.Sync(0)

	h.Git.Git("update-ref", "refs/heads/main", with[len("main@sha1:"):])
	h.Sync(0)
	h.Git.Git("update-ref", "refs/heads/main", without[len("main@sha1:"):])
	h.Sync(1)
	h.WantPresent("pvc/data")
}

// Guarantee: Pruning.
func TestANamespaceOrDefinitionIsHeldOnlyIfItHoldsSomethingNotOurs(t *testing.T) {
	h := setUp(t)
	h.Commit(stays.With(files{"all.yaml": stream(
		namespace("$NS-clean"), in("$NS-clean", deployment("web", "1")),
		namespace("$NS-shared"), in("$NS-shared", configMap("ours", "1")),
		widgetDefinition, widget("ours", ""),
	)}))
	h.Sync(0)
	h.Kubectl("create", "secret", "generic", "theirs", "-n", "$NS-shared")
	h.Apply(widget("theirs", ""))

	h.Commit(stays)
	h.Sync(1).Says("pruned Namespace/$NS-clean", "would also delete Secret/$NS-shared/theirs", "would also delete Widget.$NS.example.com/$NS/theirs")
	h.WantAbsent("namespace/$NS-clean", "configmap/ours -n $NS-shared", widgets+"/ours")
	h.WantPresent("namespace/$NS-shared", "crd/"+widgets)
}

func TestANamespaceIsHeldWhileGitStillHasItsContents(t *testing.T) {
	h := setUp(t)
	inside := files{"a.yaml": in("$NS-app", configMap("a", "1")), "policy.cue": policy(`rules: all: prune: true`)}
	h.Commit(inside.With(files{"namespace.yaml": namespace("$NS-app")}))
	h.Sync(0)
	h.Commit(inside)
	h.Sync(1).Says("ConfigMap/$NS-app/a, which is still in git")
	h.WantPresent("namespace/$NS-app")
}

// Guarantee: Pruning.
func TestAnEmptyRenderOrAChangedSourceHoldsEveryPrune(t *testing.T) {
	for name, test := range map[string]struct{ path, says string }{
		"empty":   {"first", "the source rendered no objects"},
		"changed": {"second", "the source changed from"},
	} {
		t.Run(name, func(t *testing.T) {
			h := setUp(t)
			h.Apply(storageClass)
			h.Commit(files{"first/all.yaml": stream(configMap("a", "1"), configMap("b", "1"), claim("data"))})
			h.Sync(0, "--path", "first")
			next := files{"first/README.md": "nothing here", "second/c.yaml": configMap("c", "1")}
			h.Commit(next)
			h.Sync(1, "--path", test.path, "--reconfigure").Says("held prune:all", test.says, "3 objects would be deleted")
			h.Commit(next.With(files{"notes.txt": "a further commit releases nothing"}))
			h.Sync(1, "--path", test.path)
			h.WantPresent("configmap/a", "configmap/b")

			h.Approve("prune:all")
			h.Sync(1, "--path", test.path).Says("held prune:PersistentVolumeClaim/$NS/data")
			h.WantAbsent("configmap/a", "configmap/b")
			h.WantPresent("pvc/data")
		})
	}
}

// Guarantee: Pruning.
func TestPruningLeavesWhatIsNotOursOrIsMarkedToStay(t *testing.T) {
	h := setUp(t)
	h.Commit(stays.With(files{
		"policy.cue": policy(`rules: x: {match: name: "ruled", prune: false}`),
		"all.yaml": stream(
			annotated(configMap("flux", "1"), "kustomize.toolkit.fluxcd.io/prune: disabled"), annotated(configMap("helm", "1"), "helm.sh/resource-policy: keep"),
			configMap("ruled", "1"), configMap("marked-live", "1"), configMap("replaced", "1"), configMap("goes", "1"), namespace("$NS-sync"),
		),
	}))
	h.Sync(0)
	h.Kubectl("annotate", "configmap/marked-live", "kustomize.toolkit.fluxcd.io/prune=disabled")
	h.Kubectl("delete", "configmap/replaced")
	h.Kubectl("create", "configmap", "replaced")
	// Controllers copy labels onto what they make.
	h.Kubectl("create", "configmap", "copy")
	h.Kubectl("label", "configmap/copy", "gitops-ops.dev/name=app", "gitops-ops.dev/namespace=$NS-sync")

	h.Commit(stays)
	h.Sync(0).Says("ConfigMap/$NS/flux is left in the cluster", "it holds this sync's record")
	h.WantPresent("configmap/flux", "configmap/helm", "configmap/ruled", "configmap/marked-live", "configmap/replaced", "configmap/copy", "namespace/$NS-sync")
	h.WantAbsent("configmap/goes")
}

func TestAPruneWaitsWhileASyncOfTheSameBranchDoesNotRender(t *testing.T) {
	h := setUp(t)
	a, b := h.For("a"), h.For("b")
	tree := files{"a/own.yaml": configMap("a", "1"), "a/goes.yaml": configMap("goes", "1"), "b/own.yaml": configMap("b", "1")}
	h.Commit(tree)
	b.Sync(0, "--path", "b")
	a.Sync(0, "--path", "a")
	h.Commit(tree.Without("a/goes.yaml").With(files{"b/goes.yaml": "kind: [unclosed"}))
	a.Watch("--path", "a")
	a.AwaitStep("prune:ConfigMap/$NS/goes", status.Held, "may be moving to the sync $NS-sync/b")
	a.AwaitReady(h.Commit(tree.Without("a/goes.yaml")))
	h.WantAbsent("configmap/goes")
}

func TestAnotherSyncsObjectIsRefusedAndLeftAsItIs(t *testing.T) {
	h := setUp(t)
	a, b := h.For("a"), h.For("b")
	h.Commit(files{"a/x.yaml": configMap("x", "a"), "b/x.yaml": stream(configMap("x", "b"), configMap("sibling", "b"))})
	a.Sync(0, "--path", "a")
	version := h.Field("configmap/x", ".metadata.resourceVersion")
	b.Sync(1, "--path", "b").Says("failed apply:ConfigMap/$NS/x (b/x.yaml:1)", "belongs to the sync $NS-sync/a")
	h.Run(0, "delete", "b", "--prune")
	h.WantField("configmap/x", ".metadata.resourceVersion", version)
	h.WantAbsent("configmap/sibling")

	h.Run(0, "delete", "a")
	b.Sync(0, "--path", "b").Says("adopted ConfigMap/$NS/x")
}

func TestAnApprovalDoesNotCarryOverToAnotherPath(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"a/a.yaml": configMap("a", "1"), "b/b.yaml": configMap("b", "1"), "docs/README.md": ""})
	h.Sync(0, "--path", "a")
	h.Sync(1, "--path", "b", "--reconfigure")
	h.Approve("prune:all")
	h.Sync(0, "--path", "b")
	h.Sync(1, "--path", "docs", "--reconfigure")
	h.WantPresent("configmap/b")
}

func TestPruningAContainerByRuleSparesWhatWasPromisedToStay(t *testing.T) {
	h := setUp(t)
	a, b := h.For("a"), h.For("b")
	base := files{
		"a/own.yaml": configMap("a", "1"), "b/own.yaml": configMap("b", "1"),
		"policy.cue": policy(`rules: x: {match: kind: "Namespace", prune: true}`, `rules: y: {match: name: "kept", prune: false}`),
	}
	moving := in("$NS-one", configMap("moving", "1"))
	h.Commit(base.With(files{"a/more.yaml": stream(namespace("$NS-one"), moving, namespace("$NS-two"), in("$NS-two", configMap("kept", "1")))}))
	a.Sync(0, "--path", "a")
	b.Sync(0, "--path", "b")
	h.Commit(base.With(files{"b/more.yaml": moving}))
	a.Sync(1, "--path", "a").Says("would also delete ConfigMap/$NS-one/moving", "would also delete ConfigMap/$NS-two/kept")
	h.WantPresent("namespace/$NS-one", "namespace/$NS-two")
}

func TestAnObjectThatMayBeMovingIsNotPrunedWhateverAilsTheOtherSync(t *testing.T) {
	before := files{"a/own.yaml": configMap("a", "1"), "a/x.yaml": configMap("x", "1"), "b/own.yaml": configMap("b", "1")}
	moved := before.Without("a/x.yaml").With(files{"b/x.yaml": configMap("x", "1")})
	for _, ailment := range []string{"takes it over", "whose folder b is gone", "whose record cannot be read"} {
		t.Run(ailment, func(t *testing.T) {
			h := setUp(t)
			h.Commit(before)
			h.For("a").Sync(0, "--path", "a")
			h.Run(0, "sync", h.Git.URL()+"/", "--name", "b", "--path", "b") // another spelling of the repository
			h.Commit(moved)
			switch ailment {
			case "whose folder b is gone":
				h.Commit(files{"a/own.yaml": before["a/own.yaml"], "renamed/x.yaml": configMap("x", "1")})
			case "whose record cannot be read":
				h.Kubectl("patch", "secret/gitops-ops.head.b", "-n", "$NS-sync", "-p", `{"stringData":{"record":"?"}}`)
			}
			running := h.For("a").Watch("--path", "a").Says(ailment)
			h.WantPresent("configmap/x")
			if ailment != "takes it over" {
				h.Run(0, "delete", "b")
				running.Says("pruned ConfigMap/$NS/x")
			}
		})
	}
}

func TestADepartedObjectOfAnUnservedKindIsForgottenOnlyIfItsDefinitionIsGone(t *testing.T) {
	h := setUp(t)
	h.Apply(widgetDefinition)
	h.Commit(stays.With(files{"w.yaml": widget("w", "")}))
	h.Sync(0)
	h.Apply(strings.Replace(widgetDefinition, "served: true", "served: false", 1))
	revision := h.Commit(stays)
	h.Watch()
	h.AwaitStep("prune:Widget.$NS.example.com/$NS/w", status.Held, "serves no version")
	h.Apply(widgetDefinition)
	h.AwaitReady(revision)
	h.WantAbsent(widgets + "/w")

	h.AwaitReady(h.Commit(stays.With(files{"w.yaml": widget("w", "")})))
	h.Run(0, "suspend", "app")
	h.Kubectl("delete", "crd/"+widgets)
	revision = h.Commit(stays)
	h.Run(0, "resume", "app")
	h.AwaitReady(revision)
}
