package spec

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

func syncIn(t *testing.T, namespace, spec string) *v1alpha1.Sync {
	t.Helper()
	sync := &v1alpha1.Sync{}
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: app, namespace: "+namespace+"}, spec: {"+spec+"}}"), sync); err != nil {
		t.Fatal(err)
	}
	return sync
}

// readSecret knows only the Secrets of the namespace "platform".
func readSecret(namespace, name string) (map[string][]byte, error) {
	if namespace != "platform" {
		return nil, fmt.Errorf("the Secret %s/%s does not exist", namespace, name)
	}
	return map[string][]byte{"password": []byte(name + "\n")}, nil
}

func TestASyncWithNothingSetHasTheDefaults(t *testing.T) {
	options, err := Resolve(syncIn(t, "team", ""), Caller{})
	want := Options{Sync: options.Sync, Path: ".", Interval: time.Minute, Timeout: 10 * time.Minute}
	want.Protected, want.Self = []string{"team"}, options.Sync.SyncID()
	if err != nil || !reflect.DeepEqual(options, want) || options.Sync.String() != "team/app" {
		t.Errorf("got %+v, and the error %v", options, err)
	}
}

func TestAnInheritedSourceUsesTheAncestorsSecrets(t *testing.T) {
	root := syncIn(t, "platform", "git: {url: 'https://example.com/r.git', secretRef: {name: login}, verify: {secretRef: {name: keys}}}")
	options, err := Resolve(syncIn(t, "team", "path: /apps/"), Caller{ReadSecret: readSecret, Ancestor: root})
	if err != nil {
		t.Fatal(err)
	}
	config := options.SourceConfig.(git.Config)
	if options.Path != "apps" || config.Credentials.Password != "login" || string(config.Verify.Keys["password"]) != "keys\n" {
		t.Errorf("got %+v", options)
	}
}

func TestTheCallersCredentialsServeOnlyASourceThatNamesNoSecret(t *testing.T) {
	caller := Caller{ReadSecret: readSecret, Credentials: git.Credentials{BearerToken: "own"}}
	for fields, want := range map[string]git.Credentials{
		"":                         {BearerToken: "own"},
		"insecure: true":           {BearerToken: "own", AllowPlainHTTP: true},
		"secretRef: {name: login}": {Password: "login"},
	} {
		options, err := Resolve(syncIn(t, "platform", "git: {url: 'https://example.com/r.git', "+fields+"}"), caller)
		if err != nil {
			t.Fatal(err)
		}
		want.Advice = git.SecretAdvice
		if got := options.SourceConfig.(git.Config).Credentials; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", fields, got)
		}
	}
}

func TestAFaultOfTheSourceLeavesTheOtherOptionsGood(t *testing.T) {
	for fields, want := range map[string]string{
		"url: /srv/r.git":                                                 "a local path is not allowed",
		"url: 'https://u:p@example.com/r'":                                "may hold no credentials",
		"url: 'https://example.com/r', ref: {tag: a, branch: b}":          "choose one",
		"url: 'https://example.com/r', secretRef: {name: gone}":           "spec.git.secretRef: the Secret team/gone",
		"url: 'https://example.com/r', verify: {secretRef: {name: gone}}": "spec.git.verify.secretRef: the Secret team/gone",
	} {
		options, err := Resolve(syncIn(t, "team", "prune: false, git: {"+fields+"}"), Caller{ReadSecret: readSecret})
		if _, isOfSource := errors.AsType[SourceError](err); !isOfSource || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v", fields, err)
		}
		if options.SourceConfig != nil || !options.NeverPrune {
			t.Errorf("%s: got %+v", fields, options)
		}
	}
}

func TestOnlyAURLThatTheUserTypedMayBeAPath(t *testing.T) {
	options, err := Resolve(syncIn(t, "team", "git: {url: /srv/r.git}"), Caller{TypedURL: true})
	if err != nil || options.URL != "/srv/r.git" {
		t.Errorf("got %+v, and the error %v", options, err)
	}
}
