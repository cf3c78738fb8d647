package decrypt

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

// network holds the HTTP clients that send a Secret's credentials to the key services.
type network struct {
	// cloud is for the cloud providers' own hosts. It uses the process's HTTPS_PROXY.
	// Both clients trust the process's CA certificates.
	cloud *http.Client
	// restricted is for an address that a tenant's file names.
	restricted *http.Client
	// timeout is for one key, including the sign-in and retries.
	timeout time.Duration
}

// realNetwork follows no redirect, which could take a token elsewhere.
var realNetwork = network{
	cloud: &http.Client{CheckRedirect: safehttp.NoRedirect},
	restricted: &http.Client{CheckRedirect: safehttp.NoRedirect, Transport: &http.Transport{
		// No proxy, which would hide the address from the check.
		DialContext:     (&net.Dialer{Control: refuseLocalAddress}).DialContext,
		IdleConnTimeout: time.Minute,
	}},
	timeout: 30 * time.Second,
}

// metadataRanges are the clouds' metadata services that are not link-local: AWS, Google, Azure, Alibaba.
var metadataRanges = []netip.Prefix{
	netip.MustParsePrefix("fd00:ec2::/32"),
	netip.MustParsePrefix("fd20:ce::254/128"),
	netip.MustParsePrefix("168.63.129.16/32"),
	netip.MustParsePrefix("100.100.100.200/32"),
}

// refuseLocalAddress checks an address after DNS resolution. A service on loopback, such as a Vault agent, or on a
// metadata address would answer with the process's own rights.
func refuseLocalAddress(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	ip := parsed.Addr().Unmap().WithZone("")
	isMetadata := slices.ContainsFunc(metadataRanges, func(p netip.Prefix) bool { return p.Contains(ip) })
	if err != nil || !ip.IsGlobalUnicast() || isMetadata {
		return safeError("a tenant may not use a loopback, link-local or metadata address")
	}
	return nil
}

// postJSON sends payload as JSON, and decodes the response into answer.
func postJSON(ctx context.Context, client *http.Client, address string, header http.Header, payload, answer any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return safeError("its address is not valid")
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return httpStatusError(response.StatusCode)
	}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(answer) != nil {
		return safeError("the answer is not a key service's")
	}
	return nil
}

func bearerHeader(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// clientWithContext returns a client that adds ctx to every request, which oauth2's jwt package does not do.
func clientWithContext(ctx context.Context, client *http.Client) *http.Client {
	next := client.Transport
	if next == nil {
		next = http.DefaultTransport
	}
	bound := *client
	bound.Transport = roundTripper(func(request *http.Request) (*http.Response, error) {
		return next.RoundTrip(request.WithContext(ctx))
	})
	return &bound
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
