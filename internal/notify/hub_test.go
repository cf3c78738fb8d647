package notify

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

func TestMessagesAreGroupedByEventAndRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, accept)
		other := failed("other")
		other.Revision = "main@sha1:1"
		for i := range 100 {
			r.send(webhookURL, failed(fmt.Sprint("app-", i)))
			if i == 50 {
				r.send(webhookURL, other)
				r.send(webhookURL+"\n", other)
				r.send(webhookURL, recovered("well"))
				r.send(webhookURL, recovered("unwanted"), v1alpha1.NotifyFailed)
				pass(time.Second)
			}
		}
		pass(time.Minute)
		equal(t, r.seen(timeAndTitle), []string{"3s 100 Syncs failed", "3s team/other failed", "3s team/well is ready"})
		equal(t, len(r.receivers), 0)
	})
}

func TestABusyChannelIsNotPutOffForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, accept)
		for i := range 16 {
			r.send(webhookURL, failed(fmt.Sprint("app-", i)))
			pass(time.Second)
		}
		equal(t, r.seen(timeAndTitle), []string{"15s 15 Syncs failed"})
	})
}

func TestASyncsMessagesKeepTheirOrderAndArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, accept)
		r.send(webhookURL, recovered("a"))
		for range 2 {
			r.send(webhookURL, failed("b"))
			r.send(webhookURL, recovered("b"))
		}
		r.Close(t.Context())
		equal(t, r.seen(timeAndTitle), []string{
			"0s team/a is ready", "0s team/b failed", "0s team/b is ready", "1s team/b failed", "2s team/b is ready",
		})
	})
}

func TestARateLimitIsObeyed(t *testing.T) {
	for name, c := range map[string]struct {
		url, body string
		status    int
		header    map[string]string
		want      []string
	}{
		"Retry-After":   {slackURL, "", 429, map[string]string{"Retry-After": "30"}, []string{"2s", "32s", "32s"}},
		"no time named": {webhookURL, "", 429, nil, []string{"2s", "1m2s", "1m2s"}},
		"an absurd time": {webhookURL, "", 429, map[string]string{"Retry-After": "99999999"},
			[]string{"2s", "1h5m2s", "1h5m2s"}},
		"Discord's last request": {discordURL, "", 204,
			map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset-After": "4.5"}, []string{"2s", "6.5s"}},
		"a Teams connector": {teamsURL, "Microsoft Teams endpoint returned HTTP error 429 with ContextId", 200, nil,
			[]string{"2s", "1m2s", "1m2s"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				isFirst := true
				r := inMemory(t, func(w http.ResponseWriter, _ request) {
					if isFirst {
						isFirst = false
						for key, value := range c.header {
							w.Header().Set(key, value)
						}
						w.WriteHeader(c.status)
						fmt.Fprint(w, c.body)
					}
				})
				r.send(c.url, failed("a"))
				pass(3 * time.Second)
				r.send(c.url, failed("b"))
				r.send(c.url, failed("c"))
				r.Close(t.Context())
				equal(t, r.seen(func(got request) string { return got.at.String() }), c.want)
				equal(t, r.warned(), nil)
			})
		})
	}
}

func TestAHangingReceiverDelaysNoOtherAndCloseGivesUpOnIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, accept)
		r.send(webhookURL+"/hang", failed("a"))
		pass(3 * time.Second)
		r.send(webhookURL+"/hang", recovered("a"))
		r.send(webhookURL, failed("b"))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		start := time.Now()
		r.Close(ctx)
		equal(t, time.Since(start), 5*time.Second)
		r.send(webhookURL, failed("late"))
		pass(time.Minute)
		equal(t, r.seen(timeAndTitle), []string{"2s team/a failed", "3s team/b failed"})
		const warning = "a: cannot notify the channel in the Secret team/chat: there was no time left before stopping"
		equal(t, r.warned(), []string{warning, warning})
	})
}

func TestADeadReceiverIsRetriedThenGivenUpAndItsQueueIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, accept)
		r.send(webhookURL+"/hang", failed("a"))
		pass(time.Minute)
		for range 1000 {
			r.send(webhookURL+"/hang", recovered("a"))
			r.send(webhookURL+"/hang", failed("a"))
		}
		r.Hub.mu.Lock()
		equal(t, len(r.receivers[receiverKey{address: webhookURL + "/hang"}].queue.(*messageQueue).waiting), 16)
		r.Hub.mu.Unlock()
		pass(24 * time.Hour)
		const prefix = "a: cannot notify the channel in the Secret team/chat: "
		equal(t, r.warned()[:3], []string{
			prefix + "the server did not answer in time; still trying",
			prefix + "too many wait, so the oldest was dropped",
			prefix + "the server did not answer in time",
		})
		equal(t, len(r.receivers), 0)
	})
}

func TestAFailureIsReportedWithoutTheURL(t *testing.T) {
	for want, c := range map[string]struct {
		url      string
		answer   standIn
		attempts int
	}{
		"403 Forbidden": {webhookURL, func(w http.ResponseWriter, got request) {
			http.Error(w, got.url, http.StatusForbidden)
		}, 1},
		"502": {webhookURL, func(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusBadGateway) }, 3},
		"302 Found": {webhookURL, func(w http.ResponseWriter, got request) {
			w.Header().Set("Location", got.url)
			w.WriteHeader(http.StatusFound)
		}, 1},
		"the connection failed": {webhookURL, func(http.ResponseWriter, request) { panic(http.ErrAbortHandler) }, 3},
		"channel_not_found": {"slack://xoxb:1-2-s3cret@C1", func(w http.ResponseWriter, _ request) {
			fmt.Fprint(w, `{"ok": false, "error": "channel_not_found"}`)
		}, 1},
		"must begin with": {"s3cret://s3cret", accept, 0},
	} {
		r := onLoopback(t, c.answer)
		r.send(c.url, failed("a"))
		r.Close(t.Context())
		attempts := len(r.seen(timeAndTitle))
		if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], want) || attempts != c.attempts {
			t.Errorf("%s: %d attempts, and the warnings %q", want, attempts, r.warnings)
		}
	}
}
