package controller_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

// manySyncs is a Sync for each app of a fleet. Only a webhook tells them of a commit.
type manySyncs struct {
	lab
	fleet    testfleet.Fleet
	names    []string
	receiver string
}

// newManySyncs creates the Syncs, and returns the flags with which to start their controller.
// The test runs alone, since so many Syncs can keep the API server from renewing the Leases of other tests in time.
func newManySyncs(t *testing.T, apps int) (m manySyncs, flags []string) {
	m.lab = newSerialLab(t)
	m.fleet = testfleet.Fleet{Apps: apps, Prefix: m.NS + "-team"}
	for _, namespace := range m.fleet.Namespaces() {
		m.Kubectl("create", "namespace", namespace)
	}
	var manifests []string
	for app := range apps {
		name := testfleet.Name(app)
		m.names = append(m.names, name)
		manifests = append(manifests, m.manifest(name, fmt.Sprintf("git: {url: %q}, interval: 24h, path: %s", m.Git.URL(), name)))
	}
	m.Apply(strings.Join(manifests, "---\n"), "-n", "$NS-sync")
	m.receiver, flags = m.receiverFlags("shared")
	return m, flags
}

func (m manySyncs) commit(fleet testfleet.Fleet) string {
	tree := files{}
	for app := range fleet.Apps {
		tree[testfleet.Name(app)+"/app.yaml"] = fleet.Manifests(app)
	}
	return m.Commit(tree)
}

func (m manySyncs) push(fleet testfleet.Fleet) string {
	revision := m.commit(fleet)
	_, err := m.Git.Repository.Announce(m.T.Context(), m.receiver, "shared")
	m.Must(err)
	return revision
}

func countRequests(requests []testcluster.Request) map[string]int {
	counts := map[string]int{}
	for _, request := range requests {
		counts[strings.TrimSuffix(request.Verb+" "+request.Resource+"/"+request.Subresource, "/")]++
	}
	return counts
}

// Guarantee: Economy.
func TestManySyncsStayWithinTheirRequestBudgets(t *testing.T) {
	const syncs = 40
	m, flags := newManySyncs(t, syncs)
	revision := m.commit(m.fleet)
	m.controller(flags...)
	m.awaitReady(revision, m.names...)

	// How often progress is written follows the clock, so only the benchmark can count all writes.
	counts := countRequests(m.Requests())
	t.Log(counts)
	followsClock := []string{"create secrets", "update secrets", "delete secrets", "patch syncs/status", "create events"}
	others := 0
	for kind := range maps.Keys(counts) {
		if !slices.Contains(followsClock, kind) {
			others += counts[kind]
		}
	}
	// Each has four applies, its finalizer, and a read of its record. Unshared, discovery and lookups would add six.
	if budget := 10 * syncs; others > budget {
		t.Errorf("the first syncs cost %d requests besides their records and statuses, want at most %d", others, budget)
	}

	mark := len(m.Requests())
	m.awaitReady(m.push(m.fleet.Changed(7)), m.names...)
	counts = countRequests(m.Requests()[mark:])
	isCheap := counts["patch syncs"] == 1 && counts["patch configmaps"] == 1 && counts["patch syncs/status"] <= syncs+5
	if !isCheap || counts["create secrets"] > 3 {
		t.Errorf("a change of one app cost %v", counts)
	}
}

// Syncs that start together share a listing of names, by which each must still find what exists.
func TestSyncsThatStartTogetherAreEachJudgedAgainstTheirLiveObjects(t *testing.T) {
	const syncs = 24
	m, flags := newManySyncs(t, syncs)
	var live []string
	for app := 0; app < syncs; app += 2 {
		live = append(live, strings.ReplaceAll(m.fleet.Manifests(app), "{app: ", "{was: "))
	}
	m.Apply(strings.Join(live, "---\n"), "-n", m.fleet.Namespace(0))
	revision := m.commit(m.fleet)
	m.controller(flags...)
	for app := 0; app < syncs; app += 2 {
		m.await(m.names[app], "Denied", "selector")
		m.awaitReady(revision, m.names[app+1])
	}
}
