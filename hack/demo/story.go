package main

import "fmt"

// scene starts from the cluster and the repository that the one before it left.
type scene struct {
	title string
	play  func(*stage)
}

var story = []scene{
	{"The first sync goes in order", firstSync},
	{"A commit that policy denies changes nothing", deniedCommit},
	{"A bad image waits, and says why", badImage},
	{"The fix comes from git", fixedImage},
	{"Drift is repaired", drift},
	{"A rollback stays, and the history tells who did what", rollback},
	{"Stored data is never deleted unasked", removedClaim},
	{"A quorum restarts member by member, the leader last", orderedRestart},
	{"A bad commit stops at one member", brokenFlag},
	{"The fix replaces that member alone", fixedFlag},
	{"A new root arrives in three stages", newRoot},
}

const (
	syncName  = "shop"
	overlay   = "prod/app/kustomization.yaml"
	settings  = "prod/app/settings.env"
	etcdFlags = "prod/etcd/flags.yaml"
	etcdTLS   = "prod/etcd/secret.yaml"
)

func (s *stage) play(scenes []scene) {
	for i, scene := range scenes {
		if s.err != nil {
			return
		}
		s.console.heading(fmt.Sprintf("%d/%d  %s", i+1, len(scenes), scene.title))
		scene.play(s)
		if s.err != nil {
			s.err = fmt.Errorf("%q did not go as told: %w", scene.title, s.err)
		}
	}
}

func (s *stage) syncCommand(more ...string) command {
	return gitopsOps(append([]string{"sync", s.repository.URL(), "--name", syncName, "--path", "prod"}, more...)...)
}

func (s *stage) ready() string { return "Ready " + syncName + " at " + s.revision }

var (
	showStatus   = gitopsOps("status", syncName)
	showAPI      = kubectl("get", "deployment", "api", "-o", "custom-columns=IMAGE:.spec.template.spec.containers[0].image,AVAILABLE:.status.availableReplicas")
	showSettings = kubectl("get", "configmaps", "--selector", "gitops-ops.dev/name", "-o", "custom-columns=NAME:.metadata.name,SETTING:.data.PGRST_DB_MAX_ROWS")
	showClaims   = kubectl("get", "persistentvolumeclaims", "-o", "name")
	showMembers  = command{"kubectl", []string{"-n", "etcd", "get", "pods", "-o", "custom-columns=NAME:.metadata.name,FLAGS:.spec.containers[0].envFrom[0].configMapRef.name"}}
	showFlags    = command{"kubectl", []string{"-n", "etcd", "get", "configmaps", "--selector", "gitops-ops.dev/pinned", "-o", "custom-columns=NAME:.metadata.name,SNAPSHOT_COUNT:.data.ETCD_SNAPSHOT_COUNT"}}
)

func firstSync(s *stage) {
	s.note("The repository is a copy of examples/shop. Notice the order: the Namespace and the Secret come first by inference, " +
		"and policy.cue makes the migration wait for a healthy database, and the API for the migration.")
	s.run(s.syncCommand(), outcome{says: []string{
		"created Namespace/shop", "created Secret/shop/database", "created StatefulSet/shop/database",
		"created Job/shop/migrate-1", "created Deployment/shop/api", s.ready(),
	}})
}

func deniedCommit(s *stage) {
	s.note("This commit changes a setting, which is fine, and follows the tag latest, which policy.cue forbids.")
	s.commit("Follow the latest API, with longer pages", edit{overlay, "newTag: v12.2.3", "newTag: latest"}, edit{settings, "=100", "=500"})
	s.note("Notice that the denial names the object's line and the rule's.")
	s.run(s.syncCommand(), outcome{exit: 3, says: []string{"base/api.yaml:", `"pinned-images" (policy.cue:`, "nothing of it was applied"}})
	s.note("Nothing changed, not even the harmless setting.")
	s.run(showAPI, outcome{says: []string{"postgrest:v12.2.3 2"}})
	s.run(showSettings, outcome{says: []string{" 100"}, lacks: []string{" 500"}})
}

func badImage(s *stage) {
	s.note("Now the tag is pinned, but to an image that does not exist. From here on the sync keeps running; its lines start with │.")
	s.commit("Pin the API", edit{overlay, "newTag: latest", "newTag: missing"})
	s.startWatch(s.syncCommand("--watch", "--interval", "1s"))
	s.awaitWatch("ImagePullBackOff")
	s.note("Notice that each wait says what it waits for, what it last saw (here the pod's own reason), and for how long.")
	s.runUntil(showStatus, outcome{exit: 1, says: []string{"waiting apply:Deployment/shop/api", "ImagePullBackOff", "waiting prune:ConfigMap/shop/api-settings-"}})
	s.note("The two old pods still serve. Their ConfigMap has left git, but pruning comes after health, so it survives beside the new one.")
	s.run(showAPI, outcome{says: []string{"postgrest:missing 2"}})
	s.run(showSettings, outcome{says: []string{" 100"}}, outcome{says: []string{" 500"}})
}

func fixedImage(s *stage) {
	s.note("A newer commit interrupts the wait. Notice that the old ConfigMap is pruned only once the new pods are ready.")
	s.commit("Pin the API to a version that exists", edit{overlay, "newTag: missing", "newTag: v12.2.8"})
	s.awaitWatch("updated Deployment/shop/api", "pruned ConfigMap/shop/api-settings-", s.ready())
	s.run(showAPI, outcome{says: []string{"postgrest:v12.2.8 2"}})
	s.run(showSettings, outcome{says: []string{" 500"}, lacks: []string{" 100"}})
}

