package plan

import (
	"fmt"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func manifest(apiVersion, kind, namespace, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}, %s}\n", apiVersion, kind, namespace, name, rest)
}

func deployment(namespace, name, podSpec string) string {
	return manifest("apps/v1", "Deployment", namespace, name, "spec: {template: {metadata: {labels: {app: "+name+"}}, spec: {"+podSpec+"}}}")
}

func hook(name, service, group, resource, rest string) string {
	return manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "", name, fmt.Sprintf(
		"webhooks: [{clientConfig: {service: {namespace: a, name: %s}}, rules: [{operations: [CREATE], apiGroups: [%q], resources: [%q]}], %s}]",
		service, group, resource, rest))
}

const rbac = "rbac.authorization.k8s.io/v1"

var (
	service    = manifest("v1", "Service", "a", "service", "spec: {selector: {app: backend}}")
	definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "crd", "spec: {group: x.dev, names: {kind: Mouse, plural: mice}}")
	resource   = manifest("x.dev/v1", "Mouse", "a", "mouse", "")
	identity   = manifest("v1", "ServiceAccount", "a", "account", "") + manifest(rbac, "ClusterRole", "", "role", "") +
		manifest(rbac, "RoleBinding", "a", "binding", "roleRef: {kind: ClusterRole, name: role}, subjects: [{kind: ServiceAccount, name: account}]")
)

func TestOrderIsInferred(t *testing.T) {
	for name, test := range map[string]struct{ manifests, want string }{
		"identity and rights come before their workload": {
			deployment("a", "web", "serviceAccountName: account") + identity + manifest("v1", "Namespace", "", "a", ""),
			"a role, account binding, web",
		},
		"configuration and limits come before their workload, and no other": {
			deployment("a", "web", "volumes: [{secret: {secretName: tls}}]") + deployment("b", "other", "volumes: [{secret: {secretName: tls}}]") +
				manifest("v1", "Secret", "a", "tls", "") + manifest("v1", "LimitRange", "a", "limits", ""),
			"limits other tls, web",
		},
		"what a pod's claims are made from comes before its workload": {
			deployment("a", "disk", "volumes: [{ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast}}}}]") +
				deployment("a", "gpu", "resourceClaims: [{resourceClaimTemplateName: template}]") +
				manifest("storage.k8s.io/v1", "StorageClass", "", "fast", "") + manifest("resource.k8s.io/v1", "DeviceClass", "", "class", "") +
				manifest("resource.k8s.io/v1", "ResourceClaimTemplate", "a", "template", "spec: {spec: {devices: {requests: [{exactly: {deviceClassName: class}}]}}}"),
			"class fast, disk template, gpu",
		},
		"an admission policy's parameters come before its binding": {
			manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "", "binding", "spec: {policyName: policy, paramRef: {name: limits}}") +
				manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "", "policy", "spec: {paramKind: {kind: ConfigMap}}") +
				manifest("v1", "ConfigMap", "a", "limits", "") + manifest("v1", "Namespace", "", "a", ""),
			"a policy, limits, binding",
		},
		"a served resource follows its backend, by its definition's plural": {
			resource + definition + hook("hook", "service", "x.dev", "mice", "") + service + deployment("a", "backend", ""),
			"backend crd service, hook, mouse",
		},
		"a wildcard spares the backend's namespace, and is registered after it": {
			hook("hook", "service", "*", "*", "") + service + deployment("a", "backend", "") + deployment("a", "helper", "") + deployment("b", "served", ""),
			"backend helper service, hook, served",
		},
		"a webhook for pods serves the workloads that make them": {
			hook("hook", "service", "", "pods", "") + service + deployment("a", "backend", "") + deployment("b", "served", ""),
			"backend service, hook, served",
		},
		"a backend that needs a certificate does not hold up what may issue it": {
			hook("hook", "service", "", "pods", "") + service + deployment("a", "backend", "volumes: [{secret: {secretName: issued}}]") + deployment("b", "issuer", ""),
			"backend issuer service, hook",
		},
		"selectors narrow what is served": {
			hook("hook", "service", "apps", "deployments", "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [c]}]}") +
				service + deployment("a", "backend", "") + deployment("b", "free", "") + deployment("c", "served", ""),
			"backend free service, hook, served",
		},
		"a webhook that covers its own backend makes no cycle": {
			hook("hook", "service", "apps", "deployments", "") + service + deployment("a", "backend", ""),
			"backend service, hook",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit(decisions(t, test.manifests))
			if got := w.converge(); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAWorkloadDoesNotWaitForItsClaimToBind(t *testing.T) {
	w := newWorld(t)
	w.commit(decisions(t, deployment("a", "web", "volumes: [{persistentVolumeClaim: {claimName: data}}]")+manifest("v1", "PersistentVolumeClaim", "a", "data", "")))
	w.perform(w.decide().Actions[0])
	if actions := w.decide().Actions; len(actions) != 1 || actions[0].ID.Name != "web" {
		t.Errorf("with the claim Pending, the actions are %+v", actions)
	}
}

func TestNotAfterDropsAnInferredEdge(t *testing.T) {
	w := newWorld(t)
	all := decisions(t, deployment("a", "web", "volumes: [{secret: {secretName: tls}}]")+manifest("v1", "Secret", "a", "tls", ""))
	all[0].NotAfter = []object.ID{all[1].Object.ID()}
	w.commit(all)
	if got := w.converge(); got != "tls web" {
		t.Errorf("got %q", got)
	}
}

func TestWhatARemovedWebhookServedIsPrunedAfterIt(t *testing.T) {
	w := newWorld(t)
	stays := manifest("v1", "ConfigMap", "b", "stays", "")
	w.commit(decisions(t, stays+resource+hook("hook", "service", "x.dev", "*", "")))
	w.converge()
	w.commit(decisions(t, stays))
	if got := w.converge(); got != "-hook, -mouse" {
		t.Errorf("got %q", got)
	}
}

func TestDeletionRunsInReverseWithRegistrationsFirstAndResourcesBeforeWorkloads(t *testing.T) {
	w := newWorld(t)
	stays := manifest("v1", "ConfigMap", "b", "stays", "")
	w.commit(decisions(t, stays+manifest("v1", "Namespace", "", "a", "")+identity+definition+resource+service+
		hook("hook", "service", "x.dev", "mice", "")+deployment("a", "backend", "serviceAccountName: account")))
	w.converge()
	w.commit(decisions(t, stays+manifest("v1", "ConfigMap", "b", "new", "")))
	if got, want := w.converge(), "new, -hook, -mouse, -backend -crd -service, -account -binding, -a -role"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
