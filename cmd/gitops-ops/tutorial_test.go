package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// tutorialStep finds a file to save, a change to make in one, or a transcript.
var tutorialStep = regexp.MustCompile("(?s)ave this as `([^`]+)`:\n\n```\\w+\n(.*?)```" +
	"|In `([^`]+)`, change `([^`]+)` to `([^`]+)`" +
	"|```console\n(.*?)```")

func TestTheTutorialPrintsWhatItShows(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/write-policy.md")
	if err != nil {
		t.Fatal(err)
	}
	dir, blocks := t.TempDir(), 0
	for _, step := range tutorialStep.FindAllStringSubmatch(string(page), -1) {
		switch saved, changed, transcript := step[1], step[3], step[6]; {
		case saved != "":
			blocks, err = blocks+1, os.WriteFile(filepath.Join(dir, saved), []byte(step[2]), 0o644)
		case changed != "":
			before, _ := os.ReadFile(filepath.Join(dir, changed))
			err = os.WriteFile(filepath.Join(dir, changed), []byte(strings.Replace(string(before), step[4], step[5], 1)), 0o644)
		default:
			blocks++
			replay(t, dir, transcript)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if all := strings.Count(string(page), "```") / 2; blocks == 0 || blocks != all {
		t.Errorf("%d of the page's %d blocks were run", blocks, all)
	}
}

func replay(t *testing.T, dir, transcript string) {
	t.Helper()
	for _, exchange := range strings.Split("\n"+transcript, "\n$ ")[1:] {
		line, shown, _ := strings.Cut(strings.TrimSuffix(exchange, "\n")+"\n", "\n")
		words := strings.Fields(line)
		command := exec.CommandContext(t.Context(), words[0], words[1:]...)
		command.Dir = dir
		printed, err := command.CombinedOutput()
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…\n", `(.*\n)+`) + "$"
		if !regexp.MustCompile(pattern).Match(printed) || (err != nil) != strings.Contains(shown, "FAIL") {
			t.Fatalf("%s ended with %v, and printed\n%s\nThe tutorial shows\n%s", line, err, printed, shown)
		}
	}
}
