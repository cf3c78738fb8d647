package release_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// history takes one chart through its commits.
type history struct {
	t        *testing.T
	objects  map[object.ID]object.Object
	releases map[string]release.HookRecord
	failed   map[object.ID]bool
}

// commit returns the objects by kind, and the warnings.
func (h *history) commit(template string) (byKind map[string]map[string]any, warnings string) {
	h.t.Helper()
	rendered, err := render.Render(fstest.MapFS{
		"Chart.yaml":       {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		"templates/a.yaml": {Data: []byte("{{ $pw := randAlphaNum 12 }}\n" + template)},
	}, ".")
	if err != nil {
		h.t.Fatal(err)
	}
	exists := func(id object.ID) bool { return h.objects[id].Content != nil }
	adapted := release.Adapt(rendered.Objects, rendered.Output, release.Past{
		Key: object.Key("key"), Releases: h.releases, Exists: exists, Finished: exists,
		Object: func(id object.ID) object.Object { return h.objects[id] }, Failed: func(id object.ID) bool { return h.failed[id] },
	})
	var result policydata.Result
	h.objects, h.releases, byKind = map[object.ID]object.Object{}, adapted.Releases, map[string]map[string]any{}
	for _, o := range adapted.Objects {
		h.objects[o.ID()], byKind[o.ID().Kind], result.Decisions = o, o.Content, append(result.Decisions, policydata.Decision{Object: o})
	}
	adapted.Amend(&result)
	return byKind, result.Warnings.Error()
}

const (
	login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: {{ b64enc $pw }} }}\n---\n"
	task  = "{apiVersion: batch/v1, kind: Job, metadata: {name: task, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}, env: [{name: PW, value: '{{ $pw }}'}]}\n---\n"
)

func thing(spec string) string {
	return "{apiVersion: v1, kind: Thing, metadata: {name: a}, spec: " + spec + " }\n"
}

func TestOneDrawStaysOneValueInFieldsObjectsAndHooksThatComeLater(t *testing.T) {
	h := history{t: t}
	first, _ := h.commit(login + task)
	password, _ := base64.StdEncoding.DecodeString(object.String(first["Secret"], "data", "password"))
	next, warnings := h.commit(login + task + thing(`{url: "pg://u:{{ $pw }}@db", packed: {{ printf "u:%s" $pw | b64enc }} }`))
	got := fmt.Sprint(next["Secret"]["data"], next["Job"]["env"], next["Thing"]["spec"], warnings)
	want := fmt.Sprintf("%v [map[name:PW value:%[2]s]] map[packed:%s url:pg://u:%[2]s@db]", first["Secret"]["data"], password, base64.StdEncoding.EncodeToString(append([]byte("u:"), password...)))
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTheTextAroundADrawFollowsGitOrAWarningSaysThatItCannot(t *testing.T) {
	for _, c := range []struct{ before, after, want, warning string }{
		{`[--version=1, "--token={{ $pw }}"]`, `[--version=2, --new, "--token={{ $pw }}"]`, "[--version=2 --new --token=PW]", ""},
		{`[one, "{{ $pw }}"]`, `[two, "{{ $pw }}"]`, "[two PW]", ""},
		{`"host=old\nkey={{ $pw }}\n"`, `"host=new\nkey={{ $pw }}\nmore"`, "host=new\nkey=PW\nmore", ""},
		{`"old:{{ $pw }}"`, `"new:{{ $pw }}"`, "old:PW", "does not follow git in spec"},
		{`"{{ $pw }}{{ uuidv4 }}"`, `"{{ $pw }}{{ uuidv4 }}"`, "", ""},
		{`"{{ sha256sum $pw }}"`, `"{{ sha256sum $pw }}"`, "", ""},
	} {
		h := history{t: t}
		first, _ := h.commit(thing(c.before))
		want := fmt.Sprint(first["Thing"]["spec"])
		if c.want != "" {
			drawn := strings.TrimRight(want, "]\n")
			want = strings.Replace(c.want, "PW", drawn[len(drawn)-12:], 1)
		}
		next, warnings := h.commit(thing(c.after))
		got := fmt.Sprint(next["Thing"]["spec"])
		unexpectedWarning := c.warning == "" && warnings != ""
		if got != want || !strings.Contains(warnings, c.warning) || unexpectedWarning {
			t.Errorf("%s: got %q, want %q; it warned %q", c.after, got, want, warnings)
		}
	}
}

func TestAHookRunsAgainForAChangeBesideADrawAndAfterItHasFailed(t *testing.T) {
	h := history{t: t, failed: map[object.ID]bool{}}
	run := func(host string) object.ID {
		objects, _ := h.commit(login + task + thing(`"`+host+`:{{ $pw }}"`))
		return object.Object{Content: objects["Job"]}.ID()
	}
	install, same, upgrade := run("old"), run("old"), run("new")
	h.failed[upgrade] = true
	if retry, objects := run("new"), run("new"); same != install || upgrade == install || retry == upgrade || objects != retry {
		t.Errorf("the runs were %v", []object.ID{install, same, upgrade, retry, objects})
	}
}
