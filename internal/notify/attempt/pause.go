package attempt

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// RequestedPause returns how long a reply asks us to wait. It measures by the server's clock, since a runner's may be
// wrong.
func RequestedPause(header http.Header) time.Duration {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	var pause time.Duration
	if seconds, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		pause = seconds
	} else if until, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		pause = until.Sub(now)
	}
	// Discord gives the time that is left, and its reset is no whole number.
	if left, err := time.ParseDuration(quotaHeader(header, "Reset-After") + "s"); err == nil && IsQuotaExhausted(header) {
		return max(pause, left, 0)
	}
	reset, err := strconv.ParseInt(quotaHeader(header, "Reset"), 10, 64)
	if err == nil && IsQuotaExhausted(header) {
		// The reset is rounded down to a second.
		pause = max(pause, time.Unix(reset+1, 0).Sub(now))
	}
	return max(pause, 0)
}

// IsQuotaExhausted reports whether a reply says that no request is left.
func IsQuotaExhausted(header http.Header) bool { return quotaHeader(header, "Remaining") == "0" }

// quotaHeader reads a rate limit header, in GitHub's spelling or GitLab's.
func quotaHeader(header http.Header, name string) string {
	return cmp.Or(header.Get("X-RateLimit-"+name), header.Get("RateLimit-"+name))
}
