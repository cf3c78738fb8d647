package forge

import (
	"context"
	"fmt"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

const gitLabPermissions = "the scope api and the role Reporter"

var gitLab = &forge{
	name:           "GitLab",
	commentLimit:   1_000_000,
	quickActions:   true,
	tokenVariables: []string{"GITLAB_TOKEN"},
	tokenAdvice: "CI_JOB_TOKEN cannot comment, so store an access token with " + gitLabPermissions +
		" in a CI/CD variable that is masked and not protected",
	permissions: gitLabPermissions,
}

type gitLabAPI struct {
	client          *gitlab.Client
	project, number int64
	projectURL      string
}

func newGitLabClient(c connection) (*gitlab.Client, error) {
	return gitlab.NewClient(c.token, gitlab.WithHTTPClient(c.client), gitlab.WithBaseURL(c.address),
		gitlab.WithUserAgent(userAgent), gitlab.WithoutRetries())
}

func newGitLabAPI(c connection, project, number int64, projectURL string) (commentAPI, error) {
	client, err := newGitLabClient(c)
	return &gitLabAPI{client, project, number, projectURL}, err
}

func (g *gitLabAPI) currentUserID(ctx context.Context) (int64, error) {
	user, _, err := g.client.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil || user == nil {
		return 0, err
	}
	return user.ID, nil
}

func (g *gitLabAPI) list(ctx context.Context, page int) ([]comment, int, error) {
	notes, reply, err := g.client.Notes.ListMergeRequestNotes(g.project, g.number, &gitlab.ListMergeRequestNotesOptions{
		ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: pageSize},
		OrderBy:     new("created_at"),
		Sort:        new("asc"),
	}, gitlab.WithContext(ctx))
	if err != nil {
		return nil, 0, err
	}
	var comments []comment
	for _, note := range notes {
		comments = append(comments, g.comment(note))
	}
	return comments, int(reply.NextPage), nil
}

func (g *gitLabAPI) create(ctx context.Context, body string) (comment, error) {
	note, _, err := g.client.Notes.CreateMergeRequestNote(g.project, g.number,
		&gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return g.comment(note), err
}

func (g *gitLabAPI) update(ctx context.Context, id int64, body string) error {
	_, _, err := g.client.Notes.UpdateMergeRequestNote(g.project, g.number, id,
		&gitlab.UpdateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return err
}

func (g *gitLabAPI) remove(ctx context.Context, id int64) error {
	_, err := g.client.Notes.DeleteMergeRequestNote(g.project, g.number, id, gitlab.WithContext(ctx))
	return err
}

// comment converts a note. It builds the note's URL, which the API does not give.
func (g *gitLabAPI) comment(note *gitlab.Note) comment {
	if note == nil {
		return comment{}
	}
	url := fmt.Sprintf("%s/-/merge_requests/%d#note_%d", g.projectURL, g.number, note.ID)
	return comment{id: note.ID, author: note.Author.ID, body: note.Body, url: url}
}
