package flux

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// dependency is an entry of dependsOn. It can be checked only after all Kustomizations are converted.
type dependency struct {
	field  field
	target object.ID
}

func (c converter) convertKustomization(r *objectReader) (Sync, []dependency) {
	sync := v1alpha1.Sync{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: readMetadata(r),
	}
	if c.parent == nil {
		checkNameAndNamespace(r.root().at("metadata"), sync.ObjectMeta)
	}
	spec := r.root().at("spec")
	repository := c.readSource(spec, &sync)
	c.readAccess(spec, &sync)
	readTiming(spec, &sync.Spec)
	readPruning(spec, &sync.Spec)
	dependencies := readDependencies(spec.at("dependsOn"), &sync)
	expandedFrom := sync.Spec.ExpandedFrom
	sync.Spec.Rendering = c.readRendering(spec, sync.Namespace)
	sync.Spec.ExpandedFrom = expandedFrom
	readHealth(spec, &sync)
	if repository != nil {
		sync.Spec.SourceIgnore = repository.ignore
	}
	spec.at("validation").noteNeedless("the API server always validates; nothing is needed")
	if c.parent == nil && managesFlux(r.Object) {
		spec.at("path").note(Held, "it holds Flux itself, so the Sync would apply Flux and the Kustomizations again; "+
			"first replace those by Syncs, and keep only the controllers that are still needed")
	}
	sync.Spec.Suspend = spec.at("suspend").boolean()
	if sync.Spec.Suspend {
		spec.at("suspend").note(Differs,
			"the Sync is suspended too, and adopts nothing; if this was only for the move, remove it from the Sync")
	}
	r.root().noteUnknown()

	if r.isRefused() {
		// The other notes would describe a Sync that does not exist.
		r.notes = slices.DeleteFunc(r.notes, func(n Note) bool { return n.Outcome != Refused })
		return Sync{}, nil
	}
	heldFor := r.heldFields()
	if repository != nil {
		for _, name := range repository.heldFields() {
			heldFor = append(heldFor, "its "+repository.ID().Kind+"'s "+name)
		}
	}
	sync.Spec.Suspend = sync.Spec.Suspend || len(heldFor) > 0
	return Sync{Sync: sync, HeldFor: heldFor}, dependencies
}

func checkNameAndNamespace(metadata field, meta metav1.ObjectMeta) {
	if len(meta.Name) > validation.LabelValueMaxLength || len(validation.IsDNS1123Subdomain(meta.Name)) > 0 {
		metadata.at("name").note(Refused,
			"a Sync's name is a DNS name of at most 63 characters; rename it in a copy of the manifest, and import that")
	}
	if meta.Namespace == "" {
		metadata.at("namespace").note(Differs,
			"there is none, and a Sync's rights depend on it; pass -n, or name the folder of the overlay that sets it")
	} else if len(validation.IsDNS1123Label(meta.Namespace)) > 0 {
		metadata.at("namespace").note(Refused,
			"it is not a valid name; correct it, or import from the cluster if it is a variable")
	}
}

// managesFlux reports whether a Kustomization applies Flux itself. It recognises the names that `flux bootstrap` gives,
// and kustomize-controller in the inventory. Only an object from a cluster has an inventory.
func managesFlux(o object.Object) bool {
	name := o.ID().Name
	if name == bootstrapName && object.String(o.Content, "spec", "sourceRef", "name") == name {
		return true
	}
	return slices.ContainsFunc(object.List(o.Content, "status", "inventory", "entries"), func(entry any) bool {
		return strings.HasSuffix(object.String(entry, "id"), "_kustomize-controller_apps_Deployment")
	})
}

// readAccess sets the Sync's ServiceAccount and kubeconfig. It never widens rights:
// a Sync stays in its Kustomization's namespace, and gets no account that the Kustomization did not name.
func (c converter) readAccess(spec field, sync *v1alpha1.Sync) {
	account := spec.at("serviceAccountName")
	kubeConfig := spec.at("kubeConfig")
	sync.Spec.ServiceAccountName = account.validName(account.text(), validation.IsDNS1123Subdomain)
	if kubeConfig.present() {
		sync.Spec.KubeConfig = readKubeConfig(kubeConfig)
		return
	}
	if account.isNonZero() || sync.Namespace == "" {
		return
	}
	if sync.Namespace == c.ControllerNamespace {
		account.note(Differs, "with none, the Sync has the controller's rights; "+
			"if Flux runs with --default-service-account, name that account")
		return
	}
	account.note(Differs,
		"with none, the Sync acts as the ServiceAccount %[1]s/default, where Flux by default uses its own rights; "+
			"name an account, or run the controller in %[1]s and pass --controller-namespace", sync.Namespace)
}

