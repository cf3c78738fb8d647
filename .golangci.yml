version: "2"

run:
  build-tags: [bench, e2e, peers, release, soak, systems]
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        # Each folder may import only those of our packages that its rule allows. docs/architecture.md has the same table.
        # A longer allow wins over the deny. A new package falls under its folder's rule, and a new folder under this one.
        unlisted-folders:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!$test"
            - "!**/internal/{model,source,kube,notify,cueload,plan,expand,schema,render,policy,apply,health,record,revision,spec,prune,reconcile,control,diff,report,controller,web,authoring,cli,testing}/**"
          deny: &our-packages
            - {pkg: github.com/gitops-ops/gitops-ops/internal/, desc: see the import rules in docs/architecture.md}
        model:
          list-mode: lax
          files: ["**/internal/model/**", "**/internal/revision/admit/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
        source:
          list-mode: lax
          files: ["**/internal/source/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/source
        kube:
          list-mode: lax
          files: ["**/internal/kube/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/kube
        notify:
          list-mode: lax
          files: ["**/internal/notify/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/notify
        cueload:
          list-mode: lax
          files: ["**/internal/cueload/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/cueload
        plan:
          list-mode: lax
          files: ["**/internal/plan/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/plan
        expand:
          list-mode: lax
          files: ["**/internal/expand/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/expand
        schema:
          list-mode: lax
          files: ["**/internal/schema/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/schema
        render:
          list-mode: lax
          files: ["**/internal/render/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/cueload
            - github.com/gitops-ops/gitops-ops/internal/render
        policy:
          list-mode: lax
          files: ["**/internal/policy/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/cueload
        apply:
          list-mode: lax
          files: ["**/internal/apply/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/apply
        health:
          list-mode: lax
          files: ["**/internal/health/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/health
        record:
          list-mode: lax
          files: ["**/internal/record/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/record
        revision:
          list-mode: lax
          files: ["**/internal/revision/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/source
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/cueload
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/render
            - github.com/gitops-ops/gitops-ops/internal/policy
            - github.com/gitops-ops/gitops-ops/internal/apply
            - github.com/gitops-ops/gitops-ops/internal/health
            - github.com/gitops-ops/gitops-ops/internal/record
            - github.com/gitops-ops/gitops-ops/internal/revision
            - github.com/gitops-ops/gitops-ops/internal/expand
        spec-and-prune:
          list-mode: lax
          files: ["**/internal/spec/**", "**/internal/prune/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/source
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/record
            - github.com/gitops-ops/gitops-ops/internal/revision
            - github.com/gitops-ops/gitops-ops/internal/spec
            - github.com/gitops-ops/gitops-ops/internal/prune
        reconcile:
          list-mode: lax
          files: ["**/internal/reconcile/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/source
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/cueload
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/apply
            - github.com/gitops-ops/gitops-ops/internal/health
            - github.com/gitops-ops/gitops-ops/internal/record
            - github.com/gitops-ops/gitops-ops/internal/revision
            - github.com/gitops-ops/gitops-ops/internal/spec
            - github.com/gitops-ops/gitops-ops/internal/prune
        control:
          list-mode: lax
          files: ["**/internal/control/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/record
            - github.com/gitops-ops/gitops-ops/internal/revision/admit
        web:
          list-mode: lax
          files: ["**/internal/web/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/control
        diff:
          list-mode: lax
          files: ["**/internal/diff/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/source
            - github.com/gitops-ops/gitops-ops/internal/kube
            - github.com/gitops-ops/gitops-ops/internal/cueload
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/render
            - github.com/gitops-ops/gitops-ops/internal/policy
            - github.com/gitops-ops/gitops-ops/internal/apply
            - github.com/gitops-ops/gitops-ops/internal/health
            - github.com/gitops-ops/gitops-ops/internal/record
            - github.com/gitops-ops/gitops-ops/internal/revision
            - github.com/gitops-ops/gitops-ops/internal/spec
            - github.com/gitops-ops/gitops-ops/internal/prune
            - github.com/gitops-ops/gitops-ops/internal/diff
            - github.com/gitops-ops/gitops-ops/internal/schema
            - github.com/gitops-ops/gitops-ops/internal/expand
        # These stand on top. Only tests may use the test helpers, and only the command line the others.
        top:
          list-mode: lax
          files: ["**/internal/{report,controller,authoring}/**", "!$test"]
          deny:
            - {pkg: github.com/gitops-ops/gitops-ops/internal/cli, desc: nothing imports the command line}
            - {pkg: github.com/gitops-ops/gitops-ops/internal/testing, desc: the product never imports the test helpers}
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/gitops-ops/gitops-ops/internal/testing, desc: the product never imports the test helpers}
        deciding-packages-do-no-io:
          list-mode: lax
          files:
            - "**/internal/{model,plan,policy,cueload,expand,schema,report}/**"
            - "**/internal/diff/{review,simulate}/**"
            - "**/internal/{revision/admit,render/sopsformat,source/signature}/**"
            - "!**/internal/model/safehttp/**" # it has net/http's types, and makes no request
            - "!$test"
          allow:
            - k8s.io/client-go/kubernetes/scheme # only a list of types
          deny:
            - {pkg: os$, desc: this package does no I/O}
            - {pkg: os/, desc: this package does no I/O}
            - {pkg: net$, desc: this package does no I/O}
            - {pkg: net/http, desc: this package does no I/O}
            - {pkg: io/ioutil, desc: this package does no I/O}
            - {pkg: github.com/google/go-containerregistry, desc: this package does no I/O}
            - {pkg: syscall, desc: this package does no I/O}
            - {pkg: k8s.io/client-go, desc: this package does not talk to a cluster}
            - {pkg: sigs.k8s.io/controller-runtime, desc: this package does not talk to a cluster}
        pure-parts-of-diff:
          list-mode: lax
          files: ["**/internal/diff/{review,simulate}/**", "**/internal/report/**", "!$test"]
          deny: *our-packages
          allow:
            - github.com/gitops-ops/gitops-ops/internal/model
            - github.com/gitops-ops/gitops-ops/internal/plan
            - github.com/gitops-ops/gitops-ops/internal/diff/review
            - github.com/gitops-ops/gitops-ops/internal/diff/simulate
        no-logic-in-cmd:
          list-mode: strict
          files: ["**/cmd/**", "!$test"]
          allow: [os$, github.com/gitops-ops/gitops-ops/internal/cli$]
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until)$', msg: 'deciding code is given the time, and the loop has a clock'}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush, printing
    rules:
      - path-except: ^internal/(plan|reconcile|revision/admit|diff/simulate)/
        linters: [forbidigo]
      - path: _test\.go
        linters: [forbidigo]
      # A test's helper may well be called with the same argument each time.
      - path: _test\.go
        linters: [unparam]
      # A method that only satisfies an interface needs no comment of its own.
      - linters: [revive]
        text: exported method .* should have comment

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gitops-ops/gitops-ops]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
