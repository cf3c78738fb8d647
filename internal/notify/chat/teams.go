package chat

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

// teams is a workflow's webhook, or an older connector's. Both take an Adaptive Card.
type teams struct{}

func parseTeams(address *url.URL) (*Target, error) {
	endpoint, err := url.Parse(optionsOf(address)["host"])
	// If the workflow's address was not encoded, its signature has become an option of the outer URL.
	if err != nil || endpoint.Scheme != "https" || endpoint.Hostname() == "" || address.Query().Has("sig") {
		return nil, errors.New("a Teams URL is the workflow's https:// address, " +
			"or teams://?host=ADDRESS with that address percent-encoded")
	}
	return newTarget(teams{}, endpoint.String()), nil
}

// payload uses TextRuns, because a TextBlock would render Markdown.
func (teams) payload(group Group) any {
	paragraph := func(text, weight string) any {
		run := map[string]any{"type": "TextRun", "text": text, "weight": weight}
		return map[string]any{"type": "RichTextBlock", "spacing": "Small", "inlines": []any{run}}
	}
	body := []any{paragraph(group.title(), "Bolder")}
	for text := range strings.SplitSeq(group.details(), "\n") {
		if text != "" {
			body = append(body, paragraph(text, "Default"))
		}
	}
	card := map[string]any{
		"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
		"body": body, "msteams": map[string]any{"width": "Full"},
	}
	return map[string]any{
		"type":        "message",
		"attachments": []any{map[string]any{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}},
	}
}

var connectorError = regexp.MustCompile(`returned HTTP error (\d{3})`)

// judge finds the real status, which a connector puts in the body of a 200.
func (teams) judge(status int, body []byte) attempt.Result {
	if match := connectorError.FindSubmatch(body); match != nil && status == http.StatusOK {
		status, _ = strconv.Atoi(string(match[1]))
	}
	return attempt.Answered(status)
}
