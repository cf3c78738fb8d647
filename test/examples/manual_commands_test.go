package examples_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var (
	// invocation finds the variables before the command, and its arguments up to a comment, a pipe or a redirection.
	invocation = regexp.MustCompile(`(?m)(?:^|[ (])((?:\w+=\S+ )*)(?:gitops-ops|bin/gitops-ops|\$bin) ([^#|>)\n]*)`)
	shellWord  = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	gitURL     = regexp.MustCompile(`^(https://|git@)example\.com[:/].*\.git$`)
)

// commandLine is one use of the command in the manual.
type commandLine struct{ env, args []string }

func commandLines(script string) (lines []commandLine) {
	for _, found := range invocation.FindAllStringSubmatch(script, -1) {
		line := commandLine{env: strings.Fields(found[1])}
		for _, word := range shellWord.FindAllString(found[2], -1) {
			line.args = append(line.args, strings.Trim(word, `'"`))
		}
		if len(line.args) > 0 {
			lines = append(lines, line)
		}
	}
	return lines
}

// onlyParsed are the examples that need real containers, a stand-in or material that another program makes. Each has a test of its own.
var onlyParsed = []string{"ceph-mons", "etcd", "etcd-tls", "flux", "kafka-brokers", "leader-operator", "metrics-api", "opensearch-gate", "webhook-tls"}

// notRun are the pages of which only the commands' flags are checked. The first has the examples of --help, which are
// no story. The guides need real containers, and test/e2e takes their examples through the same steps.
var notRun = []string{
	"docs/reference/commands.md",
	"docs/guides/put-a-quorum-under-a-group.md",
	"docs/guides/rotate-a-ca.md",
}

func (c commandLine) canRun(page string) bool {
	readsFluxFromTheCluster := c.args[0] == "import" && slices.Contains(c.args, "--all-namespaces")
	neverEnds := c.args[0] == "controller" || c.args[0] == "ui" || slices.Contains(c.args, "--watch")
	return !readsFluxFromTheCluster && !neverEnds && (c.args[0] != "sync" || !slices.Contains(onlyParsed, exampleOf(page)))
}

// exampleOf is "" for a page that is no example's.
func exampleOf(page string) string {
	if folder, isExample := strings.CutPrefix(path.Dir(page), "examples/"); isExample {
		return folder
	}
	return ""
}

func TestTheManualsCommandsRun(t *testing.T) {
	// Before the parallel tests begin, since one of them applies it too.
	testsync.New(t, cluster).Apply(defaultStorageClass)
	t.Parallel()
	for _, b := range blocksIn(t, "sh") {
		lines := commandLines(b.text)
		if len(lines) == 0 || slices.Contains(notRun, b.page) {
			continue
		}
		t.Run(b.name(), func(t *testing.T) {
			t.Parallel()
			var r *reader
			for i, line := range lines {
				// A block's syncs are alternatives, which would claim one another's objects.
				isAnotherSync := i > 0 && line.args[0] == "sync" && r.synced
				if i == 0 || isAnotherSync {
					r = newReader(t, b)
				}
				if line.canRun(b.page) {
					r.run(line)
				} else {
					r.parse(line)
				}
			}
		})
	}
}

func TestTheCommandsInTheManualsTextHaveTheirFlags(t *testing.T) {
	h, seen := setUp(t), map[string]bool{}
	for _, p := range manual(t) {
		texts := p.spans
		for _, b := range p.blocks {
			if b.language == "sh" && slices.Contains(notRun, p.path) {
				texts = append(texts, b.text)
			}
		}
		for _, line := range commandLines(strings.Join(texts, "\n")) {
			key := strings.Join(line.args, " ")
			if seen[key] {
				continue
			}
			seen[key] = true
			checkFlags(h, p.path, line)
		}
	}
}
