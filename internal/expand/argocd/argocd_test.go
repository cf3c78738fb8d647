package argocd_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/argocd"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const (
	ours       = "https://git.example.com/team/platform"
	ownSource  = "source: {repoURL: " + ours + ", path: web}"
	everything = "sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]"
)

func parse(t *testing.T, text string) (o object.Object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &o.Content); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return o
}

func newParent() *argocd.Parent {
	parent := &argocd.Parent{
		RendersItself: func(*v1alpha1.ApplicationSpec) bool { return true },
		Path:          "apps",
		IsUnverified:  true,
		Git:           &v1alpha1.Git{URL: ours, SecretRef: &v1alpha1.LocalReference{Name: "token"}},
		Reads:         func(url, branch, _ string) bool { return url == ours && (branch == "" || branch == "main") },
	}
	parent.Sync = object.Owner{Namespace: "system", Name: "root"}
	return parent
}

// application takes the members of two flow maps.
func application(t *testing.T, metadata, spec string) object.Object {
	if !strings.Contains(spec, "destination:") {
		spec += ", destination: {server: https://kubernetes.default.svc, namespace: shop}"
	}
	return parse(t, "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: web, "+metadata+"}, spec: {project: team, "+spec+"}}")
}

// want looks for each text in the child's Sync, as JSON, and in its notes. One that begins with "!" must be absent.
func want(t *testing.T, child *argocd.Child, texts ...string) {
	t.Helper()
	written, _ := yaml.Marshal(child.Sync)
	asJSON, _ := yaml.YAMLToJSON(written)
	got := strings.ReplaceAll(string(asJSON), `"`, "") + fmt.Sprintf(" isParent:%v", child.IsParent)
	for kind, notes := range map[string][]argocd.Note{"left": child.Obstacles, "error": child.Problems, "warning": child.Warnings} {
		for _, note := range notes {
			got += "\n" + kind + " " + note.Field.String() + ": " + note.Message
		}
	}
	for _, text := range texts {
		if unwanted, isUnwanted := strings.CutPrefix(text, "!"); strings.Contains(got, unwanted) == isUnwanted {
			t.Errorf("want %q in\n%s", text, got)
		}
	}
}

func TestAnApplicationBecomesASync(t *testing.T) {
	const chart = "{repoURL: registry.example.com/charts, chart: web, targetRevision: 1.x, helm: {valueFiles: [$values/$ARGOCD_APP_NAME.yaml]}}"
	at := func(revision string) string {
		return "source: {repoURL: " + ours + ", path: web, targetRevision: '" + revision + "'}"
	}
	policy := func(fields string) string { return ownSource + ", syncPolicy: {" + fields + "}" }
	for spec, texts := range map[string][]string{
		ownSource: {"name:web,namespace:system", "path:web", "approval:Manual", "prune:false", "deletionPolicy:Orphan", "!git:", "!\n"},

		policy("automated: {}"):                             {"!approval", "prune:false", "!ignore"},
		policy("automated: {prune: true, selfHeal: false}"): {"prune:true", "ignore:[{paths:[]}]"},
		policy("automated: {prune: true, enabled: false}"):  {"approval:Manual", "prune:false"},
		policy("syncOptions: [CreateNamespace=true, Replace=true, Force=true, Prune=confirm, ServerSideApply=true]"): {
			"createNamespace:true", "force:true", "gitops-ops.dev/prune:hold", "!\n",
		},
		policy("syncOptions: [Replace=true, CreateNamespaces=true]"): {"!force", "warning spec.syncPolicy.syncOptions.1"},

		at("HEAD"):                  {"!git:"},
		at("main"):                  {"!git:"},
		at("staging"):               {"ref:{name:staging}", "secretRef:{name:token}"},
		at("v1.2.3"):                {"ref:{name:v1.2.3}"},
		at("1.2.*"):                 {"ref:{semver:1.2.*}"},
		at(strings.Repeat("a", 40)): {"ref:{commit:aaaa"},
		at("abc1234"):               {"left spec.source.targetRevision"},

		"source: {repoURL: https://other.example.com/web, path: .}": {"git:{url:https://other.example.com/web}", "path:."},
		"source: {repoURL: " + ours + ", path: apps/}":              {"isParent:true"},
		"sources: [" + chart + ", {repoURL: " + ours + ", ref: values}]": {
			"repoURL:oci://registry.example.com/charts", "valueFiles:[$values/web.yaml]", "path:apps", "!git:", "isParent:false", "!\n",
		},
		"source: {repoURL: " + ours + ", path: web, helm: {values: 'a: 1', valuesObject: {b: 2}}}": {`values:b: 2\n`},
		ownSource + ", ignoreDifferences: [{kind: Secret, jsonPointers: [/data/key]}, {group: '*', kind: '*', jqPathExpressions: [.spec.replicas]}]": {
			"{paths:[/data/key,/stringData/key],target:{group:^$,kind:Secret}}", "{jqPaths:[.spec.replicas],target:{group:.*,kind:.*}}",
		},

		"source: {repoURL: " + ours + ", path: web, plugin: {}}":                                      {"left spec.source.plugin: it uses a plugin"},
		"source: {repoURL: " + ours + ", path: web, directory: {jsonnet: {libs: [lib]}}}":             {"it uses Jsonnet"},
		"source: {repoURL: " + ours + ", path: web, directory: {jsonnet: {}}}":                        {"!\n"},
		ownSource + ", destination: {name: far, namespace: shop}":                                     {"left spec.destination"},
		"source: {repoURL: " + ours + ", path: web, kustomize: {images: ['a:$ARGOCD_APP_REVISION']}}": {"left spec.source.kustomize.images.0"},

		"sources: [" + chart + "]": {"error spec.sources.0.helm.valueFiles.0: no git repository among its sources has `ref: values`"},
		"sources: [{repoURL: " + ours + ", path: web, helm: {valuesFiles: [a]}}]":   {"error spec.sources.0.helm.valuesFiles: the field is unknown"},
		"source: {repoURL: " + ours + ", path: web, helm: {valueFiles: prod.yaml}}": {"error spec.source.helm.valueFiles: it must be a list"},
		"source: {repoURL: " + ours + ", path: ../web}":                             {"error spec.source.path"},
		"source: {path: web}": {"error spec.source.repoURL: it is missing"},
		ownSource + ", ignoreDifferences: [{kind: A, jqPathExpressions: ['.a[']}]": {"error spec.ignoreDifferences.0", "no jq expression"},
	} {
		t.Run(spec, func(t *testing.T) { want(t, newParent().Expand(application(t, "", spec)), texts...) })
	}

	const metadata = `namespace: team, finalizers: [resources-finalizer.argocd.argoproj.io/background], annotations: {argocd.argoproj.io/sync-wave: "3"}`
	want(t, newParent().Expand(application(t, metadata, ownSource)), "name:team.web", "deletionPolicy:Delete", "sync-wave:3")
	want(t, newParent().Expand(application(t, metadata, policy("syncOptions: [Delete=false]"))), "deletionPolicy:Orphan")
}

