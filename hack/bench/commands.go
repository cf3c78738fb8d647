//go:build bench

package main

import (
	"bytes"
	_ "embed" // for go:embed
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

// exitChanged is the status of a diff that found changes.
const exitChanged = 1

//go:embed rules.cue
var fiveRules string

//go:embed library.cue
var wholeLibrary string

// withLibrary gives the fleet what every rule of the library asks for, so that none denies it.
func withLibrary(fleet testfleet.Fleet) map[string]string {
	const secured = `        securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false,
          capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
`
	files := fleet.Files()
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "        volumeMounts:", secured+"        volumeMounts:")
	}
	files["policy.cue"] = wholeLibrary
	return files
}

func withRules(fleet testfleet.Fleet) map[string]string {
	files := fleet.Files()
	files["policy.cue"] = fiveRules
	return files
}

// withBusyRoot gives the root kustomization what most real ones have.
func withBusyRoot(fleet testfleet.Fleet) map[string]string {
	files := fleet.Files()
	files["kustomization.yaml"] += `labels: [{pairs: {environment: production}}]
images: [{name: lab.local/busybox, newTag: "2"}]
patches:
- target: {kind: Deployment}
  patch: '[{"op": "add", "path": "/spec/revisionHistoryLimit", "value": 3}]'
`
	return files
}

func measureCommands(t *trial) error {
	fleet, plain, ruled := testfleet.Fleet{Apps: t.size}, t.path("plain"), t.path("ruled")
	if err := errors.Join(writeTree(plain, fleet.Files()), writeTree(ruled, withRules(fleet))); err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "."}, {"commit", "--message=Add the fleet"}} {
		if _, err := testgit.Git(plain, args...); err != nil {
			return err
		}
	}
	if err := writeTree(plain, fleet.Changed(t.size/2).Files()); err != nil {
		return err
	}
	var errs []error
	if t.wants(coldRender) || t.wants(rulesRender) || t.wants(helperRules) || t.wants(libraryRender) { // the rules' target is relative to it
		errs = append(errs, t.recordCommand(coldRender, t.repeats, 0, t.binary, "render", plain))
	}
	if t.wants(coldDiff) {
		errs = append(errs, t.recordCommand(coldDiff, t.repeats, exitChanged, t.binary, "diff", plain, "--base=main"))
	}
	if t.wants(rulesRender) {
		errs = append(errs, t.recordCommand(rulesRender, t.repeats, 0, t.binary, "render", ruled))
	}
	if t.wants(helperRules) {
		helped := regexp.MustCompile(`(?m)^rules: .*: `).ReplaceAllString(fiveRules, "${0}_helper & ") + "_helper: {}\n"
		errs = append(errs, writeTree(ruled, map[string]string{"policy.cue": helped}), t.recordCommand(helperRules, t.repeats, 0, t.binary, "render", ruled))
	}
	if t.wants(libraryRender) {
		library := t.path("library")
		errs = append(errs, writeTree(library, withLibrary(fleet)))
		errs = append(errs, t.recordCommand(libraryRender, t.repeats, 0, t.binary, "render", library))
	}
	if t.wants(rootRender) {
		busy := t.path("busy")
		errs = append(errs, writeTree(busy, withBusyRoot(fleet)), t.recordCommand(rootRender, t.repeats, 0, t.binary, "render", busy))
	}
	return errors.Join(errs...)
}

func measureKustomize(t *trial) error {
	if err := writeTree(t.path("fleet"), testfleet.Fleet{Apps: t.size}.Files()); err != nil {
		return err
	}
	return t.recordCommand(coldRender, 1, 0, t.kustomize, "build", t.path("fleet"))
}

func (t *trial) recordCommand(name string, times, exit int, program string, args ...string) error {
	return t.record(name, times, func() (measurement, error) {
		return timed(func() error { return t.execute(exit, program, args...) })
	})
}

// execute runs a program to its end, and fails on any other exit status.
func (t *trial) execute(exit int, program string, args ...string) error {
	command, err := t.command(program, args...)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	if err := command.Run(); command.ProcessState == nil {
		return err
	}
	if command.ProcessState.ExitCode() != exit {
		return fmt.Errorf("%s: %s, want %d: %s", command, command.ProcessState, exit, &stderr)
	}
	return nil
}
