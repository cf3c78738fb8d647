package cascade

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

var apiVersions = map[string]string{
	"StatefulSet": "apps/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v2", "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
	"Application": "argoproj.io/v1alpha1", "ApplicationSet": "argoproj.io/v1alpha1", "Sync": "gitops-ops.dev/v1alpha1",
	"KafkaTopic": "kafka.strimzi.io/v1", "Instance": "rds.aws.upbound.io/v1", "Widget": "example.com/v1", "Gadget": "example.com/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1",
}

// parse reads "Kind name", then perhaps "<Kind/owner", then perhaps further fields in YAML. Everything is in the namespace n.
func parse(t *testing.T, line string) (o object.Object) {
	t.Helper()
	words := append(strings.SplitN(line, " ", 3), "")
	words[0] = strings.Replace(words[0], "Claim", "PersistentVolumeClaim", 1)
	owner, fields := "", words[2]
	if strings.HasPrefix(fields, "<") {
		owner, fields, _ = strings.Cut(fields[1:], " ")
	}
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &o.Content); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	apiVersion := func(kind string) string {
		if version, known := apiVersions[kind]; known {
			return version
		}
		return "v1"
	}
	o.Content["apiVersion"], o.Content["kind"] = apiVersion(words[0]), words[0]
	object.Set(o.Content, words[1], "metadata", "name")
	if !new(standIn).IsClusterScoped(o.ID().GroupKind()) {
		object.Set(o.Content, "n", "metadata", "namespace")
	}
	if kind, name, owned := strings.Cut(owner, "/"); owned {
		object.Set(o.Content, []any{map[string]any{"apiVersion": apiVersion(kind), "kind": kind, "name": name}}, "metadata", "ownerReferences")
	}
	return o
}

// standIn is a cluster in memory. test/sync and test/controller use the real one.
type standIn struct {
	objects   []object.Object
	forbidden string
	secrets   []object.Object
	child     record.State
	wanted    []object.ID
}

func (c *standIn) refusal(kind string) error {
	if c.forbidden == "" || !strings.HasSuffix(kind, c.forbidden) {
		return nil
	}
	return apierrors.NewForbidden(schema.GroupResource{Resource: kind}, "", errors.New("no"))
}

func (c *standIn) Kinds(context.Context) ([]schema.GroupKind, error) {
	served := []schema.GroupKind{claimKind}
	for _, o := range c.objects {
		if !slices.Contains(served, o.ID().GroupKind()) {
			served = append(served, o.ID().GroupKind())
		}
	}
	return served, nil
}

func (*standIn) IsClusterScoped(kind schema.GroupKind) bool {
	return slices.Contains([]string{"Namespace", "CustomResourceDefinition", "Instance"}, kind.Kind)
}

func (c *standIn) Get(_ context.Context, id object.ID) (object.Object, error) {
	index := slices.Index(object.IDs(c.objects), id)
	if err := c.refusal(id.Kind); err != nil || index < 0 {
		return object.Object{}, err
	}
	return c.objects[index], nil
}

func (c *standIn) List(_ context.Context, kind schema.GroupKind, namespace string) (listed []object.Object, err error) {
	if err := c.refusal(kind.Kind); err != nil {
		return nil, err
	}
	for _, o := range c.objects {
		if o.ID().GroupKind() == kind && (namespace == "" || o.ID().Namespace == namespace) {
			listed = append(listed, o)
		}
	}
	return listed, nil
}

func (c *standIn) ReleaseSecrets(context.Context, kinds.HelmRelease) ([]object.Object, error) {
	return c.secrets, c.refusal("Secret")
}

func (c *standIn) Record(context.Context, object.Owner) (record.State, error) {
	return c.child, c.refusal("Secret")
}

func (c *standIn) Wanted(context.Context, object.Owner) ([]object.ID, error) { return c.wanted, nil }

func releaseSecret(t *testing.T, version, manifest string) object.Object {
	t.Helper()
	text, _ := json.Marshal(map[string]string{"namespace": "n", "manifest": manifest}) // strings always encode
	encode := base64.StdEncoding.EncodeToString
	return parse(t, "Secret stored metadata: {labels: {version: '"+version+"'}}, data: {release: "+encode([]byte(encode(text)))+"}")
}

