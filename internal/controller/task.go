package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// errSecretNotRead says that the watch of a Secret is not current. The Syncs that use it are enqueued once it is.
var errSecretNotRead = errors.New("a Secret has not been read yet")

// task is all that a loop is started with. When any of it changes, the loop is started again.
type task struct {
	uid        types.UID
	generation int64
	job        job

	options spec.Options
	// inherited says that the source comes from an ancestor.
	inherited bool
	// shardLabels is set only if the Sync expands something.
	shardLabels map[string]string
}

// withoutSource returns the task of a loop that goes on repairing drift while its source is unusable.
func (t task) withoutSource() task {
	t.options.SourceConfig, t.options.Git = nil, nil
	if t.inherited {
		t.options.URL = "" // the Sync may have no right to the ancestor's URL
	}
	return t
}

func (t task) equalIgnoringSource(other task) bool {
	t.options.SourceConfig = other.options.SourceConfig
	t.options.URL, t.options.Git = other.options.URL, other.options.Git
	t.inherited = other.inherited
	return reflect.DeepEqual(t, other)
}

// job says what a loop does with the Sync's objects.
type job int

const (
	jobEnforce job = iota // apply the source's revisions
	jobOrphan             // the Sync is deleted, and its objects stay
	jobPrune              // the Sync is deleted, and its objects go with it
)

func jobOf(sync *v1alpha1.Sync) job {
	switch {
	case sync.DeletionTimestamp == nil:
		return jobEnforce
	case sync.Spec.DeletionPolicy == v1alpha1.Delete && !sync.Spec.Suspend:
		return jobPrune
	}
	return jobOrphan
}

// resolveTask returns a Sync's task, and its lineage up to the ancestor that has the source.
// Its errors are meant for the Sync's owner, except errSecretNotRead.
// With a spec.SourceError, the rest of the task is valid.
func (r *reconciler) resolveTask(
	sync *v1alpha1.Sync, secrets *kube.NamedReader,
) (t task, lineage []*v1alpha1.Sync, err error) {
	var used []kube.Named
	lacksSecret := false
	defer func() { secrets.KeepOnly(used...) }()
	readSecret := func(namespace, name string) (map[string][]byte, error) {
		named := kube.Named{Client: r.home, Resource: kube.Secrets, Namespace: namespace, Name: name}
		used = append(used, named)
		content, current := secrets.Get(named)
		if !current {
			lacksSecret = true
			return nil, errSecretNotRead
		}
		if content == nil {
			return nil, fmt.Errorf("the Secret %s/%s does not exist", namespace, name)
		}
		return inputs.DataOf(content), nil
	}

	t = task{uid: sync.UID, generation: sync.Generation, job: jobOf(sync), shardLabels: r.shardLabelsOf(sync)}
	if err := r.checkForeignSecrets(sync); err != nil && t.job == jobEnforce {
		return t, nil, err
	} else if err != nil {
		sync = sync.DeepCopy()
		sync.Spec.ExpandedFrom = nil // it can still be deleted, with its own namespace's Secrets
	}
	if t.job == jobEnforce {
		t.options, lineage, err = r.resolveToEnforce(sync, readSecret)
		t.inherited = len(lineage) > 1
	} else {
		t.options, err = resolveToDelete(sync, t.job, readSecret)
	}
	if lacksSecret {
		return task{}, nil, errSecretNotRead
	}
	if t.options.Cluster == "" {
		t.options.Protected = append(t.options.Protected, r.Namespace)
		if t.options.ServiceAccount == "" && sync.Namespace != r.Namespace {
			t.options.ServiceAccount = "default"
		}
	}
	return t, lineage, err
}

func (r *reconciler) resolveToEnforce(
	sync *v1alpha1.Sync, readSecret spec.SecretReader,
) (spec.Options, []*v1alpha1.Sync, error) {
	caller := spec.Caller{ReadSecret: readSecret, Notifies: true, NotifyAncestor: syncLookup(r.cachedSync).notifyAncestor(sync)}
	caller.InheritedRollback = syncLookup(r.cachedSync).inheritedRollback(sync)
	lineage, lineageErr := syncLookup(r.cachedSync).lineage(sync)
	if lineageErr == nil {
		lineageErr = r.checkForeignSecrets(lineage[len(lineage)-1])
	}
	if lineageErr == nil {
		caller.Ancestor = lineage[len(lineage)-1]
	}
	options, err := spec.Resolve(sync, caller)
	switch {
	case err != nil:
		return options, lineage, err
	case lineageErr != nil:
		return options, nil, asSourceError(lineageErr)
	}
	return options, lineage, asSourceError(r.checkSubmodules(sync, caller.Ancestor))
}

func resolveToDelete(sync *v1alpha1.Sync, job job, readSecret spec.SecretReader) (spec.Options, error) {
	sync = sync.WithoutSource()
	caller := spec.Caller{ReadSecret: readSecret}
	options, err := spec.Resolve(sync, caller)
	if err == nil || job != jobOrphan || errors.Is(err, errSecretNotRead) {
		return options, err
	}
	sync.Spec.KubeConfig = nil // without its cluster a Sync can still be orphaned
	return spec.Resolve(sync, caller)
}

