package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

// slack is an incoming webhook or, if it has a channel, chat.postMessage.
type slack struct{ channel, thread, username string }

var (
	slackHookToken = regexp.MustCompile(`^(?:hook[-:])?([A-Z0-9]+)[-/,]([A-Z0-9]+)[-/,]([A-Za-z0-9]+)$`)
	slackAPIToken  = regexp.MustCompile(`^(xox[a-z])[-:]([A-Za-z0-9-]+)$`)
	slackErrorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,5}$`)
)

func parseSlack(address *url.URL) (*Target, error) {
	options := optionsOf(address)
	service := slack{thread: options["thread_ts"], username: cmp.Or(options["botname"], options["username"])}
	token := address.User.String()
	if len(address.Path) > 1 { // the older form, slack://[NAME@]T…/B…/SECRET
		token = address.Host + address.Path
		service.username = cmp.Or(service.username, address.User.Username())
	}
	if match := slackHookToken.FindStringSubmatch(token); match != nil {
		return newTarget(service, "https://hooks.slack.com/services/"+strings.Join(match[1:], "/")), nil
	}
	match := slackAPIToken.FindStringSubmatch(token)
	if match == nil || address.Host == "" {
		return nil, errors.New("a Slack URL has the form slack://hook:T…-B…-SECRET@webhook or slack://xoxb:TOKEN@CHANNEL")
	}
	service.channel = address.Host
	target := newTarget(service, "https://slack.com/api/chat.postMessage")
	target.header.Set("Authorization", "Bearer "+match[1]+"-"+match[2])
	return target, nil
}

// payload puts users' text only in a plain_text block, which Slack does not parse.
func (s slack) payload(group Group) any {
	text := strings.TrimSpace(group.title() + "\n" + group.details())
	payload := map[string]any{
		"text": group.title(), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		"blocks": []any{map[string]any{
			"type": "section", "text": map[string]any{"type": "plain_text", "text": text, "emoji": false},
		}},
	}
	for key, value := range map[string]string{"channel": s.channel, "thread_ts": s.thread, "username": s.username} {
		if value != "" {
			payload[key] = value
		}
	}
	return payload
}

// judge adds Slack's error code, such as channel_not_found. chat.postMessage fails with status 200.
func (s slack) judge(status int, body []byte) attempt.Result {
	result, code := attempt.Answered(status), string(body)
	if s.channel != "" && status == http.StatusOK {
		var reply struct {
			OK    bool
			Error string
		}
		if json.Unmarshal(body, &reply) != nil || !reply.OK {
			code = reply.Error
			result.Err = errors.New("the message was refused")
			result.RateLimited = code == "ratelimited" || code == "rate_limited"
			result.Retry = result.RateLimited || code == "internal_error" || code == "service_unavailable"
		}
	}
	if result.Err != nil && slackErrorCode.MatchString(code) {
		result.Err = fmt.Errorf("%w: %s", result.Err, code)
	}
	return result
}
