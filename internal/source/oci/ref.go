package oci

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/versions"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// DefaultTag is followed if a Ref is empty.
const DefaultTag = "latest"

// Ref selects an artifact. At most one field is set.
type Ref struct{ Tag, Semver, Digest string }

var (
	urlPattern    = regexp.MustCompile(`^oci://[^/@?#]+(/[a-z0-9][a-z0-9._-]*)+$`)
	tagPattern    = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

func (r Ref) validate() error {
	given := slices.DeleteFunc([]string{r.Tag, r.Semver, r.Digest}, func(field string) bool { return field == "" })
	switch {
	case len(given) > 1:
		return errors.New("set one of tag, semver and digest")
	case r.Tag != "" && !tagPattern.MatchString(r.Tag):
		return fmt.Errorf("%q is not a valid tag", r.Tag)
	case r.Digest != "" && !digestPattern.MatchString(r.Digest):
		return fmt.Errorf("%q is not sha256: and 64 hexadecimal digits", r.Digest)
	}
	if _, err := semver.NewConstraint(r.Semver); r.Semver != "" && err != nil {
		return fmt.Errorf("%q is not a range of versions", r.Semver)
	}
	return nil
}

// highestTag returns the highest tag in a valid range. Like a git source, it considers only complete versions.
func highestTag(tags []string, within string) (string, error) {
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return "", err
	}
	tied := versions.Highest(tags, constraint, func(tag string) *semver.Version {
		return versions.OfTag(strings.ReplaceAll(tag, "_", "+")) // a tag cannot hold "+"
	})
	if len(tied) == 0 {
		return "", fmt.Errorf("%w: none of the %d tags is in the range %s", source.ErrRefNotFound, len(tags), within)
	}
	return slices.MaxFunc(tied, versions.CompareBuilds), nil // a registry gives no times
}
