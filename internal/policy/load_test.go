package policy

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/policies"
)

func TestNoPolicyAtAllIsValid(t *testing.T) {
	for _, s := range []Sources{{}, {Repository: fstest.MapFS{}}, sources("-- policy.cue --\npackage policy\n", "")} {
		result := mustLoad(t, s).Evaluate(policydata.Input{Objects: manifests(t, web)})
		wantLines(t, violationLines(result))
		if got, want := asJSON(t, result.Decisions), asJSON(t, []policydata.Decision{{Object: manifests(t, web)[0]}}); got != want {
			t.Errorf("decided %s, want %s", got, want)
		}
	}
}

func TestThePolicyIsTheFilesFromTheRootDownToTheSyncedFolder(t *testing.T) {
	var archive strings.Builder
	for _, dir := range []string{"", "clusters/", "clusters/prod/", "clusters/prod/below/", "clusters/dev/"} {
		archive.WriteString("-- " + dir + "p.cue --\npackage policy\nrules: all: warn: \"in /" + dir + "\": true\n")
	}
	for _, path := range []string{"clusters/prod", "./clusters/prod/"} {
		result := mustLoad(t, Sources{Repository: tree(archive.String()), Path: path}).Evaluate(policydata.Input{Objects: manifests(t, web)})
		wantLines(t, violationLines(result), "warn p.cue:2: in /", "warn clusters/p.cue:2: in /clusters/", "warn clusters/prod/p.cue:2: in /clusters/prod/")
	}
}

func TestAMistakeInAPolicyIsAnErrorWithItsPosition(t *testing.T) {
	for source, want := range map[string]string{
		`rule: a: {}`:                     `unknown field "rule"; did you mean "rules"?`,
		`onerror: "halt"`:                 `unknown field "onerror"; did you mean "onError"?`,
		`limit: 3`:                        `unknown field "limit"; the fields here are forbidWaive, groups, onError, rules, trust, windows; a helper's name begins with _ or #`,
		`if false {rulse: {}}`:            `unknown field "rulse"…`,
		`("rul" + "e"): {}`:               `unknown field "rule"…`,
		`onError: "stop"`:                 `onError must be "continue" or "halt"`,
		`onError: string`:                 `onError has no definite value`,
		`forbidWaive: "all"`:              `forbidWaive may be set only by the platform's policy`,
		`rules: []`:                       `rules must be a struct`,
		`rules: a: 1`:                     `a rule must be a struct`,
		`rules: a: _`:                     `a rule must be a struct`,
		`rules: a!: {}`:                   `rule "a" is required and not set`,
		`rules: a: {prune: true} | {}`:    `a rule must be a struct`,
		`rules: a: mtach: kind: "A"`:      `unknown field "mtach"; did you mean "match"?`,
		`rules: a: preview?: _`:           `unknown field "preview"…`,
		`rules: a: match: knid: "A"`:      `unknown field "knid"; did you mean "kind"?`,
		`rules: a: match: [{names: "A"}]`: `unknown field "names"…`,
		`rules: a: match: {kind: "A"} | {("kn" + "id"): "B"}`:                           `unknown field "knid"…`,
		`rules: a: match: kind: ["A", "B"]`:                                             `kind must be a string`,
		`rules: a: match: labels: version: 1`:                                           `the value of "version" must be a string`,
		`rules: a: match: "A"`:                                                          `match must be a struct or a list`,
		`rules: a: match: name?: "A"`:                                                   `a pattern cannot hold an optional field…`,
		`rules: a: match: name: =~"("`:                                                  `…regexp…`,
		`rules: a: {object: _, match: name: object.a}`:                                  `the rule cannot be evaluated…`,
		`rules: a: after: {kind: "A"}`:                                                  `after must be a list`,
		`rules: a: after: ["A"]`:                                                        `each item of after must be a struct`,
		`rules: a: health: raedy: a: 1`:                                                 `unknown field "raedy"…`,
		`rules: a: health: ready: true`:                                                 `ready must be a struct`,
		`rules: a: health: ready: a: [...{b: 1}]`:                                       `a pattern cannot hold [...T]…`,
		`rules: a: {object: _, health: ready: a?: 1}`:                                   `a pattern cannot hold an optional field…`,
		`rules: a: deny: "no"`:                                                          `deny must be a struct`,
		`rules: a: deny: no: "yes"`:                                                     `the value of "no" must be a bool`,
		`rules: a: prune: "true"`:                                                       `prune must be a bool`,
		`rules: a: prune: true & false`:                                                 `…conflicting values…`,
		`windows: a: {}`:                                                                `the window "a" needs a period under allow or deny`,
		`windows: a: alow: until: "2027-01-01T00:00:00Z"`:                               `unknown field "alow"; did you mean "allow"?`,
		`windows: a: deny: until: "2027-01-01"`:                                         `until must be a time with its offset…`,
		`windows: a: deny: {schedule: "0 25 * * *", duration: "1h"}`:                    `deny: …25…`,
		`windows: a: deny: {schedule: "0 1 * * *"}`:                                     `deny: …duration…`,
		`windows: a: deny: {schedule: "0 1 * * *", duration: "1h", timeZone: "Berlin"}`: `deny: …Berlin…`,
		`rules: a: ignore: ["spec..a"]`:                                                 `field path "spec..a"…`,
		`rules: a: ignore: ["metadata.name"]`:                                           `metadata.name cannot be ignored: policy may not change an object's identity`,
		`rules: a: waive: ["jobs"]`:                                                     `waive names "jobs", which is not a built-in rule; those are …job-health…`,
		`rules: a: {object: _, waive: ["jobs"]}`:                                        `waive names "jobs"…`,
		`rules: a: {if object.a {deny: a: true}}`:                                       `…reference "object" not found`,
		`rules: a: {`: `expected '}'…`,

		`_env: {}, _r: {if _env.prod {deny: a: true}}, rules: a: _r`:            `…_env.prod is missing`,
		`_env: {}, _r: {if _env.prod {a: deny: a: true}}, rules: _r`:            `…_env.prod is missing`,
		`_on: bool, if _on {rules: a: deny: a: true}`:                           `…cannot be evaluated…`,
		`_env: {}, rules: {if _env.prod {a: deny: a: true}}`:                    `…_env.prod is missing`,
		`_env: {}, rules: a: {if _env.prod {deny: a: true}}`:                    `…_env.prod is missing`,
		`_env: {}, rules: a: deny: {if _env.prod {a: true}}`:                    `…_env.prod is missing`,
		`rules: a: {object: _, *{if object.a {deny: a: true}} | {}}`:            `an if or for inside an alternative of | …`,
		`rules: a: {object: _, deny: *{if object.a {a: true}} | {}}`:            `an if or for inside an alternative of | …`,
		`rules: a: {object: _, if rules.a.object.spec != _|_ {deny: a: true}}`:  `object cannot be reached through the rule's name…`,
		`rules: a: {object: _, if a.object.spec != _|_ {deny: a: true}}`:        `object cannot be reached through the rule's name…`,
		`rules: a: R={if R.previous != _|_ {deny: a: true}}`:                    `previous cannot be reached through the rule's name…`,
		`rules: R="a-b": {if R.previous != _|_ {deny: a: true}}`:                `previous cannot be reached through the rule's name…`,
		`rules: a: {object: _, if object.a {dney: a: true}}`:                    `unknown field "dney"; did you mean "deny"?`,
		`rules: a: {object: _, if object.a {for x in object.b {dney: a: x}}}`:   `unknown field "dney"…`,
		`rules: a: {object: _, if object.a {after: [{knid: "A"}]}}`:             `unknown field "knid"…`,
		`rules: a: {object: _, after: [if object.a {knid: "A"}]}`:               `unknown field "knid"…`,
		`rules: a: {object: _, if object.a {health: raedy: a: 1}}`:              `unknown field "raedy"…`,
		`_base: {object: _, if object.a {dney: a: true}}, rules: a: _base & {}`: `unknown field "dney"…`,
		`let b = {x: {object: _, if object.a {dney: a: true}}}, rules: a: b.x`:  `unknown field "dney"…`,
		`rules: [string]: {object: _, if object.a {dney: a: true}}`:             `unknown field "dney"…`,
		`for n in ["a"] {rules: (n): {object: _, if object.a {dney: a: true}}}`: `unknown field "dney"…`,
	} {
		t.Run(source, func(t *testing.T) {
			wantLines(t, loadProblems(t, sources("\n"+source, "")), "policy.cue:2: "+want)
		})
	}
}

