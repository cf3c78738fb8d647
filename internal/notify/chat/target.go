// Package chat takes a channel's URL and a group of messages, and makes one request to Slack, Teams, Discord,
// PagerDuty or a plain webhook. It reads the URL forms of shoutrrr, and does not use that library.
package chat

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Target is a parsed URL. It holds credentials, so it is never printed.
type Target struct {
	service service
	method  string
	address string
	header  http.Header
}

// service is one kind of receiver.
type service interface {
	// payload returns what is sent as JSON.
	payload(Group) any
}

// Interval is the time to leave between requests. Slack takes one a second, and the others no fewer.
const Interval = time.Second

func newTarget(service service, address string) *Target {
	header := http.Header{"Content-Type": {"application/json; charset=utf-8"}, "User-Agent": {"gitops-ops"}}
	return &Target{service: service, method: http.MethodPost, address: address, header: header}
}

var errNoScheme = errors.New("the URL must begin with https://, http://, slack://, teams://, discord://, pagerduty:// or generic://")

// Parse reads a channel's URL. It does no I/O, and its errors quote no part of the URL.
func Parse(raw string) (*Target, error) {
	raw = strings.TrimSpace(raw)
	if raw == "" {
		return nil, errors.New("the URL is empty")
	}
	if !strings.Contains(raw, "://") {
		return nil, errNoScheme
	}
	address, err := url.Parse(raw)
	if err != nil {
		return nil, errors.New("the URL is malformed; special characters must be percent-encoded")
	}
	switch address.Scheme {
	case "http", "https":
		return parseHTTP(address)
	case "slack":
		return parseSlack(address)
	case "teams":
		return parseTeams(address)
	case "discord":
		return parseDiscord(address)
	case "pagerduty":
		return parsePagerDuty(address)
	case "generic", "generic+http", "generic+https":
		return parseGeneric(address)
	default:
		return nil, errNoScheme
	}
}

var (
	slackAddress   = regexp.MustCompile(`^hooks\.slack(-gov)?\.com/services/`)
	discordAddress = regexp.MustCompile(`^(\w+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/\d+/[^/]+/?$`)
	teamsAddress   = regexp.MustCompile(`^[^/]+\.(webhook\.office\.com|logic\.azure\.\w+|api\.powerplatform\.com)/`)

	errNoHost = errors.New("the URL names no host")
)

// parseHTTP recognizes the addresses that people copy from a service. Any other is a plain webhook.
func parseHTTP(address *url.URL) (*Target, error) {
	location := strings.ToLower(address.Hostname()) + address.Path
	switch {
	case address.Hostname() == "":
		return nil, errNoHost
	case slackAddress.MatchString(location):
		return newTarget(slack{}, address.String()), nil
	case discordAddress.MatchString(location):
		return newTarget(discord{}, address.String()), nil
	case teamsAddress.MatchString(location):
		return newTarget(teams{}, address.String()), nil
	case strings.HasSuffix(strings.ToLower(address.Hostname()), ".pagerduty.com"):
		return nil, errors.New("a PagerDuty URL has the form pagerduty:///INTEGRATION_KEY")
	default:
		return newTarget(webhook{}, address.String()), nil
	}
}

// optionsOf returns a URL's query with its keys in lower case, since shoutrrr ignores their case.
func optionsOf(address *url.URL) map[string]string {
	options := map[string]string{}
	for key, values := range address.Query() {
		options[strings.ToLower(key)] = values[0]
	}
	return options
}
