package forge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	giteasdk "code.gitea.io/sdk/gitea"
	"github.com/google/go-github/v93/github"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

const maxContextLength = 255

// statusAPI is how one forge takes commit statuses.
type statusAPI struct {
	set              func(context.Context, connection, Repository, notice.CommitStatus) error
	descriptionLimit int
	interval         time.Duration
	permissions      string
}

var statusAPIs = map[v1alpha1.Provider]statusAPI{
	// GitHub asks for a second between writes.
	v1alpha1.GitHub: {setGitHubStatus, 140, time.Second, "write access to commit statuses"},
	v1alpha1.GitLab: {setGitLabStatus, 255, time.Second / 5, "the scope api and the right to push to the branch"},
	v1alpha1.Gitea:  {setGiteaStatus, 255, time.Second / 5, "the scope write:repository"},
}

// StatusInterval returns the time to leave between statuses that one token sets.
func StatusInterval(provider v1alpha1.Provider) time.Duration { return statusAPIs[provider].interval }

var commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// SetStatus makes one attempt to set a commit's status. A nil next is the default transport.
func SetStatus(ctx context.Context, next http.RoundTripper, to notice.Forge, status notice.CommitStatus) attempt.Result {
	repository, err := Locate(to)
	if err != nil {
		return attempt.Result{Err: err}
	}
	token := strings.TrimSpace(to.Token)
	address, err := url.Parse(repository.API)
	switch {
	case err != nil:
		return attempt.Result{Err: errors.New("no API address follows from the git URL; set apiURL")}
	case safehttp.Exposes(address) && !to.AllowPlainHTTP:
		return attempt.Result{Err: fmt.Errorf("%w; use https://, or ask for it with git.insecure", safehttp.ErrExposed)}
	case token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return attempt.Result{Err: errors.New("the token is empty, or has a space or a character that is not ASCII")}
	case !commitPattern.MatchString(status.Commit):
		return attempt.Result{Err: errors.New("the revision is not a git commit")}
	}
	api := statusAPIs[to.Provider]
	status.Description = fitDescription(status.Description, api.descriptionLimit)
	transport := &transport{token: token, next: next, maxReplySize: maxErrorBodySize}
	client := &http.Client{Transport: transport, Timeout: attempt.Timeout}
	result := api.judge(api.set(ctx, connection{repository.API, token, client}, repository, status))
	result.Pause = transport.takePause()
	return result
}

// judge quotes no reply: a Sync chooses the server, and its author may not be meant to read what that server says.
func (api statusAPI) judge(err error) attempt.Result {
	if err == nil {
		return attempt.Result{}
	}
	reply, isAnswered := errors.AsType[*statusError](err)
	if !isAnswered {
		if _, isNetwork := errors.AsType[*url.Error](err); isNetwork {
			return attempt.Unanswered(err)
		}
		return attempt.Result{Err: errors.New("the reply is not that of the provider's API; check apiURL")}
	}
	result := attempt.Answered(reply.status)
	switch {
	case reply.rateLimit:
		result.Retry, result.RateLimited = true, true
		result.Err = fmt.Errorf("%w, for a rate limit", result.Err)
	case reply.status == http.StatusConflict: // GitLab is updating another status of this commit.
		result.Retry = true
	case reply.status == http.StatusUnauthorized:
		result.Err = fmt.Errorf("%w; the token is wrong or has expired", result.Err)
	case reply.status == http.StatusForbidden, reply.status == http.StatusNotFound:
		result.Err = fmt.Errorf("%w; check apiURL, and that the token has %s", result.Err, api.permissions)
	case reply.status == http.StatusUnprocessableEntity:
		result.Err = fmt.Errorf("%w; the forge lacks the commit, or takes no more statuses for it", result.Err)
	case reply.status/100 == 3:
		result.Err = fmt.Errorf("%w; if the repository has moved, update its URL", result.Err)
	}
	return result
}

// statusContext names a sync's line among a commit's statuses.
func statusContext(sync object.Owner) string {
	name := "gitops-ops/" + sync.Namespace + "/" + sync.Name
	if len(name) <= maxContextLength {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", digest[:8])
	return name[:maxContextLength-len(suffix)] + suffix
}

// fitDescription returns one line of at most limit characters. GitHub refuses characters of four bytes.
func fitDescription(text string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	for i, r := range runes {
		if r > 0xffff || !unicode.IsPrint(r) {
			runes[i] = '?'
		}
	}
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

func setGitHubStatus(ctx context.Context, c connection, repository Repository, status notice.CommitStatus) error {
	client, err := newGitHubClient(c)
	if err != nil {
		return err
	}
	_, _, err = client.Repositories.CreateStatus(ctx, repository.Owner, repository.Name, status.Commit, github.RepoStatus{
		State: new(string(status.State)), Context: new(statusContext(status.Sync)), Description: &status.Description,
	})
	return err
}

var gitLabStates = map[notice.CommitState]gitlab.BuildStateValue{
	notice.Pending: gitlab.Pending, notice.Success: gitlab.Success, notice.Failure: gitlab.Failed,
}

func setGitLabStatus(ctx context.Context, c connection, repository Repository, status notice.CommitStatus) error {
	client, err := newGitLabClient(c)
	if err != nil {
		return err
	}
	_, _, err = client.Commits.SetCommitStatus(repository.Owner+"/"+repository.Name, status.Commit,
		&gitlab.SetCommitStatusOptions{
			State: gitLabStates[status.State], Name: new(statusContext(status.Sync)), Description: &status.Description,
		}, gitlab.WithContext(ctx))
	// GitLab refuses to make a pending status pending. After a finished status it starts a new one.
	reply, isAnswered := errors.AsType[*statusError](err)
	if isAnswered && status.State == notice.Pending && strings.Contains(reply.message, "Cannot transition status") {
		return nil
	}
	return err
}

func setGiteaStatus(ctx context.Context, c connection, repository Repository, status notice.CommitStatus) error {
	client, err := newGiteaClient(c)
	if err != nil {
		return err
	}
	client.SetContext(ctx)
	_, _, err = client.CreateStatus(repository.Owner, repository.Name, status.Commit, giteasdk.CreateStatusOption{
		State: giteasdk.StatusState(status.State), Context: statusContext(status.Sync), Description: status.Description,
	})
	return err
}
