// Package repourl takes the address of a git repository as a user wrote it.
// It returns the address parsed or without credentials, and compares and validates addresses.
package repourl

import (
	"net/url"
	"regexp"
	"strings"
)

// IsURL reports whether arg has the form scheme://… or user@host:path, and so is not a local path.
func IsURL(arg string) bool {
	return schemePattern.MatchString(arg) || scpPattern.MatchString(arg)
}

// CleanURL returns the URL without credentials, safe to show and store. Only
// an SSH user is kept: over HTTP the user is often the token.
func CleanURL(raw string) string {
	scheme := schemePattern.FindString(raw)
	if scheme == "" {
		if parts := scpPattern.FindStringSubmatch(raw); parts != nil {
			return parts[1] + "@" + parts[2] + ":" + parts[3]
		}
		return raw
	}
	parsed, err := url.Parse(raw)
	if err != nil || strings.Contains(parsed.RawQuery+parsed.Fragment, "@") {
		// An unescaped password is the likely cause, and it ends at the last @.
		rest := raw[max(len(scheme), strings.LastIndex(raw, "@")+1):]
		rest, _, _ = strings.Cut(rest, "?")
		return scheme + rest
	}
	if parsed.Scheme == "ssh" && parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	} else {
		parsed.User = nil
	}
	parsed.RawQuery, parsed.Fragment = "", ""
	return parsed.String()
}

var (
	schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// scpPattern captures the user, host and path of user@host:path.
	scpPattern = regexp.MustCompile(`^([^/:]+)(?::[^/]*)?@(\[[^\]/]+\]|[^@/:]+):(.*)$`)
)

// Scheme returns the "scheme://" at the start of a URL, or "".
func Scheme(raw string) string { return schemePattern.FindString(raw) }

// IsOnServer reports whether an address is a URL, and not that of a folder on this machine.
func IsOnServer(address string) bool { return IsURL(address) && Scheme(address) != "file://" }
