package forge

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"
)

var gitHub = &forge{
	name:           "GitHub",
	commentLimit:   65536,
	tokenVariables: []string{"GITHUB_TOKEN"},
	tokenAdvice:    "give the step `env: GITHUB_TOKEN: ${{ github.token }}`",
	permissions:    "`permissions: pull-requests: write`, which a pull_request job of a fork never gets",
}

type gitHubAPI struct {
	issue
	client  *github.Client
	graphQL string
}

func newGitHubClient(c connection) (*github.Client, error) {
	return github.NewClient(github.WithHTTPClient(c.client), github.WithURLs(&c.address, &c.address),
		github.WithAuthToken(c.token), github.WithUserAgent(userAgent), github.WithDisableRateLimitCheck())
}

func newGitHubAPI(c connection, issue issue) (commentAPI, error) {
	client, err := newGitHubClient(c)
	// Enterprise Server has /api/v3 and /api/graphql.
	return &gitHubAPI{issue, client, strings.TrimSuffix(c.address, "/v3") + "/graphql"}, err
}

// currentUserID asks GraphQL, because GET /user refuses the tokens of jobs and of apps.
func (g *gitHubAPI) currentUserID(ctx context.Context) (int64, error) {
	request, err := g.client.NewRequest(ctx, http.MethodPost, g.graphQL,
		map[string]string{"query": "{viewer{databaseId}}"})
	if err != nil {
		return 0, err
	}
	var reply struct {
		Data   struct{ Viewer struct{ DatabaseID int64 } }
		Errors []struct{ Type, Message string }
	}
	if _, err := g.client.Do(request, &reply); err != nil {
		return 0, err
	}
	if len(reply.Errors) == 0 {
		return reply.Data.Viewer.DatabaseID, nil
	}
	// GraphQL reports errors with status 200.
	failure := reply.Errors[0]
	if strings.HasPrefix(failure.Type, "RATE_LIMIT") {
		return 0, &statusError{status: http.StatusOK, rateLimit: true}
	}
	return 0, errors.New(failure.Message)
}

func (g *gitHubAPI) list(ctx context.Context, page int) ([]comment, int, error) {
	listed, reply, err := g.client.Issues.ListComments(ctx, g.owner, g.repository, g.number,
		&github.IssueListCommentsOptions{ListOptions: github.ListOptions{Page: page, PerPage: pageSize}})
	if err != nil {
		return nil, 0, err
	}
	var comments []comment
	for _, c := range listed {
		comments = append(comments, gitHubComment(c))
	}
	return comments, reply.NextPage, nil
}

func (g *gitHubAPI) create(ctx context.Context, body string) (comment, error) {
	created, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.repository, g.number,
		github.IssueCommentRequest{Body: body})
	return gitHubComment(created), err
}

func (g *gitHubAPI) update(ctx context.Context, id int64, body string) error {
	_, _, err := g.client.Issues.UpdateComment(ctx, g.owner, g.repository, id,
		github.IssueCommentRequest{Body: body})
	return err
}

func (g *gitHubAPI) remove(ctx context.Context, id int64) error {
	_, err := g.client.Issues.DeleteComment(ctx, g.owner, g.repository, id)
	return err
}

func gitHubComment(c *github.IssueComment) comment {
	return comment{id: c.GetID(), author: c.GetUser().GetID(), body: c.GetBody(), url: c.GetHTMLURL()}
}
