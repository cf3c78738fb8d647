// Package notify takes messages and commit statuses, and delivers them in the background. Each receiver has a queue
// and a goroutine of its own, so none delays a sync or another receiver.
package notify

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/notify/chat"
	"github.com/gitops-ops/gitops-ops/internal/notify/forge"
)

// Options are all optional.
type Options struct {
	// Warn hears of what could not be delivered. The Hub's goroutines call it, never Send or Mark. It must not block.
	Warn func(object.Owner, status.Event)
	// Clock is the real one if it is nil.
	Clock clock.Clock
	// Transport is http.DefaultTransport if it is nil.
	Transport http.RoundTripper
}

// Hub is a notice.Notifier. It runs no goroutine while it has nothing to do.
type Hub struct {
	options Options
	// ctx ends when Close has run out of time.
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	// mu guards what follows, and the receivers' queues. It is never held during I/O.
	mu        sync.Mutex
	receivers map[receiverKey]*receiver
	isClosing bool
}

var _ notice.Notifier = (*Hub)(nil)

// receiverKey is what a rate limit applies to: a channel's URL, or a token at a forge.
type receiverKey struct {
	provider       v1alpha1.Provider
	address, token string
}

// NewHub returns a Hub that is ready for use.
func NewHub(options Options) *Hub {
	if options.Warn == nil {
		options.Warn = func(object.Owner, status.Event) {}
	}
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &Hub{options: options, ctx: ctx, cancel: cancel, receivers: map[receiverKey]*receiver{}}
}

// CheckURL reports whether a channel's URL can be used. It does no I/O, and its error never quotes the URL.
func CheckURL(url string) error {
	_, err := chat.Parse(url)
	return err
}

// Send queues a message, if the channel wants it.
func (h *Hub) Send(channel notice.Channel, message notice.Message) {
	target, err := chat.Parse(channel.URL)
	isWanted := channel.Wants(message.Event)
	if err == nil && target.IsPager() && message.Event == v1alpha1.NotifyReady {
		isWanted = message.Recovers
	}
	if !isWanted {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isClosing {
		return
	}
	key := receiverKey{address: strings.TrimSpace(channel.URL)}
	if h.receivers[key] == nil {
		h.receivers[key] = newReceiver(h, key, &messageQueue{target: target, urlErr: err}, chat.Interval)
	}
	r := h.receivers[key]
	r.queue.(*messageQueue).add(channel.Secret, message, h.options.Clock.Now())
	r.wake()
}

// Mark queues a commit's status. It replaces one that still waits for the same sync and commit.
func (h *Hub) Mark(to notice.Forge, status notice.CommitStatus) {
	repository, _ := forge.Locate(to) // The attempt reports the error.
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isClosing {
		return
	}
	key := receiverKey{provider: to.Provider, address: repository.API, token: to.Token}
	// After a change of token, an older status may wait in another queue, and would overwrite this one.
	for _, other := range h.receivers {
		if queue, ok := other.queue.(*statusQueue); ok && other.key != key {
			queue.withdraw(status)
		}
	}
	if h.receivers[key] == nil {
		h.receivers[key] = newReceiver(h, key, &statusQueue{}, forge.StatusInterval(to.Provider))
	}
	r := h.receivers[key]
	r.queue.(*statusQueue).add(to, status, h.options.Clock.Now())
	r.wake()
}

// Close sends what is queued, without waiting to group it. Rate limits still hold. When ctx ends, Close gives up and
// warns of what is left. Later calls of Send and Mark do nothing.
// A crash loses the queued messages. Commit statuses are set again at the next start.
func (h *Hub) Close(ctx context.Context) {
	h.mu.Lock()
	if !h.isClosing {
		h.isClosing = true
		for _, r := range h.receivers {
			r.wake()
		}
	}
	h.mu.Unlock()
	stop := context.AfterFunc(ctx, h.cancel)
	defer stop()
	h.workers.Wait()
}

// CheckChannels returns a warning for each channel whose URL cannot be used.
func CheckChannels(channels []notice.Channel) (warnings []string) {
	for _, channel := range channels {
		if err := CheckURL(channel.URL); err != nil {
			warnings = append(warnings, "spec.notify: the Secret "+channel.Secret+": "+err.Error())
		}
	}
	return warnings
}
