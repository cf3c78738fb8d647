package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// updater writes one action's manifest over its live object, and removes what makes the server refuse that.
type updater struct {
	Writer
	objects  dynamic.ResourceInterface
	action   plan.Action
	occasion fields.Occasion
	// version is the object's resource version, as the action saw it or as our own requests have left it.
	version string
}

func (w Writer) newUpdater(ctx context.Context, action plan.Action) (*updater, error) {
	objects, err := w.Client.Objects(action.Write.Manifest.GroupVersionKind(), action.ID.Namespace)
	if err != nil {
		return nil, err
	}
	u := &updater{Writer: w, objects: objects, action: action, version: action.Live.ResourceVersion}
	u.occasion = fields.Occasion{Ignore: action.Write.Ignore, Retain: action.Write.Retain, IsServed: u.isServed}
	if action.Verb == plan.Adopt {
		u.occasion.Reason = fields.Adoption
	} else if action.Write.Drift != "" {
		u.occasion.Reason = fields.Repair
	}
	if previous := action.Write.Previous; previous != nil {
		u.occasion.Previous = previous.AsStored()
		u.occasion.IsEdited = action.Write.IsEdited
	}
	return u, u.learnOwners(ctx)
}

func (u *updater) isServed(apiVersion string) bool {
	version, _ := schema.ParseGroupVersion(apiVersion) // an invalid one has the empty version, which is not served
	served := u.Client.Catalog().Versions(u.action.ID.GroupKind())
	return version.Group == u.action.ID.Group && slices.Contains(served, version.Version)
}

func (u *updater) plan() (fields.Update, error) {
	return fields.PlanUpdate(prepare(u.action, u.Owner), u.action.Live.Content, u.occasion)
}

// Update writes over action.Live, and returns the result.
// If the server refuses that because of fields that git does not name, it removes those fields.
// It removes the fewest that it can, and warns of each. It removes none if git's content is itself invalid, and never a
// field that a rule ignores.
func (w Writer) Update(ctx context.Context, action plan.Action) (map[string]any, error) {
	u, err := w.newUpdater(ctx, action)
	if err != nil {
		return nil, err
	}
	live, err := u.write(ctx)
	if u.isConversionFailure(err) {
		u.occasion.CannotConvert = true
		live, err = u.write(ctx)
	}
	if !u.mayBeConflict(err) {
		return live, err
	}
	return u.overcome(ctx, err)
}

// overcome writes the manifest after all, if dry runs show how. Otherwise it returns the refusal.
func (u *updater) overcome(ctx context.Context, refusal error) (live map[string]any, err error) {
	predicted, err := u.predict(ctx)
	if err != nil {
		return nil, refusal
	}
	err = refusal
	if len(predicted.conflicts) > 0 {
		u.occasion.Conflicts = predicted.conflicts
		live, err = u.write(ctx)
	}
	// In a custom resource, an apply that removes the last field of a map leaves a null there, and is refused for it.
	if hasMistypedField(err) {
		live, err = u.replaceAndOwn(ctx, predicted.content)
	}
	if err == nil {
		warnOfConflicts(ctx, predicted.conflicts)
	}
	return live, err
}

// replaceAndOwn writes the content by a patch. An apply that changes nothing then makes its fields ours.
func (u *updater) replaceAndOwn(ctx context.Context, content map[string]any) (map[string]any, error) {
	replaced, err := u.replace(ctx, content)
	if err != nil || u.DryRun {
		return replaced, err
	}
	u.action.Live = plan.NewLive(replaced)
	u.version = u.action.Live.ResourceVersion
	u.occasion.Conflicts = nil
	return u.write(ctx)
}

func warnOfConflicts(ctx context.Context, conflicts []fields.Foreign) {
	for _, conflict := range conflicts {
		kube.Warn(ctx, conflict.String()+" is removed, since git does not name it and the server refuses git's content beside it")
	}
}

// write hands over the fields that must change owner, and then applies the manifest.
func (u *updater) write(ctx context.Context) (map[string]any, error) {
	before := u.action.Live
	update, err := u.plan()
	if err != nil {
		return nil, err
	}
	if u.DryRun && update.Managers != nil {
		// The result would depend on the handover of fields between managers, which a dry run cannot include.
		return before.Content, nil
	}
	if update.Managers != nil {
		handedOver, err := u.setManagers(ctx, update.Managers)
		if err != nil {
			return nil, err
		}
		if u.mayFailToConvert() && !fields.HasManagers(handedOver, update.Managers) {
			return nil, errManagersDiscarded
		}
	}
	object.Set(update.Manifest, string(before.UID), "metadata", "uid")
	// The plan found that this write takes no pod down, but only for the version that it saw. So require that version.
	if update.CopiesLive || u.action.Verb == plan.Adopt || !u.action.Write.Form.IsZero() {
		object.Set(update.Manifest, u.version, "metadata", "resourceVersion")
	}
	live, err := u.apply(ctx, u.objects, update.Manifest, u.action.Write.Manifest.FromChart)
	if err != nil && update.Managers != nil && update.FormerManagers != nil {
		// Restore the managers. If the write did succeed after all, the version check makes this do nothing.
		// If the restore fails, only the ownership of fields differs.
		_, _ = u.setManagers(ctx, update.FormerManagers)
	}
	return live, err
}

// setManagers replaces the object's managedFields.
func (u *updater) setManagers(ctx context.Context, managers []any) (map[string]any, error) {
	patch := map[string]any{"metadata": map[string]any{"managedFields": managers, "resourceVersion": u.version}}
	live, err := u.patch(ctx, u.objects, u.action.ID.Name, types.MergePatchType, patch)
	if err == nil {
		u.version = object.String(live, "metadata", "resourceVersion")
	}
	return live, err
}

// learnOwners gives managedFields to an object that has lost them, so that what git has dropped can be told from the
// rest. An apply that sets nothing new makes the server list every field.
func (u *updater) learnOwners(ctx context.Context) error {
	live := u.action.Live.Content
	if !u.occasion.IsEdited || object.List(live, "metadata", "managedFields") != nil {
		return nil
	}
	manifest := map[string]any{
		"apiVersion": live["apiVersion"],
		"kind":       live["kind"],
		"metadata":   map[string]any{"name": u.action.ID.Name, "resourceVersion": u.version},
	}
	setOwnerLabels(manifest, u.Owner)
	tracked, err := u.patch(ctx, u.objects, u.action.ID.Name, types.ApplyPatchType, manifest)
	if err != nil {
		return err
	}
	u.action.Live = plan.NewLive(tracked)
	u.version = u.action.Live.ResourceVersion
	return nil
}
