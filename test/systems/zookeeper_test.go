//go:build systems

package systems_test

import (
	"slices"
	"strings"
	"testing"
)

func zooKeeper(prefix string) product {
	const mode = `echo srvr | nc 127.0.0.1 2181 | sed -n 's/^Mode: //p'`
	// Debian's jar does not name the servlet API, and without that the AdminServer silently stays off.
	const jars = "/usr/share/java/zookeeper.jar:/usr/share/java/servlet-api.jar"
	return product{
		start: `
echo $((${MEMBER##*-} + 1)) >/data/myid
printf '%s\n' dataDir=/data clientPort=2181 tickTime=2000 initLimit=10 syncLimit=5 quorumListenOnAllIPs=true >/tmp/zoo.cfg
awk -v port=$ELECTION_PORT '{print "server." NR "=" $2 ":2888:" port}' /etc/members/addresses >>/tmp/zoo.cfg
exec $JAVA org.apache.zookeeper.server.quorum.QuorumPeerMain /tmp/zoo.cfg`,
		serving: mode + " | grep -E 'leader|follower'",
		note:    mode,
		ports:   []int{2888, 3888},
		env:     []string{"JAVA=" + prefix + "/bin/java -Xmx128m -XX:TieredStopAtLevel=1 -cp " + jars},
		mounts:  []string{prefix},
	}
}

// A revert heals the server that cannot join, and a server that was scaled away is still counted.
func TestZooKeeperRestartsItsLeaderLastAndAServerThatCannotJoinHaltsTheRoll(t *testing.T) {
	s := newSystem(t, zooKeeper(condaPrefix(t, "OPENSEARCH_PREFIX")), "zk-0", "zk-1", "zk-2")
	tree := func(version, electionPort string) files {
		return files{
			"zk.yaml":    s.services(podName) + s.statefulSet("zk", 3, "VERSION="+version, "ELECTION_PORT="+electionPort),
			"policy.cue": policy(`presets.ZooKeeper & {members: [{match: {kind: "StatefulSet", name: "zk"}}]}`),
		}
	}
	// The highest id wins among equals, so the leader is not the one that descending order would leave for last.
	roles := func() (followers []string, leader string) {
		for _, member := range slices.Backward(s.members) {
			if s.sh(member, s.note) == "leader" {
				leader = member
			} else {
				followers = append(followers, member)
			}
		}
		return followers, leader
	}
	const client = "$JAVA org.apache.zookeeper.ZooKeeperMain -server 127.0.0.1 "
	s.install(tree("1", "3888"))
	s.sh("zk-0", client+"create /kept before")
	followers, leader := roles()

	s.awaitReady(s.Commit(tree("2", "3888")))
	s.wantRestarts(followers[0]+" follower", followers[1]+" follower", leader+" leader")

	// The server runs, and its AdminServer answers 200.
	s.clearJournal()
	followers, leader = roles()
	bad := s.Commit(tree("3", "3999"))
	s.awaitJournal(1)
	s.awaitReason(bad, followers[0], "server_stats")
	s.wantSteadyJournal("stop " + followers[0] + " follower")

	s.awaitReady(s.Commit(tree("2", "3888")))
	s.wantJournal("stop "+followers[0]+" follower", "stop "+followers[0], "up "+followers[0])
	s.want(leader, s.note, "leader")
	for _, member := range s.members {
		s.want(member, client+"get /kept | grep -x before", "before")
	}

	// The servers' configuration still names the third.
	s.awaitVoters(3)
	smaller := tree("2", "3888")
	smaller["zk.yaml"] = strings.Replace(smaller["zk.yaml"], `"replicas":3`, `"replicas":2`, 1)
	revision := s.Commit(smaller)
	s.awaitReason(revision, "zk-2", "no hook `leave`")
	s.Approve("hook:system/zk-2/leave")
	s.awaitReason(revision, "the system counts 3 voters, and the group has 2")
}
