package forge

import (
	"context"
	"strings"

	giteasdk "code.gitea.io/sdk/gitea"
)

const giteaAPIPath = "/api/v1"

// gitea also stands for Forgejo, which has kept this part of the API.
var gitea = &forge{
	name: "Gitea",
	// Gitea sets no limit. This one fits the 1 MiB that nginx accepts by default, even if JSON escapes every byte as
	// six bytes, as it does with "<".
	commentLimit:   128 << 10,
	tokenVariables: []string{"GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"},
	tokenAdvice:    "give the step `env: GITEA_TOKEN: ${{ github.token }}`",
	permissions: "access to the repository's pull requests and, " +
		"if it is an access token, the scopes write:issue and read:user",
}

type giteaAPI struct {
	issue
	client *giteasdk.Client
}

func newGiteaClient(c connection) (*giteasdk.Client, error) {
	// With an empty version, the client does not ask for the server's version, and so cannot fail on Forgejo's.
	return giteasdk.NewClient(strings.TrimSuffix(c.address, giteaAPIPath), giteasdk.SetHTTPClient(c.client),
		giteasdk.SetToken(c.token), giteasdk.SetUserAgent(userAgent), giteasdk.SetGiteaVersion(""))
}

func newGiteaAPI(c connection, issue issue) (commentAPI, error) {
	client, err := newGiteaClient(c)
	return &giteaAPI{issue, client}, err
}

func (g *giteaAPI) withContext(ctx context.Context) *giteasdk.Client {
	g.client.SetContext(ctx)
	return g.client
}

func (g *giteaAPI) currentUserID(ctx context.Context) (int64, error) {
	user, _, err := g.withContext(ctx).GetMyUserInfo()
	if err != nil {
		return 0, err
	}
	return user.ID, nil
}

// list finds the next page by the Link header. A full page proves nothing: Gitea answers every page with all comments.
func (g *giteaAPI) list(ctx context.Context, page int) ([]comment, int, error) {
	listed, reply, err := g.withContext(ctx).ListIssueComments(g.owner, g.repository, int64(g.number),
		giteasdk.ListIssueCommentOptions{ListOptions: giteasdk.ListOptions{Page: page, PageSize: pageSize}})
	if err != nil {
		return nil, 0, err
	}
	var comments []comment
	for _, c := range listed {
		comments = append(comments, giteaComment(c))
	}
	return comments, reply.NextPage, nil
}

func (g *giteaAPI) create(ctx context.Context, body string) (comment, error) {
	created, _, err := g.withContext(ctx).CreateIssueComment(g.owner, g.repository, int64(g.number),
		giteasdk.CreateIssueCommentOption{Body: body})
	return giteaComment(created), err
}

func (g *giteaAPI) update(ctx context.Context, id int64, body string) error {
	_, _, err := g.withContext(ctx).EditIssueComment(g.owner, g.repository, id,
		giteasdk.EditIssueCommentOption{Body: body})
	return err
}

func (g *giteaAPI) remove(ctx context.Context, id int64) error {
	_, err := g.withContext(ctx).DeleteIssueComment(g.owner, g.repository, id)
	return err
}

func giteaComment(c *giteasdk.Comment) comment {
	if c == nil || c.Poster == nil {
		return comment{}
	}
	return comment{id: c.ID, author: c.Poster.ID, body: c.Body, url: c.HTMLURL}
}
