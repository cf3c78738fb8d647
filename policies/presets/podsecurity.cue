package presets

import (
	"list"
	"strings"
)

// These follow the Pod Security Standards of Kubernetes 1.37.

_defaultCapabilities: [
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP",
	"SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
]

_safeSysctls: [
	"kernel.shm_rmid_forced",
	for name in [
		"ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start", "ping_group_range",
		"tcp_fin_timeout", "tcp_keepalive_intvl", "tcp_keepalive_probes", "tcp_keepalive_time", "tcp_notsent_lowat",
		"tcp_rmem", "tcp_slow_start_after_idle", "tcp_syncookies", "tcp_wmem",
	] {"net.ipv4." + name},
]

_seLinuxTypes: ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"]

_profileTypes: ["RuntimeDefault", "Localhost"]

_volumeTypes: [
	"configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected", "secret",
]

// A rule: pods meet the baseline level.
PodSecurityBaseline: {
	pod: _

	if (*pod.spec.hostNetwork | false) {deny: "the pod may not set hostNetwork": true}
	if (*pod.spec.hostPID | false) {deny: "the pod may not set hostPID": true}
	if (*pod.spec.hostIPC | false) {deny: "the pod may not set hostIPC": true}
	for volume in *pod.spec.volumes | [] if volume.hostPath != _|_ {
		deny: "the pod may not mount \(*volume.hostPath.path | "a folder") of its node, as a hostPath volume": true
	}
	for sysctl in *pod.spec.securityContext.sysctls | [] if !list.Contains(_safeSysctls, sysctl.name) {
		deny: "the pod may not set the sysctl \(sysctl.name)": true
	}
	for key, profile in *pod.metadata.annotations | {}
	if strings.HasPrefix(key, "container.apparmor.security.beta.kubernetes.io/")
	if profile !~ "^(|runtime/default|localhost/.*)$" {
		deny: "the annotation \(key) must be runtime/default, or begin with localhost/": true
	}

	for group in [*pod.spec.containers | [], *pod.spec.initContainers | [], *pod.spec.ephemeralContainers | []]
	for c in group {
		let who = "the container \(*c.name | "without a name")"
		if c.securityContext.privileged != _|_ if c.securityContext.privileged {
			deny: "\(who) may not be privileged": true
		}
		if c.securityContext.capabilities.add != _|_
		for added in c.securityContext.capabilities.add if !list.Contains(_defaultCapabilities, added) {
			deny: "\(who) may not add the capability \(added)": true
		}
		if c.securityContext.procMount != _|_ if c.securityContext.procMount != "Default" if (*pod.spec.hostUsers | true) {
			deny: "\(who) may not set procMount": true
		}
		if c.ports != _|_ for port in c.ports if port.hostPort != _|_ if port.hostPort != 0 {
			deny: "\(who) may not use the hostPort \(port.hostPort)": true
		}
		for action in [
			*c.livenessProbe | {}, *c.readinessProbe | {}, *c.startupProbe | {},
			*c.lifecycle.postStart | {}, *c.lifecycle.preStop | {},
		] {
			if action.httpGet.host != _|_ if action.httpGet.host != "" {
				deny: "\(who) may not name a host in a probe or a lifecycle hook": true
			}
			if action.tcpSocket.host != _|_ if action.tcpSocket.host != "" {
				deny: "\(who) may not name a host in a probe or a lifecycle hook": true
			}
		}
	}

	// The pod's spec has these fields, and so has each container.
	let contexts = [
		if pod.spec.securityContext != _|_ {who: "the pod", fields: pod.spec.securityContext},
		for group in [*pod.spec.containers | [], *pod.spec.initContainers | [], *pod.spec.ephemeralContainers | []]
		for c in group if c.securityContext != _|_ {
			who: "the container \(*c.name | "without a name")", fields: c.securityContext
		},
	]
	for each in contexts {
		let who = each.who
		let context = each.fields
		if context.windowsOptions.hostProcess != _|_ if context.windowsOptions.hostProcess {
			deny: "\(who) may not be a hostProcess": true
		}
		if context.seLinuxOptions != _|_ {
			if !list.Contains(_seLinuxTypes, *context.seLinuxOptions.type | "") {
				deny: "\(who) may not have the SELinux type \(context.seLinuxOptions.type)": true
			}
			if (*context.seLinuxOptions.user | "") != "" || (*context.seLinuxOptions.role | "") != "" {
				deny: "\(who) may not set an SELinux user or role": true
			}
		}
		if context.seccompProfile != _|_ if !list.Contains(_profileTypes, context.seccompProfile.type) {
			deny: "the seccompProfile of \(who) must have the type RuntimeDefault or Localhost": true
		}
		if context.appArmorProfile != _|_ if !list.Contains(_profileTypes, context.appArmorProfile.type) {
			deny: "the appArmorProfile of \(who) must have the type RuntimeDefault or Localhost": true
		}
	}
}

// A rule: pods meet the restricted level, which includes the baseline.
PodSecurityRestricted: PodSecurityBaseline & {
	pod: _

	// A volume with no source is an emptyDir.
	for volume in *pod.spec.volumes | [] for source, _ in volume
	if source != "name" && source != "hostPath" && !list.Contains(_volumeTypes, source) {
		deny: "the pod may not have a volume of the type \(source); use a claim": true
	}

	let isLinux = (*pod.spec.os.name | "linux") != "windows"

	// In a user namespace of its own, root is not the node's root.
	let sharesUsers = *pod.spec.hostUsers | true

	if sharesUsers && !(*pod.spec.securityContext.runAsNonRoot | true) {
		deny: "the pod may not set runAsNonRoot: false": true
	}
	if sharesUsers && (*pod.spec.securityContext.runAsUser | 1) == 0 {
		deny: "the pod may not set runAsUser: 0": true
	}
	let podIsNonRoot = (*pod.spec.securityContext.runAsNonRoot | false) == true

	for group in [*pod.spec.containers | [], *pod.spec.initContainers | [], *pod.spec.ephemeralContainers | []]
	for c in group {
		let who = "the container \(*c.name | "without a name")"
		if sharesUsers && !(*c.securityContext.runAsNonRoot | podIsNonRoot) {
			deny: "\(who), or its pod, must set securityContext.runAsNonRoot: true": true
		}
		if sharesUsers if c.securityContext.runAsUser != _|_ if c.securityContext.runAsUser == 0 {
			deny: "\(who) may not set runAsUser: 0": true
		}
		if c.securityContext.procMount != _|_ if c.securityContext.procMount != "Default" {
			deny: "\(who) may not set procMount": true
		}
		if isLinux {
			if (*c.securityContext.allowPrivilegeEscalation | true) {
				deny: "\(who) must set securityContext.allowPrivilegeEscalation: false": true
			}
			if !list.Contains(*c.securityContext.capabilities.drop | [], "ALL") {
				deny: "\(who) must have ALL in securityContext.capabilities.drop": true
			}
			if c.securityContext.capabilities.add != _|_
			for added in c.securityContext.capabilities.add if added != "NET_BIND_SERVICE" {
				deny: "\(who) may not add the capability \(added)": true
			}
			if c.securityContext.seccompProfile == _|_ && pod.spec.securityContext.seccompProfile == _|_ {
				deny: "\(who), or its pod, must set securityContext.seccompProfile.type: RuntimeDefault": true
			}
		}
	}
}
