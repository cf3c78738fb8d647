package helmrepo

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// versionSelector is a version, a range of them, a tag that may move, or a manifest's digest.
type versionSelector struct {
	text string
	// constraint is nil for a digest or a tag.
	constraint *semver.Constraints
	isTag      bool
	// filter, if set, narrows the tags that a range chooses from.
	filter *regexp.Regexp
}

var manifestDigest = regexp.MustCompile(`(?:^|@)(sha256:[0-9a-f]{64})$`)

func parseVersionSelector(ref renderdata.ChartReference, inRegistry bool) (versionSelector, error) {
	version := ref.Version
	if match := manifestDigest.FindStringSubmatch(version); match != nil && inRegistry {
		return versionSelector{text: match[1]}, nil
	}
	if ref.IsTag && !isExact(strings.ReplaceAll(version, "_", "+")) {
		return versionSelector{text: version, isTag: true}, nil
	}
	if inRegistry {
		version = strings.ReplaceAll(version, "_", "+")
	}
	constraint, err := semver.NewConstraint(cmp.Or(version, "*"))
	if err != nil {
		return versionSelector{}, fmt.Errorf("%q is neither a semantic version nor a range", version)
	}
	selector := versionSelector{text: version, constraint: constraint}
	if ref.Filter != "" {
		selector.filter, err = regexp.Compile(ref.Filter)
	}
	return selector, err
}

func (s versionSelector) isDigest() bool { return s.constraint == nil && !s.isTag }

func (s versionSelector) isPinned() bool { return s.isDigest() || isExact(s.text) }

// isExact reports whether a version is complete. It is false for 1.2, which Helm reads as 1.2.x.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// chartVersion is a version that a repository lists. Only an index gives more than Version.
type chartVersion struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest" yaml:"digest"`
	URLs    []string `json:"urls" yaml:"urls"`
	// Created is RFC 3339.
	Created string `json:"created" yaml:"created"`
}

func (v chartVersion) matchesDigest(archive []byte) bool {
	return v.Digest == "" || strings.EqualFold(strings.TrimPrefix(v.Digest, "sha256:"), digestOf(archive))
}

// isNewerBuildThan orders versions that differ only in their build metadata. A registry gives no times.
func (v chartVersion) isNewerBuildThan(other chartVersion) bool {
	created, _ := time.Parse(time.RFC3339, v.Created) // a missing time is the oldest
	otherCreated, _ := time.Parse(time.RFC3339, other.Created)
	return cmp.Or(
		created.Compare(otherCreated),
		cmp.Compare(len(v.Version), len(other.Version)), // so that build 10 comes after build 9
		cmp.Compare(v.Version, other.Version),
	) > 0
}

// choose returns the version that is spelt exactly like the selector, or else the highest that satisfies it.
func (s versionSelector) choose(versions []chartVersion) (chartVersion, error) {
	var best chartVersion
	var highest *semver.Version
	for _, candidate := range versions {
		if s.text != "" && candidate.Version == s.text {
			return candidate, nil
		}
		v, err := semver.NewVersion(candidate.Version)
		isFilteredOut := s.filter != nil && !s.filter.MatchString(candidate.Version)
		if err != nil || isFilteredOut || !s.constraint.Check(v) {
			continue
		}
		if highest == nil || v.GreaterThan(highest) || (v.Equal(highest) && candidate.isNewerBuildThan(best)) {
			best, highest = candidate, v
		}
	}
	if highest == nil {
		return chartVersion{}, fmt.Errorf("%w: none of the %d versions listed fits", ErrNotFound, len(versions))
	}
	return best, nil
}
