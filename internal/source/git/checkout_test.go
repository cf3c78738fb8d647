package git_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

func TestAMergeBaseIsOneOfGitsInATangledHistory(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	run := func(args ...string) string {
		out, err := testgit.Git(dir, args...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	run("init", "--quiet")
	tree := run("write-tree")
	commits := []string{run("commit-tree", tree, "-m", "root")}
	earlier := func() string { return commits[max(0, len(commits)-1-random.IntN(6))] }
	for i := range 30 {
		parents := "parent " + earlier() + "\nparent " + earlier()
		commits = append(commits, writeCommit(t, dir, tree, parents, 100*i+random.IntN(500))) // clocks are often wrong
	}
	checkout, err := git.OpenCheckout(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer checkout.Close()
	for i, head := range commits {
		base := commits[max(0, i-random.IntN(4))]
		got, err := checkout.MergeBase(t.Context(), base, head)
		if wanted := strings.Fields(run("merge-base", "--all", base, head)); err != nil || !slices.Contains(wanted, got) {
			t.Errorf("the merge base of %s and %s is %s (%v), want one of %s", base, head, got, err, wanted)
		}
	}
}

// writeCommit makes a commit that has a given time.
func writeCommit(t *testing.T, dir, tree, parents string, seconds int) string {
	t.Helper()
	who := fmt.Sprintf("Test <test@example.com> %d +0000", 1_700_000_000+seconds)
	file := filepath.Join(t.TempDir(), "commit")
	if err := os.WriteFile(file, fmt.Appendf(nil, "tree %s\n%s\nauthor %s\ncommitter %[3]s\n\nchange\n", tree, parents, who), 0o600); err != nil {
		t.Fatal(err)
	}
	hash, err := testgit.Git(dir, "hash-object", "-t", "commit", "-w", file)
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

func TestAComparisonReadsNoOldHistory(t *testing.T) {
	dir := t.TempDir()
	run := func(args ...string) string {
		out, err := testgit.Git(dir, args...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	run("init", "--quiet")
	tree := run("write-tree")
	commits := []string{run("commit-tree", tree, "-m", "root")}
	for i := range 5 {
		commits = append(commits, writeCommit(t, dir, tree, "parent "+commits[i], i))
	}
	base, head := commits[5], writeCommit(t, dir, tree, "parent "+commits[4], 9)
	oldest := filepath.Join(dir, ".git", "objects", commits[0][:2], commits[0][2:])
	if err := errors.Join(os.Remove(oldest), os.WriteFile(oldest, []byte("reading this fails"), 0o600)); err != nil {
		t.Fatal(err)
	}

	checkout, err := git.OpenCheckout(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer checkout.Close()
	if got, err := checkout.MergeBase(t.Context(), base, head); got != commits[4] {
		t.Errorf("the merge base is %s (%v), want %s", got, err, commits[4])
	}
	repository, err := git.Open(git.Options{URL: dir, WithoutHistory: true})
	if err != nil {
		t.Fatal(err)
	}
	defer repository.Close()
	for _, commit := range []string{commits[4], commits[3], head} {
		if _, err := repository.At(t.Context(), commit); err != nil {
			t.Error(err)
		}
	}
}
