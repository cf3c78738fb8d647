package git_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

// overEachTransport runs a test on a new repository, once for each way to reach it.
func overEachTransport(t *testing.T, test func(*testing.T, *testgit.Fixture, git.Options)) {
	t.Run("http", func(t *testing.T) {
		repo := testgit.New(t)
		test(t, repo, git.Options{URL: repo.URL()})
	})
	t.Run("ssh", func(t *testing.T) {
		repo := testgit.New(t)
		_, options := serveSSH(t, repo)
		test(t, repo, options)
	})
	t.Run("local", func(t *testing.T) {
		repo := testgit.New(t)
		test(t, repo, git.Options{URL: repo.Dir()})
	})
}

func wantRefNotFound(t *testing.T, err error, text string) {
	t.Helper()
	wantError(t, err, text)
	if !errors.Is(err, source.ErrRefNotFound) {
		t.Fatalf("%v is not ErrRefNotFound", err)
	}
}

func TestEachKindOfRefSelectsItsCommit(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *testgit.Fixture, options git.Options) {
		commits := map[string]string{}
		for _, v := range []string{"untagged", "v1.2.0", "v1.10.0", "1.11.0-rc.1", "2.0.0", "20240101", "latest", "head"} {
			commits[v] = repo.Commit(version(v))
		}
		for _, tag := range []string{"v1.2.0", "1.11.0-rc.1", "2.0.0", "20240101", "latest"} {
			repo.Git("tag", tag, commits[tag])
		}
		repo.Git("tag", "--annotate", "--message=release", "v1.10.0", commits["v1.10.0"])
		repo.Git("tag", "--annotate", "--message=tag of a tag", "nested", "v1.10.0")
		for _, v := range []string{"early", "side"} {
			commits[v] = repo.CommitChange(testgit.Change{Branch: "team/side", Files: version(v)})
		}
		repo.Git("branch", "v9.0.0", commits["side"])

		for _, c := range []struct {
			ref             git.Ref
			prefix, version string
		}{
			{git.Ref{}, "main@", "head"},
			{git.Ref{Branch: "team/side"}, "team/side@", "side"},
			{git.Ref{Tag: "v1.2.0"}, "v1.2.0@", "v1.2.0"},
			{git.Ref{Tag: "v1.10.0"}, "v1.10.0@", "v1.10.0"},
			{git.Ref{Tag: "nested"}, "nested@", "v1.10.0"},
			{git.Ref{Semver: "1.x"}, "v1.10.0@", "v1.10.0"},
			{git.Ref{Semver: ">=1.0.0"}, "2.0.0@", "2.0.0"},
			{git.Ref{Semver: ">=1.0.0-0 <2.0.0-0"}, "1.11.0-rc.1@", "1.11.0-rc.1"},
			{git.Ref{Commit: commits["head"]}, "", "head"},
			{git.Ref{Commit: strings.ToUpper(commits["untagged"])}, "", "untagged"},
			{git.Ref{Commit: commits["early"]}, "", "early"},
			{git.Ref{Branch: "team/side", Commit: commits["early"]}, "team/side@", "early"},
		} {
			options.Ref = c.ref
			revision := latest(t, open(t, options))
			wantName(t, revision, c.prefix+"sha1:"+commits[c.version])
			wantVersion(t, revision, c.version)
		}
	})
}

func TestTheDefaultBranchFollowsTheRemotesHead(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *testgit.Fixture, options git.Options) {
		commit := repo.Commit(version("1"))
		repo.Git("branch", "trunk")
		repository := open(t, options)
		wantName(t, latest(t, repository), "main@sha1:"+commit)
		repo.Git("symbolic-ref", "HEAD", "refs/heads/trunk")
		wantName(t, latest(t, repository), "trunk@sha1:"+commit)
	})
}

func TestAMissingRevisionIsErrRefNotFound(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *testgit.Fixture, options git.Options) {
		absent := strings.Repeat("ab", 20)
		wantRefNotFound(t, failure(t, options), "the repository is empty")
		options.Ref = git.Ref{Commit: absent}
		wantRefNotFound(t, failure(t, options), "no commit "+absent)

		repo.CommitChange(testgit.Change{Branch: "other", Files: version("1")})
		repo.Git("tag", "v1.0.0", "other")
		for text, ref := range map[string]git.Ref{
			"no default branch":    {},
			"no branch v1.0.0":     {Branch: "v1.0.0"},
			"no tag other":         {Tag: "other"},
			`no tag matches "2.x"`: {Semver: "2.x"},
			"no commit " + absent:  {Commit: absent},
		} {
			options.Ref = ref
			wantRefNotFound(t, failure(t, options), text)
		}
	})
}

