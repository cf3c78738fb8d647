package chat

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

const maxReplySize = 64 << 10

// replyReader is a service whose reply says more than its status.
type replyReader interface {
	judge(status int, body []byte) attempt.Result
}

// Post makes one attempt to send a group. A nil transport is the default one.
func (t *Target) Post(ctx context.Context, transport http.RoundTripper, group Group) attempt.Result {
	body, err := json.Marshal(t.service.payload(group))
	if err != nil {
		return attempt.Result{Err: err}
	}
	request, err := http.NewRequestWithContext(ctx, t.method, t.address, bytes.NewReader(body))
	if err != nil {
		return attempt.Result{Err: errors.New("the URL is malformed")}
	}
	request.Header = t.header.Clone()
	// Most redirects turn a POST into a GET, which would lose the message and look like success.
	client := http.Client{Transport: transport, Timeout: attempt.Timeout, CheckRedirect: safehttp.NoRedirect}
	reply, err := client.Do(request)
	if err != nil {
		return attempt.Unanswered(err)
	}
	defer reply.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(reply.Body, maxReplySize)) // The status stands without it.
	result := attempt.Answered(reply.StatusCode)
	if reader, ok := t.service.(replyReader); ok {
		result = reader.judge(reply.StatusCode, answer)
	}
	result.Pause = attempt.RequestedPause(reply.Header)
	return result
}
