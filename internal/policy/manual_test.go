package policy

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func manual(t *testing.T) (page string, examples []string) {
	t.Helper()
	var data []byte
	for _, name := range []string{"concepts/policy.md", "reference/rules.md", "reference/policy.md"} {
		text, err := os.ReadFile("../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		data = append(data, text...)
	}
	for _, block := range regexp.MustCompile("(?s)```cue\n(.*?)```").FindAllStringSubmatch(string(data), -1) {
		examples = append(examples, "-- policy.cue --\n"+block[1])
	}
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	return string(data), examples
}

func TestTheManualNamesEveryFieldAndBuiltInRule(t *testing.T) {
	page, _ := manual(t)
	p := mustLoad(t, Sources{})
	var names []string
	for _, r := range p.builtIn.rules {
		names = append(names, r.Name)
	}
	s := p.builtIn.rules[0].context.schema
	for _, allowed := range []*shape{s.policy, s.rule} {
		for name := range allowed.fields {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if !strings.Contains(page, "`"+name) {
			t.Errorf("the page does not mention %s", name)
		}
	}
}

func TestTheManualsFirstExampleDoesWhatItSays(t *testing.T) {
	_, examples := manual(t)
	const api = "{kind: Deployment, metadata: {name: api}, spec: {template: {spec: {containers: [{image: 'api:1'}]}}}}\n---\n"
	etcd := func(spec string) string { return "{kind: StatefulSet, metadata: {name: etcd}, spec: {" + spec + "}}" }

	result := scenario{repository: examples[0], objects: api + etcd("replicas: 3")}.run(t)
	wantLines(t, violationLines(result))
	decision := result.Decisions[0]
	if limit, _ := object.Int(decision.Object.Content, "spec", "revisionHistoryLimit"); limit != 3 || len(decision.After) != 1 || decision.After[0].Target.Name != "etcd" {
		t.Errorf("decided %s", asJSON(t, decision))
	}

	wantLines(t, scenario{repository: examples[0], objects: etcd("replicas: 3"), previous: etcd("")}.violations(t))
	wantLines(t, scenario{repository: examples[0], objects: web + "---\n" + etcd(""), previous: etcd("replicas: 3")}.violations(t),
		`deny policy.cue:7: spec.template.spec.containers[1].image: invalid value "proxy:latest"…`,
		"deny policy.cue:15: remove the member from the quorum first")
}
