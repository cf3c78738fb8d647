//go:build systems

// Package systems_test restarts real products under their presets, on a real node. Run it with `make systems`.
// No test is parallel, and no pod has a readiness probe: only the preset can hold a restart back.
//
// The pods run the host's own programs, one product at a time. `make systems` installs both OpenSearch versions from
// conda-forge into bin/.tools. The other products come from Debian's packages.
// The field names of OpenSearch 1 are tested only with sample replies, in policies/presets/tests.
package systems_test

import (
	"os"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	os.Exit(testsync.Main(m, testcluster.Options{Node: true}, &cluster))
}

type files = testsync.Files
