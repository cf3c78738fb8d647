//go:build e2e

package e2e_test

import "testing"

// Guarantee: Quorum.
func TestAnEtcdThatAHelmReleaseInstallsRestartsLeaderLast(t *testing.T) {
	h := setUp(t)
	e, images, patches := prepareEtcd(h)
	const app = "examples/flux/apps/etcd/app"
	const release = app + "/helmrelease.yaml"
	tree := files{}
	for name, content := range exampleAsItIs(h, "flux") {
		tree["examples/flux/"+name] = content
	}
	tree[release] += "    electionTimeout: 5000\n  postRenderers: [{kustomize: {" + images + ", " + patches + "}}]\n"
	first := h.Commit(tree)
	h.Watch("--expand", "flux", "--path", app, "--target-namespace", h.NS)
	awaitReady(h, first)
	writes := e.startWriter()

	// Kubernetes by itself would begin with this one.
	e.elect("etcd-2")
	pods := h.Witness("$NS")
	awaitReady(h, h.Commit(edited(h, tree, release, "snapshotCount: 10000", "snapshotCount: 20000")))
	pods.Want("etcd-1 etcd-0 etcd-2", 2)
	e.wantSnapshotCounts("20000", etcdMembers...)
	writes.wantNothingLost()
}
