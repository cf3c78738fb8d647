package policy

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
	"go.yaml.in/yaml/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: front}}
spec:
  replicas: 2
  template: {spec: {containers: [{name: app, image: "app:1"}, {name: proxy, image: "proxy:latest"}]}}
`

// tree reads a txtar archive. Text before the first file is policy.cue, whose package clause shares its first line.
func tree(archive string) fstest.MapFS {
	parsed := txtar.Parse([]byte(archive))
	files := fstest.MapFS{}
	if text := string(parsed.Comment); strings.TrimSpace(text) != "" {
		files["policy.cue"] = &fstest.MapFile{Data: []byte("package policy, " + text)}
	}
	for _, file := range parsed.Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	return files
}

func sources(repository, platform string) Sources {
	s := Sources{Repository: tree(repository), Path: "."}
	if platform != "" {
		s.Platform = tree(platform)
	}
	return s
}

func mustLoad(t testing.TB, s Sources) *Policy {
	t.Helper()
	p, err := Load(s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func loadProblems(t *testing.T, s Sources) (lines []string) {
	t.Helper()
	_, err := Load(s)
	if err == nil {
		return nil
	}
	problems, typed := errors.AsType[object.Problems](err)
	if !typed {
		t.Fatalf("the error is a %T: %v", err, err)
	}
	for _, problem := range problems {
		lines = append(lines, problem.String())
	}
	return lines
}

// manifests reads YAML documents. The nth is at line n of objects.yaml.
func manifests(t testing.TB, text string) (objects []object.Object) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document map[string]any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		o := object.Object{Position: object.Position{File: "objects.yaml", Line: len(objects) + 1}}
		if err := kubejson.Unmarshal([]byte(asJSON(t, document)), &o.Content); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, o)
	}
}

func asJSON(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func byID(objects []object.Object) map[object.ID]object.Object {
	indexed := map[object.ID]object.Object{}
	for _, o := range objects {
		indexed[o.ID()] = o
	}
	return indexed
}

// scenario is a policy and its input. The objects default to web.
type scenario struct{ repository, platform, objects, previous, departed, now string }

// run also checks what holds for every evaluation: the input is unchanged, and a second one says the same.
func (s scenario) run(t *testing.T) policydata.Result {
	t.Helper()
	if s.objects == "" && s.departed == "" {
		s.objects = web
	}
	p := mustLoad(t, sources(s.repository, s.platform))
	input := policydata.Input{Objects: manifests(t, s.objects), Previous: byID(manifests(t, s.previous)), Departed: manifests(t, s.departed)}
	input.Now, _ = policydata.ParseTime(s.now)
	before := asJSON(t, input)
	result := p.Evaluate(input)
	if after := asJSON(t, input); after != before {
		t.Errorf("the input changed from %s to %s", before, after)
	}
	if first, second := asJSON(t, result), asJSON(t, p.Evaluate(input)); first != second {
		t.Errorf("evaluated to %s and then to %s", first, second)
	}
	return result
}

// violations are written as "deny policy.cue:3: message".
func (s scenario) violations(t *testing.T) []string {
	t.Helper()
	return violationLines(s.run(t))
}

func violationLines(result policydata.Result) (lines []string) {
	for _, v := range result.Violations {
		verb := "warn "
		if v.Denied {
			verb = "deny "
		}
		lines = append(lines, verb+v.Rule.Position.String()+": "+v.Message)
	}
	return lines
}

// wantLines compares line by line. In want, … stands for any text.
func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	same := len(got) == len(want)
	for i := 0; same && i < len(want); i++ {
		same = regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want[i]), "…", ".*") + "$").MatchString(got[i])
	}
	if !same {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// oneRule wraps the body of a rule, keeping its line numbers.
func oneRule(body string) string { return "rules: r: {" + body + "}" }
