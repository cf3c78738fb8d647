package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheReferenceIsUpToDate(t *testing.T) {
	pages, err := writePages()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range pages {
		got, err := os.ReadFile(filepath.Join("../..", folder, name))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(got), string(want)); diff != "" {
			t.Errorf("%s is out of date; run `make generate` (-page +code):\n%s", name, diff)
		}
	}
}

func TestEveryFieldIsExplained(t *testing.T) {
	all, err := gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range slices.Concat(all.Sync, all.Policy) {
		for _, field := range each.Rows {
			if field.Meaning == "" || field.Type == "" {
				t.Errorf("%s: %s needs a comment, and a type that the reference can name", each.Title, field.Name)
			}
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	commands, _ := describeCommands()
	for _, each := range commands {
		if !strings.Contains(each.Example, "gitops-ops "+each.Name) {
			t.Errorf("the help of %s has no example of it", each.Name)
		}
	}
}