func limited(t *testing.T, metadata, project string) *argocd.Child {
	parent := newParent()
	child := parent.Expand(application(t, metadata, ownSource+", syncPolicy: {automated: {}, syncOptions: [CreateNamespace=true]}"))
	child.Limit(parent, parse(t, "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team}, spec: {"+project+"}}"))
	return child
}

func TestEachLimitOfAProjectIsKeptOrNamed(t *testing.T) {
	const anywhere, anyRepository = ", destinations: [{name: '*', namespace: '*'}]", "sourceRepos: ['*'], "
	for project, texts := range map[string][]string{
		everything + ", clusterResourceWhitelist: [{group: '*', kind: '*'}]": {"createNamespace:true", "!\n"},
		everything: {"!createNamespace", "Namespace/shop is not created"},
		"":         {"error spec.source.repoURL", "error spec.destination"},

		"sourceRepos: ['https://GIT.example.com/team/*']" + anywhere:   {"!error"},
		"sourceRepos: ['" + ours + ".git']" + anywhere:                 {"!error"},
		"sourceRepos: ['https://git.example.com/*']" + anywhere:        {"does not have it in sourceRepos"},
		"sourceRepos: ['*', '!https://git.example.com/**']" + anywhere: {"does not have it in sourceRepos"},

		anyRepository + "destinations: [{server: https://kubernetes.default.svc, namespace: 'sh*'}]":       {"!error"},
		anyRepository + "destinations: [{server: https://far.example.com, namespace: shop}]":               {"error spec.destination"},
		anyRepository + "destinations: [{server: '*', namespace: '*'}, {server: '*', namespace: '!shop'}]": {"error spec.destination"},

		everything + ", syncWindows: [{kind: deny, namespaces: ['sh*']}]":                              {"approval:Manual", "a sync window"},
		everything + ", syncWindows: [{namespaces: [shop], applications: [other], andOperator: true}]": {"!approval"},
		everything + ", signatureKeys: [{keyID: A}]":                                                   {"left spec.project", "signed commits"},
		everything + ", destinationServiceAccounts: [{}]":                                              {"left spec.project"},
		everything + ", newLimit: true":                                                                {"error spec.project", "spec.newLimit"},
	} {
		t.Run(project, func(t *testing.T) { want(t, limited(t, "", project), texts...) })
	}
	want(t, limited(t, "namespace: team", everything), "does not have team in sourceNamespaces")
	want(t, limited(t, "namespace: team", everything+", sourceNamespaces: [/^te/]"), "!error")
}

func TestAProjectLimitsKindsAndNamespaces(t *testing.T) {
	project := limited(t, "", `sourceRepos: ['*'], destinations: [{name: in-cluster, namespace: shop}],
clusterResourceWhitelist: [{group: "", kind: Namespace, name: "shop*"}], namespaceResourceBlacklist: [{group: "*", kind: "Role*"}]`,
	).Sync.Spec.Application.Project
	for id, why := range map[object.ID]string{
		{Kind: "Secret", Namespace: "shop", Name: "a"}:                                          "",
		{Kind: "Namespace", Name: "shop"}:                                                       "",
		{Kind: "Namespace", Name: "bank"}:                                                       "it is not in clusterResourceWhitelist",
		{Kind: "Secret", Namespace: "kube-system", Name: "a"}:                                   "its namespace is not in destinations",
		{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding", Namespace: "shop", Name: "a"}: "it is in namespaceResourceBlacklist",
	} {
		problems := argocd.CheckObject(project, id, object.Position{})
		if (len(problems) == 0) != (why == "") || !strings.HasSuffix(problems.Error(), why) {
			t.Errorf("%s: got %q, want %q", id, problems.Error(), why)
		}
	}
}

func TestATeamCannotLeaveItsProjectThroughAnApplicationOfItsOwn(t *testing.T) {
	parent := newParent()
	parent.Application = &v1alpha1.ApplicationSpec{Name: "team", Project: &v1alpha1.Project{Namespace: "argocd", Name: "team"}}
	own := application(t, "namespace: shop", ownSource)
	if got := parent.ProjectNamespaces(own); len(got) != 1 || got[0] != "argocd" {
		t.Errorf("its project is looked for in %q", got)
	}
	child := parent.Expand(own)
	child.LimitToDefault(parent)
	want(t, child, "error metadata.namespace")
}
