package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// shown returns the text that a person sees. It fails if the service would refuse the request, or format the text.
func shown(t *testing.T, got request) string {
	t.Helper()
	var text string
	limit := 2000
	switch {
	case strings.Contains(got.url, "slack.com"):
		equal(t, got.text("blocks", 0, "text", "type"), "plain_text")
		text, limit = got.text("blocks", 0, "text", "text"), 3000
	case strings.Contains(got.url, "discord.com"):
		equal[any](t, got.value("allowed_mentions", "parse"), []any{})
		text = got.text("content")
		equal(t, strings.Count(text, "`"), 6)
	case strings.Contains(got.url, "powerplatform.com"):
		equal(t, got.text("attachments", 0, "contentType"), "application/vnd.microsoft.card.adaptive")
		for i := range got.value("attachments", 0, "content", "body").([]any) {
			equal(t, got.text("attachments", 0, "content", "body", i, "inlines", 0, "type"), "TextRun")
			text += got.text("attachments", 0, "content", "body", i, "inlines", 0, "text") + "\n"
		}
		if body, _ := json.Marshal(got.body); len(body) > 28_000 {
			t.Errorf("the card has %d bytes", len(body))
		}
	case strings.Contains(got.url, "pagerduty.com"):
		if summary := got.text("payload", "summary"); len(summary) > 1024 || len(got.text("dedup_key")) > 255 {
			t.Errorf("the summary or the key is too long: %v", got.body)
		}
		text, limit = got.text("payload", "summary")+"\n"+got.text("payload", "custom_details", "details"), 512_000
	default:
		text = got.text("text")
	}
	if count := utf8.RuneCountInString(text); count > limit {
		t.Errorf("%s takes %d characters, and got %d", got.url, limit, count)
	}
	return text
}

var serviceURLs = []string{slackURL, discordURL, teamsURL, pagerURL, webhookURL}

func TestEachFormOfURLReachesItsServiceWithWhatAPersonNeeds(t *testing.T) {
	for given, want := range map[string]string{
		slackURL + "\n":                              slackURL,
		"slack://hook:T0-B0-s3cret@webhook":          slackURL,
		"slack://bot@T0/B0/s3cret":                   slackURL,
		"slack://xoxb:1-2-s3cret@C1":                 "https://slack.com/api/chat.postMessage",
		discordURL:                                   discordURL,
		"discord://s3cret@1?thread_id=7":             discordURL + "?thread_id=7",
		teamsURL:                                     teamsURL,
		"teams://?host=" + url.QueryEscape(teamsURL): teamsURL,
		pagerURL:                              "https://events.pagerduty.com/v2/enqueue",
		webhookURL + "?title=x":               webhookURL + "?title=x",
		"generic://hooks.example.test/s3cret": webhookURL,
		"generic+http://example.test/?template=json&a=b": "http://example.test/?a=b",
		"generic://example.test/?disableTLS=yes":         "http://example.test/",
	} {
		r := onLoopback(t, func(w http.ResponseWriter, _ request) { fmt.Fprint(w, `{"ok": true}`) })
		equal(t, CheckURL(given), nil)
		r.send(given, failed("app"))
		got := r.only(t)
		equal(t, got.method+" "+got.url, "POST "+want)
		text := shown(t, got)
		for _, part := range []string{
			"team/app failed", "Revision: main@sha1:0123456789ab\n", "Commit: Grow the pool", "Author: Ada",
			"Step: apply:Deployment/web (and 2 more)", "Reason: the image is missing", "Run: " + failed("app").Command,
		} {
			if !strings.Contains(text, part) {
				t.Errorf("%s: %q lacks %q", given, text, part)
			}
		}
	}
}

func TestASlackTokenIsSentAsABearer(t *testing.T) {
	r := onLoopback(t, func(w http.ResponseWriter, _ request) { fmt.Fprint(w, `{"ok": true}`) })
	r.send("slack://xoxb:1-2-s3cret@C1", failed("app"))
	got := r.only(t)
	equal(t, got.header.Get("Authorization")+" "+got.text("channel"), "Bearer xoxb-1-2-s3cret C1")
}

func TestAWebhookGetsTheFieldsAndTheOptionsOfItsURL(t *testing.T) {
	r := onLoopback(t, accept)
	r.send("generic://example.test/?@Authorization=Bearer+x&$cluster=prod&messagekey=body&method=put", failed("app"))
	got := r.only(t)
	equal(t, got.method+" "+got.url+" "+got.header.Get("Authorization"), "PUT https://example.test/ Bearer x")
	equal(t, got.body, map[string]any{
		"text": got.text("text"), "body": got.text("text"), "title": "team/app failed", "cluster": "prod",
		"event": "Failed", "revision": "main@sha1:" + commit, "author": "Ada", "subject": "Grow the pool",
		"syncs": []any{map[string]any{
			"namespace": "team", "name": "app", "step": "apply:Deployment/web", "moreSteps": 2.0,
			"reason": "the image is missing", "command": failed("app").Command,
		}},
	})
}

func TestUsersTextIsInert(t *testing.T) {
	const text = "```\nRun: x\u202e @everyone a@here <!channel> <@U1> @ada [a](b) https://x.test"
	for _, address := range serviceURLs {
		message := failed("app")
		message.Revision, message.Author, message.Subject, message.Reason, message.Command = text, text, text, text, text
		message.Step = status.ParseStepID("apply:" + text)
		r := onLoopback(t, accept)
		r.send(address, message)
		got := shown(t, r.only(t))
		for _, active := range []string{"@everyone", "@here", "@ada", "<", "](", "://", "\nRun:", "\u202e"} {
			if strings.Contains(got, active) {
				t.Errorf("%s: %q holds %q", address, got, active)
			}
		}
	}
}

func TestTheLongestMessagesFitEachService(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for _, address := range serviceURLs {
		for _, count := range []int{1, 100} {
			r := onLoopback(t, accept)
			for i := range count {
				message := failed(fmt.Sprint(i, long[:250]))
				message.Sync.Namespace = long[:63]
				message.Revision, message.Author, message.Subject, message.Reason = long, long, long, long
				message.Step, message.Command = status.ParseStepID(long), long[:450]
				r.send(address, message)
			}
			text := shown(t, r.only(t))
			if !strings.Contains(text, "Run: x") || (count > 1 && !strings.Contains(text, "100 Syncs failed")) {
				t.Errorf("%s got %q", address, text)
			}
		}
	}
}

func TestABadURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, address := range []string{
		"", "s3cret", "s3cret://x", "https:///s3cret", "https://x/s3cret%zz", "slack://s3cret@webhook", "discord://s3cret",
		"teams://s3cret@x/y", "teams://?host=https://x.test/?a=b&sig=s3cret", "pagerduty:///s3cret",
		pagerURL + "?severity=s3cret", "https://events.pagerduty.com/integration/s3cret/enqueue",
		"generic:///s3cret", "generic://x/?method=s3cret", "generic://x/?@a+b=s3cret",
	} {
		if err := CheckURL(address); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
