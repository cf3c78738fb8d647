# What `install --ui` adds. ui.go fills in the namespace, the binding's name, the image and the arguments.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gitops-ops-ui
---
# The page reads and writes for people once it has checked their own rights.
# Records are Secrets, and RBAC cannot select them by their label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-ops-ui
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update]}
- {apiGroups: [""], resources: [events], verbs: [list, create]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [gitops-ops.dev], resources: [syncs], verbs: [list, watch, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
# To hide a secret field's value in a log, it reads the object that has the field. Subresources such as exec stay out.
- apiGroups: ["", apps, batch, gitops-ops.dev, coordination.k8s.io]
  resources: [configmaps, pods, pods/log, replicationcontrollers, deployments, statefulsets, daemonsets, replicasets, jobs, cronjobs, syncs, leases]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gitops-ops-ui}
subjects:
- {kind: ServiceAccount, name: gitops-ops-ui}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-ops-approve
rules:
- {apiGroups: [gitops-ops.dev], resources: [syncs], verbs: [get, list, approve]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-ops-rollback
rules:
- {apiGroups: [gitops-ops.dev], resources: [syncs], verbs: [get, list, rollback]}
---
apiVersion: v1
kind: Service
metadata:
  name: gitops-ops-ui
spec:
  selector:
    app.kubernetes.io/name: gitops-ops-ui
  ports:
  - {name: http, port: 80, protocol: TCP, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitops-ops-ui
spec:
  replicas: 1 # sessions are in its memory
  selector:
    matchLabels:
      app.kubernetes.io/name: gitops-ops-ui
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gitops-ops-ui
    spec:
      serviceAccountName: gitops-ops-ui
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: ui
        args: [ui, "--addr=:8080"]
        env:
        - name: GITOPS_OPS_OIDC_CLIENT_SECRET
          valueFrom:
            secretKeyRef: {name: gitops-ops-ui, key: client-secret, optional: true}
        - {name: GOMEMLIMIT, value: 900MiB}
        ports:
        - {name: http, containerPort: 8080, protocol: TCP}
        readinessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 2
        resources:
          requests: {cpu: 20m, memory: 128Mi}
          limits: {cpu: "1", memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
