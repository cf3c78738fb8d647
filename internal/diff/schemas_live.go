package diff

import (
	"context"
	"io/fs"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/schema"
)

// unaccepted returns the head's objects that the server has accepted neither earlier nor in a dry run.
func (d *dryRunner) unaccepted(head policydata.Result, dryRuns map[object.ID]review.DryRun) []object.Object {
	var objects []object.Object
	for _, decision := range head.Decisions {
		o := decision.Object
		isAccepted := decision.IsKept || d.isApplied(decision) || dryRuns[o.ID()].After != nil
		if !isAccepted && !isNeverWritten(o.Content, d.live[o.ID()].Content) {
			objects = append(objects, o)
		}
	}
	return objects
}

// checkLiveSchemas checks objects against the cluster's schemas, and the CRDs that the head is about to apply.
// given supplies the CRDs that neither has.
func (p *syncPair) checkLiveSchemas(
	ctx context.Context, client *kube.Client, objects []object.Object, given schema.Definitions, files fs.FS,
) error {
	if len(objects) == 0 {
		return nil
	}
	checker, err := readClusterSchemas(ctx, client, objects, schema.DefinitionsIn(p.head.resolved.Objects))
	if err != nil {
		return err
	}
	checker.Definitions = checker.Definitions.Or(given)

	// What the sync has applied is no excuse for a fault, since the server would refuse it now.
	head := schemaSide{objects: objects, checker: checker}
	p.NoSchema = object.CountKinds(p.addSchemaFaults(schemaSide{}, head, files))
	return nil
}

// readClusterSchemas reads what the objects need, beside the rendered CRDs.
// A CRD is better than the OpenAPI made from it, but not everyone may read it.
func readClusterSchemas(
	ctx context.Context, client *kube.Client, objects []object.Object, rendered schema.Definitions,
) (schema.Checker, error) {
	served, err := client.Version(ctx)
	if err != nil {
		return schema.Checker{}, err
	}
	checker := schema.Checker{Definitions: rendered, Served: schema.Served{}}
	checker.Version, _ = schema.ParseVersion(served) // a version that cannot be read counts as the newest

	isAsked := map[runtimeschema.GroupKind]bool{}
	for _, o := range objects {
		kind := o.ID().GroupKind()
		if isAsked[kind] || checker.Definitions[kind] != nil || schema.IsBuiltIn(kind) {
			continue
		}
		isAsked[kind] = true
		crd, err := client.Definition(ctx, kind)
		if err != nil {
			return schema.Checker{}, err
		}
		checker.Definitions = checker.Definitions.Or(schema.DefinitionsIn([]object.Object{{Content: crd}}))
	}

	isRead := map[runtimeschema.GroupVersion]bool{}
	for _, o := range objects {
		kind := o.GroupVersionKind()
		if isRead[kind.GroupVersion()] || checker.Definitions[kind.GroupKind()] != nil {
			continue
		}
		isRead[kind.GroupVersion()] = true
		document, err := client.OpenAPI(ctx, kind.GroupVersion())
		if err == nil && document != nil {
			err = checker.Served.Add(document)
		}
		if err != nil {
			return schema.Checker{}, err
		}
	}
	return checker, nil
}