func TestAMisspellingIsFoundInAnotherFileOrAnImport(t *testing.T) {
	wantLines(t, loadProblems(t, sources(`import l "repo.local/lib"
		rules: a: _base
		rules: b: l.Rule
-- base.cue --
package policy
_base: {object: _, if object.a {dney: a: true}}
-- lib/lib.cue --
package lib
Rule: _inner
_inner: {object: _, if object.a {wran: a: true}}
Unused: other: 1
`, "")), `base.cue:2: unknown field "dney"…`, `lib/lib.cue:3: unknown field "wran"…`)
}

func TestHelpersAreHiddenFieldsDefinitionsAndLet(t *testing.T) {
	s := scenario{repository: `
		_max: 1
		#Kind: "Deployment"
		let tier = "front"
		rules: r: {
			_limit: _max
			#label: tier
			let n = object.spec.replicas
			match: {kind: #Kind, labels: "tier": #label}
			object: _
			if n > _limit {deny: "\(n) is over \(_limit)": true}
		}`}
	wantLines(t, s.violations(t), "deny policy.cue:11: 2 is over 1")
}

func TestAFieldOfTheObjectMayBeCalledObject(t *testing.T) {
	s := scenario{objects: web + "  metrics: [{object: {a: 1}}]\n", repository: oneRule(`object: _
		for m in object.spec.metrics if m.object.a == object.spec.metrics[0].object.a {warn: seen: true}`)}
	wantLines(t, s.violations(t), "warn policy.cue:2: seen")
}

