package chat

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// webhook is any other receiver of JSON.
type webhook struct {
	// messageKey and titleKey are further keys for the text, which receivers made for shoutrrr expect.
	messageKey, titleKey string
	extra                map[string]string
}

// parseGeneric reads shoutrrr's options from the query, and leaves the rest of it for the receiver.
func parseGeneric(address *url.URL) (*Target, error) {
	if address.Hostname() == "" {
		return nil, errNoHost
	}
	options := optionsOf(address)
	service := webhook{
		messageKey: cmp.Or(options["messagekey"], "message"),
		titleKey:   cmp.Or(options["titlekey"], "title"),
		extra:      map[string]string{},
	}
	target := newTarget(service, "")
	target.method = strings.ToUpper(cmp.Or(options["method"], http.MethodPost))
	if !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, target.method) {
		return nil, errors.New("the method in the URL must be POST, PUT or PATCH")
	}
	query := url.Values{}
	for key, values := range address.Query() {
		if name, isHeader := strings.CutPrefix(key, "@"); isHeader {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
				return nil, errors.New("an @ option in the URL is not a valid HTTP header")
			}
			target.header.Set(name, values[0])
		} else if name, isField := strings.CutPrefix(key, "$"); isField {
			service.extra[name] = values[0]
		} else if !slices.Contains(genericOptions, strings.ToLower(key)) {
			query[strings.TrimPrefix(key, "__")] = values
		}
	}
	endpoint := *address
	endpoint.Scheme, endpoint.RawQuery = "https", query.Encode()
	disablesTLS := slices.Contains([]string{"yes", "y", "true", "1"}, strings.ToLower(options["disabletls"]))
	if address.Scheme == "generic+http" || disablesTLS {
		endpoint.Scheme = "http"
	}
	target.address = endpoint.String()
	return target, nil
}

var genericOptions = []string{"contenttype", "disabletls", "messagekey", "method", "template", "title", "titlekey"}

// webhookSync is for programs, so its texts are as users wrote them.
type webhookSync struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Recovers  bool   `json:"recovers,omitempty"`
	Step      string `json:"step,omitempty"`
	MoreSteps int    `json:"moreSteps,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Command   string `json:"command,omitempty"`
}

func (w webhook) payload(group Group) any {
	var syncs []webhookSync
	for _, m := range group {
		syncs = append(syncs, webhookSync{
			Namespace: m.Sync.Namespace, Name: m.Sync.Name, Recovers: m.Recovers,
			Step: m.Step.String(), MoreSteps: m.MoreSteps, Reason: m.Reason, Command: m.Command,
		})
	}
	first, text := group[0], group.markdown()
	payload := map[string]any{
		"text": text, "event": first.Event, "syncs": syncs,
		"revision": first.Revision, "author": first.Author, "subject": first.Subject,
	}
	if w.messageKey != "" {
		payload[w.titleKey] = group.title()
		payload[w.messageKey] = text
	}
	for key, value := range w.extra {
		payload[key] = value
	}
	return payload
}
