apiVersion: v1
kind: Service
metadata:
  name: etcd
spec:
  clusterIP: None
  # The members must find each other before any can be ready.
  publishNotReadyAddresses: true
  selector: {app: etcd}
  ports:
  - {name: client, port: 2379}
  - {name: peer, port: 2380}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
spec:
  replicas: 3
  serviceName: etcd
  # OrderedReady would wait for the first member, which waits for a second.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: etcd}
  template:
    metadata:
      labels: {app: etcd}
    spec:
      # A Service named etcd would add ETCD_* variables of its own.
      enableServiceLinks: false
      containers:
      - name: etcd
        image: {{ .Values.image }}
        command:
        - sh
        - -c
        # The first three members found the cluster. A later one must name all that are in it when it joins.
        - |
          i=3
          while [ $i -le "${ETCD_NAME##*-}" ]; do
            export ETCD_INITIAL_CLUSTER="$ETCD_INITIAL_CLUSTER,etcd-$i=http://etcd-$i.etcd:2380"
            export ETCD_INITIAL_CLUSTER_STATE=existing
            i=$((i + 1))
          done
          exec etcd
        envFrom:
        - configMapRef: {name: flags}
        env:
        - name: ETCD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        - {name: ETCD_ADVERTISE_CLIENT_URLS, value: "http://$(ETCD_NAME).etcd:2379"}
        - {name: ETCD_INITIAL_ADVERTISE_PEER_URLS, value: "http://$(ETCD_NAME).etcd:2380"}
        readinessProbe:
          httpGet: {path: /health, port: 2379}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 10
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