func TestADeletedBranchIsAnErrorUntilItReturns(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *testgit.Fixture, options git.Options) {
		repo.Commit(version("main"))
		first := repo.CommitChange(testgit.Change{Branch: "prod", Files: version("1")})
		options.Ref.Branch = "prod"
		repository := open(t, options)
		latest(t, repository)

		repo.Git("branch", "-D", "prod")
		_, err := repository.Latest(t.Context())
		wantRefNotFound(t, err, "no branch prod")
		wantVersion(t, at(t, repository, first), "1")

		repo.CommitChange(testgit.Change{Branch: "prod", Files: version("2")})
		wantVersion(t, latest(t, repository), "2")
	})
}

func TestOnlyAForcePushOrARewindIsRewritten(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *testgit.Fixture, options git.Options) {
		options.CacheDir = t.TempDir()
		repository := open(t, options)
		expect := func(repository *git.Repository, v string, rewritten bool) {
			t.Helper()
			revision := latest(t, repository)
			wantVersion(t, revision, v)
			if revision.Rewritten != rewritten {
				t.Fatalf("version %s: Rewritten is %t", v, revision.Rewritten)
			}
		}
		first := repo.Commit(version("1"))
		expect(repository, "1", false)
		repo.Commit(version("2"))
		dropped := repo.Commit(version("3"))
		expect(repository, "3", false)

		repo.Git("update-ref", "refs/heads/main", first)
		repo.Commit(version("forced"))
		repo.Git("gc", "--prune=now")
		expect(repository, "forced", true)
		expect(repository, "forced", false)
		wantVersion(t, at(t, repository, dropped), "3")

		repo.Git("update-ref", "refs/heads/main", first)
		// A new process learns the previous commit from the cache, and must not hide the news from the old one.
		expect(open(t, options), "1", true)
		expect(repository, "1", true)
	})
}

func TestAHigherVersionOnAnotherLineIsNotRewritten(t *testing.T) {
	repo := testgit.New(t)
	repo.Git("tag", "v1.0.0", repo.Commit(version("1")))
	repository := open(t, git.Options{URL: repo.URL(), Ref: git.Ref{Semver: "*"}})
	latest(t, repository)
	repo.Git("tag", "v2.0.0", repo.CommitChange(testgit.Change{Branch: "next", Files: version("2")}))
	revision := latest(t, repository)
	wantVersion(t, revision, "2")
	if revision.Rewritten {
		t.Fatal("a new tag was taken for a force-push")
	}
}

func TestAtFetchesAnyCommitWhetherOrNotTheServerOffersIt(t *testing.T) {
	for _, offered := range []string{"true", "false"} {
		t.Run("allowReachableSHA1InWant="+offered, func(t *testing.T) {
			overEachTransport(t, func(t *testing.T, repo *testgit.Fixture, options git.Options) {
				repo.Git("config", "uploadpack.allowReachableSHA1InWant", offered)
				old := repo.Commit(version("old"))
				repo.Commit(version("new"))
				aside := repo.CommitChange(testgit.Change{Branch: "side", Files: version("aside")})
				repo.CommitChange(testgit.Change{Branch: "side", Files: version("later")})
				repository := open(t, options)
				latest(t, repository)

				wantVersion(t, at(t, repository, old), "old")
				wantVersion(t, at(t, repository, aside), "aside")
				wantName(t, at(t, repository, aside), "sha1:"+aside)
				_, err := repository.At(t.Context(), strings.Repeat("ab", 20))
				wantRefNotFound(t, err, "no commit abab")
				_, err = repository.At(t.Context(), old[:7])
				wantError(t, err, "not a full hash")
			})
		})
	}
}

func TestATagOfAFileIsAnError(t *testing.T) {
	repo := testgit.New(t)
	repo.Commit(version("1"))
	repo.Git("tag", "key", "main:version")
	wantError(t, failure(t, git.Options{URL: repo.URL(), Ref: git.Ref{Tag: "key"}}), "is a blob, not a commit")
}

func TestAClosedSourceRefusesCalls(t *testing.T) {
	repo := testgit.New(t)
	repo.Commit(version("1"))
	repository := open(t, git.Options{URL: repo.URL()})
	latest(t, repository)
	check(t, repository.Close())
	_, err := repository.Latest(t.Context())
	wantError(t, err, "closed")
}

func TestOfTagsThatDifferOnlyInTheirBuildTheNewestCommitWins(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *testgit.Fixture, options git.Options) {
		tagAt := func(name string, seconds int) {
			tree := repo.Git("rev-parse", repo.Commit(version(name))+"^{tree}")
			who := fmt.Sprintf("Test <test@example.com> %d +0000", seconds)
			repo.WriteObject("refs/tags/"+name, "commit", fmt.Sprintf("tree %s\nauthor %s\ncommitter %[2]s\n\nBuild\n", tree, who))
		}
		tagAt("1.0.0+zebra", 1000)
		tagAt("1.0.0+ant", 2000)
		tagAt("0.9.0", 9000)
		options.Ref = git.Ref{Semver: "*"}
		repository := open(t, options)
		wantVersion(t, latest(t, repository), "1.0.0+ant")
		tagAt("v1.0.0+10", 3000)
		tagAt("v1.0.0+9", 3000)
		wantVersion(t, latest(t, repository), "v1.0.0+10")
	})
}
