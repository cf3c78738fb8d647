// Package versions chooses among semantic versions, for git tags, artifacts and charts alike. It does no I/O.
package versions

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Highest returns the candidates that have the highest version in a range. Several tie if they differ only in their
// build metadata. versionOf returns nil for a candidate that has no version.
func Highest[T any](candidates []T, within *semver.Constraints, versionOf func(T) *semver.Version) (tied []T) {
	var highest *semver.Version
	for _, candidate := range candidates {
		version := versionOf(candidate)
		if version == nil || !within.Check(version) {
			continue
		}
		if highest == nil || version.GreaterThan(highest) {
			highest, tied = version, nil
		}
		if version.Equal(highest) {
			tied = append(tied, candidate)
		}
	}
	return tied
}

// OfTag returns nil unless a tag is a complete version. Otherwise a tag such as 20240101 would outrank every real one.
func OfTag(tag string) *semver.Version {
	version, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
	if err != nil {
		return nil
	}
	return version
}

// CompareBuilds orders the names of tied versions, so that build 10 comes after build 9.
func CompareBuilds(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
