// Package forge reports to the pull request that a CI job runs for, on GitHub, GitLab, Gitea or Forgejo. It takes the
// job's environment and a text, and keeps one comment up to date. It also writes GitHub's workflow commands,
// and sets the status of a commit.
package forge

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrNoPullRequest means that the job runs for a push or a schedule, or that this is no CI job.
	ErrNoPullRequest = errors.New("this job is not for a pull request")
	// ErrForbidden means that the token lacks a permission, as the token of a fork's job on GitHub does.
	ErrForbidden = errors.New("the token lacks a permission")
)

// PullRequest is a pull or merge request that can be commented on. It is not for concurrent use.
type PullRequest struct {
	// AllowPlainHTTP lets the token travel unencrypted beyond this machine.
	AllowPlainHTTP bool

	// unencrypted is set if the API's address would send the token that way.
	unencrypted bool
	forge       *forge
	name        string
	token       token
	api         commentAPI
	transport   *transport
	sleep       func(context.Context, time.Duration) error
}

// forge describes how one product differs from the others, apart from its API.
type forge struct {
	name           string
	commentLimit   int
	quickActions   bool
	tokenVariables []string
	tokenAdvice    string
	permissions    string
}

type token struct{ variable, value string }

type comment struct {
	id, author int64
	body, url  string
}

// commentAPI is a forge's client, bound to one pull request. Each method makes one request.
type commentAPI interface {
	// currentUserID returns the ID of the account that the token acts as.
	currentUserID(ctx context.Context) (int64, error)
	// list returns a page, counted from 1 and oldest first, and the next page's number or 0.
	list(ctx context.Context, page int) (comments []comment, next int, err error)
	create(ctx context.Context, body string) (comment, error)
	update(ctx context.Context, id int64, body string) error
	remove(ctx context.Context, id int64) error
}

const (
	pageSize  = 100
	userAgent = "gitops-ops"
)

// String names the pull request as its forge does: owner/repository#7.
func (p *PullRequest) String() string { return p.name }
