package render_test

import (
	"encoding/base64"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/render/decrypt"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsops"
)

func TestASyncGivesItsChartANameAndValues(t *testing.T) {
	age := testsops.NewAge(t)
	files := tree{
		"app/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
		"app/values.yaml":      "{a: own, b: own, c: own, d: own}",
		"app/prod.yaml":        "{b: prod, c: prod, d: prod}",
		"app/broken.yaml":      "a: 1\nb: [",
		"shared/secret.yaml":   testsops.Encrypt(t, "secret.yaml", "c: hidden\nd: hidden\n", age),
		"app/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {{ toJson .Values }} }",
	}
	options := render.Options{Resolver: fakeResolver{t, decrypt.Keys{Files: age.Files()}}}
	options.Encrypted = renderdata.Decrypt
	options.Helm = &renderdata.Helm{ReleaseName: "web", ValuesFiles: []string{"prod.yaml", "../shared/secret.yaml"}, Values: `{"d":"inline"}`}
	for _, options.TargetNamespace = range []string{"", "team"} {
		wantTexts(t, renderWith(t, files, options), "name: web", "a: own", "b: prod", "c: hidden", "d: inline")
		result, err := options.Render(files.fs(), "app")
		if err != nil || len(result.Objects[0].SecretFields) != 1 || result.Objects[0].SecretFields[0].String() != "data.c" {
			t.Errorf("got %v and %+v; want data.c to be secret", err, result.Objects)
		}
	}

	options.Helm = &renderdata.Helm{ValuesFiles: []string{"app/prod.yaml", "../../out.yaml", "broken.yaml"}}
	wantTexts(t, renderWith(t, files, options), "app/app/prod.yaml: cannot be read", "relative to the chart's folder",
		"../../out.yaml is outside the repository", "app/broken.yaml:2")
	wantTexts(t, renderWith(t, tree{"app/a.yaml": configMap("a")}, options), "need a folder with a Chart.yaml")
}

func TestAnEncryptedFileTakesTheFormatOfItsKey(t *testing.T) {
	age := testsops.NewAge(t)
	options := render.Options{Resolver: fakeResolver{t, decrypt.Keys{Files: age.Files()}}}
	options.Encrypted = renderdata.Decrypt
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	const asJSON = "{\n\t\"a\": \"b\"\n}\n"
	for _, c := range []struct{ file, plain, key, want string }{
		{"s.yaml", "a: b\n", "c.json", asJSON},
		{"s.yaml", "a: b\n", ".dockerconfigjson", asJSON},
		{"s.yaml", "a: b\n", "c.env", "a=b\n"},
		{"s.env", "a=b\n", "c.yaml", "a: b\n"},
		{"s.json", asJSON, "c.yml", "a: b\n"},
		{"s.yaml", "data: pem\n", "tls.key", "pem"},
		{"s.yaml", "# note\ndata: pem\n", "tls.key", "pem"},
		{"s.env", "# note\na=b\n", "c.json", asJSON},
		{"s.yaml", "l:\n    - a\n    # note\n    - b\n", "c.json", "{\n\t\"l\": [\n\t\t\"a\",\n\t\t\"b\"\n\t]\n}\n"},
		{"s.yaml", "# note\ndb:\n    a: b\n", "c.ini", "[db]\na = b\n"},
		{"s.yaml", "a: b\n", "config", "a: b\n"},
		{"s.bin", `{"a":1}`, "c.yaml", `{"a":1}`},
	} {
		encrypted := testsops.Encrypt(t, c.file, c.plain, age)
		generated := tree{
			"app/" + c.file:          encrypted,
			"app/kustomization.yaml": "secretGenerator: [{name: s, files: [" + c.key + "=" + c.file + ", " + c.file + "]}]",
		}
		wantTexts(t, renderWith(t, generated, options), c.key+": "+encode(c.want)+"\n", c.file+": "+encode(c.plain)+"\n")
		written := tree{"app/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {" + c.key + ": " + encode(encrypted) + "}}"}
		wantTexts(t, renderWith(t, written, options), c.key+": "+encode(c.want)+"\n")
	}

	nested := tree{
		"app/s.yaml":             testsops.Encrypt(t, "s.yaml", "a:\n    b: hunter2\nflat: c\n", age),
		"app/kustomization.yaml": "secretGenerator: [{name: s, files: [c.env=s.yaml, c.ini=s.yaml]}]",
	}
	wantTexts(t, renderWith(t, nested, options), "app/kustomization.yaml:1", "cannot be written as dotenv", "cannot be written as ini", "!hunter2")
}
