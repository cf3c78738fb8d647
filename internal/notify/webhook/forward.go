// Package webhook takes events in Flux's format and posts them to one address. The sender of an event never waits.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/go-logr/logr"

	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

const (
	queueLength    = 1024
	attemptTimeout = 5 * time.Second
)

// Forwarder queues events, and posts them one at a time, in order.
type Forwarder struct {
	address     string
	log         logr.Logger
	client      *http.Client
	retryDelays []time.Duration

	// sendMu makes dropping the oldest event and queueing the new one a single step.
	sendMu  sync.Mutex
	queue   chan eventv1.Event
	dropped atomic.Uint64
}

// New validates the address, and makes no request. A user and password in the address are sent as basic authentication.
func New(address string, log logr.Logger) (*Forwarder, error) {
	parsed, err := url.Parse(address)
	isHTTP := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
	if !isHTTP || parsed.Hostname() == "" {
		// The parser's own error would quote the address.
		return nil, errors.New("the events address is not a valid http:// or https:// URL; " +
			"special characters in a password must be percent-encoded")
	}
	// An unescaped / in a token makes the first half of the token the host, and errors show the host.
	if strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.EscapedFragment(), "@") {
		return nil, errors.New("the events address has an @ after its host; " +
			"percent-encode it, and special characters in a password")
	}
	return &Forwarder{
		address: address,
		log:     log,
		client: &http.Client{
			Timeout: attemptTimeout,
			// Most redirects turn a POST into a GET, which would lose the event and look like success.
			CheckRedirect: safehttp.NoRedirect,
		},
		retryDelays: []time.Duration{time.Second, 2 * time.Second, 4 * time.Second},
		queue:       make(chan eventv1.Event, queueLength),
	}, nil
}

// Send queues an event, also before Start. If the queue is full, the oldest is dropped.
func (f *Forwarder) Send(event eventv1.Event) {
	event.Metadata = metadataForFlux(event)
	event.RelatedObject = event.RelatedObject.DeepCopy()
	f.sendMu.Lock()
	defer f.sendMu.Unlock()
	if len(f.queue) == cap(f.queue) {
		select {
		case <-f.queue:
			f.dropped.Add(1)
		default:
		}
	}
	f.queue <- event
}

// Dropped counts the events that were pushed out of the queue, or given up on.
func (f *Forwarder) Dropped() uint64 { return f.dropped.Load() }

// Start posts events until ctx ends, and then returns nil. What is still queued is not sent.
func (f *Forwarder) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-f.queue:
			if err := f.deliver(ctx, event); err != nil && ctx.Err() == nil {
				involved := event.InvolvedObject
				f.log.Error(err, "cannot forward an event",
					"namespace", involved.Namespace, "name", involved.Name, "reason", event.Reason)
				f.dropped.Add(1)
			}
		}
	}
}
