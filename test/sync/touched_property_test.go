package sync_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var editSeed = flag.Uint64("edit-seed", 1, "chooses the commits and edits of the property test")

// slot is a place in an object that holds one of several values, or none. No two of them can be merged.
type slot struct {
	path   string
	values []string
}

var labelSlots = []slot{{"metadata.labels.tier", []string{"a", "b"}}, {"metadata.annotations.note", []string{"a", "b"}}}

func podSlots(spec string) []slot {
	main := spec + ".containers[name=main]"
	return []slot{
		{main + ".env[name=A]", []string{"{name: A, value: a}", "{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}", "{name: A, valueFrom: {secretKeyRef: {name: s, key: a}}}"}},
		{main + ".env[name=B]", []string{"{name: B, value: b}", "{name: B, valueFrom: {configMapKeyRef: {name: c, key: b}}}"}},
		{main + ".livenessProbe", []string{"{exec: {command: [ok]}}", "{httpGet: {port: 80}}", "{tcpSocket: {port: 80}}"}},
		{main + ".args", []string{"[a]", "[b, c]"}},
		{spec + ".volumes[name=v]", []string{"{name: v, emptyDir: {medium: Memory}}", "{name: v, configMap: {name: c}}", "{name: v, hostPath: {path: /v}}"}},
		{spec + ".containers[name=side]", []string{`{name: side, image: "side:1"}`, `{name: side, image: "side:2"}`}},
		{spec + ".securityContext.seccompProfile", []string{"{type: RuntimeDefault}", "{type: Localhost, localhostProfile: p}"}},
	}
}

// exclusiveWidgets have a rule that no schema could tell a client of.
var exclusiveWidgets = strings.NewReplacer("    subresources: {status: {}}\n", "", "x-kubernetes-preserve-unknown-fields: true", `properties: {spec: {type: object, properties: {
      size: {type: integer}, name: {type: string},
      source: {type: object, properties: {git: {type: string}, oci: {type: string}}, x-kubernetes-validations: [{rule: "has(self.git) != has(self.oci)"}]}}}}`).Replace(widgetDefinition)

// subjects are the kinds of the property test: a manifest for the name NAME, and its slots.
var subjects = []struct {
	manifest string
	slots    []slot
}{
	{configMap("NAME", "1"), []slot{{"data.a", []string{"a", "b"}}, {"data.b", []string{"a", "b"}}}},
	{secret("NAME", "data: {key: YQ==}"), []slot{{"data.a", []string{"YQ==", "Yg=="}}}},
	{deployment("NAME", "1", "replicas: 0"), append(podSlots("spec.template.spec"),
		slot{"spec.strategy", []string{"{type: Recreate}", "{type: RollingUpdate, rollingUpdate: {maxSurge: 3}}"}})},
	{workload("StatefulSet", "NAME", "1", "replicas: 0"), podSlots("spec.template.spec")},
	{`{apiVersion: batch/v1, kind: CronJob, metadata: {name: NAME, namespace: $NS}, spec: {schedule: "0 0 30 2 *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}}}}`,
		podSlots("spec.jobTemplate.spec.template.spec")},
	{`{apiVersion: v1, kind: Service, metadata: {name: NAME, namespace: $NS}, spec: {ports: [{name: web, port: 80}]}}`, []slot{
		{"spec.ports[name=admin]", []string{"{name: admin, port: 81}", "{name: admin, port: 82}"}},
		{"spec.type", []string{"NodePort", "LoadBalancer"}},
	}},
	{`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: NAME, namespace: $NS}, spec: {selector: {matchLabels: {a: b}}}}`,
		[]slot{{"spec.unhealthyPodEvictionPolicy", []string{"AlwaysAllow", "IfHealthyBudget"}}}},
	{widget("NAME", "name: a"), []slot{{"spec.source", []string{"{git: a}", "{oci: a}"}}, {"spec.size", []string{"1", "2"}}}},
}

const none = -1

// history is one object, with the index of the value that each slot has in git and should have in the cluster.
type history struct {
	h     *testsync.Harness
	base  object.Object
	slots []slot
	inGit []int
	live  []int
	// orEdit holds an edit that may stay although git has just dropped the slot, since git never named its fields.
	orEdit []int
	log    []string
}

func (s *history) decode(text string) (value any) {
	s.h.Must(yaml.Unmarshal([]byte(text), &value))
	return value
}

func (s *history) pathOf(i int) object.Path {
	path, err := object.ParsePath(s.slots[i].path)
	s.h.Must(err)
	return path
}

// put returns content in which a slot has one of its values, or none.
func (s *history) put(content map[string]any, i, value int) map[string]any {
	if value == none {
		return s.pathOf(i).Without(content)
	}
	return object.Map(setAt(content, s.pathOf(i), s.decode(s.slots[i].values[value])))
}

func setAt(content any, path object.Path, value any) any {
	if len(path) == 0 {
		return value
	}
	if !path[0].Items {
		changed := map[string]any{}
		maps.Copy(changed, object.Map(content))
		changed[path[0].Key] = setAt(changed[path[0].Key], path[1:], value)
		return changed
	}
	items := slices.Clone(object.List(content))
	i := slices.IndexFunc(items, path[0].Selects)
	if i < 0 {
		return append(items, value)
	}
	items[i] = setAt(items[i], path[1:], value)
	return items
}

func (s *history) read() map[string]any {
	live, err := s.h.Client.Get(s.h.T.Context(), s.base.GroupVersionKind(), s.base.ID())
	s.h.Must(err)
	return live
}

