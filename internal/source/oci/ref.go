package oci

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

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
func highestTag(tags []string, versions string) (string, error) {
	constraint, err := semver.NewConstraint(versions)
	if err != nil {
		return "", err
	}
	var best string
	var highest *semver.Version
	for _, tag := range slices.Sorted(slices.Values(tags)) {
		// A tag cannot hold "+", so it has "_" instead.
		version, err := semver.StrictNewVersion(strings.ReplaceAll(strings.TrimPrefix(tag, "v"), "_", "+"))
		if err != nil || !constraint.Check(version) {
			continue
		}
		// A registry gives no times. Of equal versions the longer tag wins, so that build 10 comes after build 9.
		if highest == nil || version.GreaterThan(highest) || (version.Equal(highest) && len(tag) >= len(best)) {
			best, highest = tag, version
		}
	}
	if highest == nil {
		return "", fmt.Errorf("%w: none of the %d tags is in the range %s", source.ErrRefNotFound, len(tags), versions)
	}
	return best, nil
}
