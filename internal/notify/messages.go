package notify

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
	"github.com/gitops-ops/gitops-ops/internal/notify/chat"
)

// A message waits until its channel has been quiet for quietTime, and no longer than maxGroupingDelay.
const (
	quietTime        = 2 * time.Second
	maxGroupingDelay = 15 * time.Second
)

// messageQueue groups the messages for one URL.
type messageQueue struct {
	overflow
	// target is nil if there is a urlErr.
	target *chat.Target
	urlErr error

	waiting   []queuedMessage
	incidents chat.Incidents
	// ready holds the further requests that one group has become.
	ready []*delivery
	// guesses are a pager's resolves that are probably not needed. They wait for all else, so as to delay no page.
	guesses []*delivery
}

type queuedMessage struct {
	notice.Message
	secret   string
	queuedAt time.Time
}

func notifySubject(message notice.Message, secret string) subject {
	return subject{message.Sync, message.Revision, "notify the channel in the Secret " + secret}
}

func (q *messageQueue) add(secret string, message notice.Message, now time.Time) {
	for _, text := range []*string{&message.Author, &message.Subject, &message.Reason} {
		*text = status.Abridge(*text)
	}
	for _, earlier := range slices.Backward(q.waiting) {
		if earlier.Message == message {
			return // Two of the sync's Secrets have this URL.
		}
		if earlier.Sync == message.Sync {
			break
		}
	}
	if i := indexToDrop(q.waiting, func(m queuedMessage) bool { return m.Sync == message.Sync }); i >= 0 {
		q.noteDropped(notifySubject(q.waiting[i].Message, q.waiting[i].secret))
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	q.waiting = append(q.waiting, queuedMessage{message, secret, now})
}

func (q *messageQueue) due() (time.Time, bool) {
	if len(q.ready) > 0 || len(q.waiting) == 0 {
		return time.Time{}, len(q.ready)+len(q.guesses) > 0
	}
	quiet := q.waiting[len(q.waiting)-1].queuedAt.Add(quietTime)
	if latest := q.waiting[0].queuedAt.Add(maxGroupingDelay); latest.Before(quiet) {
		return latest, true
	}
	return quiet, true
}

func (q *messageQueue) take() *delivery {
	if len(q.ready) == 0 && len(q.waiting) > 0 {
		q.prepare(q.takeGroup())
	}
	from := &q.ready
	if len(q.ready) == 0 {
		from = &q.guesses
	}
	next := (*from)[0]
	*from = slices.Delete(*from, 0, 1)
	return next
}

// takeGroup removes the oldest message, and those with its event and revision. No message overtakes an earlier one of
// its own sync, or a channel could end on a state that is over.
func (q *messageQueue) takeGroup() []queuedMessage {
	var group, rest []queuedMessage
	first, seen := q.waiting[0], map[object.Owner]bool{}
	for _, message := range q.waiting {
		if !seen[message.Sync] && message.Event == first.Event && message.Revision == first.Revision {
			group = append(group, message)
		} else {
			rest = append(rest, message)
		}
		seen[message.Sync] = true
	}
	q.waiting = rest
	return group
}

// prepare turns a group into one or more deliveries.
func (q *messageQueue) prepare(messages []queuedMessage) {
	var whole chat.Group
	secrets := map[object.Owner]string{}
	for _, message := range messages {
		whole = append(whole, message.Message)
		secrets[message.Sync] = message.secret
	}
	deliveryOf := func(group chat.Group) *delivery {
		next := &delivery{queuedAt: messages[0].queuedAt, send: q.sender(group)}
		for _, message := range group {
			// A sync that outlasts its incident is not among the messages, and has a Secret with the same URL.
			secret := cmp.Or(secrets[message.Sync], messages[0].secret)
			next.subjects = append(next.subjects, notifySubject(message, secret))
		}
		return next
	}
	posts, guesses := []chat.Group{whole}, []chat.Group(nil)
	if q.urlErr == nil && q.target.IsPager() {
		posts, guesses = q.incidents.Update(whole)
	}
	// An older guess must not resolve an incident that is opened now.
	holders := map[object.Owner]bool{}
	for _, group := range slices.Concat(posts, guesses) {
		holders[group[0].Sync] = true
	}
	q.guesses = slices.DeleteFunc(q.guesses, func(guess *delivery) bool { return holders[guess.subjects[0].sync] })
	for _, group := range posts {
		q.ready = append(q.ready, deliveryOf(group))
	}
	for _, group := range guesses {
		q.guesses = append(q.guesses, deliveryOf(group))
	}
}

func (q *messageQueue) sender(group chat.Group) func(context.Context, http.RoundTripper) attempt.Result {
	return func(ctx context.Context, transport http.RoundTripper) attempt.Result {
		if q.urlErr != nil {
			return attempt.Result{Err: q.urlErr}
		}
		return q.target.Post(ctx, transport, group)
	}
}

func (q *messageQueue) hasState() bool { return !q.incidents.IsEmpty() }
