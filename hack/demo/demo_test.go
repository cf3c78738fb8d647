package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/cli"
	"github.com/gitops-ops/gitops-ops/internal/revision/sandbox"
)

// The test binary doubles as the command, so that a change to the product is never hidden by a cached result.
func TestMain(m *testing.M) {
	sandbox.ServeIfChild()
	if filepath.Base(os.Args[0]) == "gitops-ops" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// audience reads the demo's output, and closes reached when it has seen the cue.
type audience struct {
	cue     string
	reached chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (a *audience) Write(data []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen := strings.Contains(a.output.String(), a.cue)
	a.output.Write(data)
	if !seen && strings.Contains(a.output.String(), a.cue) {
		close(a.reached)
	}
	return len(data), nil
}

func (a *audience) String() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.output.String()
}

// perform runs the demo. At the cue, if there is one, it calls then and presses Ctrl-C. Nothing may be left behind.
func perform(t *testing.T, chosen options, cue string, then func(output string)) (string, error) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	chosen.binary, chosen.examples = filepath.Join(t.TempDir(), "gitops-ops"), "../../examples"
	must(t, os.Symlink(self, chosen.binary))
	temporary, err := os.MkdirTemp("", "") // t.TempDir is too long for a socket's path
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(temporary)) })
	t.Setenv("TMPDIR", temporary)
	// The user's settings lead into this folder too, so a write to them would show.
	for _, variable := range []string{"KUBECONFIG", "KUBECACHEDIR", "GIT_CONFIG_GLOBAL"} {
		t.Setenv(variable, filepath.Join(temporary, variable))
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	watching, ended := &audience{cue: cue, reached: make(chan struct{})}, make(chan error)
	go func() { ended <- run(ctx, chosen, &console{out: watching}) }()
	select {
	case err = <-ended:
		if cue != "" {
			t.Errorf("the demo never said %q", cue)
		}
	case <-watching.reached:
		then(watching.String())
		interrupt()
		err = <-ended
	}
	t.Log(watching)
	if left, _ := filepath.Glob(filepath.Join(temporary, "*")); len(left) > 0 {
		t.Errorf("the demo left %q", left)
	}
	return watching.String(), err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheWholeStoryGoesAsToldAndThenTheInstructionsWork(t *testing.T) {
	_, err := perform(t, options{story: story, keep: true}, "Pods are simulated. In", func(output string) {
		_, instructions, _ := strings.Cut(output, "Your turn")
		address := strings.TrimSpace(regexp.MustCompile(`http://127\S+/\n`).FindString(instructions))
		page := readPage(t, address)
		must(t, outcome{says: []string{"Delete PersistentVolumeClaim/reports/invoices"}}.check(result{output: page}))
		must(t, outcome{says: []string{"ImagePullBackOff"}}.check(result{output: page}))
		rotation := readPage(t, address+"syncs/gitops-ops-system/payments/trust/payments")
		must(t, outcome{says: []string{"Pod/payments/payments-0"}}.check(result{output: rotation}))
		var script strings.Builder
		for line := range strings.Lines(instructions) {
			if strings.HasPrefix(line, "    ") {
				script.WriteString(line)
			}
		}
		script.WriteString("gitops-ops status shop | grep \"^Ready.*$(git rev-parse HEAD)\"\nkubectl -n shop get configmaps -o yaml\n")
		shell := exec.Command("sh", "-ec", script.String())
		shell.Dir = t.TempDir()
		shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + shell.Dir, "GIT_CONFIG_NOSYSTEM=1"}
		if result, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(result), "PGRST_LOG_LEVEL: info") {
			t.Errorf("following the instructions did not change the setting: %v\n%s", err, result)
		}
	})
	must(t, err)
}

func TestTheDemoEndsBySayingHowToKeepItRunning(t *testing.T) {
	output, err := perform(t, options{story: story[:1]}, "", nil)
	must(t, err)
	must(t, outcome{says: []string{"PODS ARE SIMULATED", "$ gitops-ops sync", "stopped and removed", "make demo KEEP=1"}}.check(result{output: output}))
}

func TestASceneThatDoesNotGoAsToldEndsTheDemoWithAnError(t *testing.T) {
	untrue := scene{"A sync that has never run is ready", func(s *stage) { s.run(showStatus, outcome{}) }}
	output, err := perform(t, options{story: []scene{untrue, story[0]}, keep: true}, "", nil)
	if err == nil || !strings.Contains(err.Error(), untrue.title) || !strings.Contains(err.Error(), "exit status") {
		t.Errorf("want an error that names the scene and the exit status, got %v", err)
	}
	if strings.Contains(output, story[0].title) {
		t.Error("the story went on")
	}
}

func TestCtrlCInTheMiddleOfTheStoryCleansUp(t *testing.T) {
	endless := scene{"Waiting in vain", func(s *stage) {
		s.startWatch(s.syncCommand("--watch"))
		s.awaitWatch("something that it never says")
	}}
	if _, err := perform(t, options{story: []scene{endless}}, "created Namespace/shop", func(string) {}); !errors.Is(err, errInterrupted) {
		t.Errorf("want %v, got %v", errInterrupted, err)
	}
}

func TestAnOutcomeIsMetOnlyByItsExitStatusAndItsTextsInOrder(t *testing.T) {
	got := result{exit: 1, output: "first   line\nsecond line\n"}
	for name, test := range map[string]struct {
		outcome
		met bool
	}{
		"all as told":         {outcome{exit: 1, says: []string{"first line", "second"}, lacks: []string{"third"}}, true},
		"another exit status": {outcome{says: []string{"first"}}, false},
		"a missing text":      {outcome{exit: 1, says: []string{"third"}}, false},
		"the wrong order":     {outcome{exit: 1, says: []string{"second", "first"}}, false},
		"a forbidden text":    {outcome{exit: 1, lacks: []string{"second"}}, false},
	} {
		if err := test.check(got); (err == nil) != test.met {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// readPage waits until the page has read the cluster.
func readPage(t *testing.T, address string) (page string) {
	t.Helper()
	for page == "" || strings.Contains(page, "Reading the cluster") {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSpace(address), nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		data, err := io.ReadAll(response.Body)
		must(t, errors.Join(err, response.Body.Close()))
		page = string(data)
	}
	return page
}
