package forge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const maxAttempts = 5

// retryableError is a failure after which another attempt may succeed.
type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }

// retry repeats attempt while it fails with a retryableError. It doubles its pause each time, and never pauses for less
// than the forge asked.
// After a server error or a lost connection, the pauses are 1, 2, 4 and 8 seconds.
func (p *PullRequest) retry(ctx context.Context, attempt func() error) error {
	for failures := 0; ; failures++ {
		err := attempt()
		if _, retryable := errors.AsType[retryableError](err); !retryable {
			return err
		}
		if failures+1 == maxAttempts {
			return fmt.Errorf("%w; gave up after %d attempts", err, maxAttempts)
		}
		pause := p.transport.takePause()
		backoff := time.Second
		if pause == 0 && isRateLimit(err) {
			backoff = time.Minute // What GitHub and GitLab prescribe when they name no time.
		}
		if waitErr := p.wait(ctx, max(pause, backoff<<failures)); waitErr != nil {
			return fmt.Errorf("%w; %w", err, waitErr)
		}
	}
}

// request makes one request, once the rate limit allows it. It redacts the error, and marks it if it is retryable.
func (p *PullRequest) request(ctx context.Context, action string, send func() error) error {
	pause := p.transport.takePause()
	if pause > 0 {
		if err := p.wait(ctx, pause); err != nil {
			return fmt.Errorf("%s: the rate limit is used up; %w", action, err)
		}
	}
	err := send()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", action, ctx.Err())
	}
	retryable := isRetryable(err)
	if statusErr, ok := errors.AsType[*statusError](err); ok {
		err = statusErr
	} else {
		// Errors of the HTTP client and of decoders can quote a reply.
		err = errors.New(redact(err.Error(), p.token.value))
	}
	err = fmt.Errorf("%s: %w", action, err)
	if retryable {
		return retryableError{err}
	}
	return err
}

func isRetryable(err error) bool {
	if statusErr, ok := errors.AsType[*statusError](err); ok {
		return statusErr.rateLimit ||
			statusErr.status == http.StatusRequestTimeout ||
			statusErr.status >= http.StatusInternalServerError
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	_, unanswered := errors.AsType[*url.Error](err)
	return unanswered
}

func (p *PullRequest) wait(ctx context.Context, pause time.Duration) error {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause {
		return fmt.Errorf("there is no time to wait %s: %w", pause.Round(time.Second), context.DeadlineExceeded)
	}
	return p.sleep(ctx, pause)
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
