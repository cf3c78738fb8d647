---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: syncs.gitops-ops.dev
spec:
  group: gitops-ops.dev
  names:
    kind: Sync
    listKind: SyncList
    plural: syncs
    singular: sync
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .spec.path
      name: Path
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sync keeps a cluster equal to a folder of a git repository.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: SyncSpec says what to sync, from where, and as whom.
            properties:
              application:
                description: Application is set on a Sync that stands for an Application.
                  Its sources are rendered in place of the path.
                properties:
                  createNamespace:
                    description: CreateNamespace makes that Namespace, with NamespaceMetadata.
                      It is never pruned.
                    type: boolean
                  defaultNamespace:
                    description: DefaultNamespace is for the objects that name no
                      namespace. It moves no other object.
                    type: string
                  name:
                    type: string
                  namespace:
                    description: Namespace and Name are the Application's.
                    type: string
                  namespaceMetadata:
                    description: CommonMetadata holds labels and annotations. They
                      win over an object's own.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  project:
                    description: Project limits the objects that the sources may render.
                    properties:
                      clusterResourceBlacklist:
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                          type: object
                        type: array
                      clusterResourceWhitelist:
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                          type: object
                        type: array
                      destinations:
                        items:
                          description: Destination names a cluster, by its address
                            or by its name, and a namespace. In a Project each is
                            a pattern.
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
                            server:
                              type: string
                          type: object
                        type: array
                      name:
                        type: string
                      namespace:
                        description: Namespace and Name are the AppProject's.
                        type: string
                      namespaceResourceBlacklist:
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                          type: object
                        type: array
                      namespaceResourceWhitelist:
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                          type: object
                        type: array
                    required:
                    - name
                    - namespace
                    type: object
                  respectIgnoreDifferences:
                    description: RespectIgnoreDifferences keeps a commit, too, from
                      changing the fields that the Sync ignores.
                    type: boolean
                  sources:
                    description: Sources are rendered in order. If two have the same
                      object, the later one wins.
                    items:
                      description: ApplicationSource is a folder or a chart. Its fields
                        have the names and the meanings that Argo CD gives them.
                      properties:
                        chart:
                          type: string
                        directory:
                          description: DirectoryOptions choose the files of a plain
                            folder.
                          properties:
                            exclude:
                              type: string
                            include:
                              type: string
                            recurse:
                              type: boolean
                          type: object
                        helm:
                          description: HelmOptions are the arguments of `helm template`.
                            ValueFiles come first, then Values, then the parameters.
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            fileParameters:
                              items:
                                description: HelmFileParameter is one --set-file.
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              type: string
                            namespace:
                              type: string
                            parameters:
                              items:
                                description: HelmParameter is one --set, or with ForceString
                                  one --set-string.
                                properties:
                                  forceString:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            releaseName:
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            valueFiles:
                              items:
                                type: string
                              type: array
                            values:
                              type: string
                          type: object
                        kustomize:
                          description: KustomizeOptions edit the folder's kustomization
                            before it is built.
                          properties:
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              description: Images have the form that `kustomize edit
                                set image` takes.
                              items:
                                type: string
                              type: array
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                description: KustomizePatch is an item of a kustomization's
                                  patches.
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    description: Selector chooses the objects to patch.
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                description: KustomizeReplica sets the replicas of
                                  the workload with this name.
                                properties:
                                  count:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - count
                                - name
                                type: object
                              type: array
                          type: object
                        path:
                          type: string
                        ref:
                          description: Ref lets other sources name this repository's
                            files, as $REF/values.yaml.
                          type: string
                        repoURL:
                          description: RepoURL and TargetRevision are empty for a
                            folder of the Sync's own source.
                          type: string
                        targetRevision:
                          type: string
                      type: object
                    maxItems: 100
                    type: array
                required:
                - name
                - namespace
                - sources
                type: object
              approval:
                description: |-
                  Approval is Manual if each revision that changes something waits for `gitops-ops approve`.
                  It covers this Sync's own objects. A child Sync has a setting of its own.
                enum:
                - Automatic
                - Manual
                type: string
              chartRepositories:
                description: ChartRepositories gives the credentials for repositories
                  of Helm charts.
                items:
                  description: ChartRepository is the way in to the charts at or below
                    a URL.
                  properties:
                    insecure:
                      description: |-
                        Insecure reaches an OCI registry by plain HTTP, sends credentials to an http:// repository,
                        and accepts any certificate of an https:// one.
                      type: boolean
                    secretRef:
                      description: SecretRef names a Secret in the Sync's namespace,
                        with username and password, or .dockerconfigjson; and ca.crt,
                        tls.crt and tls.key.
                      properties:
                        name:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    url:
                      maxLength: 2048
                      pattern: ^(https?|oci)://
                      type: string
                  required:
                  - url
                  type: object
                maxItems: 100
                type: array
              commitStatus:
                description: CommitStatus marks each commit in the forge.
                properties:
                  apiURL:
                    description: APIURL is by default derived from the repository's
                      URL.
                    maxLength: 2048
                    pattern: ^https?://[^@?#]+$
                    type: string
                  provider:
                    description: Provider is a kind of forge.
                    enum:
                    - github
                    - gitlab
                    - gitea
                    type: string
                  secretRef:
                    description: SecretRef names a Secret in the Sync's namespace,
                      whose key token may set commit statuses.
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - provider
                - secretRef
                type: object
              commonMetadata:
                description: CommonMetadata is added to every object, and not to its
                  pods.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              components:
                description: Components are folders of kustomize components, relative
                  to the path.
                items:
                  type: string
                type: array
              decryption:
                description: Decryption turns on the decryption of files that SOPS
                  has encrypted.
                properties:
                  provider:
                    default: sops
                    enum:
                    - sops
                    type: string
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the Sync's namespace, with the keys that Flux uses, such as age.agekey.
                      Only a Sync in the controller's namespace can also use the controller's own.
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                type: object
              deletionPolicy:
                default: Orphan
                description: DeletionPolicy says what becomes of the objects when
                  the Sync is deleted.
                enum:
                - Orphan
                - Delete
                type: string
              dependsOn:
                description: |-
                  DependsOn lists the Syncs that must have been healthy before a revision is started:
                  at the same commit, if they follow the same repository and ref.
                items:
                  description: Dependency names another Sync.
                  properties:
                    healthyFor:
                      description: HealthyFor makes this Sync take only a revision
                        that the other has been healthy at for so long.
                      maxLength: 32
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    name:
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace is by default that of the dependent Sync.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
              expand:
                description: |-
                  Expand lists the kinds that the Sync carries out itself, and does not apply for another controller.
                  The Syncs that it applies inherit the list.
                items:
                  description: Expandable is a kind of another tool that a Sync can
                    carry out itself.
                  enum:
                  - HelmRelease
                  - Kustomization
                  - Application
                  type: string
                type: array
                x-kubernetes-list-type: set
              expandedFrom:
                description: ExpandedFrom is set on a Sync that stands for a Kustomization.
                properties:
                  name:
                    maxLength: 253
                    type: string
                  namespace:
                    description: |-
                      Namespace is the Kustomization's. The Sync's variables and keys are read there.
                      Only a Sync in the controller's namespace may name another namespace than its own.
                    maxLength: 63
                    type: string
                  otherRepository:
                    description: OtherRepository says that the source is not the root
                      Sync's.
                    type: boolean
                  source:
                    description: Source is the Flux source that the Sync reads. The
                      Secrets of git and oci are read in its namespace.
                    properties:
                      kind:
                        type: string
                      name:
                        type: string
                      namespace:
                        maxLength: 63
                        type: string
                    required:
                    - kind
                    - name
                    - namespace
                    type: object
                required:
                - name
                - namespace
                - source
                type: object
              force:
                description: Force allows deleting an object to create it again, if
                  an immutable field changes. Stored data is never deleted.
                type: boolean
              git:
                description: Git is the source. A Sync that another Sync applies inherits
                  its parent's.
                properties:
                  insecure:
                    description: Insecure allows credentials to be sent to an http://
                      URL, where others on the network can read them.
                    type: boolean
                  recurseSubmodules:
                    description: RecurseSubmodules reads the repository's submodules
                      too.
                    type: boolean
                  ref:
                    description: Ref is the revision to follow. By default it is the
                      repository's default branch.
                    properties:
                      branch:
                        minLength: 1
                        type: string
                      commit:
                        description: Commit is a full hash.
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      name:
                        description: Name is a tag or a branch. If the repository
                          has both, it is the tag, as in git.
                        minLength: 1
                        type: string
                      semver:
                        description: Semver follows the highest tag in a range.
                        minLength: 1
                        type: string
                      tag:
                        minLength: 1
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set one of branch, tag, name, semver and commit; only
                        a commit may come with a branch
                      rule: '[has(self.branch) || has(self.commit), has(self.tag),
                        has(self.name), has(self.semver)].filter(x, x).size() <= 1'
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the Sync's namespace, with the keys that Flux uses:
                      username, password, bearerToken, ca.crt, identity, known_hosts, and those of a GitHub App.
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: URL begins with https://, http:// or ssh://, or has
                      the form user@host:path. It holds no credentials.
                    maxLength: 2048
                    type: string
                  verify:
                    description: Verify refuses a revision that no trusted key has
                      signed.
                    properties:
                      mode:
                        default: HEAD
                        description: Mode is HEAD for the commit, Tag for the tag,
                          or TagAndHEAD.
                        enum:
                        - HEAD
                        - Tag
                        - TagAndHEAD
                        type: string
                      secretRef:
                        description: SecretRef names a Secret in the Sync's namespace,
                          whose values are PGP or SSH public keys.
                        properties:
                          name:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - secretRef
                    type: object
                required:
                - url
                type: object
                x-kubernetes-validations:
                - fieldPath: .url
                  message: use https://, http://, ssh:// or user@host:path; a local
                    path is not allowed
                  rule: self.url.matches('^((https?|ssh)://[^/]|[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:.)')
                - fieldPath: .url
                  message: it may hold no credentials and no query, since whoever
                    may view the Sync sees it; put them in a Secret, and name that
                    in secretRef
                  rule: '!self.url.matches(''^(https?://[^/]*@|ssh://[^/]*:[^/]*@|[a-z]+://[^/@:[]*:[0-9]*[^0-9/].*@|[a-z]+://.*[?#])'')'
              healthCheckExprs:
                description: HealthCheckExprs judge the health of kinds, in CEL. A
                  policy's own rule for health wins.
                items:
                  description: HealthExpressions judge one kind. They are tried in
                    the order inProgress, failed, current.
                  properties:
                    apiVersion:
                      type: string
                    current:
                      type: string
                    failed:
                      type: string
                    inProgress:
                      type: string
                    kind:
                      description: Kind is by default every kind of the group.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                maxItems: 100
                type: array
              healthChecks:
                description: |-
                  HealthChecks are objects that must have been healthy for the Sync to be Ready, also if wait is false.
                  They need not be the Sync's own.
                items:
                  description: HealthCheck names an object.
                  properties:
                    apiVersion:
                      description: APIVersion is by default apps/v1.
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      description: Namespace is needed unless the kind has none.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 100
                type: array
              helm:
                description: Helm says how to render the chart that the path is.
                properties:
                  releaseName:
                    description: ReleaseName is by default the chart's name.
                    maxLength: 53
                    type: string
                  values:
                    description: Values are seen by whoever may view the Sync. Put
                      a secret in an encrypted values file instead.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFiles:
                    description: ValuesFiles are relative to the path. A later one
                      wins.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                type: object
              ignore:
                description: Ignore leaves fields to others, once their object exists.
                items:
                  description: IgnoreRule names fields of some objects.
                  properties:
                    jqPaths:
                      description: JQPaths are jq expressions that select fields of
                        the manifest, such as .webhooks[].clientConfig.caBundle.
                      items:
                        type: string
                      type: array
                    paths:
                      description: Paths are JSON pointers, such as /spec/replicas.
                        With "", changes in git are applied, and drift is not repaired.
                      items:
                        type: string
                      type: array
                    target:
                      description: Target is by default every object.
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  type: object
                maxItems: 100
                type: array
              ignoreMissingComponents:
                description: IgnoreMissingComponents leaves out the components whose
                  folder does not exist.
                type: boolean
              images:
                description: Images changes the names, tags or digests of images,
                  as kustomize does.
                items:
                  description: Image replaces the image of this name.
                  properties:
                    digest:
                      type: string
                    name:
                      type: string
                    newName:
                      type: string
                    newTag:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              interval:
                default: 1m
                description: Interval is how often git is asked. Drift is watched,
                  not polled.
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: it must be at least 100ms
                  rule: duration(self) >= duration('100ms')
              kubeConfig:
                description: KubeConfig makes the Sync reconcile another cluster.
                properties:
                  secretRef:
                    description: SecretRef names a Secret in the Sync's namespace.
                      Its kubeconfig may name no file, exec plugin or auth provider.
                    properties:
                      key:
                        description: Key is by default "value", or else "value.yaml".
                        type: string
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              namePrefix:
                description: NamePrefix is put before every name, as kustomize does.
                maxLength: 200
                type: string
              nameSuffix:
                description: NameSuffix is put after every name, as kustomize does.
                maxLength: 200
                type: string
              notify:
                description: Notify lists the channels that hear of changes of state.
                  A child Sync that has none inherits its parent's.
                items:
                  description: Notify is a chat channel, a pager or a webhook.
                  properties:
                    events:
                      description: Events are the changes of state to send. By default
                        all are sent.
                      items:
                        description: NotifyEvent is a state that a sync enters.
                        enum:
                        - Failed
                        - Held
                        - RolledBack
                        - Ready
                        type: string
                      maxItems: 4
                      type: array
                    secretRef:
                      description: SecretRef names a Secret in the Sync's namespace,
                        whose key url says where messages go.
                      properties:
                        name:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - secretRef
                  type: object
                maxItems: 10
                type: array
              oci:
                description: OCI is the source, in place of Git.
                properties:
                  insecure:
                    description: Insecure reaches the registry by plain HTTP, where
                      others on the network can read and change everything.
                    type: boolean
                  ref:
                    description: Ref is the artifact to follow. By default it is the
                      tag "latest".
                    properties:
                      digest:
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      semver:
                        description: Semver follows the highest tag in a range.
                        minLength: 1
                        type: string
                      tag:
                        pattern: ^\w[\w.-]{0,127}$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set one of tag, semver and digest
                      rule: '[has(self.tag), has(self.semver), has(self.digest)].filter(x,
                        x).size() <= 1'
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the Sync's namespace, with username and password, or .dockerconfigjson;
                      and ca.crt, tls.crt and tls.key.
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: URL has the form oci://HOST/PATH.
                    maxLength: 2048
                    type: string
                required:
                - url
                type: object
                x-kubernetes-validations:
                - fieldPath: .url
                  message: use oci://HOST/PATH, in lower case; put a tag or digest
                    in ref, and credentials in a Secret
                  rule: self.url.matches('^oci://[^/@?#]+(/[a-z0-9][a-z0-9._-]*)+$')
              patches:
                description: Patches are applied as kustomize's are.
                items:
                  description: Patch is a strategic merge patch, or a list of JSON
                    patch operations.
                  properties:
                    patch:
                      type: string
                    target:
                      description: Selector chooses the objects to patch.
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                type: array
              path:
                default: .
                description: Path is the folder to sync, within the repository.
                maxLength: 1024
                type: string
                x-kubernetes-validations:
                - message: a path may not hold '..'
                  rule: '!self.matches(''(^|/)[.][.](/|$)'')'
              postBuild:
                description: PostBuild turns on the substitution of ${variables}.
                properties:
                  substitute:
                    additionalProperties:
                      type: string
                    type: object
                  substituteFrom:
                    items:
                      description: VariableSource is an object in the Sync's namespace,
                        whose keys are variables.
                      properties:
                        kind:
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        optional:
                          description: Optional lets it be absent.
                          type: boolean
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 100
                    type: array
                  substituteStrategy:
                    description: SubstituteStrategy is by default Always. WithVariables
                      substitutes nothing while no variable is set.
                    enum:
                    - Always
                    - WithVariables
                    type: string
                type: object
              prune:
                default: true
                description: Prune deletes the objects that git no longer has. If
                  false, they are left and forgotten.
                type: boolean
              rollback:
                description: |-
                  Rollback is OnFailure if a revision that fails or times out is replaced by the last healthy one.
                  A child Sync that reads the same commits inherits its parent's.
                enum:
                - Never
                - OnFailure
                type: string
              serviceAccountName:
                description: |-
                  ServiceAccountName is the account, in the Sync's namespace, as which it acts. Without one, a Sync
                  in the controller's namespace has the controller's rights, and any other acts as "default".
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              sourceIgnore:
                description: SourceIgnore hides files, by patterns as in a .sourceignore
                  at the repository's root.
                type: string
              suspend:
                description: Suspend stops all applying, repairing and pruning, and
                  frees the sync's Lease.
                type: boolean
              targetNamespace:
                description: TargetNamespace puts every namespaced object in this
                  namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              timeout:
                default: 10m
                description: Timeout is when a wait is reported as Stalled. It never
                  forces a step.
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: it must be above zero
                  rule: duration(self) > duration('0s')
              wait:
                default: true
                description: |-
                  Wait makes Ready, and dependent Syncs, wait for the objects' health. If false, it is enough
                  that all are applied. The order of applying and pruning is the same either way.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: set git or oci, not both
              rule: '!(has(self.git) && has(self.oci))'
          status:
            default:
              observedGeneration: -1
            description: SyncStatus is where a Sync stands.
            properties:
              children:
                description: Children are the Syncs that this one applies.
                items:
                  description: Child is a Sync that another applies.
                  properties:
                    digest:
                      description: Digest is in the child's annotation gitops-ops.dev/digest
                        once its spec is written. It is empty if the parent leaves
                        the spec alone.
                      type: string
                    leaving:
                      description: Leaving says that the child is no longer rendered,
                        and not yet pruned.
                      type: boolean
                    name:
                      type: string
                    namespace:
                      type: string
                    proven:
                      description: Proven says that the child has been Ready with
                        that spec.
                      type: boolean
                  required:
                  - name
                  - namespace
                  type: object
                type: array
              childrenRevision:
                description: ChildrenRevision is Revision, once it has been accepted
                  under the present spec, so that Children speaks of it.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  reads them.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              healthy:
                type: integer
              healthyRevisions:
                description: |-
                  HealthyRevisions are some of those at which the Sync has been healthy since its last illness, oldest first.
                  A dependent with healthyFor chooses among them.
                items:
                  description: HealthyRevision is a revision, and when the Sync was
                    first healthy at it.
                  properties:
                    revision:
                      type: string
                    since:
                      format: date-time
                      type: string
                  required:
                  - revision
                  - since
                  type: object
                type: array
              lastAppliedRevision:
                description: LastAppliedRevision is the newest at which the Sync was
                  Ready.
                type: string
              lastAttemptedRevision:
                description: LastAttemptedRevision is the newest that was fetched.
                type: string
              lastHandledReconcileAt:
                description: LastHandledReconcileAt is the last value of the annotation
                  reconcile.fluxcd.io/requestedAt that was answered.
                type: string
              lastTask:
                description: LastTask is the newest Job or hook that the Sync has
                  started. A parent does not go back past it by itself.
                properties:
                  acceptedAt:
                    description: AcceptedAt is when the Sync accepted the revision
                      that started it.
                    format: date-time
                    type: string
                  object:
                    type: string
                required:
                - acceptedAt
                - object
                type: object
              lock:
                description: Lock is set while the Sync does not follow the newest
                  revision.
                properties:
                  at:
                    format: date-time
                    type: string
                  automatic:
                    description: Automatic says that a failure caused the rollback.
                    type: boolean
                  by:
                    type: string
                  cause:
                    description: Cause is Frozen, RolledBack or Promoted.
                    type: string
                  endsAtRevision:
                    description: EndsAtRevision is a new revision at which this Sync
                      and its children have no more need of the rollback.
                    type: string
                  from:
                    type: string
                  inheritedFrom:
                    description: InheritedFrom is the namespace/name of the ancestor
                      that has the lock.
                    type: string
                  reason:
                    type: string
                  revision:
                    description: Revision is the one that the Sync takes, unless it
                      is frozen. From is the one that a rollback has left.
                    type: string
                  until:
                    format: date-time
                    type: string
                required:
                - cause
                type: object
              moreSteps:
                description: MoreSteps counts the rest.
                type: integer
              objects:
                type: integer
              observedGeneration:
                format: int64
                type: integer
              releasedRevision:
                description: |-
                  ReleasedRevision is Revision, once each of its objects has been healthy with its present content.
                  Dependent Syncs go by it, so that later illness here does not block a fix there.
                type: string
              revision:
                description: 'Revision is being enforced: it is the newest that rendered
                  and passed policy.'
                type: string
              steps:
                description: Steps are the first of those that wait or have failed.
                  `gitops-ops status` shows more.
                items:
                  description: Step is one unfinished step.
                  properties:
                    id:
                      description: ID is what `gitops-ops approve --step` takes.
                      type: string
                    position:
                      description: Position is the file and line of the step's object.
                      type: string
                    reason:
                      type: string
                    since:
                      format: date-time
                      type: string
                    state:
                      description: State is failed, held, waiting, blocked or working.
                      type: string
                  required:
                  - id
                  - reason
                  - state
                  type: object
                type: array
              warnings:
                description: Warnings are the first of those that `gitops-ops status`
                  shows.
                items:
                  type: string
                type: array
            type: object
        type: object
        x-kubernetes-validations:
        - message: a Sync's name has at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
