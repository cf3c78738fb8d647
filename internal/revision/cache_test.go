package revision_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
	"github.com/gitops-ops/gitops-ops/internal/testing/testtree"
)

func configMap(name, text string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata:\n  text: " + text + "\n"
}

const chartFile = "{apiVersion: v2, name: chart, version: 1.0.0}"

// work is what a cache has left to its reader.
type work struct {
	Reads, Builds int
	Files         []string
}

type countingCache struct {
	revision.Cache
	keys string
}

func (c *countingCache) read(t *testing.T, request revision.Request) (revision.Rendered, work) {
	t.Helper()
	var done work
	rendered, err := c.Reader(func(ctx context.Context, request revision.Request) (revision.Rendered, error) {
		request.Files = render.WatchedFiles{Files: request.Files, Note: func(read render.Read) {
			if read.Aspect == render.FileContent && strings.HasSuffix(read.Name, ".yaml") && !slices.Contains(done.Files, read.Name) {
				done.Files = append(done.Files, read.Name)
			}
		}}
		rendered, err := revision.Read(ctx, request)
		done.Reads++
		if err == nil {
			done.Builds = rendered.Assembly.Builds
		}
		return rendered, err
	}, c.keys)(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(done.Files)
	return rendered, done
}

// remade names the objects whose content is not the very map that it was.
func remade(before, after revision.Rendered) (names []string) {
	for _, o := range after.Objects {
		if !slices.ContainsFunc(before.Objects, func(old object.Object) bool {
			return reflect.ValueOf(old.Content).UnsafePointer() == reflect.ValueOf(o.Content).UnsafePointer()
		}) {
			names = append(names, o.ID().Name)
		}
	}
	return names
}

// commits returns a function that commits files and returns them as a sync sees them.
func commits(tb testing.TB) func(testtree.Tree) fs.FS {
	repository := testgit.New(tb)
	git, err := git.Open(git.Options{URL: repository.URL()})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = git.Close() })
	return func(files testtree.Tree) fs.FS {
		repository.Commit(files)
		revision, err := git.Latest(tb.Context())
		if err != nil {
			tb.Fatal(err)
		}
		return revision.Files
	}
}

func TestACommitCostsThePartsThatItChanges(t *testing.T) {
	files := testtree.Tree{
		"other/a.yaml":     configMap("a", "old"),
		"app/plain/a.yaml": configMap("a", "old"), "app/plain/b.yaml": configMap("b", "old"),
		"app/list/kustomization.yaml": "resources: [c.yaml, one, two]", "app/list/c.yaml": configMap("c", "old"),
		"app/list/one/kustomization.yaml": "{namespace: one, resources: [d.yaml]}", "app/list/one/d.yaml": configMap("d", "old"),
		"app/list/two/kustomization.yaml": "{namespace: two, resources: [e.yaml]}", "app/list/two/e.yaml": configMap("e", "old"),
		"app/chart/Chart.yaml": chartFile, "app/chart/templates/f.yaml": configMap("f", "old"),
	}
	var cache countingCache
	commit := commits(t)
	// The first is no commit, as in a diff of the work tree.
	before, _ := cache.read(t, revision.Request{Files: files.FS(), Path: "app"})
	for _, step := range []struct {
		file, text string
		want       work
		remade     []string
	}{
		{"other/a.yaml", configMap("a", "new"), work{}, nil},
		{"app/plain/a.yaml", configMap("a", "new"), work{1, 0, []string{"app/plain/a.yaml"}}, []string{"a"}},
		{"app/plain/g.yaml", configMap("g", "new"), work{1, 0, []string{"app/plain/g.yaml"}}, []string{"g"}},
		{"app/list/c.yaml", configMap("c", "new"), work{1, 0, []string{"app/list/c.yaml"}}, []string{"c"}},
		{"app/list/one/d.yaml", configMap("d", "new"), work{1, 1, []string{"app/list/one/d.yaml", "app/list/one/kustomization.yaml"}}, []string{"d"}},
		{"app/chart/templates/f.yaml", configMap("f", "new"), work{1, 0, []string{"app/chart/Chart.yaml", "app/chart/templates/f.yaml", "app/chart/values.yaml"}}, []string{"f"}},
		{"policy.cue", "package policy", work{Reads: 1}, nil},
		{"app/list/kustomization.yaml", "resources: [one, two]", work{1, 0, []string{"app/list/kustomization.yaml"}}, nil},
		{"app/list/c.yaml", configMap("c", "unlisted"), work{}, nil},
	} {
		files[step.file] = step.text
		after, done := cache.read(t, revision.Request{Files: commit(files), Path: "app"})
		if diff := cmp.Diff(step.want, done) + cmp.Diff(step.remade, remade(before, after)); diff != "" {
			t.Errorf("after a change to %s (-want +got):\n%s", step.file, diff)
		}
		before = after
	}
}

// shifting is a Resolver whose remote base is one of the repository's own folders.
type shifting struct {
	render.NoResolver
	base, version string
}

func (s shifting) Capabilities() (helm.Capabilities, error) {
	return helm.Capabilities{KubeVersion: s.version}, nil
}

func (s shifting) Mount(string) (render.Mounted, error) {
	if s.base == "" {
		return render.Mounted{}, errors.New("gone")
	}
	return render.Mounted{Root: s.base, Path: s.base}, nil
}

