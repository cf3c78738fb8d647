package presets

import (
	"list"
	"strings"
)

// One primary and its replicas, watched by Sentinel. The voters are the members that also run a Sentinel.
Redis: {
	#port:         *6379 | int
	#sentinelHost: *"localhost" | string
	#sentinelPort: *26379 | int
	#masterName:   *"mymaster" | string

	// The client, with any flags for TLS.
	#command: *["redis-cli"] | [string, ...string]
	#container?: string

	// Where the container may have the password of Redis or of Sentinel: variables, and files by their paths.
	// A variable whose name ends in _FILE holds a path.
	#passwordFrom: *_redisPasswordSources | [...=~"^([A-Za-z_][A-Za-z0-9_]*|/[^[:space:]]+)$"]

	let inContainer = {
		if #container != _|_ {
			container: #container
		}
	}

	// The script finds the client in "$@".
	let shell = {
		#script: string
		exec: inContainer & {
			command: list.Concat([
				["sh", "-c", _redisClient + "\n" + #script, "redis-preset"],
				[strings.Join(#passwordFrom, " "), "\(#port)", #sentinelHost, "\(#sentinelPort)", #masterName],
				#command,
			])
		}
	}

	// redis-cli exits with 0 on an error reply, so each check needs a field of INFO.
	let info = {
		if len(#passwordFrom) > 0 {
			shell & {#script: _redisInfo}
		}
		if len(#passwordFrom) == 0 {
			exec: inContainer & {command: list.Concat([#command, ["-p", "\(#port)", "INFO"]])}
		}
	}

	members: [...{voter: *true | bool}]

	healthy: info & {
		parse: "kv"
		expect: {loading: 0, role: "master"} | {loading: 0, master_link_status: "up"}
	}
	leader: info & {
		parse: "kv"
		expect: role: "master"
	}
	recovering: info & {
		parse:  "text"
		expect: =~"(?m)^(loading|async_loading|master_sync_in_progress):1"
	}

	// Sentinels that run elsewhere are not the members' votes.
	voters: shell & {
		#script: _redisCountSentinels
		member: voter: bool
		when: *(member.voter && list.Contains(["localhost", "127.0.0.1", "::1"], #sentinelHost)) | bool
		parse: "text"
		value: regexp: "^[0-9]+$"
	}

	gates: {
		// A primary lists every replica, also those that are no members.
		"no-replica-syncs": info & {
			parse:  "text"
			expect: =~"(?m)^role:" & !~"(?m)^slave[0-9]+:.*state=(wait_bgsave|send_bulk)"
		}
		"replicas-connected": info & {
			group: size: int
			parse: "kv"
			expect: {role: "slave"} | {role: "master", connected_slaves: >=(group.size - 1)}
		}
	}

	hooks: stepDown: shell & {
		#script: _redisStepDown
		timeout: *"45s" | string
	}
}

_redisPasswordSources: [
	"REDISCLI_AUTH", "VALKEYCLI_AUTH",
	// Bitnami's images and charts, and many that follow them.
	"REDIS_PASSWORD", "REDIS_PASSWORD_FILE", "REDIS_SENTINEL_PASSWORD", "REDIS_SENTINEL_PASSWORD_FILE",
	"VALKEY_PASSWORD", "VALKEY_PASSWORD_FILE", "VALKEY_SENTINEL_PASSWORD", "VALKEY_SENTINEL_PASSWORD_FILE",
	// The chart redis-ha.
	"AUTH", "SENTINELAUTH",
	// Valkey's own chart.
	"/valkey-users-secret/default", "/valkey-auth-secret/default-password",
]

// Begins each script. `accepted_by CLIENT…` prints the first password that a server takes, if any: Sentinel may have
// another one than Redis, or none. `using PASSWORD CLIENT…` is a function, so the password is on no command line.
_redisClient: #"""
	sources=$1 port=$2 sentinel_host=$3 sentinel_port=$4 name=$5
	shift 5
	fail() { echo "$1" >&2; exit 1; }
	password_in() {
		case $1 in
		/*) cat "$1" ;;
		*_FILE) eval "cat \"\${$1:-/dev/null}\"" ;;
		*) eval "printf %s \"\${$1}\"" ;;
		esac 2>/dev/null
	}
	using() (
		if [ -n "$1" ]; then
			export REDISCLI_AUTH="$1" VALKEYCLI_AUTH="$1"
		elif [ -n "$sources" ]; then
			unset REDISCLI_AUTH VALKEYCLI_AUTH
		fi
		shift
		exec "$@"
	)
	accepted_by() {
		for source in $sources; do
			password=$(password_in "$source")
			[ -n "$password" ] || continue
			case $(using "$password" "$@" PING 2>&1) in
			*AUTH* | *WRONGPASS*) ;;
			*) printf %s "$password"; return ;;
			esac
		done
	}
	"""#

_redisInfo: #"""
	using "$(accepted_by "$@" -p "$port")" "$@" -p "$port" INFO
	"""#

_redisCountSentinels: #"""
	set -- "$@" -h "$sentinel_host" -p "$sentinel_port"
	watched=$(using "$(accepted_by "$@")" "$@" SENTINEL MASTER "$name") || exit
	others=$(echo "$watched" | sed -n '/^num-other-sentinels$/{n;p;}')
	[ -n "$others" ] || fail "SENTINEL MASTER: $watched"
	echo $((others + 1))
	"""#

// SENTINEL FAILOVER alone leaves the old primary taking writes, which are lost, and a second call would fail over again.
_redisStepDown: #"""
	for_redis=$(accepted_by "$@" -p "$port")
	for_sentinel=$(accepted_by "$@" -h "$sentinel_host" -p "$sentinel_port")
	info() { using "$for_redis" "$@" -p "$port" INFO | tr -d '\r'; }
	address() { using "$for_sentinel" "$@" -h "$sentinel_host" -p "$sentinel_port" SENTINEL GET-MASTER-ADDR-BY-NAME "$name"; }
	moved() { new=$(address "$@") && [ -n "$new" ] && [ "$new" != "$old" ]; }
	drained() {
		state=$(info "$@")
		offset=$(echo "$state" | sed -n 's/^master_repl_offset://p')
		[ -n "$offset" ] && ! echo "$state" | grep '^slave[0-9]*:' | grep -qv ",offset=$offset,"
	}
	soon() {
		for _ in 1 2 3 4 5 6 7 8 9 10; do "$@" && return; sleep 1; done
		return 1
	}

	info "$@" | grep -qx role:slave && exit
	id=$(info "$@" | sed -n 's/^run_id://p')
	watched=$(using "$for_sentinel" "$@" -h "$sentinel_host" -p "$sentinel_port" SENTINEL MASTER "$name") || exit
	case $watched in NOAUTH*) fail "SENTINEL MASTER: $watched" ;; esac
	[ -n "$id" ] && echo "$watched" | grep -qx "$id" || fail "Sentinel does not know this member as the primary of $name"
	old=$(echo "$watched" | sed -n '/^ip$/{n;p;}; /^port$/{n;p;}')

	trap 'using "$for_redis" "$@" -p "$port" CLIENT UNPAUSE >/dev/null' EXIT
	reply=$(using "$for_redis" "$@" -p "$port" CLIENT PAUSE 30000 WRITE)
	[ "$reply" = OK ] || fail "CLIENT PAUSE: $reply"
	soon drained "$@" || fail "a replica has not caught up"
	reply=$(using "$for_sentinel" "$@" -h "$sentinel_host" -p "$sentinel_port" SENTINEL FAILOVER "$name")
	case $reply in OK | INPROG*) ;; *) fail "SENTINEL FAILOVER: $reply" ;; esac
	soon moved "$@" || fail "Sentinel has promoted no replica"
	reply=$(using "$for_redis" "$@" -p "$port" REPLICAOF $new)
	case $reply in OK*) ;; *) fail "REPLICAOF: $reply" ;; esac
	"""#

// With `#passwordFrom: []`, the checks of INFO need no shell, and the client reads only its own variable.
// In the chart redis-ha, only the container "sentinel" has SENTINELAUTH.
