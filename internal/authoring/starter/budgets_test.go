package starter_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/authoring/starter"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

func TestAGroupWhosePodsNoBudgetSelectsIsPointedOut(t *testing.T) {
	budget := func(namespace, spec string) string {
		return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b, namespace: " + namespace + "}, spec: {" + spec + "}}"
	}
	known, plain := workload("StatefulSet", "db", 3, etcd), workload("StatefulSet", "db", 3, app)
	operated := `{apiVersion: opensearch.opster.io/v1, kind: OpenSearchCluster, metadata: {name: logs}}`
	for name, c := range map[string]struct {
		objects []string
		lacks   bool
	}{
		"none":              {[]string{known}, true},
		"none, no preset":   {[]string{plain}, true},
		"none, an operator": {[]string{operated}, true},
		"by labels":         {[]string{known, budget("default", "selector: {matchLabels: {app: db}}")}, false},
		"by an expression":  {[]string{plain, budget("default", "selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}")}, false},
		"an empty selector": {[]string{known, budget("default", "selector: {}")}, false},
		"no selector":       {[]string{known, budget("default", "")}, true},
		"of other pods":     {[]string{known, budget("default", "selector: {matchLabels: {app: web}}")}, true},
		"of another place":  {[]string{known, budget("other", "selector: {matchLabels: {app: db}}")}, true},
		"of an operator's":  {[]string{operated, budget("default", "selector: {matchLabels: {opster.io/opensearch-cluster: logs, pool: a}}")}, false},
	} {
		written, err := starter.Write(t.Context(), policy.Sources{Repository: repository(c.objects...), Path: "apps"}, revision.Read)
		if err != nil {
			t.Fatal(err)
		}
		text := strings.ReplaceAll(string(written.Text), "\n//", "")
		if written.Findings[0].LacksBudget != c.lacks || strings.Contains(text, "drain") != c.lacks || !strings.Contains(text, "policy check") {
			t.Errorf("%s: found %+v, and wrote\n%s", name, written.Findings, written.Text)
		}
	}
}
