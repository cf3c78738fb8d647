package examples_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extensionast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

const root = "../../"

// page is what can be checked in one Markdown file.
type page struct {
	// path counts from the repository's root.
	path                  string
	blocks                []block
	spans, links, anchors []string
	// opensWithExample says that a block or a picture comes before the first table and the second heading.
	opensWithExample bool
}

type block struct {
	page, language, text string
	line                 int
}

// name is for a subtest.
func (b block) name() string { return b.page + ":" + strconv.Itoa(b.line) }

func manual(t *testing.T) (pages []page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/README.md"} {
		paths, _ := fs.Glob(os.DirFS(root), pattern)
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			pages = append(pages, readPage(t, path))
		}
	}
	return pages
}

// blocksIn leaves out the tutorial, which cmd/gitops-ops replays as a whole.
func blocksIn(t *testing.T, language string) (blocks []block) {
	t.Helper()
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.language == language && p.path != tutorial {
				blocks = append(blocks, b)
			}
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no %s block", language)
	}
	return blocks
}

const tutorial = "docs/guides/write-policy.md"

// notInAnchor is what GitHub drops from a heading.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readPage(t *testing.T, path string) page {
	t.Helper()
	source, p := []byte(readFile(t, path)), page{path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	hasTable := false
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		isExample := node.Kind() == ast.KindFencedCodeBlock || node.Kind() == ast.KindImage
		if isExample && len(p.anchors) <= 1 && !hasTable {
			p.opensWithExample = true
		}
		switch node := node.(type) {
		case *extensionast.Table:
			hasTable = true
		case *ast.FencedCodeBlock:
			p.addBlock(source, string(node.Language(source)), node.Lines())
		case *ast.CodeBlock:
			p.addBlock(source, "", node.Lines())
		case *ast.CodeSpan:
			p.spans = append(p.spans, spanText(source, node))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			words := notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func (p *page) addBlock(source []byte, language string, lines *text.Segments) {
	if lines.Len() > 0 {
		line := bytes.Count(source[:lines.At(0).Start], []byte("\n"))
		p.blocks = append(p.blocks, block{page: p.path, language: language, text: string(lines.Value(source)), line: line})
	}
}

func spanText(source []byte, span *ast.CodeSpan) string {
	var joined []byte
	for child := span.FirstChild(); child != nil; child = child.NextSibling() {
		if part, isText := child.(*ast.Text); isText {
			joined = append(joined, part.Value(source)...)
		}
	}
	return strings.ReplaceAll(string(joined), "\n", " ")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestEveryBlockOfTheManualIsInAKnownLanguage(t *testing.T) {
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			hasTest := slices.Contains([]string{"sh", "cue", "yaml", "go"}, b.language)
			hasNothingToRun := b.language == "text" || b.language == "mermaid"
			isTutorialSession := b.language == "console" && p.path == tutorial
			if !hasTest && !hasNothingToRun && !isTutorialSession {
				t.Errorf("%s: no test reads a block in the language %q; a sample of output is text", b.name(), b.language)
			}
		}
	}
}

func TestEveryPageOfTheManualOpensWithAnExampleAndIsInTheIndex(t *testing.T) {
	const index, figures = "docs/README.md", "docs/performance-table.md"
	listed := readPage(t, index).links
	for _, p := range manual(t) {
		name, isInDocs := strings.CutPrefix(p.path, "docs/")
		if !isInDocs || p.path == index || p.path == figures {
			continue
		}
		if !p.opensWithExample {
			t.Errorf("%s needs an example before its first section or table", p.path)
		}
		if !slices.Contains(listed, name) {
			t.Errorf("%s does not list %s", index, name)
		}
	}
}
