package chat

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// pagerDuty is the Events API v2.
type pagerDuty struct{ routingKey, severity, source string }

var routingKeyPattern = regexp.MustCompile(`^[A-Za-z0-9]{32}$`)

func parsePagerDuty(address *url.URL) (*Target, error) {
	options := optionsOf(address)
	service := pagerDuty{
		routingKey: strings.Trim(address.Path, "/"),
		severity:   cmp.Or(options["severity"], "error"),
		source:     cmp.Or(options["source"], "gitops-ops"),
	}
	if !routingKeyPattern.MatchString(service.routingKey) {
		return nil, errors.New("a PagerDuty URL has the form pagerduty://[HOST]/INTEGRATION_KEY, with a key of 32 characters")
	}
	if !slices.Contains([]string{"critical", "error", "warning", "info"}, service.severity) {
		return nil, errors.New("the severity in a PagerDuty URL must be critical, error, warning or info")
	}
	return newTarget(service, "https://"+cmp.Or(address.Host, "events.pagerduty.com")+"/v2/enqueue"), nil
}

// IsPager reports whether the target opens and resolves incidents. Its groups must go through Incidents.
func (t *Target) IsPager() bool {
	_, ok := t.service.(pagerDuty)
	return ok
}

// payload opens or resolves the incident that is filed under the group's first Sync.
func (p pagerDuty) payload(group Group) any {
	first := group[0]
	event := map[string]any{"routing_key": p.routingKey, "dedup_key": p.dedupKey(first.Sync), "event_action": "resolve"}
	if first.Event == v1alpha1.NotifyReady {
		return event
	}
	summary := group.title()
	if first.Reason != "" {
		summary += ": " + inert(first.Reason, maxReason)
	}
	event["event_action"] = "trigger"
	event["payload"] = map[string]any{
		"summary": summary, "source": p.source, "severity": p.severity, "class": first.Event,
		"custom_details": map[string]any{"details": group.details()},
	}
	return event
}

// dedupKey depends on nothing that a restart forgets. The source keeps apart clusters that share a key.
func (p pagerDuty) dedupKey(sync object.Owner) string {
	return fmt.Sprintf("gitops-ops-%x", sha256.Sum256([]byte(p.source+"/"+sync.String())))
}
