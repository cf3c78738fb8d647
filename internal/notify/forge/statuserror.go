package forge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

const maxMessageLength = 300

// statusError is a reply that is not a success.
type statusError struct {
	status    int
	message   string
	rateLimit bool
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%d %s", e.status, http.StatusText(e.status))
	if e.rateLimit {
		text = "rate limited with " + text
	}
	if e.message != "" {
		text += fmt.Sprintf(": %.*q", maxMessageLength, e.message)
	}
	return text
}

func newStatusError(reply *http.Response, body []byte, token string) *statusError {
	message := redact(cmp.Or(reply.Header.Get("Location"), messageOf(body)), token)
	statusErr := &statusError{status: reply.StatusCode, message: message}
	switch reply.StatusCode {
	case http.StatusTooManyRequests:
		statusErr.rateLimit = true
	case http.StatusForbidden:
		// GitHub's secondary limits may show in the message alone.
		headersShowLimit := attempt.IsQuotaExhausted(reply.Header) || reply.Header.Get("Retry-After") != ""
		statusErr.rateLimit = headersShowLimit || strings.Contains(message, "rate limit")
	case http.StatusUnprocessableEntity:
		statusErr.rateLimit = strings.Contains(message, "submitted too quickly")
	}
	return statusErr
}

// messageOf returns the forge's error message from a JSON body, or else the whole body.
func messageOf(body []byte) string {
	var reply struct {
		Message string
		Errors  []struct{ Message string }
	}
	if json.Unmarshal(body, &reply) != nil || reply.Message == "" {
		return strings.TrimSpace(string(body))
	}
	for _, detail := range reply.Errors {
		reply.Message += ": " + detail.Message
	}
	return reply.Message
}

// redact hides the token, because a server or a proxy may repeat a token that it refuses.
func redact(text, token string) string { return strings.ReplaceAll(text, token, "***") }

func hasStatus(err error, status int) bool {
	statusErr, ok := errors.AsType[*statusError](err)
	return ok && statusErr.status == status
}

func isRateLimit(err error) bool {
	statusErr, ok := errors.AsType[*statusError](err)
	return ok && statusErr.rateLimit
}
