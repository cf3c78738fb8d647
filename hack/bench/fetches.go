//go:build bench

package main

import (
	"fmt"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

const (
	fetchingTenants = 4
	oldFileSize     = 120 * mebibyte
	oldFileVersions = 3
)

// measureFetchMemory gives each of several Syncs a fetch of its own, of a history that holds a large deleted file.
func measureFetchMemory(t *trial) error {
	f, err := startFleet(t, folderPerApp, testfleet.Fleet{Apps: t.size}.Namespaces()...)
	if err != nil {
		return err
	}
	for version := range oldFileVersions {
		content := fmt.Sprintln(version) + strings.Repeat("x", oldFileSize)
		if _, err := f.repository.Commit(map[string]string{"dump.sql": content}); err != nil {
			return err
		}
	}
	for app := range t.size {
		f.addSync(testfleet.Name(app), testfleet.Name(app))
		// Syncs share a fetch only if their URLs are the same text.
		f.syncs[app].Spec.Git.URL += strings.Repeat("/", app)
	}
	return f.record(fetchMemory, 1, func() (measurement, error) { return f.withPeakMemory(f.syncFleet) })
}
