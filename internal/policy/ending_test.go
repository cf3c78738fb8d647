package policy

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

const (
	noLatest  = `rules: pinned: pod: spec: containers: [...{image: !~":latest$"}]` + "\n"
	exception = `rules: legacy: {match: name: "web", waive: ["pinned"], until: "2027-03-01"}`
)

func TestAWaiverThatEndsDeniesOnlyWhatChangesAfterwards(t *testing.T) {
	older := strings.Replace(web, "replicas: 2", "replicas: 1", 1)
	for _, layers := range []scenario{{repository: noLatest + exception}, {platform: noLatest + exception}} {
		at := func(now, previous string) []string {
			layers.now, layers.previous = now, previous
			return layers.violations(t)
		}
		wantLines(t, at("2027-02-28T23:59:59Z", older))
		wantLines(t, at("2027-03-01", web))
		wantLines(t, at("2027-03-01", older), "deny …proxy:latest…")
		wantLines(t, at("2027-03-01", ""), "deny …proxy:latest…")
	}
}

func TestARepositoryCannotWaiveThePlatformsRule(t *testing.T) {
	wantLines(t, loadProblems(t, sources(exception, noLatest)), `policy.cue:1: waive names "pinned", which is not a built-in rule…`)
	wantLines(t, scenario{repository: "rules: pinned: {}\n" + exception, platform: noLatest}.violations(t), "deny platform/…proxy:latest…")
}

func TestARuleThatHasEndedOnlyKeepsObjectsFromBeingDeleted(t *testing.T) {
	rule := oneRule(`until: "2027-03-01T08:00:00+01:00", deny: frozen: true, ignore: ["spec.replicas"], prune: false`)
	wantLines(t, scenario{repository: rule, now: "2027-03-01T06:59:00Z"}.violations(t), "deny …frozen")
	result := scenario{repository: rule, now: "2027-03-01T07:00:00Z"}.run(t)
	if decision := result.Decisions[0]; len(result.Violations)+len(decision.Ignore) > 0 || !isFalse(decision.Prune) {
		t.Errorf("decided %s", asJSON(t, result))
	}
	result = scenario{repository: oneRule(`until: "2027-03-01", prune: true`), now: "2027-03-01", departed: web}.run(t)
	if len(result.Prune) > 0 {
		t.Errorf("an ended rule allows a prune: %v", result.Prune)
	}
}

func TestAnEndIsWarnedOfThirtyDaysAhead(t *testing.T) {
	endings := scenario{repository: noLatest + exception}.run(t).Settings.Endings
	for now, want := range map[string][]string{
		"2027-01-29": nil,
		"2027-01-30": {`repository rule "legacy" (policy.cue:2) ends on 2027-03-01; …`},
		"2027-03-01": {`repository rule "legacy" (policy.cue:2) ended on 2027-03-01, …`},
	} {
		at, _ := policydata.ParseTime(now)
		wantLines(t, endings.Warnings(at), want...)
	}
}

func TestUntilMustBeADateThatIsKnownAtOnce(t *testing.T) {
	for _, written := range []string{`"1 March"`, `"2027-02-30"`, `"2027-03-01T08:00"`, `""`} {
		wantLines(t, loadProblems(t, sources(oneRule("until: "+written), "")), `policy.cue:1: until must be a date such as "2027-03-01"…`)
	}
	wantLines(t, scenario{repository: oneRule(`object: _, if object.spec.replicas > 1 {until: "2020-01-01"}`)}.violations(t),
		"deny …until may not depend on the object")
}

func TestMovingAnEndCanLoosenAPolicy(t *testing.T) {
	loosenings := func(before, after string) (messages []string) {
		for _, each := range mustLoad(t, sources(after, "")).Loosens(mustLoad(t, sources(before, "")), manifests(t, web)) {
			messages = append(messages, each.Message)
		}
		return messages
	}
	later := strings.Replace(exception, "2027", "2028", 1)
	wantLines(t, loosenings(noLatest+exception, noLatest+later), `it waives the rule "pinned" until 2028-03-01`)
	wantLines(t, loosenings(noLatest+later, noLatest+exception))
	wantLines(t, loosenings(noLatest, noLatest+`rules: pinned: until: "2027-03-01"`), "it now ends on 2027-03-01")
	wantLines(t, loosenings(noLatest, "rules: pinned: pod: _"), "its constraints on the pod may allow what they refused")
}
