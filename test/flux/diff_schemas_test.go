package flux_test

import (
	"strings"
	"testing"
)

const gaugeCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gauges.meters.example.com}
spec:
  group: meters.example.com
  names: {kind: Gauge, plural: gauges}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
`

func TestDiffFindsACRDInTheChartOfAnUnchangedRelease(t *testing.T) {
	l := newLab(t)
	l.publish("operator", "1.0.0", gaugeCRD)
	l.publish("broken", "1.0.0", `{{ fail "it does not render" }}`)
	gauge := func(spec string) files {
		return files{"web/gauge.yaml": "apiVersion: meters.example.com/v1\nkind: Gauge\nmetadata: {name: g}\nspec: " + spec}
	}
	// The release is found whether or not it is named after the API group.
	for _, release := range []string{"meters", "other"} {
		base := files{
			"cluster/all.yaml": stream(kustomization("web", "./web"), kustomization("infra", "./infra")),
			"infra/all.yaml": stream(
				l.source("absent", "1.0.0"), helmRelease("absent", "absent"),
				l.source("broken", "1.0.0"), helmRelease("broken", "broken"),
				l.source("operator", "1.0.0"), helmRelease(release, "operator"),
			),
		}
		l.Commit(base.With(gauge("{size: 1}")))
		l.Commit(base.With(gauge("{sise: 2}")))
		text := l.review(2)
		l.wantText(text, `web/gauge.yaml:4: Gauge.meters.example.com/default/g: spec.sise: unknown field; did you mean "size"?`)
		if strings.Contains(text, "absent") || strings.Contains(text, "broken") {
			t.Errorf("the search for the CRD has left a trace in the report:\n%s", text)
		}
	}
}
