package report_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	xhtml "golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

// A -rapid.seed flag is parsed later, and wins.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// saying returns a report that has a text in every place where a user's can be.
func saying(text string) review.Report {
	id, position := object.ID{Kind: "K", Namespace: text, Name: text}, object.Position{File: text, Line: 1}
	findings := []review.Finding{{Message: text}, {Object: id, Position: position, Rule: policydata.Rule{Name: text, Position: position}, Message: text}}
	edits := []delta.Edit{{Path: text, Lines: []delta.Line{{Op: delta.Kept, Text: text, Note: text}}}}
	sync := review.Sync{
		Name: text, Path: text + "/", Errors: findings, Weakenings: findings, Notes: []string{text},
		Changes:  []review.Change{{Action: review.Changed, Object: id, Was: id, Position: position, Notes: []string{text}, Edits: edits}},
		Effects:  []review.Effect{{Subjects: []string{text}, Edits: edits}},
		Restarts: []simulate.Restarted{{Object: id, Group: text, Reasons: []string{text}}},
		Steps: []simulate.Step{
			{Round: 1, Action: simulate.Update, Object: id, Detail: text},
			{Round: 2, Action: simulate.Restart, Group: text, Members: []string{text}, Gates: []string{text}, Domain: text, Stage: "switch"},
			{Round: 3, Action: simulate.Hold, ID: status.ParseStepID(text), Detail: text},
		},
		Graph: review.Graph{Nodes: []review.Node{{Steps: []int{0}}, {Steps: []int{1}, After: []int{0}}, {Steps: []int{2}}}},
	}
	return review.Report{Base: review.Side{Name: text}, Head: review.Side{Name: text}, Syncs: []review.Sync{sync, sync}}
}

// shown renders Markdown as a forge does. It returns the page's elements but for code, the text outside code, and the graph.
func shown(t rapid.TB, markdown string) (elements, prose, graph string) {
	var page strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	root, err := xhtml.Parse(strings.NewReader(page.String()))
	if err != nil {
		t.Fatal(err)
	}
	for node := range root.Descendants() {
		switch {
		case node.Type == xhtml.TextNode && node.Parent.Data != "code":
			prose += node.Data
		case node.Type == xhtml.TextNode && len(node.Parent.Attr) > 0 && node.Parent.Attr[0].Val == "language-mermaid":
			graph += node.Data
		case node.Type != xhtml.TextNode && node.Data != "code":
			elements += node.Data + " "
		}
	}
	return elements, prose, graph
}

var pieces = []string{
	"`", "``", "```", "~~~", "\n", "\n\n", "\r", " ", "    ", "\t", "\\", "@everyone", "#1", "!1", "GH-1", ":tada:", "$x$", "*", "_", "**", "~", "|", "- ", "1. ", "1)", "> ", "# ", "---",
	"<img src=x>", "</code>", "</summary>", "</details>", "<!--", "-->", "&amp;", "[a](b)", "![a](b)", "www.example.com", "https://example.com", "a@example.com",
	`"]`, "%%{init}", "click n0", ";", "(", ")", ".", "\x1b[2J", "\u202e", "\u2028", "word", "/merge",
}

var graphLine = regexp.MustCompile(`^(flowchart TD|n\d+\["([A-Za-z0-9 ,./-]|#\d+;|<br>)*"\]|n\d+ --> n\d+|class(Def)? .*)$`)

func TestUsersTextStaysTextInEveryForm(t *testing.T) {
	plain, _, _ := shown(t, report.Markdown(saying("word"), report.CommentLimit))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "text"), "")
		if strings.TrimSpace(text) == "" {
			t.Skip()
		}
		markdown := report.Markdown(saying(text), report.CommentLimit)
		elements, prose, graph := shown(t, markdown)
		if elements != plain {
			t.Fatalf("the page has the elements\n%s\nwant\n%s\n%s", elements, plain, markdown)
		}
		if found := regexp.MustCompile("[@#!$&<>*_~`/]|:\\w+:|GH-").FindString(prose); found != "" {
			t.Fatalf("%q stands outside code in\n%s", found, markdown)
		}
		for line := range strings.Lines(graph) {
			if !graphLine.MatchString(strings.TrimSuffix(line, "\n")) {
				t.Fatalf("the graph has the line %q", line)
			}
		}
		if terminal := (report.Style{}).Review(saying(text)); strings.ContainsAny(terminal+markdown, "\x1b\r\u202e") {
			t.Fatalf("a control character is in %q", terminal)
		}
	})
}

func TestMarkdownIsCutByWholeObjectsAndSaysWhatIsLeftOut(t *testing.T) {
	sync := review.Sync{Name: "fleet"}
	for i := range 400 {
		id := object.ID{Kind: "ConfigMap", Name: fmt.Sprintf("map-%d", i)}
		lines := []delta.Line{{Op: delta.Added, Text: "first of " + id.Name}, {Op: delta.Added, Text: strings.Repeat("é", 200)}, {Op: delta.Added, Text: "last of " + id.Name}}
		sync.Changes = append(sync.Changes, review.Change{Action: review.Changed, Object: id, Edits: []delta.Edit{{Path: "data", Lines: lines}}})
		sync.Restarts = append(sync.Restarts, simulate.Restarted{Object: id, Reasons: []string{strings.Repeat("why ", 50)}})
		sync.Steps = append(sync.Steps, simulate.Step{Round: 1 + i/399, Action: simulate.Update, Object: id})
	}
	last := review.Sync{Name: "last", Changes: []review.Change{{Action: review.Deleted, Object: object.ID{Kind: "PersistentVolume", Name: "precious"}, StoredData: true}}}
	whole := review.Report{Syncs: []review.Sync{sync, last}}
	for _, limit := range []int{3000, 20000, report.CommentLimit} {
		text := report.Markdown(whole, limit)
		kept := strings.Count(text, "first of")
		hasCutBlock := kept != strings.Count(text, "last of") || strings.Count(text, "<details") != strings.Count(text, "</details>")
		lacksDiffs := kept == 0 && limit > 3000
		if len(text) > limit || hasCutBlock || lacksDiffs {
			t.Errorf("with a limit of %d, there are %d bytes and %d diffs:\n%s", limit, len(text), kept, text)
		}
		for _, wanted := range []string{"400 changed", "`PersistentVolume/precious`: STORED DATA", "Left out, to fit a comment", fmt.Sprintf(" %d diffs.", 400-kept), "2. update"} {
			if !strings.Contains(text, wanted) {
				t.Errorf("with a limit of %d, the report lacks %q", limit, wanted)
			}
		}
	}
	if text := report.Markdown(whole, 1<<20); strings.Contains(text, "Left out") || strings.Count(text, "last of") != 400 {
		t.Error("a report that fits is cut")
	}
}

func TestOnlyATerminalsReportHasColour(t *testing.T) {
	changed := review.Report{Syncs: []review.Sync{{Changes: []review.Change{{Action: review.Changed, Edits: []delta.Edit{{Lines: []delta.Line{{Op: delta.Removed, Text: "old"}}}}}}}}}
	if text := (report.Style{Color: true}).Review(changed); !strings.Contains(text, "\x1b[31m- old\x1b[0m") {
		t.Errorf("a removed line is not red in %q", text)
	}
}
