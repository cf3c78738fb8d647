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
            description: Spec says what to sync, from where, and with whose rights.
            properties:
              application:
                description: |-
                  Application describes the Argo CD Application that this Sync stands for. The parent Sync sets it. Its `sources`
                  are rendered in place of `path`.
                properties:
                  createNamespace:
                    description: |-
                      CreateNamespace creates the Namespace that `defaultNamespace` names, if it is missing. That Namespace is never
                      pruned.
                    type: boolean
                  defaultNamespace:
                    description: DefaultNamespace is the namespace of the objects
                      that name none. It moves no other object.
                    type: string
                  name:
                    description: Name is the Application's name.
                    type: string
                  namespace:
                    description: Namespace is the Application's namespace.
                    type: string
                  namespaceMetadata:
                    description: NamespaceMetadata holds labels and annotations for
                      the Namespace that `createNamespace` creates.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are the annotations to add. Each
                          replaces an existing annotation with the same key.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are the labels to add. Each replaces an
                          existing label with the same key.
                        type: object
                    type: object
                  project:
                    description: |-
                      Project holds the limits of the Application's AppProject. A revision with an object outside these limits is
                      refused.
                    properties:
                      clusterResourceBlacklist:
                        description: |-
                          ClusterResourceBlacklist lists the cluster-wide objects that are refused. It wins over
                          `clusterResourceWhitelist`.
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              description: Group is a glob pattern for the object's
                                API group. It is empty for the core group.
                              type: string
                            kind:
                              description: Kind is a glob pattern for the object's
                                kind.
                              type: string
                            name:
                              description: Name is a glob pattern for the object's
                                name. The default is every name.
                              type: string
                          type: object
                        type: array
                      clusterResourceWhitelist:
                        description: ClusterResourceWhitelist lists the cluster-wide
                          objects that are allowed. An empty list allows none.
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              description: Group is a glob pattern for the object's
                                API group. It is empty for the core group.
                              type: string
                            kind:
                              description: Kind is a glob pattern for the object's
                                kind.
                              type: string
                            name:
                              description: Name is a glob pattern for the object's
                                name. The default is every name.
                              type: string
                          type: object
                        type: array
                      destinations:
                        description: Destinations lists the clusters and namespaces
                          that may receive objects.
                        items:
                          description: Destination names a cluster, by its address
                            or by its name, and a namespace. In a Project each is
                            a pattern.
                          properties:
                            name:
                              description: Name is a glob pattern for the cluster's
                                name in Argo CD. A leading `!` excludes what the pattern
                                matches.
                              type: string
                            namespace:
                              description: Namespace is a glob pattern for the namespace.
                                A leading `!` excludes what the pattern matches.
                              type: string
                            server:
                              description: Server is a glob pattern for the cluster's
                                address. A leading `!` excludes what the pattern matches.
                              type: string
                          type: object
                        type: array
                      name:
                        description: Name is the AppProject's name.
                        type: string
                      namespace:
                        description: Namespace is the AppProject's namespace.
                        type: string
                      namespaceResourceBlacklist:
                        description: |-
                          NamespaceResourceBlacklist lists the namespaced objects that are refused. It wins over
                          `namespaceResourceWhitelist`.
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              description: Group is a glob pattern for the object's
                                API group. It is empty for the core group.
                              type: string
                            kind:
                              description: Kind is a glob pattern for the object's
                                kind.
                              type: string
                            name:
                              description: Name is a glob pattern for the object's
                                name. The default is every name.
                              type: string
                          type: object
                        type: array
                      namespaceResourceWhitelist:
                        description: NamespaceResourceWhitelist lists the namespaced
                          objects that are allowed. An empty list allows none.
                        items:
                          description: ResourcePattern matches objects. Without a
                            Name it matches every name.
                          properties:
                            group:
                              description: Group is a glob pattern for the object's
                                API group. It is empty for the core group.
                              type: string
                            kind:
                              description: Kind is a glob pattern for the object's
                                kind.
                              type: string
                            name:
                              description: Name is a glob pattern for the object's
                                name. The default is every name.
                              type: string
                          type: object
                        type: array
                    required:
                    - name
                    - namespace
                    type: object
                  respectIgnoreDifferences:
                    description: RespectIgnoreDifferences keeps even a commit from
                      changing the fields that the Sync's `ignore` lists.
                    type: boolean
                  sources:
                    description: |-
                      Sources lists the folders and charts to render, in order. If two sources have the same object, the later one
                      wins.
                    items:
                      description: ApplicationSource is a folder or a chart. Its fields
                        have the names and the meanings that Argo CD gives them.
                      properties:
                        chart:
                          description: Chart is the name of a chart in the repository
                            at `repoURL`.
                          type: string
                        directory:
                          description: Directory chooses the files to read, if the
                            source is a plain folder.
                          properties:
                            exclude:
                              description: Exclude is a glob pattern for the files
                                to skip. It wins over `include`.
                              type: string
                            include:
                              description: Include is a glob pattern for the files
                                to read. The default is every manifest file.
                              type: string
                            recurse:
                              description: Recurse reads the subfolders too.
                              type: boolean
                          type: object
                        helm:
                          description: Helm holds the arguments of `helm template`,
                            if the source is a chart.
                          properties:
                            apiVersions:
                              description: APIVersions lists API versions that the
                                chart's templates see as available.
                              items:
                                type: string
                              type: array
                            fileParameters:
                              description: |-
                                FileParameters sets single values to the content of files, as Helm's `--set-file` does. They win over
                                `parameters`.
                              items:
                                description: HelmFileParameter is one --set-file.
                                properties:
                                  name:
                                    description: Name is the path of the value to
                                      set, such as `config.text`.
                                    type: string
                                  path:
                                    description: Path is the file that holds the value,
                                      relative to the chart.
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              description: IgnoreMissingValueFiles skips each entry
                                of `valueFiles` that does not exist.
                              type: boolean
                            kubeVersion:
                              description: KubeVersion is the version of Kubernetes
                                that the chart's templates see.
                              type: string
                            namespace:
                              description: Namespace is the namespace of the Helm
                                release. The default is `defaultNamespace`.
                              type: string
                            parameters:
                              description: Parameters sets single values, as Helm's
                                `--set` does. They win over `values`.
                              items:
                                description: HelmParameter is one --set, or with ForceString
                                  one --set-string.
                                properties:
                                  forceString:
                                    description: ForceString keeps the value a string,
                                      as Helm's `--set-string` does.
                                    type: boolean
                                  name:
                                    description: Name is the path of the value to
                                      set, such as `image.tag`.
                                    type: string
                                  value:
                                    description: Value is the value to set.
                                    type: string
                                type: object
                              type: array
                            releaseName:
                              description: ReleaseName is the name of the Helm release.
                                The default is the Application's name.
                              type: string
                            skipCrds:
                              description: SkipCRDs leaves out the chart's folder
                                `crds`.
                              type: boolean
                            skipSchemaValidation:
                              description: SkipSchemaValidation turns off the check
                                of the values against the chart's schema.
                              type: boolean
                            valueFiles:
                              description: ValueFiles lists files of values, relative
                                to the chart. A later file wins over an earlier one.
                              items:
                                type: string
                              type: array
                            values:
                              description: Values holds values as YAML text. They
                                win over `valueFiles`.
                              type: string
                          type: object
                        kustomize:
                          description: Kustomize edits the kustomization before it
                            is built, if the source has one.
                          properties:
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              description: CommonAnnotations adds annotations to every
                                object, as kustomize does.
                              type: object
                            commonLabels:
                              additionalProperties:
                                type: string
                              description: CommonLabels adds labels to every object,
                                and to its selectors and pod templates.
                              type: object
                            components:
                              description: Components lists folders of kustomize components
                                to add, relative to the source's `path`.
                              items:
                                type: string
                              type: array
                            ignoreMissingComponents:
                              description: IgnoreMissingComponents skips each entry
                                of `components` whose folder does not exist.
                              type: boolean
                            images:
                              description: Images changes container images. Each entry
                                has the form that `kustomize edit set image` takes.
                              items:
                                type: string
                              type: array
                            labelIncludeTemplates:
                              description: LabelIncludeTemplates adds `commonLabels`
                                to pod templates even if `labelWithoutSelector` is
                                set.
                              type: boolean
                            labelWithoutSelector:
                              description: LabelWithoutSelector keeps `commonLabels`
                                out of selectors and pod templates.
                              type: boolean
                            namePrefix:
                              description: NamePrefix is put before each object's
                                name.
                              type: string
                            nameSuffix:
                              description: NameSuffix is put after each object's name.
                              type: string
                            namespace:
                              description: Namespace puts every namespaced object
                                in this namespace.
                              type: string
                            patches:
                              description: Patches lists patches to add to the kustomization.
                              items:
                                description: KustomizePatch is an item of a kustomization's
                                  patches.
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    description: Options holds kustomize's options
                                      for the patch, such as `allowNameChange`.
                                    type: object
                                  patch:
                                    description: Patch is the text of the patch, in
                                      place of `path`.
                                    type: string
                                  path:
                                    description: Path is the file that holds the patch,
                                      relative to the kustomization.
                                    type: string
                                  target:
                                    description: Target selects the objects to patch.
                                    properties:
                                      annotationSelector:
                                        description: AnnotationSelector selects objects
                                          by their annotations. It has the syntax
                                          of a label selector.
                                        type: string
                                      group:
                                        description: Group selects objects by their
                                          API group.
                                        type: string
                                      kind:
                                        description: Kind selects objects by their
                                          kind.
                                        type: string
                                      labelSelector:
                                        description: LabelSelector selects objects
                                          by their labels, such as `app=web`.
                                        type: string
                                      name:
                                        description: Name selects objects by their
                                          name.
                                        type: string
                                      namespace:
                                        description: Namespace selects objects by
                                          their namespace.
                                        type: string
                                      version:
                                        description: Version selects objects by their
                                          API version, such as `v1`.
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              description: Replicas sets the number of replicas of
                                workloads.
                              items:
                                description: KustomizeReplica sets the replicas of
                                  the workload with this name.
                                properties:
                                  count:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Count is the number of replicas.
                                    x-kubernetes-int-or-string: true
                                  name:
                                    description: Name is the workload's name.
                                    type: string
                                required:
                                - count
                                - name
                                type: object
                              type: array
                          type: object
                        path:
                          description: Path is the folder to render, within the git
                            repository.
                          type: string
                        ref:
                          description: |-
                            Ref gives this source a name, by which other sources read its files. With the name `values`, they write
                            `$values/prod.yaml`.
                          type: string
                        repoURL:
                          description: |-
                            RepoURL is the address of a git repository or a chart repository. It is empty for a folder of the Sync's own
                            source.
                          type: string
                        targetRevision:
                          description: |-
                            TargetRevision is the branch, tag or commit to read, or the chart's version. It is empty for a folder of the
                            Sync's own source.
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
                  Approval says whether a revision that changes something waits for `gitops-ops approve`. The default is
                  `Automatic`, which does not wait. `Manual` covers only this Sync's own objects, so each child Sync needs its own
                  setting.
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
                        Insecure allows plain HTTP to an OCI registry, credentials over `http://`, and any certificate over `https://`.
                        Others on the network can then read the credentials and change the charts.
                      type: boolean
                    secretRef:
                      description: |-
                        SecretRef names a Secret in the Sync's namespace that holds `username` and `password`, or `.dockerconfigjson`.
                        For TLS it may also hold `ca.crt`, `tls.crt` and `tls.key`.
                      properties:
                        name:
                          description: Name is the name of the object, which is in
                            the Sync's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    url:
                      description: |-
                        URL is the address of a chart repository or an OCI registry. The entry applies to every chart at or below this
                        address.
                      maxLength: 2048
                      pattern: ^(https?|oci)://
                      type: string
                  required:
                  - url
                  type: object
                maxItems: 100
                type: array
              commitStatus:
                description: CommitStatus marks each commit as pending, failed or
                  successful on GitHub, GitLab or Gitea.
                properties:
                  apiURL:
                    description: APIURL is the address of the provider's API. By default
                      it is derived from the repository's address.
                    maxLength: 2048
                    pattern: ^https?://[^@?#]+$
                    type: string
                  provider:
                    description: Provider is the kind of server that hosts the repository.
                    enum:
                    - github
                    - gitlab
                    - gitea
                    type: string
                  secretRef:
                    description: SecretRef names a Secret in the Sync's namespace
                      whose key `token` holds a token that may set commit statuses.
                    properties:
                      name:
                        description: Name is the name of the object, which is in the
                          Sync's namespace.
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
                description: CommonMetadata adds labels and annotations to every object,
                  but not to its pods.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are the annotations to add. Each replaces
                      an existing annotation with the same key.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are the labels to add. Each replaces an existing
                      label with the same key.
                    type: object
                type: object
              components:
                description: Components lists folders of kustomize components to add,
                  relative to `path`.
                items:
                  type: string
                type: array
              decryption:
                description: Decryption turns on the decryption of files that SOPS
                  has encrypted.
                properties:
                  provider:
                    default: sops
                    description: Provider is the tool that encrypted the files.
                    enum:
                    - sops
                    type: string
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the Sync's namespace that holds the decryption keys, under Flux's names such as
                      `age.agekey`. Only a Sync in the controller's namespace can also use the controller's own keys.
                    properties:
                      name:
                        description: Name is the name of the object, which is in the
                          Sync's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                type: object
              deletionPolicy:
                default: Orphan
                description: |-
                  DeletionPolicy says what happens to the objects when the Sync is deleted: `Orphan` leaves them running, and
                  `Delete` prunes them. A suspended Sync always leaves its objects, and so does a Sync that is deleted together
                  with its namespace.
                enum:
                - Orphan
                - Delete
                type: string
              dependsOn:
                description: |-
                  DependsOn lists the Syncs that must have been healthy before this Sync starts a new revision. A dependency that
                  follows the same repository and ref must have been healthy at the same commit.
                items:
                  description: Dependency names another Sync.
                  properties:
                    healthyFor:
                      description: |-
                        HealthyFor makes this Sync take only a revision that has stayed healthy in the other Sync for this long, such as
                        `1h`.
                      maxLength: 32
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    name:
                      description: Name is the name of the Sync to wait for.
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace is the namespace of the Sync to wait
                        for. The default is this Sync's namespace.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
              expand:
                description: |-
                  Expand lists the kinds of Flux and Argo CD that the Sync carries out itself, instead of applying them for their
                  own controllers. A child Sync inherits its parent's list.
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
                description: ExpandedFrom names the Flux Kustomization that this Sync
                  stands for. The parent Sync sets it.
                properties:
                  name:
                    description: Name is the Kustomization's name.
                    maxLength: 253
                    type: string
                  namespace:
                    description: |-
                      Namespace is the Kustomization's namespace, where the Sync reads its variables, decryption keys and kubeconfig.
                      Only a Sync in the controller's namespace may name a namespace other than its own.
                    maxLength: 63
                    type: string
                  otherRepository:
                    description: OtherRepository is true if the Kustomization reads
                      another source than the root Sync does.
                    type: boolean
                  source:
                    description: |-
                      Source names the Flux source that the Kustomization reads. The Secrets that `git` and `oci` name are read in that
                      source's namespace.
                    properties:
                      kind:
                        description: Kind is the kind of the Flux source, such as
                          `GitRepository` or `OCIRepository`.
                        type: string
                      name:
                        description: Name is the name of the Flux source.
                        type: string
                      namespace:
                        description: Namespace is the namespace of the Flux source.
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
                description: |-
                  Force lets the Sync delete any of its objects and create it again when an immutable field changes. It never
                  deletes stored data.
                type: boolean
              git:
                description: |-
                  Git is the git repository to read. A child Sync with neither `git` nor `oci` inherits its parent's source and
                  credentials.
                properties:
                  insecure:
                    description: Insecure allows the credentials to be sent to an
                      `http://` address. Others on the network can then read them.
                    type: boolean
                  recurseSubmodules:
                    description: |-
                      RecurseSubmodules reads the repository's submodules too. A Sync outside the controller's namespace may use it
                      only if the controller runs with `--allow-tenant-remotes`.
                    type: boolean
                  ref:
                    description: |-
                      Ref selects the revision to follow, by one of `branch`, `tag`, `name`, `semver` and `commit`. The default is the
                      repository's default branch.
                    properties:
                      branch:
                        description: Branch follows the newest commit of this branch.
                        minLength: 1
                        type: string
                      commit:
                        description: |-
                          Commit selects one commit by its full hash. It may be combined with `branch`, which narrows the search for the
                          commit.
                        pattern: ^[0-9a-fA-F]{40}$
                        type: string
                      name:
                        description: Name follows the tag of this name. If the repository
                          has no such tag, it follows the branch of this name.
                        minLength: 1
                        type: string
                      semver:
                        description: Semver follows the highest tag in this range
                          of versions, such as `1.x`.
                        minLength: 1
                        type: string
                      tag:
                        description: Tag follows this tag.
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
                      SecretRef names a Secret in the Sync's namespace that holds the repository's credentials. Its keys are Flux's:
                      `username`, `password`, `bearerToken`, `ca.crt`, `identity`, `known_hosts`, and those of a GitHub App. A change
                      to the Secret takes effect at once.
                    properties:
                      name:
                        description: Name is the name of the object, which is in the
                          Sync's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: |-
                      URL is the repository's address, which begins with `https://`, `http://` or `ssh://`, or has the form
                      `user@host:path`. A local path, a password and a query are refused. So is a user name in an HTTP or HTTPS
                      address, because it is often a token.
                    maxLength: 2048
                    type: string
                  verify:
                    description: |-
                      Verify refuses a revision that no trusted key has signed. The Sync then reports `SourceFailed`, and goes on
                      enforcing the last accepted revision.
                    properties:
                      mode:
                        default: HEAD
                        description: 'Mode says what must be signed: `HEAD` is the
                          commit, `Tag` is the annotated tag, and `TagAndHEAD` is
                          both.'
                        enum:
                        - HEAD
                        - Tag
                        - TagAndHEAD
                        type: string
                      secretRef:
                        description: |-
                          SecretRef names a Secret in the Sync's namespace whose values are the trusted PGP or SSH public keys. A change to
                          the Secret takes effect at once.
                        properties:
                          name:
                            description: Name is the name of the object, which is
                              in the Sync's namespace.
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
                description: |-
                  HealthCheckExprs defines the health of kinds with CEL expressions, as in Flux. They are tried in the order
                  `inProgress`, `failed`, `current`. A policy's `health` rule for the same object wins.
                items:
                  description: HealthExpressions judge one kind. They are tried in
                    the order inProgress, failed, current.
                  properties:
                    apiVersion:
                      description: APIVersion is the API version of the objects to
                        judge.
                      type: string
                    current:
                      description: Current is a CEL expression that is true when the
                        object is healthy.
                      type: string
                    failed:
                      description: Failed is a CEL expression that is true when the
                        object has failed.
                      type: string
                    inProgress:
                      description: InProgress is a CEL expression that is true while
                        the object is still on its way to health.
                      type: string
                    kind:
                      description: Kind is the kind of the objects to judge. The default
                        is every kind of the API group.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                maxItems: 100
                type: array
              healthChecks:
                description: |-
                  HealthChecks lists objects that must have been healthy before the Sync is Ready, even if `wait` is false. The
                  objects need not belong to this Sync.
                items:
                  description: HealthCheck names an object.
                  properties:
                    apiVersion:
                      description: APIVersion is the object's API version. The default
                        is `apps/v1`.
                      type: string
                    kind:
                      description: Kind is the object's kind.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is the object's namespace. It is required
                        unless the kind is cluster-wide.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 100
                type: array
              helm:
                description: Helm gives the release name and the values, if `path`
                  is a Helm chart.
                properties:
                  releaseName:
                    description: ReleaseName is the name of the Helm release. The
                      default is the chart's name.
                    maxLength: 53
                    type: string
                  values:
                    description: |-
                      Values holds values for the chart, which win over `valuesFiles`. Anyone who may view the Sync can read them, so
                      put secrets in an encrypted values file.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFiles:
                    description: |-
                      ValuesFiles lists files of values, relative to `path`. A later file wins over an earlier one, and all win over
                      the chart's own `values.yaml`.
                    items:
                      type: string
                    maxItems: 100
                    type: array
                type: object
              ignore:
                description: Ignore lists fields that the Sync leaves to others once
                  their object exists.
                items:
                  description: IgnoreRule names fields of some objects.
                  properties:
                    jqPaths:
                      description: JQPaths lists the fields as jq expressions on the
                        manifest, such as `.webhooks[].clientConfig.caBundle`.
                      items:
                        type: string
                      type: array
                    paths:
                      description: |-
                        Paths lists the fields as JSON pointers, such as `/spec/replicas`. The empty path `""` turns off drift repair for
                        the whole object, while changes in git are still applied.
                      items:
                        type: string
                      type: array
                    target:
                      description: Target selects the objects whose fields are ignored.
                        The default is every object.
                      properties:
                        annotationSelector:
                          description: AnnotationSelector selects objects by their
                            annotations. It has the syntax of a label selector.
                          type: string
                        group:
                          description: Group selects objects by their API group.
                          type: string
                        kind:
                          description: Kind selects objects by their kind.
                          type: string
                        labelSelector:
                          description: LabelSelector selects objects by their labels,
                            such as `app=web`.
                          type: string
                        name:
                          description: Name selects objects by their name.
                          type: string
                        namespace:
                          description: Namespace selects objects by their namespace.
                          type: string
                        version:
                          description: Version selects objects by their API version,
                            such as `v1`.
                          type: string
                      type: object
                  type: object
                maxItems: 100
                type: array
              ignoreMissingComponents:
                description: IgnoreMissingComponents skips each entry of `components`
                  whose folder does not exist.
                type: boolean
              images:
                description: Images changes the names, tags or digests of container
                  images, as kustomize does.
                items:
                  description: Image replaces the image of this name.
                  properties:
                    digest:
                      description: Digest sets the image's digest.
                      type: string
                    name:
                      description: Name is the image to change, without a tag.
                      type: string
                    newName:
                      description: NewName replaces the image's name.
                      type: string
                    newTag:
                      description: NewTag replaces the image's tag.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              interval:
                default: 1m
                description: |-
                  Interval is how often the source is checked for a new revision, at least `100ms`. Drift is watched, so its repair
                  does not wait for the interval.
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: it must be at least 100ms
                  rule: duration(self) >= duration('100ms')
              kubeConfig:
                description: |-
                  KubeConfig makes the Sync apply its objects to another cluster, as the user of the kubeconfig. If
                  `serviceAccountName` is set, that ServiceAccount is impersonated there. The Sync's record stays in the
                  controller's cluster.
                properties:
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the Sync's namespace that holds the other cluster's kubeconfig. The kubeconfig may
                      name no file, exec plugin or auth provider.
                    properties:
                      key:
                        description: Key is the key of the Secret to read. The default
                          is `value`, or else `value.yaml`.
                        type: string
                      name:
                        description: Name is the name of the object, which is in the
                          Sync's namespace.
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
                description: NamePrefix is put before each object's name, as kustomize
                  does.
                maxLength: 200
                type: string
              nameSuffix:
                description: NameSuffix is put after each object's name, as kustomize
                  does.
                maxLength: 200
                type: string
              notify:
                description: |-
                  Notify lists the channels that get a message when the Sync's state changes. A child Sync that lists none inherits
                  its parent's channels.
                items:
                  description: Notify is a chat channel, a pager or a webhook.
                  properties:
                    events:
                      description: Events lists the states that the channel is told
                        about. The default is all four.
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
                      description: SecretRef names a Secret in the Sync's namespace
                        whose key `url` holds the channel's address.
                      properties:
                        name:
                          description: Name is the name of the object, which is in
                            the Sync's namespace.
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
                description: OCI is an artifact in an OCI registry, to read in place
                  of `git`.
                properties:
                  insecure:
                    description: |-
                      Insecure reaches the registry by plain HTTP. Others on the network can then read and change everything that is
                      sent.
                    type: boolean
                  ref:
                    description: Ref selects the artifact to follow, by one of `tag`,
                      `semver` and `digest`. The default is the tag `latest`.
                    properties:
                      digest:
                        description: Digest selects one artifact by its digest, which
                          begins with `sha256:`.
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      semver:
                        description: Semver follows the highest tag in this range
                          of versions, such as `1.x`.
                        minLength: 1
                        type: string
                      tag:
                        description: Tag follows this tag.
                        pattern: ^\w[\w.-]{0,127}$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set one of tag, semver and digest
                      rule: '[has(self.tag), has(self.semver), has(self.digest)].filter(x,
                        x).size() <= 1'
                  secretRef:
                    description: |-
                      SecretRef names a Secret in the Sync's namespace that holds `username` and `password`, or `.dockerconfigjson`.
                      For TLS it may also hold `ca.crt`, `tls.crt` and `tls.key`.
                    properties:
                      name:
                        description: Name is the name of the object, which is in the
                          Sync's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: |-
                      URL is the address of the artifact's repository, as `oci://HOST/PATH` in lower case. It holds no tag, digest or
                      credentials.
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
                description: Patches lists kustomize patches to apply to the objects.
                items:
                  description: Patch is a strategic merge patch, or a list of JSON
                    patch operations.
                  properties:
                    patch:
                      description: Patch is the text of a strategic merge patch, or
                        of a list of JSON patch operations.
                      type: string
                    target:
                      description: Target selects the objects to patch. Without it,
                        a strategic merge patch applies to the object that it names.
                      properties:
                        annotationSelector:
                          description: AnnotationSelector selects objects by their
                            annotations. It has the syntax of a label selector.
                          type: string
                        group:
                          description: Group selects objects by their API group.
                          type: string
                        kind:
                          description: Kind selects objects by their kind.
                          type: string
                        labelSelector:
                          description: LabelSelector selects objects by their labels,
                            such as `app=web`.
                          type: string
                        name:
                          description: Name selects objects by their name.
                          type: string
                        namespace:
                          description: Namespace selects objects by their namespace.
                          type: string
                        version:
                          description: Version selects objects by their API version,
                            such as `v1`.
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                type: array
              path:
                default: .
                description: Path is the folder to sync, counted from the root of
                  the source. It may not contain `..`.
                maxLength: 1024
                type: string
                x-kubernetes-validations:
                - message: a path may not hold '..'
                  rule: '!self.matches(''(^|/)[.][.](/|$)'')'
              postBuild:
                description: PostBuild turns on the substitution of variables such
                  as `${NAME}`, after kustomize and Helm have run.
                properties:
                  substitute:
                    additionalProperties:
                      type: string
                    description: Substitute gives variables and their values. They
                      win over those of `substituteFrom`.
                    type: object
                  substituteFrom:
                    description: SubstituteFrom lists ConfigMaps and Secrets whose
                      keys are variables. A later entry wins over an earlier one.
                    items:
                      description: VariableSource is an object in the Sync's namespace,
                        whose keys are variables.
                      properties:
                        kind:
                          description: Kind is the kind of the object that holds the
                            variables.
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          description: Name is the name of the object, which is in
                            the Sync's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        optional:
                          description: Optional allows the object to be missing.
                          type: boolean
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 100
                    type: array
                  substituteStrategy:
                    description: |-
                      SubstituteStrategy says when to substitute. The default is `Always`. With `WithVariables`, nothing is substituted
                      while no variable is set.
                    enum:
                    - Always
                    - WithVariables
                    type: string
                type: object
              prune:
                default: true
                description: |-
                  Prune deletes the objects that have left the source. If false, such objects stay in the cluster, and the Sync
                  forgets them.
                type: boolean
              rollback:
                description: |-
                  Rollback says whether the Sync returns to the last healthy revision when a new revision fails or passes
                  `timeout`. The default is `Never`. A child Sync that reads the same commits inherits its parent's setting, unless
                  it has its own.
                enum:
                - Never
                - OnFailure
                type: string
              serviceAccountName:
                description: |-
                  ServiceAccountName names the ServiceAccount, in the Sync's namespace, whose rights the Sync uses. The default is
                  `default`. A Sync in the controller's namespace that names no ServiceAccount has all the controller's rights.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              sourceIgnore:
                description: |-
                  SourceIgnore hides files from the render, as `ignore` does in a Flux GitRepository. It holds patterns, written as
                  in a `.sourceignore` file at the repository's root.
                type: string
              suspend:
                description: |-
                  Suspend stops all applying, repairing and pruning. It also frees the Sync's Lease, so that `gitops-ops sync` can
                  run the sync meanwhile.
                type: boolean
              targetNamespace:
                description: TargetNamespace puts every namespaced object in this
                  namespace, even an object that names another.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              timeout:
                default: 10m
                description: |-
                  Timeout is how long a step may wait before the Sync is reported as Stalled. The step goes on waiting, unless
                  `rollback` is `OnFailure`.
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: it must be above zero
                  rule: duration(self) > duration('0s')
              wait:
                default: true
                description: |-
                  Wait makes the Sync, and the Syncs that depend on it, wait until its objects are healthy. If false, the Sync is
                  Ready once all objects are applied. The order of applying and pruning is the same either way.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: set git or oci, not both
              rule: '!(has(self.git) && has(self.oci))'
          status:
            default:
              observedGeneration: -1
            description: Status says what the controller last saw. Only the controller
              writes it.
            properties:
              children:
                description: Children lists the Syncs that this Sync applies.
                items:
                  description: Child is a Sync that another applies.
                  properties:
                    digest:
                      description: |-
                        Digest identifies the spec that the parent gives the child. Once that spec is written, the child's annotation
                        `gitops-ops.dev/digest` has the same value. It is empty if the parent leaves the child's spec alone.
                      type: string
                    leaving:
                      description: Leaving is true if the child has left the parent's
                        source, and is not yet pruned.
                      type: boolean
                    name:
                      description: Name is the child Sync's name.
                      type: string
                    namespace:
                      description: Namespace is the child Sync's namespace.
                      type: string
                    proven:
                      description: Proven is true once the child has been Ready with
                        the spec that the parent gives it.
                      type: boolean
                  required:
                  - name
                  - namespace
                  type: object
                type: array
              childrenRevision:
                description: |-
                  ChildrenRevision is the revision that `children` describes. It is empty until a revision has been accepted under
                  the present spec.
                type: string
              conditions:
                description: |-
                  Conditions holds the condition `Ready`. While the Sync is working or stuck, it also holds `Reconciling` or
                  `Stalled`, as kstatus expects.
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
                description: Healthy is the number of the Sync's objects that are
                  healthy.
                type: integer
              healthyRevisions:
                description: |-
                  HealthyRevisions lists some of the revisions at which the Sync has been healthy since it was last unhealthy,
                  oldest first. A Sync that depends on this one with `healthyFor` chooses among them.
                items:
                  description: HealthyRevision is a revision, and when the Sync was
                    first healthy at it.
                  properties:
                    revision:
                      description: Revision is a revision at which the Sync has been
                        healthy.
                      type: string
                    since:
                      description: Since is when the Sync was first healthy at that
                        revision.
                      format: date-time
                      type: string
                  required:
                  - revision
                  - since
                  type: object
                type: array
              lastAppliedRevision:
                description: LastAppliedRevision is the last revision at which the
                  Sync was Ready.
                type: string
              lastAttemptedRevision:
                description: LastAttemptedRevision is the last revision that was fetched,
                  whether or not it was accepted.
                type: string
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt is the last value of the annotation `reconcile.fluxcd.io/requestedAt` that the controller
                  has acted on.
                type: string
              lastTask:
                description: |-
                  LastTask is the newest Job or hook that the Sync has started. A parent's automatic rollback needs approval to go
                  back past it.
                properties:
                  acceptedAt:
                    description: AcceptedAt is when the Sync accepted the revision
                      that started the Job or hook.
                    format: date-time
                    type: string
                  object:
                    description: Object identifies the Job or hook.
                    type: string
                required:
                - acceptedAt
                - object
                type: object
              lock:
                description: Lock is set while a freeze, a rollback or a promotion
                  keeps the Sync from following the newest revision.
                properties:
                  at:
                    description: At is when the freeze or the rollback began.
                    format: date-time
                    type: string
                  automatic:
                    description: Automatic is true if a failure caused the rollback,
                      and false if a person asked for it.
                    type: boolean
                  by:
                    description: By names the person who asked for the freeze or the
                      rollback.
                    type: string
                  cause:
                    description: Cause is `Frozen`, `RolledBack` or `Promoted`.
                    type: string
                  endsAtRevision:
                    description: |-
                      EndsAtRevision is a new revision at which this Sync and its children can do without the rollback. The parent Sync
                      reads it to decide when the rollback ends.
                    type: string
                  from:
                    description: From is the revision that a rollback has left.
                    type: string
                  inheritedFrom:
                    description: |-
                      InheritedFrom names the Sync above this one that the lock comes from, as `NAMESPACE/NAME`. It is empty for the
                      Sync's own lock.
                    type: string
                  reason:
                    description: Reason says why the Sync does not follow the newest
                      revision.
                    type: string
                  revision:
                    description: Revision is the revision that the rollback or the
                      promotion has chosen. It is empty for a freeze.
                    type: string
                  until:
                    description: Until is when the lock ends by itself, if it has
                      such a time.
                    format: date-time
                    type: string
                required:
                - cause
                type: object
              moreSteps:
                description: MoreSteps is the number of unfinished steps that `steps`
                  leaves out.
                type: integer
              objects:
                description: Objects is the number of objects that the Sync manages.
                type: integer
              observedGeneration:
                description: |-
                  ObservedGeneration is the generation of the spec that this status describes. It is -1 until the controller has
                  written a status.
                format: int64
                type: integer
              releasedRevision:
                description: |-
                  ReleasedRevision equals `revision` once each object of that revision has been healthy, and is empty until then.
                  Syncs that depend on this one wait for it. It stays set if an object becomes unhealthy later.
                type: string
              revision:
                description: Revision is the revision that the Sync enforces. It is
                  the last one that was rendered and accepted.
                type: string
              steps:
                description: Steps lists up to ten unfinished steps, the most urgent
                  first. `gitops-ops status` shows more.
                items:
                  description: Step is one unfinished step.
                  properties:
                    id:
                      description: ID identifies the step. `gitops-ops approve` takes
                        it as `--step`.
                      type: string
                    position:
                      description: Position is the file and line where the step's
                        object is defined.
                      type: string
                    reason:
                      description: Reason says why the step is unfinished, and what
                        it last saw.
                      type: string
                    since:
                      description: Since is when the step entered its state.
                      format: date-time
                      type: string
                    state:
                      description: State is `failed`, `held`, `waiting`, `blocked`
                        or `working`. A held step needs a person's approval.
                      type: string
                  required:
                  - id
                  - reason
                  - state
                  type: object
                type: array
              warnings:
                description: Warnings lists the first five warnings. `gitops-ops status`
                  shows more.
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
