image: registry.k8s.io/etcd:3.5.21-0
electionTimeout: 1000
snapshotCount: 100000
