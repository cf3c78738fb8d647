package fields

import (
	"slices"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func TestAnIgnoredFieldInAnAtomicListKeepsItsLiveValueWhateverFieldsFollow(t *testing.T) {
	route := func(weight int64) map[string]any {
		return map[string]any{
			"apiVersion": "example.com/v1", "kind": "Route", "metadata": map[string]any{"name": "a"},
			"spec": map[string]any{"routes": []any{map[string]any{"weight": weight}}, "zone": "b"},
		}
	}
	live := route(90)
	owned := map[string]any{"f:spec": map[string]any{"f:routes": map[string]any{}, "f:zone": map[string]any{}}}
	object.Set(live, []any{map[string]any{"manager": Manager, "operation": "Apply", "fieldsV1": owned}}, "metadata", "managedFields")
	weight, err := object.ParsePath("spec.routes[*].weight")
	if err != nil {
		t.Fatal(err)
	}
	update, err := PlanUpdate(object.Object{Content: route(50)}, live, Occasion{Ignore: []object.Path{weight}})
	if got := weight.Values(update.Manifest); err != nil || !slices.Equal(got, []any{int64(90)}) {
		t.Errorf("the write has the weights %v, with the error %v; want the live 90", got, err)
	}
}
