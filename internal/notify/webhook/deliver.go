package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

// maxDrainedBytes is how much of a reply is read, so that its connection can be reused.
const maxDrainedBytes = 4 << 10

// deliver posts an event, and retries after a transient failure.
// A connection error, a timeout, 408 and 5xx are transient. The retries come after 1, 2 and 4 seconds, so an event may
// arrive twice.
func (f *Forwarder) deliver(ctx context.Context, event eventv1.Event) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	for attempt := 0; ; attempt++ {
		transient, err := f.post(ctx, body)
		if !transient || attempt == len(f.retryDelays) {
			return err
		}
		select {
		case <-time.After(f.retryDelays[attempt]):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// post makes one attempt. Its errors hold neither the address nor the reply, which may repeat the address.
func (f *Forwarder) post(ctx context.Context, body []byte) (transient bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.address, bytes.NewReader(body))
	if err != nil {
		return false, safehttp.WithoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := f.client.Do(request)
	if err != nil {
		return true, safehttp.WithoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxDrainedBytes)
	status := response.StatusCode
	// notification-controller answers 429 to an event that it has already seen.
	if status/100 == 2 || status == http.StatusTooManyRequests {
		return false, nil
	}
	transient = status/100 == 5 || status == http.StatusRequestTimeout
	return transient, fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
}
