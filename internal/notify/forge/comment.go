package forge

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Comment creates or updates the one comment that the token's account has under key, and returns the comment's URL. It
// writes only if the text differs. It waits for a rate limit to end, which can take an hour, unless that would pass
// ctx's deadline.
// A text that differs is replaced, with any edits that people have made. A comment that another account wrote is never
// touched, so it stays if the token's account changes.
func (p *PullRequest) Comment(ctx context.Context, key, body string) (url string, err error) {
	if p.unencrypted && !p.AllowPlainHTTP {
		return "", fmt.Errorf("the API of %s has an http:// address, and %s is not sent unencrypted; "+
			"to ask for that, pass --allow-insecure-http or set GITOPS_OPS_ALLOW_INSECURE_HTTP=true",
			p.forge.name, p.token.variable)
	}
	if len(body) > p.Limit() {
		return "", fmt.Errorf("the comment has %d bytes, and %s takes %d", len(body), p.forge.name, p.Limit())
	}
	upsert := &commentUpsert{PullRequest: p, marker: marker(key), text: p.forge.compose(key, body)}
	if err := p.retry(ctx, func() error { return upsert.attempt(ctx) }); err != nil {
		return "", fmt.Errorf("commenting on %s: %w", p.name, p.withAdvice(err))
	}
	return upsert.url, nil
}

// commentUpsert holds the state of one call of Comment, across its attempts.
type commentUpsert struct {
	*PullRequest
	marker, text string

	accountID      int64
	createAttempts int
	url            string
}

// attempt always reads before it writes, since a write whose reply was lost may have happened.
func (u *commentUpsert) attempt(ctx context.Context) error {
	own, err := u.listOwnComments(ctx)
	if err != nil {
		return err
	}
	if len(own) > 0 {
		return u.keepOldest(ctx, own)
	}
	if u.url != "" {
		return nil // Created by an earlier attempt, though not listed yet.
	}
	err = u.request(ctx, "posting the comment", func() error {
		u.createAttempts++
		created, err := u.api.create(ctx, u.text)
		u.url = created.url
		return err
	})
	if err != nil || u.createAttempts == 1 {
		return err
	}
	// The request that seemed to fail may have been slow, and have succeeded since the list was read.
	own, err = u.listOwnComments(ctx)
	if err != nil || len(own) == 0 {
		return err
	}
	return u.keepOldest(ctx, own)
}

// listOwnComments returns the comments that have our marker. It checks the author too, because anyone can copy a
// marker.
func (u *commentUpsert) listOwnComments(ctx context.Context) ([]comment, error) {
	if err := u.loadAccountID(ctx); err != nil {
		return nil, err
	}
	var own []comment
	for page := 1; ; {
		var comments []comment
		var next int
		err := u.request(ctx, "listing the comments", func() (err error) {
			comments, next, err = u.api.list(ctx, page)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, c := range comments {
			isOwn := c.author == u.accountID && strings.HasPrefix(c.body, u.marker)
			// A comment is listed twice if the pages shift, and must not count as its own duplicate.
			if isOwn && !slices.ContainsFunc(own, func(seen comment) bool { return seen.id == c.id }) {
				own = append(own, c)
			}
		}
		if next <= page {
			return own, nil
		}
		page = next
	}
}

// loadAccountID asks which account the token acts as, unless an earlier attempt has found out.
func (u *commentUpsert) loadAccountID(ctx context.Context) error {
	if u.accountID != 0 {
		return nil
	}
	return u.request(ctx, "asking whose the token is", func() (err error) {
		u.accountID, err = u.api.currentUserID(ctx)
		if err == nil && u.accountID == 0 {
			err = fmt.Errorf("%s named no account", u.forge.name)
		}
		return err
	})
}

// keepOldest updates the oldest of our comments and deletes the others, which would go stale. Two jobs that run at once
// can leave such duplicates.
func (u *commentUpsert) keepOldest(ctx context.Context, own []comment) error {
	oldest := own[0]
	if !sameText(oldest.body, u.text) {
		err := u.request(ctx, "updating the comment", func() error { return u.api.update(ctx, oldest.id, u.text) })
		if hasStatus(err, http.StatusNotFound) {
			return retryableError{err} // Deleted since it was listed.
		}
		if err != nil {
			return err
		}
	}
	for _, duplicate := range own[1:] {
		err := u.request(ctx, "deleting a duplicate", func() error { return u.api.remove(ctx, duplicate.id) })
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	u.url = oldest.url
	return nil
}

// withAdvice adds to an HTTP error what the user can do about it.
func (p *PullRequest) withAdvice(err error) error {
	switch {
	case isRateLimit(err):
		return err
	case hasStatus(err, http.StatusUnauthorized):
		return fmt.Errorf("%w; %s is wrong or has expired", err, p.token.variable)
	case hasStatus(err, http.StatusForbidden):
		return fmt.Errorf("%w; %w: %s needs %s", err, ErrForbidden, p.token.variable, p.forge.permissions)
	case hasStatus(err, http.StatusNotFound):
		return fmt.Errorf("%w; if the pull request exists, %s cannot see it, and needs %s",
			err, p.token.variable, p.forge.permissions)
	default:
		return err
	}
}