func readKubeConfig(f field) *v1alpha1.KubeConfig {
	secret := f.at("secretRef")
	reference := secret.localReference()
	if reference == nil || f.at("configMapRef").present() {
		// Even a suspended Sync would be one command away from applying to the wrong cluster.
		f.note(Refused, "a Sync reaches another cluster only through secretRef; "+
			"put a kubeconfig with a token or a client certificate in a Secret, and name that")
		return nil
	}
	key := secret.at("key").text()
	secret.note(Differs,
		"the kubeconfig may name no file, exec plugin or auth provider; use a token or a client certificate")
	return &v1alpha1.KubeConfig{SecretRef: v1alpha1.KeyReference{LocalReference: *reference, Key: key}}
}

func readTiming(spec field, into *v1alpha1.SyncSpec) {
	spec.at("interval").noteNeedless(
		"drift is watched, not polled; the Sync's interval is how often git is asked, which is the GitRepository's")
	spec.at("retryInterval").noteNeedless(
		"a failed step is tried again by itself, at growing pauses; nothing is needed")
	into.Timeout = spec.at("timeout").duration(time.Millisecond)
	if into.Timeout != nil {
		spec.at("timeout").note(Differs,
			"when it has passed, the Sync is reported as Stalled and goes on waiting; alert on that")
	}
}

func readPruning(spec field, into *v1alpha1.SyncSpec) {
	prune, policy := spec.at("prune"), spec.at("deletionPolicy")
	into.Prune = new(prune.boolean())
	if !prune.present() {
		prune.note(Differs, "Flux demands it, and a Sync prunes by default; so the Sync says false")
	}
	chosen := cmp.Or(policy.oneOf("MirrorPrune", "Delete", "WaitForTermination", "Orphan"), "MirrorPrune")
	into.DeletionPolicy = v1alpha1.Orphan
	mirrorsNoPrune := chosen == "MirrorPrune" && !*into.Prune
	if chosen == "Orphan" || mirrorsNoPrune {
		return
	}
	if !policy.present() {
		policy = prune
	}
	into.DeletionPolicy = v1alpha1.Delete
	policy.note(Differs, "as in Flux, deleting the Sync deletes its objects, but stored data waits for approval; "+
		"set deletionPolicy: Orphan to keep all")
}

func readHealth(spec field, sync *v1alpha1.Sync) {
	sync.Spec.Wait = new(spec.at("wait").boolean())
	sync.Spec.Ignore = readIgnoreRules(spec.at("ignore"))
	sync.Spec.HealthCheckExprs = readHealthExpressions(spec.at("healthCheckExprs"))
	checks := spec.at("healthChecks")
	if *sync.Spec.Wait {
		checks.noteNeedless("Flux ignores them too when wait is true; nothing is needed")
		return
	}
	for _, item := range checks.limitedItems() {
		sync.Spec.HealthChecks = append(sync.Spec.HealthChecks, v1alpha1.HealthCheck{
			APIVersion: item.at("apiVersion").text(),
			Kind:       item.at("kind").requiredText(),
			Name:       item.at("name").requiredText(),
			Namespace:  cmp.Or(item.at("namespace").text(), sync.Namespace),
		})
	}
}

func readDependencies(list field, sync *v1alpha1.Sync) (dependencies []dependency) {
	for _, item := range list.limitedItems() {
		entry := v1alpha1.Dependency{Name: item.at("name").requiredText(), Namespace: item.at("namespace").text()}
		item.at("readyExpr").noteUnsupported(Held,
			"a Sync does not read CEL, and waits only until the other has been healthy; "+
				"for more, give an object a rule's `after`")
		if entry.Name != "" {
			sync.Spec.DependsOn = append(sync.Spec.DependsOn, entry)
			target := idOf(Kustomization, cmp.Or(entry.Namespace, sync.Namespace), entry.Name)
			dependencies = append(dependencies, dependency{field: item, target: target})
		}
	}
	return dependencies
}
