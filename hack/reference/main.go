// Command reference writes the pages of the manual that come from the code: the commands from their help, the Sync
// from its CRD, and the policy from its schema. `make generate` runs it in the repository's root.
package main

import (
	"bytes"
	"embed"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

const folder = "docs/reference"

//go:embed pages
var templates embed.FS

// section is a heading with a table of fields or flags.
type section struct {
	Title, Text string
	Rows        []row
}

type row struct {
	Name, Type, Default, Meaning string
}

// content is what the templates are given.
type content struct {
	Commands    []command
	GlobalFlags []row
	SharedFlags []row
	Sync        []section
	Policy      []section
}

func main() {
	pages, err := writePages()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range pages {
		if err := os.WriteFile(filepath.Join(folder, name), text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func gather() (content, error) {
	commands, globalFlags := describeCommands()
	sync, syncErr := describeSync()
	policy, policyErr := describePolicy()
	all := content{Commands: commands, GlobalFlags: globalFlags, Sync: sync, Policy: policy}
	all.SharedFlags = extractSharedFlags(all.Commands)
	return all, errors.Join(syncErr, policyErr)
}

// writePages returns the text of each page, by its file's name.
func writePages() (map[string][]byte, error) {
	all, err := gather()
	if err != nil {
		return nil, err
	}
	parsed, err := template.New("").Funcs(template.FuncMap{"cell": cell, "join": strings.Join}).ParseFS(templates, "pages/*.tmpl")
	if err != nil {
		return nil, err
	}
	pages := map[string][]byte{}
	for _, name := range []string{"commands.md", "sync.md", "policy.md"} {
		var text bytes.Buffer
		if err := parsed.ExecuteTemplate(&text, name+".tmpl", all); err != nil {
			return nil, err
		}
		pages[name] = text.Bytes()
	}
	return pages, nil
}

// cell makes text fit in one cell of a Markdown table.
func cell(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "|", `\|`)
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
