package release_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

func TestWhatAMadeUpValueMayUnlock(t *testing.T) {
	const (
		password    = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: '{{ randAlphaNum 12 }}'}}\n---\n"
		certificate = "{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: login}, stringData: {tls.key: '{{ randAlphaNum 12 }}'}}\n---\n"
		given       = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: given}}\n---\n"
		claim       = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: kept}}\n---\n"
		operated    = "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}}\n---\n"
		reader      = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {template: {spec: " +
			"{volumes: [{secret: {secretName: login}}, {persistentVolumeClaim: {claimName: existing}}]} } } }\n---\n"
	)
	set := func(template string) string {
		return "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: d}}], template: {" + template + "} } }\n---\n"
	}
	for name, test := range map[string]struct{ chart, beside, want string }{
		"the release's data":         {chart: password + claim + operated + set(""), want: "login:pg login:d-db-0 login:d-db-1 login:kept"},
		"a reader outside the chart": {chart: password, beside: reader + claim, want: "login:existing"},
		"no data":                    {chart: password},
		"a password from the values": {chart: given + claim},
		"a certificate":              {chart: certificate + claim},
		"a password in a pod's spec": {chart: claim + set("spec: {containers: [{name: c, env: [{name: PW, value: '{{ randAlphaNum 12 }}'}]}]} "), want: "db:d-db-0 db:d-db-1"},
		"an annotation that rolls":   {chart: set("metadata: {annotations: {roll: '{{ randAlphaNum 12 }}'} } ")},
	} {
		rendered, err := render.Render(fstest.MapFS{
			"app/Chart.yaml":       {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
			"app/templates/a.yaml": {Data: []byte(test.chart)},
			"beside.yaml":          {Data: []byte(test.beside)},
		}, ".")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		never := func(object.ID) bool { return false }
		adapted := release.Adapt(rendered.Objects, rendered.Output, release.Past{Exists: never, Finished: never, Object: func(object.ID) (none object.Object) { return none }})
		var result policydata.Result
		for _, o := range adapted.Objects {
			result.Decisions = append(result.Decisions, policydata.Decision{Object: o})
		}
		adapted.Amend(&result)
		var got []string
		for _, decision := range result.Decisions {
			for _, data := range decision.Unlocks {
				got = append(got, decision.Object.ID().Name+":"+data.Name)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
