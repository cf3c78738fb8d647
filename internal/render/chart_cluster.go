package render

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// stateAsker returns the function by which a chart learns the state of its release.
func (r *renderer) stateAsker(request helm.Request) func(name, input string) (renderdata.ReleaseState, error) {
	return func(name, input string) (renderdata.ReleaseState, error) {
		query := renderdata.ReleaseQuery{Namespace: cmp.Or(request.Namespace, "default"), Name: name, Input: input}
		query.StorageNamespace = query.Namespace
		if r.Release != nil {
			query.StorageNamespace = r.Release.StorageNamespace
			query.Input = object.Key{}.Digest(input, r.Release.Inline) // a changed post-renderer is an upgrade too
		}
		return r.Resolver.ReleaseState(query)
	}
}

// chartLookups holds what `lookup` has returned to one chart.
type chartLookups map[renderdata.Lookup]map[string]any

func (l chartLookups) asker(resolver Resolver) func(renderdata.Lookup) (map[string]any, error) {
	return func(query renderdata.Lookup) (found map[string]any, err error) {
		l[query], err = resolver.Lookup(query)
		return l[query], err
	}
}

// masked answers a probe. It gives the same objects, with a mask in the place of each value of a Secret.
func (l chartLookups) masked(query renderdata.Lookup) (map[string]any, error) {
	if l[query] == nil {
		return nil, nil
	}
	answer := runtime.DeepCopyJSON(l[query])
	for _, secret := range secretsIn(query, answer) {
		data := object.Map(secret, "data")
		for key := range data {
			data[key] = base64.StdEncoding.EncodeToString([]byte(maskText(decodedValue(secret, key))))
		}
		// This annotation holds the values once more.
		annotations := object.Map(secret, "metadata", "annotations")
		if text := object.String(annotations, object.LastAppliedAnnotation); text != "" {
			annotations[object.LastAppliedAnnotation] = maskText(text)
		}
	}
	return answer, nil
}

func (l chartLookups) secretValues() (values []string) {
	for query, answer := range l {
		for _, secret := range secretsIn(query, answer) {
			for _, key := range slices.Sorted(maps.Keys(object.Map(secret, "data"))) {
				values = append(values, decodedValue(secret, key))
			}
		}
	}
	return values
}

func secretsIn(query renderdata.Lookup, answer map[string]any) []any {
	switch {
	case query.APIVersion != "v1" || query.Kind != "Secret" || answer == nil:
		return nil
	case query.Name == "":
		return object.List(answer, "items")
	}
	return []any{answer}
}

func decodedValue(secret any, key string) string {
	decoded, _ := base64.StdEncoding.DecodeString(object.String(secret, "data", key)) // the API server has checked it
	return string(decoded)
}

// recordSecretLookups makes a probe follow, if a chart has read a Secret.
func (r *renderer) recordSecretLookups(lookups chartLookups) {
	if r.isRealPass() {
		r.recordSecretValues(lookups.secretValues())
	}
}

// recordSecretValues treats values that come from no file as decrypted ones: they are redacted, and a probe follows.
func (r *renderer) recordSecretValues(values []string) {
	const noFile = ""
	if len(values) == 0 {
		return
	}
	if r.decrypted == nil {
		r.decrypted = map[string]maskedFile{}
	}
	r.decrypted[noFile] = maskedFile{values: slices.Concat(r.decrypted[noFile].values, values)}
}
