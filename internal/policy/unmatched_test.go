package policy

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

func TestAWindowThatMatchesNothingIsNamed(t *testing.T) {
	input := policydata.Input{Objects: manifests(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: kafka}}")}
	p := mustLoad(t, sources(`for object in ["kafka", "kafak"] {
	windows: (object): {match: name: object, allow: {schedule: "0 1 * * *", duration: "1h", timeZone: "UTC"}}
}`, ""))
	if idle := p.Unmatched(input, p.Evaluate(input)); len(idle) != 1 || !strings.Contains(idle.Error(), `the window "kafak" matches nothing`) {
		t.Errorf("got %v", idle)
	}
}
