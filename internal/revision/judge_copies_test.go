package revision

import (
	"fmt"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

func TestACopyOfASecretsValueIsFoundWhicheverOfTheTwoChanges(t *testing.T) {
	decision := func(kind, namespace, field, value string) policydata.Decision {
		return policydata.Decision{Object: object.Object{Content: map[string]any{
			"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": "db"},
			field: map[string]any{"url": value, "level": "info"},
		}}}
	}
	var finder copyFinder
	for _, step := range []struct{ password, url, want string }{
		{"Zq9-first-111", "x://Zq9-first-111@db", "[data.url]"},
		{"Zq9-first-111", "x://Zq9-other-222@db", "[]"},
		{"Zq9-other-222", "x://Zq9-other-222@db", "[data.url]"},
	} {
		got := finder.withCopies([]policydata.Decision{
			decision("ConfigMap", "far", "data", step.url), decision("Secret", "near", "stringData", step.password),
		})
		if fmt.Sprint(got[0].Copies) != step.want || got[1].Copies != nil {
			t.Errorf("%+v: got %v and %v", step, got[0].Copies, got[1].Copies)
		}
	}
}
