package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/testing/testforge"

	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

func (r *rig) expectPauses(want ...time.Duration) {
	r.t.Helper()
	if !slices.Equal(r.pauses, want) {
		r.t.Errorf("the pauses were %v, want %v", r.pauses, want)
	}
	r.pauses = nil
}

func TestAnExceededQuotaIsWaitedOutAtAnyRequest(t *testing.T) {
	onEachForge(t, func(_ *testing.T, r *rig) {
		want := 20*time.Minute + time.Second
		if r.kind == testforge.Gitea {
			want = 20 * time.Minute
		}
		for _, operation := range []testforge.Operation{testforge.Create, testforge.Update, testforge.List, testforge.Identify} {
			r.Fail(operation, r.QuotaExceeded(20*time.Minute))
			r.comment("", string(operation))
			r.expectPauses(want)
			r.expectReports(string(operation))
		}
	})
}

func TestNoRequestFollowsTheLastOfTheQuotaUntilItIsReset(t *testing.T) {
	for _, kind := range []testforge.Kind{testforge.GitHub, testforge.GitLab} {
		r := newRig(t, kind)
		r.Fail(testforge.List, r.LastOfQuota(time.Minute))
		p := r.open()
		p.sleep = func(_ context.Context, pause time.Duration) error {
			r.expectRequests(testforge.Identify, testforge.List)
			r.pauses = append(r.pauses, pause)
			return nil
		}
		if _, err := p.Comment(t.Context(), "", "one"); err != nil {
			t.Fatal(err)
		}
		r.expectPauses(61 * time.Second)

		r.Fail(testforge.Update, r.LastOfQuota(time.Minute))
		r.comment("", "two")
		r.expectPauses()
	}
}

func TestASecondaryLimitIsWaitedOutAsToldOrElseForDoublingMinutes(t *testing.T) {
	onEachForge(t, func(_ *testing.T, r *rig) {
		r.Fail(testforge.Create, r.TooFast(7*time.Second))
		r.comment("", "one")
		r.expectPauses(7 * time.Second)

		r.Fail(testforge.Update, r.TooFast(0), r.TooFast(0))
		r.comment("", "two")
		r.expectPauses(time.Minute, 2*time.Minute)
		r.expectReports("two")
	})
}

func TestGitHubsLimitOnNewCommentsIsARateLimitThoughItLooksLikeValidation(t *testing.T) {
	r := newRig(t, testforge.GitHub)
	invalid := func(reason string) testforge.Fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			http.Error(w, `{"message": "Validation Failed", "errors": [{"message": "`+reason+`"}]}`, http.StatusUnprocessableEntity)
		}
	}
	r.Fail(testforge.Create, invalid("was submitted too quickly"), invalid("Body is too long"))
	_ = r.failure("Validation Failed: Body is too long")
	r.expectPauses(time.Minute)
}

func TestPausesAreMeasuredByTheServersClock(t *testing.T) {
	const date = "Sun, 09 Sep 2001 01:46:40 GMT" // 1000000000
	for want, header := range map[time.Duration]http.Header{
		30 * time.Second: {"Retry-After": {"Sun, 09 Sep 2001 01:47:10 GMT"}},
		41 * time.Second: {"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1000000040"}, "Retry-After": {"5"}},
		0:                {"Ratelimit-Remaining": {"0"}, "Ratelimit-Reset": {"999999000"}, "Retry-After": {"soon"}},
	} {
		header.Set("Date", date)
		if got := attempt.RequestedPause(header); got != want {
			t.Errorf("%v asks for %s, want %s", header, got, want)
		}
	}
}

func TestAForgeThatStaysDownIsGivenUpOn(t *testing.T) {
	onEachForge(t, func(_ *testing.T, r *rig) {
		r.Fail(testforge.List, slices.Repeat([]testforge.Fault{testforge.Status(http.StatusBadGateway)}, 6)...)
		_ = r.failure("502", "gave up after 5 attempts")
		r.expectPauses(time.Second, 2*time.Second, 4*time.Second, 8*time.Second)
	})
}

func TestAWaitBeyondTheDeadlineFailsAtOnce(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		r.Fail(testforge.List, r.QuotaExceeded(time.Hour))
		_, err := r.open().Comment(ctx, "", "report")
		expectError(t, err, "rate limited", "no time to wait 1h")
		if !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrForbidden) {
			t.Errorf("%v is of the wrong class", err)
		}
		r.expectPauses()
	})
}

func TestCancellingEndsAWait(t *testing.T) {
	r := newRig(t, testforge.GitHub)
	r.Fail(testforge.List, r.QuotaExceeded(time.Hour))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := r.open()
	p.sleep = func(ctx context.Context, pause time.Duration) error {
		cancel()
		return sleep(ctx, pause)
	}
	if _, err := p.Comment(ctx, "", "report"); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestCancellingEndsARequest(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r.Fail(testforge.List, func(_ http.ResponseWriter, request *http.Request, _ http.Handler) {
			cancel()
			<-request.Context().Done()
		})
		if _, err := r.open().Comment(ctx, "", "report"); !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v", err)
		}
		r.expectPauses()
	})
}
