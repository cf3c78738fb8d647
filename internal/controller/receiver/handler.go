// Package receiver is the webhook endpoint through which a git host announces a push.
// An HTTP request goes in. If it is an authentic push, a Push comes out, through Handler.Wake.
//
// Nothing that is applied comes from a payload. So a replayed request only causes a fetch, and a lost one only delays a
// commit until the Sync's next interval.
package receiver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
)

// Path is where a Handler answers.
const Path = "/hook"

const wakeTimeout = 30 * time.Second

// Handler serves POST /hook. It must not be copied after its first request.
type Handler struct {
	// Token is called for each request. Surrounding white space is dropped, and
	// an empty token refuses everything.
	Token func() ([]byte, error)
	// Wake is called for each authentic push, and returns how many Syncs it woke.
	Wake func(context.Context, Push) (woken int, err error)
	// Log, which is optional, gets the errors of Token and Wake. No reply holds them.
	Log logr.Logger

	bodies bodyBudget
}

// refusal is a reply other than success. Its text is never taken from the request.
type refusal struct {
	status int
	text   string
}

var (
	unauthorized = &refusal{http.StatusUnauthorized, "unauthorized"}
	busy         = &refusal{http.StatusServiceUnavailable, "busy"}
	unreadable   = &refusal{http.StatusBadRequest, "the body could not be read"}
	malformed    = &refusal{http.StatusBadRequest, "the payload does not describe a push"}
	wakeFailed   = &refusal{http.StatusInternalServerError, "not every matching Sync could be woken"}
)

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != Path {
		http.NotFound(w, r)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
		return
	}
	reply, refused := h.deliver(w, r)
	if refused != nil {
		http.Error(w, refused.text, refused.status)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, reply)
}

// deliver wakes the Syncs that a request's push concerns, and returns the text of the reply.
func (h *Handler) deliver(w http.ResponseWriter, r *http.Request) (string, *refusal) {
	push, refused := h.receive(w, r)
	switch {
	case refused != nil:
		return "", refused
	case push == nil:
		return "ignored: not a push", nil
	}
	// Ignore the request's cancellation, so that all Syncs are woken even if the git host disconnects.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), wakeTimeout)
	defer cancel()
	woken, err := h.Wake(ctx, *push)
	if err != nil {
		h.Log.Error(err, "cannot wake the Syncs that a push concerns", "woken", woken)
		return "", wakeFailed
	}
	return fmt.Sprintf("woken: %d", woken), nil
}

// receive authenticates and parses a request. For an authentic event that is not a push, it returns nil twice.
func (h *Handler) receive(w http.ResponseWriter, r *http.Request) (*Push, *refusal) {
	// The deadline also bounds the server's draining of a body that we refuse. Not every writer supports deadlines.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	from, recognized := findSender(r.Header)
	if !recognized {
		return nil, unauthorized
	}
	// Read the body before the token, so that no reply shows whether a token is set.
	body, free, refused := h.bodies.read(w, r)
	defer free()
	if refused != nil {
		return nil, refused
	}
	token, err := h.Token()
	if err != nil {
		h.Log.Error(err, "cannot read the webhook token")
		return nil, unauthorized
	}
	token = bytes.TrimSpace(token)
	if len(token) == 0 || !from.verify(r.Header.Get(from.authHeader), token, body) {
		return nil, unauthorized
	}
	push, err := from.parse(r.Header, body)
	switch {
	case errors.Is(err, errOtherEvent):
		return nil, nil
	case err != nil:
		return nil, malformed
	}
	return &push, nil
}
