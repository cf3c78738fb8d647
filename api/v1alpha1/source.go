package v1alpha1

import (
	"cmp"
	"path"
	"strings"
)

// CleanPath returns the folder to sync, as a clean path within the repository.
func CleanPath(written string) string {
	return cmp.Or(strings.TrimPrefix(path.Clean("/"+written), "/"), ".")
}

// HasSource reports whether the spec names a source. A Sync without one inherits its parent's source.
func (s *SyncSpec) HasSource() bool { return s.Git != nil || s.OCI != nil }

// SourceURL returns the address of the spec's source, or "" if it names none.
func (s *SyncSpec) SourceURL() string {
	if s.Git != nil {
		return s.Git.URL
	}
	if s.OCI != nil {
		return s.OCI.URL
	}
	return ""
}

// WithoutSource returns a copy of the Sync that names no source.
func (s *Sync) WithoutSource() *Sync {
	s = s.DeepCopy()
	s.Spec.Git, s.Spec.OCI = nil, nil
	return s
}