func TestAllProblemsOfAllLayersAreListedAtOnce(t *testing.T) {
	wantLines(t, loadProblems(t, sources(`
		rules: a: dney: a: true
		rules: b: prune: true & false
		rules: c: waive: ["x"]
		groups: g: {}
-- stray.cue --
rules: {}
`, "\nforbidWaive: [\"y\"]")),
		`platform/policy.cue:2: forbidWaive names "y"…`, "policy.cue:2: unknown…", "policy.cue:3: …conflicting…",
		"policy.cue:4: waive…", "policy.cue:5: …has no members", "stray.cue:1: rules…")
}

func TestPolicyOutsideThePolicyPackageIsAnError(t *testing.T) {
	for files, want := range map[string][]string{
		"-- a.cue --\npackage polcy\nrules: {}":                                            {`a.cue:2: rules in package "polcy" would be ignored…`},
		"-- a.cue --\npackage policies\ngroups: {}\nif true {trust: {}}":                   {"a.cue:2: groups…", "a.cue:3: trust…"},
		"-- app/a.cue --\nrules: {}":                                                       {"app/a.cue:1: rules in a file with no package clause would be ignored…"},
		"-- a.cue --\n{\"rules\": {}}\n-- b.cue --\nobjects: []":                           {"a.cue:1: rules…"},
		"-- a.cue --\npakage policy\nrules: {}":                                            {"a.cue:1: …"},
		"-- a.cue --\npackage polcy\nrules: {\npassword: \"hunter2\" \"hunter2\"}":         {"a.cue:3: not valid CUE, so it may be hiding policy"},
		"-- _a.cue --\npackage policy\nrules: {}\n-- a_test.cue --\npackage policy\n":      {"_a.cue: …would be ignored…"},
		"-- a.cue --\npackage rbac\nrules: []\n-- app/b.cue --\npackage rbac\nobjects: []": nil,
		"-- a.cue --\nrules: []\nobjects: []":                                              nil,
		"-- a.cue --\npackage lib\nrole: rules: []\n_rules: []":                            nil,
		"-- other/a.cue --\npackage polcy\nrules: {}":                                      nil,
	} {
		t.Run(files, func(t *testing.T) {
			wantLines(t, loadProblems(t, Sources{Repository: tree("-- app/x.yaml --\n" + files), Path: "app"}), want...)
		})
	}
}

func TestAPlatformFolderWithNoPolicyIsAnError(t *testing.T) {
	wantLines(t, loadProblems(t, sources("", "-- below/a.cue --\npackage policy\n")), "the platform's policy has no .cue file…")
}

func TestASyncedFolderThatIsMissingIsAnError(t *testing.T) {
	wantLines(t, loadProblems(t, Sources{Repository: tree("rules: {}"), Path: "gone"}), "gone: cannot be read…")
}

func TestTheDigestFollowsEveryFileThatIsReadAndNoOther(t *testing.T) {
	const layer = `import "repo.local/lib"
		rules: a: prune: lib.Prune
-- lib/lib.cue --
package lib
Prune: true
-- app.cue --
package app
objects: []
-- app.yaml --
`
	shipped := func() fstest.MapFS {
		files := fstest.MapFS{}
		names, _ := fs.Glob(policies.Files, "*/*.cue")
		for _, name := range names {
			data, _ := fs.ReadFile(policies.Files, name)
			files[name] = &fstest.MapFile{Data: data}
		}
		return files
	}
	digest := func(where, name string) string {
		trees := map[string]fstest.MapFS{"repository": tree(layer), "platform": tree(layer), "shipped": shipped()}
		if where != "" {
			trees[where][name].Data = append(trees[where][name].Data, "\n// edited\n"...)
		}
		p, err := readLibrary(trees["shipped"]).load(Sources{Repository: trees["repository"], Platform: trees["platform"]})
		if err != nil {
			t.Fatal(err)
		}
		return p.Digest()
	}
	original := digest("", "")
	for edit, changes := range map[[2]string]bool{
		{"", ""}: false, {"repository", "app.cue"}: false, {"repository", "app.yaml"}: false,
		{"repository", "policy.cue"}: true, {"repository", "lib/lib.cue"}: true,
		{"platform", "policy.cue"}: true, {"platform", "lib/lib.cue"}: true,
		{"shipped", "builtin/health.cue"}: true, {"shipped", "schema/schema.cue"}: true,
	} {
		if changed := digest(edit[0], edit[1]) != original; changed != changes {
			t.Errorf("editing %v changed the digest: %v", edit, changed)
		}
	}
}

func TestAMisspellingIsFoundInAnElse(t *testing.T) {
	wantLines(t, loadProblems(t, sources(`-- policy.cue --
@experiment(try)
package policy
rules: a: {object: _, if object.a {} else {dney: a: true}}
`, "")), `policy.cue:3: unknown field "dney"…`)
}

func TestTheDigestFollowsAnEmbeddedFile(t *testing.T) {
	digest := func(list string) string {
		return mustLoad(t, sources(`-- policy.cue --
@extern(embed)
package policy
_kinds: _ @embed(file=kinds.json)
rules: a: match: kind: or(_kinds)
-- kinds.json --
`+list, "")).Digest()
	}
	if digest(`["A"]`) == digest(`["B"]`) {
		t.Error("the digest did not change")
	}
}