func TestWhatIsNotInTheRepositoryInvalidatesToo(t *testing.T) {
	files := testtree.Tree{
		"app/a.yaml":           configMap("a", "${text:=unset}"),
		"app/chart/Chart.yaml": chartFile, "app/chart/templates/b.yaml": configMap("b", "{{ .Capabilities.KubeVersion }}"),
		"app/list/kustomization.yaml": "resources: ['https://example.com/base.git?ref=main']",
		"old/kustomization.yaml":      "resources: [c.yaml]", "old/c.yaml": configMap("c", "old"),
		"new/kustomization.yaml": "resources: [c.yaml]", "new/c.yaml": configMap("c", "new"),
	}
	var cache countingCache
	request := revision.Request{Files: files.FS(), Path: "app", Platform: testtree.Tree{"a.cue": "package policy"}.FS()}
	request.Resolver = shifting{base: "old", version: "1.30.0"}
	before, _ := cache.read(t, request)
	for _, step := range []struct {
		name   string
		change func()
		reads  int
		remade []string
	}{
		{"nothing", func() {}, 0, nil},
		{"capabilities", func() { request.Resolver = shifting{base: "old", version: "1.31.0"} }, 1, []string{"b"}},
		{"a remote base", func() { request.Resolver = shifting{base: "new", version: "1.31.0"} }, 1, []string{"c"}},
		{"the platform's policy", func() { request.Platform = testtree.Tree{"a.cue": "package policy\n// edited"}.FS() }, 1, nil},
		{"variables", func() { request.Substitutes, request.Variables = true, map[string]string{"text": "set"} }, 1, []string{"a", "b", "c"}},
		{"keys", func() { cache.keys = "other" }, 1, []string{"a", "b", "c"}},
	} {
		step.change()
		after, done := cache.read(t, request)
		if names := remade(before, after); done.Reads != step.reads || !slices.Equal(names, step.remade) {
			t.Errorf("a change of %s took %d reads and remade %v, want %d and %v", step.name, done.Reads, names, step.reads, step.remade)
		}
		before = after
	}
	request.Resolver = shifting{version: "1.31.0"}
	if _, err := cache.Reader(revision.Read, cache.keys)(t.Context(), request); err == nil {
		t.Error("a remote base that is gone was taken from the cache")
	}
}

func TestMadeUpValuesAreStillFoundBesideReusedParts(t *testing.T) {
	files := testtree.Tree{"a.yaml": configMap("a", "old"), "chart/Chart.yaml": chartFile, "chart/templates/b.yaml": configMap("b", "x{{ randAlpha 20 }}")}
	var cache countingCache
	before, _ := cache.read(t, revision.Request{Files: files.FS(), Path: "."})
	files["c.yaml"] = configMap("c", "new")
	after, _ := cache.read(t, revision.Request{Files: files.FS(), Path: "."})
	if len(after.RandomFields) != 1 || after.Objects[after.RandomFields[0].Object].ID().Name != "b" || slices.Contains(remade(before, after), "a") {
		t.Errorf("unstable: %v, remade: %v", after.RandomFields, remade(before, after))
	}
}

func TestAFileThatChangesDuringAReadIsReadAgain(t *testing.T) {
	files := testtree.Tree{"a.yaml": configMap("a", "kept"), "b.yaml": configMap("b", "old")}.FS()
	var cache countingCache
	request := revision.Request{Files: files, Path: "."}
	cache.read(t, request)
	files["b.yaml"].Data = []byte(configMap("b", "new"))
	_, err := cache.Reader(func(ctx context.Context, request revision.Request) (revision.Rendered, error) {
		files["b.yaml"].Data = []byte(configMap("b", "passing"))
		return revision.Read(ctx, request)
	}, "")(t.Context(), request)
	files["b.yaml"].Data = []byte(configMap("b", "new"))
	if after, _ := cache.read(t, request); err != nil || object.String(after.Objects[1].Content, "data", "text") != "new" {
		t.Errorf("got %v, %v", after.Objects[1].Content, err)
	}
}

func BenchmarkOneChangedFileAmong2500(b *testing.B) {
	files := testtree.Tree{"kustomization.yaml": "resources:\n"}
	for team := range 100 {
		files["kustomization.yaml"] += fmt.Sprintf("- team-%d\n", team)
		listing := "resources:\n"
		for app := range 25 {
			listing += fmt.Sprintf("- app-%d.yaml\n", app)
			for i := range 4 {
				files[fmt.Sprintf("team-%d/app-%d.yaml", team, app)] += "---\n" + configMap(fmt.Sprintf("c-%d-%d-%d", team, app, i), "old")
			}
		}
		files[fmt.Sprintf("team-%d/kustomization.yaml", team)] = listing
	}
	changed, commit := maps.Clone(files), commits(b)
	changed["team-50/app-1.yaml"] = configMap("changed", "new")
	revisions := []fs.FS{commit(files), commit(changed)}
	read := new(revision.Cache).Reader(revision.Read, "")
	next := func() {
		slices.Reverse(revisions)
		if _, err := read(b.Context(), revision.Request{Files: revisions[0], Path: "."}); err != nil {
			b.Fatal(err)
		}
	}
	for next(); b.Loop(); {
		next()
	}
}

func TestANewSiblingFolderCostsNoRenderButANewPolicyAboveDoes(t *testing.T) {
	files := testtree.Tree{"apps/web/a.yaml": configMap("a", "old")}
	var cache countingCache
	commit := commits(t)
	cache.read(t, revision.Request{Files: commit(files), Path: "apps/web"})
	for _, step := range []struct {
		file, text string
		reads      int
	}{
		{"apps/db/b.yaml", configMap("b", "new"), 0},
		{"docs/README.md", "words", 0},
		{"apps/policy.cue", "package policy", 1},
		{"apps/.sourceignore", "db", 1},
	} {
		files[step.file] = step.text
		if _, done := cache.read(t, revision.Request{Files: commit(files), Path: "apps/web"}); done.Reads != step.reads {
			t.Errorf("adding %s cost %d renders, want %d", step.file, done.Reads, step.reads)
		}
	}
}
