package web

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

// OIDCOptions say where people log in, and who they then are to Kubernetes. Their errors name the flags.
type OIDCOptions struct {
	// URL is where browsers reach the page.
	URL                            string
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	UsernameClaim, GroupsClaim     string
	// Prefix goes before each user's and group's name.
	Prefix string
}

// Validate finds what would keep everyone out, or send a token in the clear.
func (o OIDCOptions) Validate() error {
	if o.URL == "" || o.Issuer == "" || o.ClientID == "" {
		return errors.New("a page for a team needs --ui-url, --oidc-issuer and --oidc-client-id; there is no anonymous mode")
	}
	own, err := url.Parse(strings.TrimSuffix(o.URL, "/"))
	if err != nil || !isSafeAddress(own) || own.String() != own.Scheme+"://"+own.Host {
		return errors.New("--ui-url must be like https://gitops.example.com, with no path")
	}
	if issuer, err := url.Parse(o.Issuer); err != nil || !isSafeAddress(issuer) {
		return errors.New("--oidc-issuer must begin with https://")
	}
	return nil
}

func isSafeAddress(address *url.URL) bool {
	isHTTP := address.Scheme == "https" || address.Scheme == "http"
	return isHTTP && address.Host != "" && !safehttp.Exposes(address)
}

// systemPrefix begins the names that Kubernetes keeps for itself, such as system:masters.
const systemPrefix = "system:"

// readClaims names a user as the API server's own OIDC support would.
func (o OIDCOptions) readClaims(token *oidc.IDToken) (name string, groups []string, err error) {
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return "", nil, err
	}
	name = object.String(claims, o.UsernameClaim)
	verified, saysIfVerified := claims["email_verified"]
	switch {
	case name == "":
		return "", nil, fmt.Errorf("the token has no claim %q; check --oidc-username-claim and --oidc-scopes", o.UsernameClaim)
	case o.UsernameClaim == "email" && saysIfVerified && verified != true:
		return "", nil, errors.New("the provider has not verified your email address")
	case strings.HasPrefix(o.Prefix+name, systemPrefix):
		return "", nil, errors.New("your name is one that Kubernetes keeps for itself")
	}
	written := object.Strings(claims, o.GroupsClaim)
	if only := object.String(claims, o.GroupsClaim); only != "" {
		written = []string{only}
	}
	for _, group := range written {
		groups = append(groups, o.Prefix+group)
	}
	groups = slices.DeleteFunc(groups, func(group string) bool { return strings.HasPrefix(group, systemPrefix) })
	return o.Prefix + name, append(groups, "system:authenticated"), nil
}
