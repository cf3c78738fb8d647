package receiver

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
)

// sender is one kind of caller: how it authenticates, and how its payload is parsed.
type sender struct {
	authHeader string
	verify     func(credential string, token, body []byte) bool
	parse      func(header http.Header, body []byte) (Push, error)
}

// Gitea and Forgejo also send GitHub's headers, so their own come first.
// Their forms are refused, since their signature does not cover a form's body as it is sent.
var senders = []sender{
	{"X-Forgejo-Signature", isSignature, gitHubPushParser("X-Forgejo-Event")},
	{"X-Gitea-Signature", isSignature, gitHubPushParser("X-Gitea-Event")},
	{"X-Hub-Signature-256", isLabeledSignature, gitHubPushParser("X-GitHub-Event")},
	{"X-Gitlab-Token", isToken, parseGitLabPush},
	{"X-Signature", isLabeledSignature, parseGenericPush},
}

func findSender(header http.Header) (sender, bool) {
	for _, candidate := range senders {
		if header.Get(candidate.authHeader) != "" {
			return candidate, true
		}
	}
	return sender{}, false
}

func isSignature(credential string, token, body []byte) bool {
	claimed, err := hex.DecodeString(credential)
	mac := hmac.New(sha256.New, token)
	mac.Write(body)
	return err == nil && hmac.Equal(claimed, mac.Sum(nil))
}

// isLabeledSignature checks a signature of the form sha256=HEX.
func isLabeledSignature(credential string, token, body []byte) bool {
	signature, labeled := strings.CutPrefix(credential, "sha256=")
	return labeled && isSignature(signature, token, body)
}

// isToken compares digests, so that the time taken does not show the token's length.
func isToken(credential string, token, _ []byte) bool {
	claimed, actual := sha256.Sum256([]byte(credential)), sha256.Sum256(token)
	return hmac.Equal(claimed[:], actual[:])
}
