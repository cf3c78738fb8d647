// Package attempt says how one request to a receiver ended, and how long the receiver asked us to wait.
package attempt

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"
)

// Timeout is how long one attempt to send a message or a commit status may take.
const Timeout = 15 * time.Second

// Result is the end of one request. The zero value is a success.
type Result struct {
	// Err quotes no URL and no token.
	Err error
	// Retry says that another attempt may succeed.
	Retry       bool
	RateLimited bool
	// Pause is the wait that the receiver asked for. A success may have one too.
	Pause time.Duration
}

// Answered judges a reply by its status.
func Answered(status int) Result {
	if status/100 == 2 {
		return Result{}
	}
	isLimited := status == http.StatusTooManyRequests
	return Result{
		Err:         fmt.Errorf("the server answered %d %s", status, http.StatusText(status)),
		Retry:       isLimited || status == http.StatusRequestTimeout || status/100 == 5,
		RateLimited: isLimited,
	}
}

// Unanswered describes a request that got no reply. It uses its own words, since the error may quote any part of the
// URL, and the host of some webhooks is their secret.
func Unanswered(err error) Result {
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return Result{Err: errors.New("the server's certificate is not trusted")}
	}
	reason := "the connection failed"
	if _, isLookup := errors.AsType[*net.DNSError](err); isLookup {
		reason = "the server's name cannot be resolved"
	} else if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		reason = "the server did not answer in time"
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		reason = "the server refused the connection"
	}
	return Result{Err: errors.New(reason), Retry: true}
}
