apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: etcd
  namespace: etcd
spec:
  interval: 1h
  path: ./examples/flux/apps/etcd/app
  prune: true
  wait: true
  targetNamespace: etcd
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
