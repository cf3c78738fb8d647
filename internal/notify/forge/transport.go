package forge

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

const (
	requestTimeout   = time.Minute
	maxErrorBodySize = 1 << 20
)

// connection is what a forge's client is made from.
type connection struct {
	address, token string
	client         *http.Client
}

// transport is used by the clients of all three forges, so that one rule governs waits and retries. The clients' own
// rules differ: one has none, and one repeats a POST that may have succeeded.
type transport struct {
	token string
	// next is nil for the default transport.
	next http.RoundTripper
	// maxReplySize is 0 for no limit.
	maxReplySize int64
	// pause is how long the last reply asked us to wait.
	pause time.Duration
}

func (t *transport) client() *http.Client {
	return &http.Client{Transport: t, Timeout: requestTimeout}
}

// RoundTrip returns a *statusError for every reply but a success. That includes redirects, which would turn a POST into
// a GET, or take GitLab's token header to another host.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	next := t.next
	if next == nil {
		next = http.DefaultTransport
	}
	reply, err := next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	t.pause = attempt.RequestedPause(reply.Header)
	if reply.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBodySize)) // The status says enough.
		return nil, newStatusError(reply, body, t.token)
	}
	// Read the body here, so that a truncated reply counts as a network error and not as malformed JSON.
	body, err := io.ReadAll(io.LimitReader(reply.Body, cmp.Or(t.maxReplySize, math.MaxInt64)))
	if err != nil {
		return nil, err
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, nil
}

func (t *transport) takePause() time.Duration {
	pause := t.pause
	t.pause = 0
	return pause
}
