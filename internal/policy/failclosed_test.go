package policy

import (
	"strings"
	"testing"
)

// Each rule denies an object whose spec.size is large, and must not pass one that has no size.
func TestAConditionThatCannotBeDecidedDeniesAndNamesTheField(t *testing.T) {
	const check = `{bad: *false | bool, if object.spec.size > 5 {bad: true}}`
	for name, body := range map[string]string{
		"plain":                         `if object.spec.size > 5 {deny: big: true}`,
		"inside deny":                   `deny: {if object.spec.size > 5 {big: true}}`,
		"beside a false message":        `deny: {other: false, if object.spec.size > 5 {big: true}}`,
		"as the message's value":        `deny: big: object.spec.size > 5`,
		"nested":                        `if object.spec.replicas > 1 {if object.spec.size > 5 {deny: big: true}}`,
		"chained":                       `if object.spec.replicas > 1 if object.spec.size > 5 {deny: big: true}`,
		"one side of or":                `if object.spec.replicas > 9 || object.spec.size > 5 {deny: big: true}`,
		"in a for":                      `for c in object.spec.template.spec.containers if object.spec.size > 5 {deny: big: true}`,
		"in a for's body":               `for c in object.spec.template.spec.containers {if object.spec.size > 5 {deny: big: true}}`,
		"as a for's source":             `for n in [object.spec.size] if n > 5 {deny: big: true}`,
		"through let":                   `let n = object.spec.size, if n > 5 {deny: big: true}`,
		"through a let clause":          `if true let n = object.spec.size if n > 5 {deny: big: true}`,
		"through a hidden field":        `_n: object.spec.size, if _n > 5 {deny: big: true}`,
		"through a hidden list":         `_l: [if object.spec.size > 5 {1}], if len(_l) > 0 {deny: big: true}`,
		"through a let list":            `let l = [if object.spec.size > 5 {1}], for _ in l {deny: big: true}`,
		"the first of a list":           `if [if object.spec.size > 5 {true}, false][0] {deny: big: true}`,
		"a default in a hidden":         `_c: ` + check + `, if _c.bad {deny: big: true}`,
		"a default in a let":            `let c = ` + check + `, if c.bad {deny: big: true}`,
		"a default in a definition":     `#c: ` + check + `, if #c.bad {deny: big: true}`,
		"a default inline":              `if ` + `(` + check + `).bad {deny: big: true}`,
		"a default by index":            `let c = ` + check + `, if c["bad"] {deny: big: true}`,
		"a default deep in a let":       `let c = {inner: ` + check + `}, if c.inner.bad {deny: big: true}`,
		"a default through two":         `let c = ` + check + `, let d = c, if d.bad {deny: big: true}`,
		"a default in a loop":           `let l = [` + check + `], for c in l if c.bad {deny: big: true}`,
		"a function":                    `#F: {in: _, bad: *false | bool, if in.spec.size > 5 {bad: true}}, if (#F & {in: object}).bad {deny: big: true}`,
		"a function through let":        `#F: {in: _, bad: *false | bool, if in.spec.size > 5 {bad: true}}, let c = #F & {in: object}, if c.bad {deny: big: true}`,
		"a function of named arguments": `#F: {in: _, bad: *false | bool, if in.spec.size > 5 {bad: true}}, let args = {in: object}, if (#F & args).bad {deny: big: true}`,
		"a function inside a helper":    `#F: {in: _, bad: *false | bool, if in.spec.size > 5 {bad: true}}, let c = {f: #F & {in: object}, out: f.bad}, if c.out {deny: big: true}`,
		"a guard on a function":         `#F: {in: _, if in.spec.size > 5 {bad: true}}, if (#F & {in: object}).bad != _|_ {deny: big: true}`,
		"a guard on an inline let":      `if ({let n = object.spec.size, if n > 5 {bad: true}}).bad != _|_ {deny: big: true}`,
		"a guard on a hidden":           `_c: {if object.spec.size > 5 {bad: true}}, if _c.bad != _|_ {deny: big: true}`,
		"a guard on a let":              `let c = {if object.spec.size > 5 {bad: true}}, if c.bad != _|_ {deny: big: true}`,
		"an embedded helper":            `_c: {if object.spec.size > 5 {deny: big: true}}, _c`,
		"a copied helper":               `_c: {if object.spec.size > 5 {big: true}}, deny: _c`,
		"a loop over a let":             `let c = ` + check + `, for _, bad in c if bad {deny: big: true}`,
		"the length of a let":           `let c = {a: 1, if object.spec.size > 5 {b: 1}}, if len(c) > 1 {deny: big: true}`,
		"a default in a let clause":     `if true let c = ` + check + ` if c.bad {deny: big: true}`,
		"the first of a hidden list":    `_l: [if object.spec.size > 5 {true}, false], if _l[0] {deny: big: true}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario{repository: oneRule("object: _\n" + body)}
			wantLines(t, s.violations(t), "deny policy.cue:2: the rule cannot be evaluated: ….spec.size is missing")
			s.objects = web + "  size: 9\n"
			wantLines(t, s.violations(t), "deny policy.cue:2: big")
			s.objects = web + "  size: 1\n"
			wantLines(t, s.violations(t))
		})
	}
}

func TestAnyPartOfARuleThatCannotBeEvaluatedDenies(t *testing.T) {
	for _, body := range []string{
		`deny: "size \(object.spec.size)": true`,
		`warn: {if object.spec.size > 5 {big: true}}`,
		`if object.spec.size > 5 {warn: big: true}`,
		`prune: object.spec.size > 5`,
		`after: [{kind: "A", name: object.spec.size}]`,
		`after: [if object.spec.size > 5 {kind: "A"}]`,
		`notAfter: [{kind: "A", if object.spec.size > 5 {name: "a"}}]`,
		`health: ready: status: size: object.spec.size`,
		`health: {if object.spec.size > 5 {ready: a: 1}}`,
		`ignore: [object.spec.size]`,
		`waive: [if object.spec.size > 5 {"job-health"}]`,
		`object: spec: {if object.spec.size > 5 {replicas: <1}}`,
		`object: spec: copy: object.spec.size`,
		`object: spec: _assert: true & (object.spec.size < 5)`,
		`let c = {if object.spec.size > 5 {a: 1}}, health: ready: c`,
		`#c: {a: 1, if object.spec.size > 5 {b: 1}}, health: ready: #c`,
		`#c: {a: false, if object.spec.size > 5 {b: true}}, deny: #c`,
		`#c: ["a", if object.spec.size > 5 {"b"}], ignore: #c`,
		`#c: {a: 1, if object.spec.size > 5 {b: 1}}, object: spec: extra: #c`,
		`_assert: object.spec.size & <5`,
		`_outer: inner: true & (object.spec.size < 5)`,
	} {
		t.Run(body, func(t *testing.T) {
			got := scenario{repository: oneRule("object: _\n" + body)}.violations(t)
			wantLines(t, got, "deny policy.cue:2: the rule cannot be evaluated: object.spec.size is missing")
		})
	}
}

