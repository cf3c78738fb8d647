package related

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// randomWorkload returns a Deployment whose selector has nothing to do with its own pods.
func randomWorkload(random *rand.Rand, number int) object.Object {
	someLabels := func() map[string]any {
		chosen := map[string]any{}
		for range random.IntN(3) {
			chosen[fmt.Sprint("k", random.IntN(2))] = fmt.Sprint("v", random.IntN(2))
		}
		return chosen
	}
	expressions := [][]any{
		nil,
		{map[string]any{"key": "k0", "operator": "NotIn", "values": []any{"v0"}}},
		{map[string]any{"key": "k1", "operator": "Exists"}},
	}
	return object.Object{Content: map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": map[string]any{"name": fmt.Sprint("n", number/2), "namespace": fmt.Sprint("s", number%2)},
		"spec": map[string]any{
			"hosts":    []any{fmt.Sprint(random.IntN(9)), fmt.Sprint(random.IntN(9))},
			"selector": map[string]any{"matchLabels": someLabels(), "matchExpressions": expressions[random.IntN(3)]},
			"template": map[string]any{"metadata": map[string]any{"labels": someLabels()}, "spec": map[string]any{"uses": fmt.Sprint("n", random.IntN(9))}},
		},
	}}
}

func TestTheIndexFindsWhatComparingEveryPairDoes(t *testing.T) {
	selects := func(a, b object.Object) bool {
		var written metav1.LabelSelector
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Map(a.Content, "spec", "selector"), &written); err != nil {
			t.Fatal(err)
		}
		selector, _ := metav1.LabelSelectorAsSelector(&written)
		podLabels := object.StringMap(b.Content, "spec", "template", "metadata", "labels")
		return a.ID().Namespace == b.ID().Namespace && selector.Matches(labels.Set(podLabels))
	}
	shareHost := func(a, b object.Object) bool {
		return slices.ContainsFunc(object.List(a.Content, "spec", "hosts"), func(host any) bool {
			return slices.Contains(object.List(b.Content, "spec", "hosts"), host)
		})
	}
	names := func(a, b object.Object) bool {
		return a.ID().Namespace == b.ID().Namespace && object.String(a.Content, "spec", "template", "spec", "uses") == b.ID().Name
	}
	selector, hosts := object.Path{{Key: "spec"}, {Key: "selector"}}, object.Path{{Key: "spec"}, {Key: "hosts"}}
	cases := []struct {
		query     Query
		isRelated func(own, other object.Object) bool
	}{
		{Query{}, func(_, _ object.Object) bool { return true }},
		{Query{Same: []object.Path{hosts}}, shareHost},
		{Query{SelectedBy: selector}, selects},
		{Query{Selecting: selector}, func(a, b object.Object) bool { return selects(b, a) }},
		{Query{NamedBy: []object.Path{{{Key: "pod"}, {Key: "spec"}, {Key: "uses"}}}}, names},
		{
			Query{Same: []object.Path{hosts}, Selecting: selector, SelectedBy: selector},
			func(a, b object.Object) bool { return shareHost(a, b) && selects(a, b) && selects(b, a) },
		},
	}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var objects []object.Object
		for _, number := range random.Perm(20) {
			objects = append(objects, randomWorkload(random, number))
		}
		for i, c := range cases {
			c.query.Limit = int(seed % 3)
			index := NewIndex(c.query, objects)
			for _, own := range objects {
				var want []object.ID
				for _, other := range objects {
					if other.ID() != own.ID() && c.isRelated(own, other) {
						want = append(want, other.ID())
					}
				}
				slices.SortFunc(want, object.ID.Compare)
				if c.query.Limit > 0 {
					want = want[:min(len(want), c.query.Limit)]
				}
				if got := object.IDs(index.Find(own)); !slices.Equal(got, want) {
					t.Fatalf("seed %d, case %d, %s: got %v, want %v", seed, i, own.ID(), got, want)
				}
			}
		}
	}
}
