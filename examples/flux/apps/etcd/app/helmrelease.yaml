apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: etcd
spec:
  interval: 1h
  chart:
    spec:
      chart: ./examples/flux/charts/etcd
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  values:
    snapshotCount: 10000