func TestOtherWaysToFailDenyToo(t *testing.T) {
	for body, want := range map[string]string{
		`if object.metadata.name > 5 {deny: big: true}`:                              `…cannot be evaluated: invalid operands "web" and 5…`,
		`if object.metadata.labels["a/b"] == "" {deny: a: true}`:                     `…object.metadata.labels["a/b"] is missing`,
		`if object.spec.template.spec.containers[2].name == "" {deny: a: true}`:      `…cannot be evaluated: …`,
		`for c in object.spec.template.spec.containers if c.tty {deny: a: true}`:     `…c.tty is missing`,
		`for v in object.spec.template.spec.volumes {deny: a: true}`:                 `…object.spec.template.spec.volumes is missing`,
		`previous?: _, if previous.spec.replicas > 1 {deny: a: true}`:                "…previous is missing, since the object is new; guard it…",
		`previous: _, if previous != _|_ {}`:                                         `previous is missing, since the object is new; declare it as previous?: _`,
		`deny: a: bool`:                                                              `deny "a" has no definite value`,
		`prune: true | false`:                                                        `prune has no definite value`,
		`prune!: bool`:                                                               `prune is required and not set`,
		`prune: object.metadata.name`:                                                `prune must be a bool`,
		`(object.metadata.name): true`:                                               `unknown field "web"…`,
		`waive: [object.metadata.name]`:                                              `waive names "web", which is not a built-in rule…`,
		`if object.spec.replicas > 1 {_x: error("too many")}`:                        `…too many`,
		`match: kind: "Deployment", if object.spec.replicas > 1 {match: name: "db"}`: `match may not depend on the object…`,
	} {
		t.Run(body, func(t *testing.T) {
			got := scenario{repository: oneRule("object: _\n" + body)}.violations(t)
			wantLines(t, got[:min(1, len(got))], "deny policy.cue:2: "+want)
		})
	}
}