func summarize(losses plan.Losses) string {
	var words []string
	for prefix, ids := range map[string][]object.ID{"data:": losses.Data, "rendered:": losses.Rendered, "locked:": losses.Locked} {
		for _, id := range ids {
			words = append(words, prefix+id.Name)
		}
	}
	if losses.Unknown != "" {
		words = append(words, "unknown")
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestWhatADeletionReaches(t *testing.T) {
	const (
		deletingSet = "StatefulSet db spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [{metadata: {name: data}}]}"
		keepingSet  = "StatefulSet db spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"
		claimID     = "n_data__PersistentVolumeClaim"
		claimYAML   = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"
		keep        = "metadata: {annotations: {helm.sh/resource-policy: keep}}"
		cascading   = "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}"
		listsClaim  = "status: {resources: [{kind: PersistentVolumeClaim, namespace: 'n', name: data}]}"
		child       = "Sync child spec: {deletionPolicy: Delete}"
		childs      = "metadata: {labels: {gitops-ops.dev/name: child, gitops-ops.dev/namespace: 'n'}}"
		others      = "metadata: {labels: {gitops-ops.dev/name: other, gitops-ops.dev/namespace: 'n'}}"
	)
	flux := func(spec string, ids ...string) string {
		return "Kustomization k spec: {prune: true, " + spec + "}, status: {inventory: {entries: [{id: " + strings.Join(ids, "}, {id: ") + "}]}}"
	}
	fluxLabels := func(name string) string {
		return "metadata: {labels: {kustomize.toolkit.fluxcd.io/name: " + name + ", kustomize.toolkit.fluxcd.io/namespace: 'n'}}"
	}
	for name, test := range map[string]struct {
		// The first of live is deleted. The sync renders the ConfigMap "ours", and its rules count Gadgets as data.
		live                       []string
		releases                   map[string]string
		recorded, wanted, unlocks  string
		forbidden, childSays, want string
	}{
		"a StatefulSet's claims, of any ordinal": {live: []string{deletingSet, "Claim data-db-7", "Claim data-db2-0", "Claim data-db-x"}, want: "data:data-db-7"},
		"a StatefulSet with no claim left":       {live: []string{deletingSet}},
		"a StatefulSet that retains":             {live: []string{keepingSet, "Claim data-db-0"}},
		"a StatefulSet that still owns":          {live: []string{keepingSet, "Claim data-db-0 <StatefulSet/db"}, want: "data:data-db-0"},
		"a StatefulSet with unseen claims":       {live: []string{deletingSet}, forbidden: "Claim", want: "unknown"},

		"an owner through others":     {live: []string{"Widget w", "StatefulSet db <Widget/w", "Claim data <StatefulSet/db", "Claim free"}, want: "data:data"},
		"the owner of a topic":        {live: []string{"Widget w", "KafkaTopic orders <Widget/w"}, want: "data:orders"},
		"owners in a circle":          {live: []string{"Widget w", "Widget a <Widget/b", "Widget b <Widget/a", "Claim data <Widget/a"}},
		"an ephemeral volume":         {live: []string{"Widget w", "Pod p <Widget/w spec: {volumes: [{name: tmp, ephemeral: {}}]}", "Claim p-tmp <Pod/p"}},
		"a pod's other claim":         {live: []string{"Pod p", "Claim p-tmp <Pod/p"}, want: "data:p-tmp"},
		"an operator's unseen claims": {live: []string{"Widget w"}, forbidden: "Claim", want: "unknown"},
		"a ConfigMap's unseen claims": {live: []string{"ConfigMap c"}, forbidden: "Claim"},

		"Flux's inventory":                {live: []string{flux("", claimID), "Claim data " + fluxLabels("k")}, want: "data:data"},
		"Flux and nothing of the kind":    {live: []string{flux("", "n_c__ConfigMap", claimID), "ConfigMap c", "Claim elsewhere"}},
		"Flux and a claim that has moved": {live: []string{flux("", claimID), "Claim data " + fluxLabels("another")}},
		"Flux and a claim that it spares": {live: []string{flux("", claimID), "Claim data metadata: {labels: {kustomize.toolkit.fluxcd.io/prune: disabled}}"}},
		"Flux and what we render":         {live: []string{flux("", "n_ours__ConfigMap"), "ConfigMap ours"}, want: "rendered:ours"},
		"Flux and another sync's object":  {live: []string{flux("", "n_c__ConfigMap"), "ConfigMap c " + others}, want: "rendered:c"},
		"Flux and data by our rule":       {live: []string{flux("", "n_g_example.com_Gadget"), "Gadget g"}, want: "data:g"},
		"Flux and a Namespace":            {live: []string{flux("", "_n__Namespace"), "Namespace n", "Claim data", "ConfigMap ours"}, want: "data:data rendered:ours"},
		"Flux and a CRD": {
			live: []string{
				flux("", "_c_apiextensions.k8s.io_CustomResourceDefinition"), "KafkaTopic orders",
				"CustomResourceDefinition c spec: {group: kafka.strimzi.io, names: {kind: KafkaTopic}}",
			},
			want: "data:orders",
		},
		"Flux that holds itself":          {live: []string{flux("", "n_k_kustomize.toolkit.fluxcd.io_Kustomization")}},
		"Flux with labels alone":          {live: []string{"Kustomization k spec: {prune: true}", "Claim data " + fluxLabels("k"), "Claim free"}, want: "data:data"},
		"Flux and an unseen StatefulSet":  {live: []string{flux("", "n_db_apps_StatefulSet")}, forbidden: "StatefulSet", want: "unknown"},
		"Flux and a remote claim":         {live: []string{flux("kubeConfig: {secretRef: {}}", claimID)}, want: "data:data"},
		"Flux and a remote ConfigMap":     {live: []string{flux("kubeConfig: {secretRef: {}}", "n_ours__ConfigMap"), "ConfigMap ours"}},
		"Flux and a garbled inventory":    {live: []string{flux("", "garbled")}, want: "unknown"},
		"Flux and a suspended release":    {live: []string{flux("", "n_r_helm.toolkit.fluxcd.io_HelmRelease"), "HelmRelease r spec: {suspend: true}", "Claim data"}, releases: map[string]string{"1": claimYAML}},
		"Flux and a release that it ends": {live: []string{flux("", "n_r_helm.toolkit.fluxcd.io_HelmRelease"), "HelmRelease r", "Claim data"}, releases: map[string]string{"1": claimYAML}, want: "data:data"},

		"Helm's newest version":     {live: []string{"HelmRelease r", "Claim data"}, releases: map[string]string{"9": claimYAML, "10": "# nothing\n---\n"}},
		"Helm and a list":           {live: []string{"HelmRelease r", "Claim data"}, releases: map[string]string{"1": "{kind: List, items: [" + claimYAML + "]}"}, want: "data:data"},
		"Helm keeps by manifest":    {live: []string{"HelmRelease r", "Claim data"}, releases: map[string]string{"1": strings.Replace(claimYAML, "}}", ", annotations: {helm.sh/resource-policy: keep}}}", 1)}},
		"Helm ignores a live keep":  {live: []string{"HelmRelease r", "Claim data " + keep}, releases: map[string]string{"1": claimYAML}, want: "data:data"},
		"Helm's damaged release":    {live: []string{"HelmRelease r"}, releases: map[string]string{"1": "{"}, want: "unknown"},
		"Helm's unseen release":     {live: []string{"HelmRelease r"}, forbidden: "Secret", want: "unknown"},
		"Helm's remote release":     {live: []string{"HelmRelease r spec: {kubeConfig: {secretRef: {}}}"}, want: "unknown"},
		"Helm that never installed": {live: []string{"HelmRelease r", "Claim data"}},
		"Helm with marks alone": {
			live: []string{"HelmRelease r", "Claim data metadata: {annotations: {meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: 'n'}}"},
			want: "data:data",
		},

		"Argo CD with its finalizer": {live: []string{"Application a " + cascading + ", " + listsClaim, "Claim data"}, want: "data:data"},
		"Argo CD without":            {live: []string{"Application a " + listsClaim, "Claim data"}},
		"Argo CD and Delete=false": {
			live: []string{"Application a " + cascading + ", " + listsClaim, "Claim data metadata: {annotations: {argocd.argoproj.io/sync-options: 'Replace=true,Delete=false'}}"},
		},
		"Argo CD in another cluster": {live: []string{"Application a spec: {destination: {name: far}}, " + cascading + ", " + listsClaim}, want: "data:data"},
		"an ApplicationSet":          {live: []string{"ApplicationSet s", "Application a <ApplicationSet/s " + cascading + ", " + listsClaim, "Claim data"}, want: "data:data"},

		"a Crossplane composite": {
			live: []string{"Widget w spec: {compositionRef: {name: c}, resourceRefs: [{apiVersion: rds.aws.upbound.io/v1, kind: Instance, name: db}]}", "Instance db"},
			want: "data:db",
		},

		"a child's claim":                {live: []string{child, "Claim data " + childs}, recorded: "Claim data", want: "data:data"},
		"a child's ConfigMap":            {live: []string{child, "ConfigMap c " + childs}, recorded: "ConfigMap c"},
		"a child's data by its own rule": {live: []string{child, "Widget w " + childs}, recorded: "Widget w", childSays: `{"storesData": true}`, want: "data:w"},
		"a child that may prune":         {live: []string{child, "Claim data " + childs}, recorded: "Claim data", childSays: `{"prune": true}`},
		"a child's claim that is taken":  {live: []string{child, "Claim data " + others}, recorded: "Claim data"},
		"a child's claim that is wanted": {live: []string{child, "Claim data " + childs}, recorded: "Claim data", wanted: "Claim data"},
		"a child's unseen record":        {live: []string{child}, forbidden: "Secret", want: "unknown"},
		"a child's made-up password": {
			live: []string{child, "Secret s " + childs, "Claim data"}, recorded: "Secret s",
			childSays: `{"madeUp": true, "unlocks": ["PersistentVolumeClaim/n/data"]}`, want: "locked:data",
		},

		"a password whose claim stays":        {live: []string{"Secret s", "Claim data"}, unlocks: "Claim data", want: "locked:data"},
		"a password whose claim has gone":     {live: []string{"Secret s"}, unlocks: "Claim data"},
		"a password whose claim is collected": {live: []string{"Secret s", "Claim data <StatefulSet/gone"}, unlocks: "Claim data"},
		"a password whose claim is unseen":    {live: []string{"Secret s"}, unlocks: "Claim data", forbidden: "Claim", want: "locked:data"},
	} {
		t.Run(name, func(t *testing.T) {
			idsOf := func(line string) []object.ID {
				if line == "" {
					return nil
				}
				return []object.ID{parse(t, line).ID()}
			}
			cluster := &standIn{forbidden: test.forbidden, wanted: idsOf(test.wanted)}
			for _, line := range test.live {
				cluster.objects = append(cluster.objects, parse(t, line))
			}
			for version, manifest := range test.releases {
				cluster.secrets = append(cluster.secrets, releaseSecret(t, version, manifest))
			}
			if test.recorded != "" {
				entry := &plan.Entry{Decision: policydata.Decision{Object: parse(t, test.recorded)}}
				if err := yaml.Unmarshal([]byte(test.childSays), &entry.Decision); test.childSays != "" && err != nil {
					t.Fatal(err)
				}
				cluster.child.Record.Entries = map[object.ID]*plan.Entry{entry.Decision.Object.ID(): entry}
			}
			gadgets := object.Pattern{Fields: map[string]object.Pattern{"kind": {Op: object.Equal, Operand: "Gadget"}}}
			inspector := NewInspector(cluster, Sync{
				Accepted: plan.Accepted{Settings: policydata.Settings{StoresData: []object.Pattern{gadgets}}},
				Rendered: func() []object.ID { return idsOf("ConfigMap ours") },
			})
			losses, err := inspector.Losses(t.Context(), cluster.objects[0], idsOf(test.unlocks))
			if got := summarize(losses); got != test.want || err != nil {
				t.Errorf("got %q (%s) and the error %v, want %q", got, losses.Summary(), err, test.want)
			}
		})
	}
}
