// Package install makes the objects that run the controller. The options of the `install` command go in.
// Manifests come out, which it prints or applies to a cluster.
package install

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// Options say what to install. Their errors name the flags of `install`.
type Options struct {
	Namespace string
	Image     string
	Replicas  int32
	// Sync is nil if none is to be created.
	Sync *FirstSync
	// Policy is the platform's policy. If it is nil, the policy of Running is kept. If it is empty, there is none.
	Policy Policy
	// UIArguments say how people log in to the page. Without them the page is not installed.
	UIArguments []string
	// Running is the Deployment whose settings are kept, or nil.
	Running *appsv1.Deployment
}

// FirstSync is a Sync in the controller's namespace.
type FirstSync struct {
	Name, URL, Path, Branch, SecretRef string
	// Insecure lets its credentials go over plain HTTP.
	Insecure bool
	Expand   []v1alpha1.Expandable
}

var (
	imagePattern = regexp.MustCompile(`^[A-Za-z0-9\[][A-Za-z0-9._:/@\[\]-]*$`)
	scpPattern   = regexp.MustCompile(`^[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:.`)
)

func (o Options) validate() error {
	if problems := validation.IsDNS1123Label(o.Namespace); len(problems) > 0 {
		return fmt.Errorf("namespace %q: %s", o.Namespace, strings.Join(problems, "; "))
	}
	switch {
	case o.Namespace == "default" || strings.HasPrefix(o.Namespace, "kube-"):
		return fmt.Errorf("namespace %s is shared: %s", o.Namespace, ownNamespaceAdvice)
	case o.Image == "":
		return errors.New("--image is required, since no image is published: " +
			"run `make image`, and push the result to a registry of yours")
	case !imagePattern.MatchString(o.Image) || strings.Contains(o.Image, "://"):
		return fmt.Errorf("--image %q is not of the form registry.example.com/gitops-ops:v1", o.Image)
	case o.Sync != nil:
		return o.Sync.validate()
	}
	return nil
}

const ownNamespaceAdvice = "the controller needs a namespace of its own, " +
	"which is held to restricted pod security, and whose editors have its rights"

// validate finds what the API server would refuse. An export reaches no server, and an installation should not
// stop halfway.
func (s FirstSync) validate() error {
	switch {
	case len(validation.IsDNS1123Subdomain(s.Name)) > 0 || len(s.Name) > validation.LabelValueMaxLength:
		return fmt.Errorf("--name %q cannot name a Sync: "+
			"use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end", s.Name)
	case s.SecretRef != "" && len(validation.IsDNS1123Subdomain(s.SecretRef)) > 0:
		// The error does not quote the value, which may be a token that was given by mistake.
		return errors.New("--secret-ref takes the name of a Secret")
	case slices.Contains(strings.Split(s.Path, "/"), ".."):
		return fmt.Errorf("--path %s may not hold '..'", s.Path)
	}
	if err := (git.Ref{Branch: s.Branch}).Validate(); err != nil {
		return fmt.Errorf("--branch: %w", err)
	}
	if err := validateURL(s.URL); err != nil {
		return err
	}
	address, err := url.Parse(s.URL)
	sendsCredentials := s.SecretRef != ""
	if err == nil && safehttp.Exposes(address) && sendsCredentials && !s.Insecure {
		return errors.New("credentials are not sent over plain http://; " +
			"give --url https://, or ask for it with --allow-insecure-http")
	}
	return nil
}

// validateURL checks the URL of the first Sync. Its errors never quote the URL, which may hold a password.
func validateURL(raw string) error {
	if scpPattern.MatchString(raw) {
		return nil
	}
	parsed, err := url.Parse(raw)
	if err != nil || !isRemoteURL(raw, parsed) {
		return errors.New("--url must begin with https://, http:// or ssh://, or have the form user@host:path; " +
			"the controller cannot read a local path")
	}
	_, hasPassword := parsed.User.Password()
	hasHTTPUser := parsed.User != nil && parsed.Scheme != "ssh"
	hasQueryOrFragment := parsed.RawQuery != "" || parsed.Fragment != ""
	if hasPassword || hasHTTPUser || hasQueryOrFragment {
		return errors.New("--url may hold no credentials and no query, since whoever may view the Sync sees it: " +
			"put them in a Secret, and pass --secret-ref")
	}
	return nil
}

func isRemoteURL(raw string, parsed *url.URL) bool {
	hasKnownScheme := slices.Contains([]string{"https", "http", "ssh"}, parsed.Scheme)
	hasLowerCaseScheme := strings.HasPrefix(raw, parsed.Scheme) // url.Parse lowers the scheme's case
	return hasKnownScheme && hasLowerCaseScheme && parsed.Hostname() != ""
}