func (s *history) editByHand(random *rand.Rand) {
	i := random.IntN(len(s.slots))
	s.live[i] = random.IntN(len(s.slots[i].values)+1) - 1
	manager := []string{"kubectl-edit", "script"}[random.IntN(2)]
	s.log = append(s.log, fmt.Sprintf("%s sets %s to %d", manager, s.slots[i].path, s.live[i]))
	objects, err := s.h.Client.Objects(s.base.GroupVersionKind(), s.h.NS)
	s.h.Must(err)
	s.h.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		edited := &unstructured.Unstructured{Object: s.put(s.read(), i, s.live[i])}
		_, err := objects.Update(s.h.T.Context(), edited, metav1.UpdateOptions{FieldManager: manager})
		return err
	}))
}

// commit changes some slots in git, works out what the cluster should then have, and returns the manifest.
func (s *history) commit(random *rand.Rand) string {
	content := s.base.Content
	for i := range s.slots {
		before := s.inGit[i]
		if random.IntN(len(s.slots)) < 2 {
			s.inGit[i] = max(random.IntN(len(s.slots[i].values)+2)-2, none)
			s.log = append(s.log, fmt.Sprintf("git sets %s to %d", s.slots[i].path, s.inGit[i]))
		}
		s.orEdit[i] = none
		if before != none && s.inGit[i] == none && s.live[i] != before {
			s.orEdit[i] = s.live[i]
		}
		if before != none || s.inGit[i] != none {
			s.live[i] = s.inGit[i]
		}
		content = s.put(content, i, s.inGit[i])
	}
	s.log = append(s.log, "sync")
	manifest, err := json.Marshal(content)
	s.h.Must(err)
	return string(manifest)
}

func (s *history) check(live map[string]any) {
	for i, slot := range s.slots {
		var found []int
		for value, text := range slot.values {
			for _, actual := range s.pathOf(i).Values(live) {
				if !fields.Differ(map[string]any{"v": s.decode(text)}, map[string]any{"v": actual}) {
					found = append(found, value)
				}
			}
		}
		if len(found) == 0 {
			found = []int{none}
		}
		if len(found) == 1 && found[0] != none && found[0] == s.orEdit[i] {
			s.live[i] = found[0]
		}
		if !slices.Equal(found, []int{s.live[i]}) {
			s.h.T.Fatalf("%s has %v in %s, want value %d, after:\n%s", s.base.ID(), s.pathOf(i).Values(live), slot.path, s.live[i], strings.Join(s.log, "\n"))
		}
	}
}

func newHistories(h *testsync.Harness, perKind int) (all []*history) {
	for _, subject := range subjects {
		for number := range perKind {
			s := &history{h: h, slots: slices.Concat(labelSlots, subject.slots)}
			s.base.Content = object.Map(s.decode(h.Expand(strings.ReplaceAll(subject.manifest, "NAME", fmt.Sprint("o", number)))))
			for range s.slots {
				s.inGit, s.live, s.orEdit = append(s.inGit, none), append(s.live, none), append(s.orEdit, none)
			}
			all = append(all, s)
		}
	}
	return all
}

// Whatever commits and edits come in turn, an object ends with git's fields and those of others that do not conflict.
// It then rests, and `diff --live` has said whether it would change.
func TestAnyHistoryOfCommitsAndEditsConvergesAsDiffHasForeseen(t *testing.T) {
	h := setUp(t)
	const perKind, rounds = 6, 7
	random := rand.New(rand.NewPCG(*editSeed, 0))
	histories := newHistories(h, perKind)
	commit := func() {
		manifests := []string{exclusiveWidgets}
		for _, s := range histories {
			manifests = append(manifests, s.commit(random))
		}
		h.Commit(files{"all.yaml": stream(manifests...)})
	}
	commit()
	h.Sync(0)
	h.Must(h.Client.Discover(t.Context()))

	for range rounds {
		before := map[*history]map[string]any{}
		for _, s := range histories {
			for range random.IntN(len(s.slots)/2 + 1) {
				s.editByHand(random)
			}
			before[s] = s.read()
		}
		commit()
		preview := h.Diff(1, "--live", "--name", h.Name)
		if len(preview.Errors) > 0 || strings.Contains(fmt.Sprint(preview.Warnings), "dry run failed") {
			t.Fatalf("diff gave the errors %v and the warnings %v", preview.Errors, preview.Warnings)
		}
		h.Sync(0)
		for _, s := range histories {
			after := s.read()
			s.check(after)
			s.checkForeseen(preview, before[s], after)
		}
	}
	wantRest(h)
}

func (s *history) checkForeseen(preview review.Sync, before, after map[string]any) {
	hasEdits := func(change review.Change) bool { return change.Object == s.base.ID() && len(change.Edits) > 0 }
	changes, drifts := slices.ContainsFunc(preview.Changes, hasEdits), slices.ContainsFunc(preview.Drift, hasEdits)
	const revision = `metadata.annotations["deployment.kubernetes.io/revision"]`
	ofController, err := object.ParsePath(revision)
	s.h.Must(err)
	hasChanged := !reflect.DeepEqual(ofController.Without(apply.Unmarked(before)), ofController.Without(apply.Unmarked(after)))
	// A commit may take over just what was edited, so that the two cancel out.
	foreseen, mayCancel := changes || drifts, changes && drifts
	if foreseen != hasChanged && !mayCancel {
		s.h.T.Fatalf("%s has changed: %t; diff saw a change: %t, and drift: %t; after:\n%s\n%s", s.base.ID(), hasChanged, changes, drifts,
			strings.Join(s.log, "\n"), cmp.Diff(apply.Unmarked(before), apply.Unmarked(after)))
	}
}
