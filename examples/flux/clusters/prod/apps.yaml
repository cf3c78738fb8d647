apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  interval: 1h
  path: ./examples/flux/apps
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  # Defaults for every Kustomization below this one.
  patches:
  - target: {group: kustomize.toolkit.fluxcd.io, kind: Kustomization}
    patch: |
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: any}
      spec:
        commonMetadata:
          labels: {environment: prod}
