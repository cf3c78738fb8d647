package examples_test

import (
	"go/format"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

func folderOf(h *testsync.Harness, files testsync.Files) string {
	dir := h.T.TempDir()
	for name, content := range files {
		h.Must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		h.Must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// wholeFile gives a fragment of a policy its first lines.
func wholeFile(snippet string) string {
	switch {
	case strings.HasPrefix(snippet, "package "):
		return snippet
	case strings.Contains(snippet, "presets."):
		return "package policy\nimport \"gitops-ops.dev/presets\"\n" + snippet
	}
	return "package policy\n" + snippet
}

func TestTheManualsCUEIsEvaluated(t *testing.T) {
	t.Parallel()
	blocks := blocksIn(t, "cue")
	firstPolicy := blocks[slices.IndexFunc(blocks, func(b block) bool { return b.page == "docs/concepts/policy.md" })].text
	objects := testsync.Files{"objects.yaml": readFile(t, "test/examples/testdata/matched.yaml")}
	h := testsync.New(t, cluster)
	for _, b := range blocks {
		t.Run(b.name(), func(t *testing.T) {
			h := h.For(h.Name)
			h.T = t
			snippet := testsync.Files{"snippet.cue": wholeFile(b.text)}
			var ran *testsync.Process
			switch {
			case strings.Contains(b.text, "\nobjects:"):
				const library = "package lib\n#Service: {apiVersion: \"v1\", kind: \"Service\", ...}\n"
				ran = h.Run(0, "render", folderOf(h, snippet.With(testsync.Files{"lib/lib.cue": library}))).Says("kind: ")
			case strings.Contains(b.text, "\ntests:"):
				ran = h.Run(0, "policy", "test", folderOf(h, testsync.Files{"policy.cue": firstPolicy, "snippet_test.cue": b.text}))
			case strings.Contains(b.text, "\nforbidWaive:"):
				ran = h.Run(0, "policy", "vet", folderOf(h, objects), "--policy", folderOf(h, snippet)).Says("snippet.cue")
			case regexp.MustCompile(`\bpod:|\brelated:|presets.PodSecurity`).MatchString(b.text):
				// These ask more of every workload than those of matched.yaml have.
				strict := testsync.Files{"objects.yaml": readFile(t, "test/examples/testdata/strict.yaml")}
				ran = h.Run(0, "policy", "vet", folderOf(h, strict.With(snippet))).Says("snippet.cue")
			default:
				ran = h.Run(0, "policy", "vet", folderOf(h, objects.With(snippet))).Says("snippet.cue")
			}
			if strings.Contains(ran.Output(), "matches nothing") {
				t.Error("a part of it was never evaluated: give it an object in testdata/matched.yaml")
			}
		})
	}
}

var (
	startsASync          = regexp.MustCompile(`^(apiVersion: gitops-ops|spec:)`)
	startsAKustomization = regexp.MustCompile(`(?m)^(helmCharts|patches|resources):`)
	hereDocument         = regexp.MustCompile(`(?s)<<END\n(.*?)\nEND\n`)
)

func TestTheManualsYAMLIsAccepted(t *testing.T) {
	h := setUp(t)
	h.Run(0, "install", "--crds-only")
	blocks := blocksIn(t, "yaml")
	for _, b := range blocksIn(t, "sh") {
		for _, found := range hereDocument.FindAllStringSubmatch(b.text, -1) {
			b.text = strings.ReplaceAll(found[1], "$URL", h.Git.URL())
			blocks = append(blocks, b)
		}
	}
	for _, b := range blocks {
		var err error
		switch {
		case startsASync.MatchString(b.text) || strings.Contains(b.text, "\nkind: Sync\n"):
			err = trySync(h, b.text)
		case startsAKustomization.MatchString(b.text):
			err = yaml.UnmarshalStrict([]byte(b.text), &types.Kustomization{})
		default:
			_, err = yaml.YAMLToJSONStrict([]byte(b.text))
		}
		if err != nil {
			t.Errorf("%s: %v", b.name(), err)
		}
	}
}

// trySync takes a whole Sync, or its spec.
func trySync(h *testsync.Harness, manifest string) error {
	var sync unstructured.Unstructured
	if err := yaml.UnmarshalStrict([]byte(manifest), &sync.Object); err != nil {
		return err
	}
	if strings.HasPrefix(manifest, "spec:") {
		sync.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
		sync.SetName(h.Name)
	}
	sync.SetNamespace(h.NS)
	strictly := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	_, err := h.Client.Dynamic.Resource(v1alpha1.GroupVersion.WithResource("syncs")).Namespace(h.NS).Create(h.T.Context(), &sync, strictly)
	return err
}

func TestTheManualsGoParses(t *testing.T) {
	for _, b := range blocksIn(t, "go") {
		if _, err := format.Source([]byte(b.text)); err != nil {
			t.Errorf("%s: %v", b.name(), err)
		}
	}
}
