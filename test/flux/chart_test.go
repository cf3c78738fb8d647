package flux_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// commitChart makes a chart the sync's folder.
func (l lab) commitChart(values string, templates ...string) string {
	content := chart("web", "1.0.0", templates...)
	content["values.yaml"] = values
	return l.Commit(content)
}

func (l lab) syncChart() string { return l.Sync(0, "--target-namespace", l.NS).Output() }

func (l lab) secretValue(name, key string) string {
	value, err := base64.StdEncoding.DecodeString(l.Field("secret/"+name, ".data."+key))
	l.Must(err)
	return string(value)
}

const keptPassword = `{{- $live := lookup "v1" "Secret" .Release.Namespace "web" }}
apiVersion: v1
kind: Secret
metadata: {name: web}
data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $live | quote }}}
`

const checksumOfSecret = `{{ include (print $.Template.BasePath "/0.yaml") . | sha256sum | quote }}`

// Guarantee: Secrecy.
func TestLookupReadsTheClusterAndWhatItReadsFromASecretIsSecret(t *testing.T) {
	l := newLab(t)
	l.Kubectl("create", "secret", "generic", "web", "--from-literal=password=hunter-4711")
	const copied = `{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {key:
  "url://{{ dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "web") | b64dec | upper }}"}}`
	l.commitChart("{}", keptPassword, copied)
	shown := l.Run(1, "diff", l.Clone(), "--live", "--name", l.Name, "--target-namespace", l.NS).Output()
	shown += l.syncChart() + l.Records()
	if got := l.secretValue("web", "password"); got != "hunter-4711" {
		t.Errorf("adoption changed the password to %q", got)
	}
	l.WantField("configmap/web", ".data.key", "url://HUNTER-4711")
	if strings.Contains(strings.ToLower(shown), "hunter-4711") {
		t.Errorf("what lookup read was shown or recorded:\n%s", shown)
	}
	l.Run(0, "render", l.Clone()).Says("`lookup` finds nothing for the charts of default/web")
}

func TestNeitherLookupNorTheReleasesStateChangesARenderWithoutACommit(t *testing.T) {
	l := newLab(t)
	templates := []string{
		keptPassword,
		appWithAnnotation(checksumOfSecret),
		strings.Replace(settings, ".Values.text", "list .Release.IsInstall .Release.IsUpgrade .Release.Revision", 1),
		`{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}{apiVersion: v1, kind: ConfigMap, metadata: {name: once}}{{ end }}`,
	}
	l.commitChart("tag: 1", templates...)
	l.syncChart()
	password := l.secretValue("web", "password")
	l.WantField("configmap/web", ".data.key", "[true false 1]")
	mark := len(l.Requests())
	l.syncChart()
	l.commitChart("tag: 1 # a comment", templates...)
	l.syncChart()
	l.wantNoWrites(mark)

	l.commitChart("tag: 2", templates...)
	l.syncChart()
	l.WantField("configmap/web", ".data.key", "[false true 2]")
	mark = len(l.Requests())
	l.syncChart()
	l.wantNoWrites(mark)
	l.WantPresent("configmap/once")
	if l.secretValue("web", "password") != password {
		t.Error("the upgrade changed the password")
	}
}

func TestAChecksumAndASaltedHashChangeWithTheirInputsAndOnlyThen(t *testing.T) {
	l := newLab(t)
	const secret = `apiVersion: v1
kind: Secret
metadata: {name: web}
stringData:
  csrf: {{ randAlphaNum 32 }}
  derived: {{ randAlphaNum 32 | sha256sum | quote }}
  password: {{ .Values.password }}
  hash: {{ bcrypt .Values.password | quote }}
`
	commit := func(values string) {
		l.commitChart("tag: 1\n"+values, secret, appWithAnnotation(checksumOfSecret), settings)
		l.syncChart()
	}
	commit("password: one")
	kept := l.secretValue("web", "csrf") + l.secretValue("web", "derived")
	commit("password: one\ntext: other")
	l.WantField("deployment/web", generation, "1")

	commit("password: two")
	checksum, hash := l.Field("deployment/web", ".spec.template.metadata.annotations.note"), l.secretValue("web", "hash")
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte("two")) != nil {
		t.Error("the hash is not of the new password")
	}
	l.syncChart()
	l.WantField("deployment/web", ".spec.template.metadata.annotations.note", checksum)
	if sets := strings.Fields(l.Kubectl("get", "replicasets", "-o", "name")); len(sets) != 2 {
		t.Errorf("want one restart, got the ReplicaSets %q", sets)
	}
	if l.secretValue("web", "csrf")+l.secretValue("web", "derived") != kept || l.secretValue("web", "hash") != hash {
		t.Error("a random value has changed")
	}
}