// shardLabelsOf returns the labels that keep a Sync's expanded children in its shard.
func (o Options) shardLabelsOf(sync *v1alpha1.Sync) map[string]string {
	requirements, _ := o.Shard.Requirements()
	if len(sync.Spec.Expand) == 0 || len(requirements) == 0 {
		return nil
	}
	chosen := map[string]string{}
	for _, requirement := range requirements {
		if value, isSet := sync.Labels[requirement.Key()]; isSet {
			chosen[requirement.Key()] = value
		}
	}
	return chosen
}

// checkForeignSecrets refuses a tenant's Sync whose expandedFrom would have the controller read another namespace's
// Secrets for it. Its variables need no check, since it reads those with its own rights.
func (o Options) checkForeignSecrets(sync *v1alpha1.Sync) error {
	spec := sync.Spec
	namesKeys := spec.KubeConfig != nil || len(spec.ChartRepositories) > 0 || (spec.Decryption != nil && spec.Decryption.SecretRef != nil)
	gitNamesSecret := spec.Git != nil && (spec.Git.SecretRef != nil || spec.Git.Verify != nil)
	sourceNamesSecret := gitNamesSecret || (spec.OCI != nil && spec.OCI.SecretRef != nil)
	var foreign string
	switch {
	case sync.Namespace == o.Namespace:
		return nil
	case namesKeys && sync.ReferenceNamespace() != sync.Namespace:
		foreign = sync.ReferenceNamespace()
	case sourceNamesSecret && sync.SourceNamespace() != sync.Namespace:
		foreign = sync.SourceNamespace()
	default:
		return nil
	}
	return fmt.Errorf("it would read a Secret of the namespace %s, which only a Sync in %s may; "+
		"move the Secret, with the source that names it, to %s", foreign, o.Namespace, sync.Namespace)
}

// allowsRemotes reports whether a namespace's repositories may have the controller fetch the URLs that they name.
func (o Options) allowsRemotes(namespace string) bool {
	return o.AllowTenantRemotes || namespace == o.Namespace
}

// checkSubmodules refuses git submodules in a tenant's Sync. root is the Sync whose source is used.
func (o Options) checkSubmodules(sync, root *v1alpha1.Sync) error {
	isAllowed := o.allowsRemotes(sync.Namespace) && o.allowsRemotes(root.Namespace)
	if isAllowed || root.Spec.Git == nil || !root.Spec.Git.RecurseSubmodules {
		return nil
	}
	field := "spec.git.recurseSubmodules"
	if root != sync {
		field += ", inherited from " + ownerOf(root).String() + ","
	}
	return fmt.Errorf(
		"%s is not allowed outside the namespace %s, unless the controller runs with --allow-tenant-remotes",
		field, o.Namespace)
}

// checkInheritance protects the repository and credentials of another namespace. Anyone can put a parent's
// labels on a Sync, so each Sync in the lineage must be one that its parent renders, with the same path.
func (r *reconciler) checkInheritance(ctx context.Context, lineage []*v1alpha1.Sync) error {
	if len(lineage) == 0 || lineage[0].Namespace == lineage[len(lineage)-1].Namespace {
		return nil
	}
	for i, child := range lineage[:len(lineage)-1] {
		parent := lineage[i+1]
		isRendered, err := r.rendersChild(ctx, parent, child)
		if err != nil {
			return err
		}
		if !isRendered {
			return fmt.Errorf("the source of %s cannot be inherited: "+
				"it does not render the Sync %s with this path, components, values files and sources",
				ownerOf(parent), ownerOf(child))
		}
	}
	return nil
}

// rendersChild reports whether the parent's record has the child, in its current or its previous manifest.
func (r *reconciler) rendersChild(ctx context.Context, parent, child *v1alpha1.Sync) (bool, error) {
	state, entry, err := r.findRendered(ctx, parent, ownerOf(child).SyncID())
	if err != nil && !errors.Is(err, record.ErrNoSync) {
		return false, err
	}
	if entry == nil || state.Cluster != "" {
		return false, nil
	}
	// The parent's record has only digests of the fields that are secret.
	entry = entry.Unsealed(state.Key, map[string]any{"path": child.Spec.Path})
	for _, name := range slices.Concat(child.Spec.Components, child.Spec.ValuesFiles()) {
		entry = entry.Unsealed(state.Key, map[string]any{"name": name})
	}
	return grantsSource(&entry.Decision.Object, child) || grantsSource(entry.Previous, child), nil
}

// grantsSource reports whether a Sync's manifest inherits the source, and names the same files in it as the live child.
func grantsSource(manifest *object.Object, child *v1alpha1.Sync) bool {
	if manifest == nil {
		return false
	}
	written := object.Map(manifest.Content, "spec")
	if written["git"] != nil || written["oci"] != nil {
		return false
	}
	var application *v1alpha1.ApplicationSpec
	text, _ := json.Marshal(written["application"]) // it holds only JSON's values
	if json.Unmarshal(text, &application) != nil || !equality.Semantic.DeepEqual(application, child.Spec.Application) {
		return false
	}
	return v1alpha1.CleanPath(object.String(written, "path")) == v1alpha1.CleanPath(child.Spec.Path) &&
		slices.Equal(object.Strings(written, "components"), child.Spec.Components) &&
		slices.Equal(object.Strings(written, "helm", "valuesFiles"), child.Spec.ValuesFiles())
}
