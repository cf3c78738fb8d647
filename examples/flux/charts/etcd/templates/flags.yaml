# etcd reads each flag from the environment too: --snapshot-count is ETCD_SNAPSHOT_COUNT.
apiVersion: v1
kind: ConfigMap
metadata:
  name: flags
data:
  ETCD_DATA_DIR: /data/etcd
  ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
  ETCD_INITIAL_CLUSTER: etcd-0=http://etcd-0.etcd:2380,etcd-1=http://etcd-1.etcd:2380,etcd-2=http://etcd-2.etcd:2380
  # Without it, a member that comes back can unseat the leader.
  ETCD_PRE_VOTE: "true"
  ETCD_ELECTION_TIMEOUT: {{ .Values.electionTimeout | int | quote }}
  ETCD_SNAPSHOT_COUNT: {{ .Values.snapshotCount | int | quote }}