func TestAGuardedOrUnusedMissingFieldPasses(t *testing.T) {
	for _, body := range []string{
		`if object.spec.size != _|_ if object.spec.size > 5 {deny: big: true}`,
		`if (*object.spec.size | 1) > 5 {deny: big: true}`,
		`for v in *object.spec.volumes | [] {deny: big: true}`,
		`object: spec: size: *1 | int, if object.spec.size > 5 {deny: big: true}`,
		`object: spec: size?: <5`,
		`_size: object.spec.size, if _size != _|_ {deny: big: true}`,
		`previous?: _, _old: previous.spec, if previous != _|_ if _old.replicas > 1 {deny: a: true}`,
		`previous?: _, let old = {n: previous.spec.replicas}, if previous != _|_ if old.n > 1 {deny: a: true}`,
		`#F: {in: _, if in.size > 5 {bad: true}}`,
		`_c: {a: 1, b: _c.a, if _c.a > 1 {c: 1}}, if _c.c != _|_ {deny: a: true}`,
		`let c = {spec: object.spec}, if c.spec.size != _|_ {deny: a: true}`,
		`let v = {n: 1}, let len = 2, if v.n > len {deny: a: true}`,
		`let table = {Job: a: 1}, let row = table[object.kind], if row.a != _|_ {deny: a: true}`,
		`let c = object.spec.strategy & {type: string}, if c.type != _|_ {deny: a: true}`,
		`if (object.spec & {replicas: 9}) != _|_ {deny: a: true}`,
		`for c in [{a: 1}] if c.b != _|_ {deny: a: true}`,
		`object: {metadata: {labels: n: "\(spec.replicas)", name: _}, spec: {replicas: _, of: metadata.name}}`,
		`deny: a: false`,
	} {
		t.Run(body, func(t *testing.T) {
			wantLines(t, scenario{repository: oneRule("object: _\n" + body)}.violations(t))
		})
	}
}

func TestEveryBrokenOrMissingFieldIsListedWithItsLine(t *testing.T) {
	result := scenario{repository: oneRule(`
		object: metadata: labels: team: =~"^[a-z]+$"
		object: spec: replicas: >2
		object: spec: paused!: bool
		object: spec: template: spec: containers: [...{
			image: !~":latest$"
			resources: limits: memory: string
		}]
		object: metadata: labels: tier: "back" | "data"
		if object.metadata.name == "web" {deny: "no web": true}
		warn: careful: true
	`)}.run(t)
	wantLines(t, violationLines(result),
		`deny policy.cue:2: metadata.labels.team is missing, and the rule requires =~"^[a-z]+$"`,
		`deny policy.cue:9: metadata.labels.tier: conflicting values…"front"…`,
		`deny policy.cue:3: spec.replicas: invalid value 2 (out of bound >2)`,
		`deny policy.cue:4: spec.paused is missing, and the rule requires bool`,
		`deny policy.cue:7: spec.template.spec.containers[0].resources.limits.memory is missing, and the rule requires string`,
		`deny policy.cue:6: spec.template.spec.containers[1].image: invalid value "proxy:latest" (out of bound !~":latest$")`,
		`deny policy.cue:7: spec.template.spec.containers[1].resources.limits.memory is missing, and the rule requires string`,
		`deny policy.cue:10: no web`,
		`warn policy.cue:11: careful`,
	)
	if got := result.Violations[0].String(); !strings.HasPrefix(got, `objects.yaml:1: Deployment/shop/web denied by repository rule "r" (policy.cue:2): `) {
		t.Errorf("got %s", got)
	}
}