func drift(s *stage) {
	s.note("Someone scales the API down by hand. Drift is watched, not polled: notice that the repair names the field.")
	s.run(kubectl("scale", "deployment", "api", "--replicas=0"), outcome{says: []string{"scaled"}})
	s.awaitWatch("repaired Deployment/shop/api", "spec.replicas")
	s.runUntil(showAPI, outcome{says: []string{"postgrest:v12.2.8 2"}})
}

func rollback(s *stage) {
	good := s.revision
	s.note("This commit is healthy, but people complain of it.")
	s.commit("Show ten rows a page", edit{settings, "=500", "=10"})
	s.awaitWatch("pruned ConfigMap/shop/api-settings-", s.ready())
	s.note("No one needs to know a hash. Notice the diff, and that the way back has the same order as any commit.")
	s.run(gitopsOps("rollback", syncName, "--reason", "pages are too short"), outcome{says: []string{"back to " + good, "Deployment/shop/api"}})
	s.awaitWatch("updated Deployment/shop/api", "pruned ConfigMap/shop/api-settings-")
	s.run(showSettings, outcome{says: []string{" 500"}, lacks: []string{" 10"}})
	s.note("The sync stays there until git says the same again.")
	s.commit("Go back to longer pages", edit{settings, "=10", "=500"})
	s.awaitWatch(s.ready())
	s.run(gitopsOps("history", syncName), outcome{says: []string{"pages are too short", "Show ten rows a page", "Denied"}})
}

func removedClaim(s *stage) {
	const claim = "PersistentVolumeClaim/shop/backups"
	s.note("This commit drops the nightly backup. Notice that its CronJob is pruned, and its claim is held.")
	s.commit("Stop taking backups", edit{"base/kustomization.yaml", "- backups.yaml\n", ""})
	s.awaitWatch("pruned CronJob/shop/backup", "held prune:"+claim)
	s.runUntil(showStatus, outcome{exit: 1, says: []string{"held prune:" + claim, "stored data", "gitops-ops approve"}})
	s.run(showClaims, outcome{says: []string{"/backups"}})
	s.note("An approval releases one step, for one revision, and is recorded with a name and a reason.")
	s.run(gitopsOps("approve", syncName, "--step", "prune:"+claim, "--reason", "copied to the archive"), outcome{says: []string{"approved prune:" + claim}})
	s.awaitWatch("pruned "+claim, s.ready())
	s.run(showClaims, outcome{says: []string{"/data-database-0"}, lacks: []string{"/backups"}})
	s.runUntil(showStatus, outcome{says: []string{s.ready(), "copied to the archive"}})
}

func orderedRestart(s *stage) {
	s.note("This commit adds examples/etcd-tls: three members, their flags in a ConfigMap, their certificate in a Secret, and a policy that makes them a group. " +
		"A STAND-IN answers for etcd's health, metrics and list of members, and says that " + firstLeader + " leads.")
	for _, name := range []string{"namespace.yaml", "flags.yaml", "etcd.yaml"} {
		s.add("etcd-tls/"+name, "prod/etcd/"+name)
	}
	s.add("etcd-tls/policy.cue", "etcd.cue")
	s.write(etcdTLS, newEtcdSecret())
	s.commit("Add etcd")
	s.awaitWatch("created StatefulSet/etcd/etcd", s.ready())
	s.note("Now a flag changes. Notice that each member is healthy again before the next one goes, and that " + firstLeader + " goes last.")
	s.commit("Take fewer snapshots", edit{etcdFlags, `COUNT: "10000"`, `COUNT: "20000"`})
	s.awaitRestarts("etcd-2 etcd-0 "+firstLeader, s.ready())
}

func brokenFlag(s *stage) {
	s.note("etcd does not start with this value, and no dry run can know that.")
	s.commit("Take even fewer snapshots", edit{etcdFlags, `"20000"`, `"50k"`})
	s.awaitRestarts("etcd-2", "connection refused")
	s.runUntil(showStatus, outcome{exit: 1, says: []string{"waiting member:etcd/etcd-2", "connection refused"}})
	s.note("Each member reads an immutable copy of the ConfigMap. The other two keep the old one, even if their containers crash, and so the quorum holds.")
	s.run(showMembers, outcome{says: []string{"etcd-0 flags-", "etcd-1 flags-", "etcd-2 flags-"}})
	s.run(showFlags, outcome{says: []string{" 20000"}}, outcome{says: []string{" 50k"}})
}

func fixedFlag(s *stage) {
	s.note("The revert repairs the broken member. No one deletes a pod, and the healthy two are not restarted.")
	s.commit("Go back to a count that etcd can read", edit{etcdFlags, `"50k"`, `"20000"`})
	s.awaitRestarts("etcd-2", s.ready())
	s.run(showFlags, outcome{says: []string{" 20000"}, lacks: []string{" 50k"}})
}

func newRoot(s *stage) {
	s.note("This commit replaces the root, the certificate and the key. Applied as it stands, it would cut off the first member that restarts. " +
		"Notice three rolls: the members trust both roots, then present the new certificate, then drop the old root.")
	s.write(etcdTLS, newEtcdSecret())
	s.commit("Rotate etcd's root")
	s.awaitWatch("trust etcd: distribute", "restarting etcd-", "trust etcd: switch", "restarting etcd-", "trust etcd: retire", "restarting etcd-", s.ready())
	s.run(showStatus, outcome{says: []string{"etcd: steady", `root "CN=etcd-ca"`}})
}
