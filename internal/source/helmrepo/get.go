package helmrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

// getRequest is one GET.
type getRequest struct {
	// what names the request in errors, since its URL may hold a token.
	what   string
	url    *url.URL
	header http.Header
	// limit is the largest body that is accepted, in bytes. Zero means limit.FileSize.
	limit int64
}

// identityEncoding stops net/http from unzipping an archive that the server labels as gzip-encoded.
func identityEncoding() http.Header { return http.Header{"Accept-Encoding": {"identity"}} }

func get(ctx context.Context, client *http.Client, spec getRequest) ([]byte, error) {
	request := &http.Request{Method: http.MethodGet, URL: spec.url, Header: spec.header}
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.what, sanitizeError(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %w", spec.what, statusError(response.StatusCode))
	}
	var body []byte
	tooLarge := fmt.Errorf("%s is larger than %d MiB", spec.what, spec.limit>>20)
	if spec.limit == 0 {
		spec.limit = limit.FileSize.Value()
		tooLarge = limit.FileSize.Exceeded(spec.what + " is larger than %s")
	}
	if response.ContentLength <= spec.limit {
		body, err = io.ReadAll(io.LimitReader(response.Body, spec.limit+1))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spec.what, sanitizeError(err))
		}
	}
	if max(response.ContentLength, int64(len(body))) > spec.limit {
		return nil, tooLarge
	}
	return body, nil
}

const credentialsAdvice = "on your machine, log in with `helm registry login` or `helm repo add`; " +
	"in a cluster, name a Secret with credentials in the source's secretRef, or in the Sync's chartRepositories"

// statusError returns the error for an HTTP status. It leaves out the response's text, which may repeat the credentials
// that were sent.
func statusError(code int) error {
	switch code {
	case http.StatusNotFound:
		return fmt.Errorf("%w (HTTP 404)", ErrNotFound)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w (HTTP %d); %s", ErrDenied, code, credentialsAdvice)
	}
	return fmt.Errorf("HTTP %d %s", code, http.StatusText(code))
}

// quotedTextPattern matches a library's error from where it starts to quote a URL, a header or a body.
var quotedTextPattern = regexp.MustCompile(`(?s):?\s*["{\n].*`)

// sanitizeError keeps the cause of a failed request, without URLs and without what the server said.
func sanitizeError(err error) error {
	_, isURLError := errors.AsType[*url.Error](err)
	if registryErr, ok := errors.AsType[*transport.Error](err); ok {
		// Where both schemes were tried, 400 is only how a TLS port answers plain HTTP.
		isWrongScheme := isURLError && registryErr.StatusCode == http.StatusBadRequest
		if !isWrongScheme {
			return statusError(registryErr.StatusCode)
		}
	}
	if isURLError {
		return sanitizeError(safehttp.WithoutURL(err))
	}
	if text := err.Error(); quotedTextPattern.MatchString(text) {
		return errors.New(quotedTextPattern.ReplaceAllString(text, ""))
	}
	return err
}