const hookAccount = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: cleaner, annotations: {helm.sh/hook: "pre-delete,post-delete"}}}`

func TestDeleteHooksRunBeforeAndAfterThePrune(t *testing.T) {
	for name, remove := range map[string]func(lab){
		"the release leaves git": func(l lab) {
			l.Commit(files{"stays.yaml": configMap("stays", "1")})
			l.sync(0).Says("created Job/$NS/before-")
		},
		"the sync is deleted": func(l lab) { l.Run(0, "delete", l.Name, "--prune") },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.publish("web", "1.0.0", app, hookAccount, job("before", "pre-delete", "1"), job("after", "post-delete", "1"))
			l.Commit(files{"stays.yaml": configMap("stays", "1"), "web.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"))})
			l.sync(0)
			l.WantAbsent("serviceaccount/cleaner")

			mark := len(l.Requests())
			remove(l)
			var order []string
			for _, write := range l.Writes(mark) {
				write, _, _ = strings.Cut(write, "-")
				order = append(order, write)
			}
			order = slices.DeleteFunc(order, func(write string) bool { return write == "delete configmaps/stays" })
			want := []string{"patch serviceaccounts/cleaner", "patch jobs/before", "delete deployments/web", "patch jobs/after"}
			if len(order) < len(want) || !slices.Equal(order[:len(want)], want) {
				t.Errorf("want %q first, got %q", want, order)
			}
			if left := l.Kubectl("get", "jobs,deployments,serviceaccounts", "-o", "name", "-l", "gitops-ops.dev/name"); left != "" {
				t.Errorf("left: %s", left)
			}
		})
	}
}

// Guarantee: Pruning.
func TestNoDeleteHookRunsWhileDataIsHeldAndAFailedOneHoldsThePrune(t *testing.T) {
	l := newLab(t)
	const held = "{apiVersion: v1, kind: ConfigMap, metadata: {name: data, annotations: {gitops-ops.dev/prune: hold}}}"
	l.publish("web", "1.0.0", app, held, job("wipe", "pre-delete", "crash"))
	l.Commit(files{"stays.yaml": configMap("stays", "1"), "web.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"))})
	l.sync(0)

	mark := len(l.Requests())
	revision := l.Commit(files{"stays.yaml": configMap("stays", "1")})
	l.sync(1).Says("they start once none of its objects is held", "These delete hooks would run too: Job/$NS/wipe-")
	l.wantNoWrites(mark)

	l.watch()
	l.Approve("prune:ConfigMap/$NS/data")
	var failed string
	l.AwaitStatus("a failed hook", func(current status.Status) bool {
		for _, step := range current.Steps {
			if step.State == status.Failed {
				failed = step.ID.String()
			}
		}
		return failed != ""
	})
	l.WantPresent("deployment/web", "configmap/data")
	l.Approve(failed)
	l.AwaitReady(revision)
	l.WantAbsent("deployment/web", "configmap/data")
}

func TestADeleteHookThatPolicyDeniesNeverRuns(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", settings, job("wipe", "pre-delete", "1"))
	stays := files{"stays.yaml": configMap("stays", "1"), "policy.cue": `package policy
rules: "no-jobs": {match: kind: "Job", deny: "no": true}`}
	l.Commit(stays.With(files{"web.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"))}))
	l.sync(0).Says("the delete hooks of $NS/web will not run")
	mark := len(l.Requests())
	l.Commit(stays)
	l.sync(0)
	l.WantAbsent("configmap/web")
	if jobs := l.jobsMade(mark); len(jobs) > 0 {
		t.Errorf("ran %q", jobs)
	}
}
