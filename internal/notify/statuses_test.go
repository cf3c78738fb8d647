package notify

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
)

func forgeOf(provider v1alpha1.Provider) notice.Forge {
	return notice.Forge{Provider: provider, Repository: "git@git.example.test:org/repo.git", Token: "s3cret\n"}
}

func marked(name string, state notice.CommitState) notice.CommitStatus {
	return notice.CommitStatus{Sync: owner(name), Commit: commit, State: state, Description: "why"}
}

func timeAndState(got request) string { return got.at.String() + " " + got.text("state") }

func TestEachForgeGetsAStatusInItsOwnForm(t *testing.T) {
	for provider, want := range map[v1alpha1.Provider]struct {
		path, header, credential, contextKey, state string
		limit                                       int
	}{
		v1alpha1.GitHub: {"v3/repos/org/repo", "Authorization", "Bearer s3cret", "context", "failure", 140},
		v1alpha1.GitLab: {"v4/projects/org%2Frepo", "Private-Token", "s3cret", "name", "failed", 255},
		v1alpha1.Gitea:  {"v1/repos/org/repo", "Authorization", "token s3cret", "context", "failure", 255},
	} {
		r := onLoopback(t, accept)
		mark := marked("app", notice.Failure)
		mark.Description = "a\n🔥" + strings.Repeat("é", 300)
		r.Mark(forgeOf(provider), mark)
		got := r.only(t)
		equal(t, got.method+" "+got.url, "POST https://git.example.test/api/"+want.path+"/statuses/"+commit)
		equal(t, got.header.Get(want.header), want.credential)
		equal(t, got.text(want.contextKey)+" "+got.text("state"), "gitops-ops/team/app "+want.state)
		equal(t, utf8.RuneCountInString(got.text("description")), want.limit)
		equal(t, got.text("description")[:3], "a ?")
	}
}

func TestLongNamesGetContextsThatFitAndDiffer(t *testing.T) {
	r := onLoopback(t, accept)
	for _, last := range []string{"a", "b"} {
		r.Mark(forgeOf(v1alpha1.GitHub), marked(strings.Repeat("x", 252)+last, notice.Success))
	}
	r.Close(t.Context())
	got := r.seen(func(got request) string { return got.text("context") })
	if len(got) != 2 || got[0] == got[1] || len(got[0]) > 255 {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheNewestStateIsSentAfterARateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, func(w http.ResponseWriter, got request) {
			if got.at == 0 {
				w.Header().Set("X-RateLimit-Remaining", "0")
				w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
				w.WriteHeader(http.StatusForbidden)
			}
			accept(w, got)
		})
		for _, state := range []notice.CommitState{notice.Failure, notice.Pending, notice.Success} {
			r.Mark(forgeOf(v1alpha1.GitHub), marked("app", state))
			pass(time.Second)
		}
		pass(2 * time.Hour)
		equal(t, r.seen(timeAndState), []string{"0s failure", "1h0m1s success"})
		equal(t, r.warned(), nil)
	})
}

func TestARetryWithAnOldTokenDoesNotTurnACommitRedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, func(w http.ResponseWriter, got request) {
			if got.text("state") == "failure" {
				w.WriteHeader(http.StatusBadGateway)
			}
			accept(w, got)
		})
		to := forgeOf(v1alpha1.Gitea)
		r.Mark(to, marked("app", notice.Failure))
		pass(2 * time.Second)
		to.Token = "new"
		r.Mark(to, marked("app", notice.Success))
		pass(time.Hour)
		equal(t, r.seen(timeAndState), []string{"0s failure", "1s failure", "2s success"})
	})
}

func TestACommitTurnsGreenThroughGitLabsStateMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var states []string
		isLocked := true
		r := inMemory(t, func(w http.ResponseWriter, got request) {
			state := got.text("state")
			switch {
			case state == "success" && isLocked:
				isLocked = false
				http.Error(w, `{"message": "Another update to this commit status is in progress"}`, http.StatusConflict)
			case state == "pending" && len(states) > 0 && states[len(states)-1] == "pending":
				http.Error(w, `{"message": "Cannot transition status via :enqueue from :pending"}`, http.StatusBadRequest)
			default:
				states = append(states, state)
				accept(w, got)
			}
		})
		for _, state := range []notice.CommitState{notice.Pending, notice.Pending, notice.Failure, notice.Success} {
			r.Mark(forgeOf(v1alpha1.GitLab), marked("app", state))
			pass(time.Minute)
		}
		r.Close(t.Context())
		equal(t, states, []string{"pending", "failed", "success"})
		equal(t, r.warned(), nil)
	})
}

func TestARefusedStatusIsReportedWithoutTheToken(t *testing.T) {
	for _, provider := range []v1alpha1.Provider{v1alpha1.GitHub, v1alpha1.GitLab, v1alpha1.Gitea} {
		r := onLoopback(t, func(w http.ResponseWriter, _ request) { http.Error(w, "s3cret", http.StatusUnauthorized) })
		r.Mark(forgeOf(provider), marked("app", notice.Success))
		r.Close(t.Context())
		equal(t, r.warnings, []string{"app: cannot set the status of commit 0123456789ab: " +
			"the server answered 401 Unauthorized; the token is wrong or has expired"})
		equal(t, len(r.requests), 1)
	}
}

func TestATokenGoesOverPlainHTTPOnlyIfAllowedOrToLoopback(t *testing.T) {
	for _, c := range []struct {
		api       string
		isAllowed bool
		requests  int
	}{{"http://git.example.test", false, 0}, {"http://git.example.test", true, 1}, {"http://127.0.0.1", false, 1}} {
		r := onLoopback(t, accept)
		to := forgeOf(v1alpha1.Gitea)
		to.APIURL, to.AllowPlainHTTP = c.api, c.isAllowed
		r.Mark(to, marked("app", notice.Success))
		r.Close(t.Context())
		if len(r.requests) != c.requests || len(r.warnings) != 1-c.requests {
			t.Errorf("%+v: %d requests, and the warnings %q", c, len(r.requests), r.warnings)
		}
	}
}
