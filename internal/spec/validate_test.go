package spec

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestAFileCannotHaveAValueThatTheServerWouldRefuse(t *testing.T) {
	for text, want := range map[string]string{
		"{approval: Manual, git: {ref: {branch: main}}, interval: 1m, helm: {values: {a: 1}}, prune: null}": "",
		"{approval: manual}":                        "spec.approval should be one of [Automatic Manual]",
		"{deletionPolicy: delete}":                  "spec.deletionPolicy",
		"{notify: [{events: [failed]}]}":            "spec.notify[0].events[0]",
		"{dependsOn: [{name: a, healthyFor: -1h}]}": "spec.dependsOn[0].healthyFor",
	} {
		var written map[string]any
		if err := yaml.Unmarshal([]byte(text), &written); err != nil {
			t.Fatal(err)
		}
		if err := CheckValues(written); (err == nil) != (want == "") || (err != nil && !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
