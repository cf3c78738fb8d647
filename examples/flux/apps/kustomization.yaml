resources:
- etcd/namespace.yaml
- etcd/ks.yaml
