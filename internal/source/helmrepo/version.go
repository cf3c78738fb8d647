package helmrepo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/versions"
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
func isExact(version string) bool { return versions.OfTag(version) != nil }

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

// compareBuilds orders versions that differ only in their build metadata. A registry gives no times.
func compareBuilds(a, b chartVersion) int {
	aCreated, _ := time.Parse(time.RFC3339, a.Created) // a missing time is the oldest
	bCreated, _ := time.Parse(time.RFC3339, b.Created)
	return cmp.Or(aCreated.Compare(bCreated), versions.CompareBuilds(a.Version, b.Version))
}

// choose returns the version that is spelt exactly like the selector, or else the highest that satisfies it.
func (s versionSelector) choose(listed []chartVersion) (chartVersion, error) {
	for _, candidate := range listed {
		if s.text != "" && candidate.Version == s.text {
			return candidate, nil
		}
	}
	tied := versions.Highest(listed, s.constraint, func(candidate chartVersion) *semver.Version {
		version, err := semver.NewVersion(candidate.Version)
		isFilteredOut := s.filter != nil && !s.filter.MatchString(candidate.Version)
		if err != nil || isFilteredOut {
			return nil
		}
		return version
	})
	if len(tied) == 0 {
		return chartVersion{}, fmt.Errorf("%w: none of the %d versions listed fits", ErrNotFound, len(listed))
	}
	return slices.MaxFunc(tied, compareBuilds), nil
}
