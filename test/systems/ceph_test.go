//go:build systems

package systems_test

import (
	"os/exec"
	"strings"
	"testing"
)

func cephMon(key string) product {
	const state = `ceph daemon $(echo $MEMBER | tr - .) mon_status | sed -n 's/^    "state": "\(.*\)",/\1/p'`
	return product{
		start: `
id=${MEMBER#mon-} fsid=7d1b4c52-5a0e-4c0b-9d55-0c3f6f1f2a01
mkdir -p /etc/ceph /var/run/ceph
cat >/etc/ceph/ceph.conf <<END
[global]
fsid = $fsid
mon_host = $(awk '{printf "v2:%s:3300 ", $2}' /etc/members/addresses)
keyring = /etc/ceph/keyring
mon_data = /data/mon
mon_data_avail_crit = 1
log_to_file = false
mon_cluster_log_to_file = false
END
printf '[mon.]\nkey = %s\ncaps mon = "allow *"\n[client.admin]\nkey = %s\ncaps mon = "allow *"\n' $KEY $KEY >/etc/ceph/keyring
if [ ! -d /data/mon ]; then
	monmaptool --create --fsid $fsid $(awk '{print "--addv", substr($1, 5), "v2:" $2 ":3300"}' /etc/members/addresses) /tmp/monmap
	ceph-mon --mkfs -i $id --monmap /tmp/monmap
fi
exec ceph-mon -d -i $id --public-addr v2:$ADDRESS:3300 --public-bind-addr v2:$POD_IP:3300`,
		serving: state + " | grep -E 'leader|peon'",
		note:    state,
		ports:   []int{3300},
		env:     []string{"KEY=" + key},
	}
}

// The check `voters` and the gate ok-to-stop each stop the roll while a fourth monitor is absent.
func TestCephMonitorsRestartOneDeploymentAtATimeWithTheLeaderLast(t *testing.T) {
	key, err := exec.Command("ceph-authtool", "--gen-print-key").Output()
	if err != nil {
		t.Fatal(err)
	}
	// The first monitor leads, and b is last in neither order of the names.
	s := newSystem(t, cephMon(strings.TrimSpace(string(key))), "mon-b", "mon-a", "mon-c")
	tree := func(version, more string) files {
		manifests := s.services("member")
		for _, member := range s.members {
			manifests += s.deployment(member, fields{"app": "mon", "ceph_daemon_id": strings.TrimPrefix(member, "mon-")}, "VERSION="+version)
		}
		return files{"mons.yaml": manifests, "policy.cue": policy(`presets.CephMon & {` + more + `members: [{match: {kind: "Deployment", name: =~"^mon-"}}]}`)}
	}
	s.install(tree("1", ""))
	s.sh("deployment/mon-a", "ceph config-key set kept before")

	// With a fourth monitor that never runs, the quorum needs all three. Only Ceph knows that.
	s.sh("deployment/mon-a", "ceph mon add d "+s.address("mon-c")+":3301")
	for _, member := range s.members { // the election that this calls must be over
		s.sh("deployment/"+member, "ceph config-key set quorum again; until "+s.serving+"; do sleep 1; done")
	}
	s.awaitReason(s.Commit(tree("2", "")), "the system counts 4 voters")
	s.wantSteadyJournal()
	s.awaitReason(s.Commit(tree("2", "voters: when: false, ")), "ok-to-stop")
	s.wantSteadyJournal()

	second := s.Commit(tree("2", ""))
	s.awaitReason(second, "the system counts 4 voters")
	s.sh("deployment/mon-a", "ceph mon remove d")
	s.awaitReady(second)
	s.awaitVoters(3)
	s.wantRestarts("mon-c peon", "mon-a peon", "mon-b leader")
	s.want("deployment/mon-c", "ceph config-key get kept", "before")
}