func TestAConstraintDeniesWhateverItsForm(t *testing.T) {
	for body, want := range map[string]string{
		`object: spec: size: _`:                                       `spec.size is missing, and the rule requires it`,
		`object: spec: size: 1 | 2`:                                   `spec.size is missing, and the rule requires 1 | 2`,
		`object: spec: selector!: {}`:                                 `spec.selector is missing, and the rule requires it`,
		`object: spec: ports: list.MinItems(1)`:                       `spec.ports…`,
		`object: spec: template: spec: containers: list.MaxItems(1)`:  `spec.template.spec.containers: …MaxItems…`,
		`object: spec: template: spec: containers: [_, _, _]`:         `spec.template.spec.containers…`,
		`object: spec: {a: int} | {b: int}`:                           `spec…`,
		`object: spec: {replicas: 1} | {replicas: 3}`:                 `spec: …conflicting values…`,
		`object: spec: replicas?: _|_`:                                `spec.replicas: …`,
		`object: spec: close({template: _})`:                          `spec.replicas: field not allowed; a #Definition or close() is closed…`,
		`object: metadata: labels: [string]: =~"^b"`:                  `metadata.labels.tier: invalid value "front"…`,
		`object: spec: replicas: {a: 1}`:                              `spec.replicas: conflicting values…`,
		`previous?: spec: size: int`:                                  `previous.spec.size is missing, and the rule requires int`,
		`object: _, previous?: spec: replicas: <object.spec.replicas`: `previous.spec.replicas: invalid value 2…`,
	} {
		t.Run(body, func(t *testing.T) {
			source := oneRule("\n" + body)
			if strings.Contains(body, "list.") {
				source = `import "list", ` + source
			}
			wantLines(t, scenario{repository: source, previous: web}.violations(t), "deny policy.cue:2: "+want)
		})
	}
}

func TestPreviousReachesARuleThatDeclaresItOnlyInsideAnIf(t *testing.T) {
	s := scenario{previous: web, repository: oneRule(`object: _
		if object.spec.replicas > 1 {previous?: _, if previous != _|_ {deny: changed: true}}`)}
	wantLines(t, s.violations(t), "deny policy.cue:2: changed")
}

func TestARuleFromADefinitionOrAnImportFailsClosedToo(t *testing.T) {
	s := scenario{previous: web, repository: `import "repo.local/lib"
		rules: a: lib.Small & {#max: 1}
		rules: b: lib.#Sized
-- lib/lib.cue --
package lib
Small: {#max: int, object: _, if object.spec.replicas > #max {deny: "over \(#max)": true}}
#Sized: {object: _, if object.spec.size > 5 {deny: big: true}}
`}
	wantLines(t, s.violations(t), "deny lib/lib.cue:2: over 1", "deny lib/lib.cue:3: the rule cannot be evaluated: object.spec.size is missing")
}

func TestARuleThatFailedDecidesNothingElse(t *testing.T) {
	decision := scenario{repository: oneRule(`object: spec: {paused: *true | bool, replicas: >5}
		prune: true, ignore: ["spec.replicas"], health: ready: a: 1`)}.run(t).Decisions[0]
	if got := asJSON(t, decision); *decision.Prune || strings.Contains(got, "paused") || decision.Ignore != nil || decision.Health != nil {
		t.Errorf("decided %s", got)
	}
}
