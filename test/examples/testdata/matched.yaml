# An object for each match in the manual's policies. They are judged, and never applied.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, labels: {database: own}}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator-v2}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: keda-metrics-apiserver}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: etcd, namespace: etcd}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}], volumes: [{name: tls, secret: {secretName: etcd-tls}}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: data}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: managers}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: kafka}
spec: {replicas: 3, selector: {}, template: {spec: {containers: [{name: main, image: "main:1"}]}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {}}}
---
{apiVersion: v1, kind: Service, metadata: {name: api}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
---
{apiVersion: example.com/v1, kind: Database, metadata: {name: api}}
---
{apiVersion: opensearch.org/v1, kind: OpenSearchCluster, metadata: {name: search}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: api, namespace: mesh}}
---
{apiVersion: platform.example.com/v1, kind: Bucket, metadata: {name: backups}}
---
{apiVersion: example.com/v1, kind: Ledger, metadata: {name: accounts}}
---
{apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaTopic, metadata: {name: tmp-import}}
