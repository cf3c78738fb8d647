GOLANGCI_LINT_VERSION := 2.12.2
OPENSEARCH_VERSION := 3.5.0
OLDER_OPENSEARCH_VERSION := 2.19.1
HELM_VERSION := 4.2.0
KUSTOMIZE_VERSION := 5.8.1

GOLANGCI_LINT := bin/.tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
CUE := bin/.tools/cue
CONTROLLER_GEN := bin/.tools/controller-gen
OPENSEARCH := bin/.tools/opensearch-$(OPENSEARCH_VERSION)
OLDER_OPENSEARCH := bin/.tools/opensearch-$(OLDER_OPENSEARCH_VERSION)
PEERS := bin/.tools/helm-$(HELM_VERSION)-kustomize-$(KUSTOMIZE_VERSION)
CONDA := $(shell command -v micromamba || command -v conda)

# Extra flags for go test, such as TESTFLAGS='-run Prune -v'.
TESTFLAGS ?=
# Flags for hack/bench, such as BENCHFLAGS='--cases change --apps 250 --subjects ours'.
BENCHFLAGS ?=
# Flags for hack/cluster, such as CLUSTERFLAGS='-pods real'.
CLUSTERFLAGS ?=
SYSTEMS_PACKAGES := ceph-common ceph-mon curl patroni postgresql redis-server zookeeper
# Test data may be malformed on purpose.
CUE_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard '*.cue' ':!:*testdata/*'))

# What `make image` writes. GOARCH chooses the nodes' architecture.
IMAGE ?= localhost/gitops-ops:dev
IMAGE_ARCHIVE ?= bin/gitops-ops-image.tar
# What `make dist` names its images, before the version, and builds for.
REPOSITORY ?= localhost/gitops-ops
PLATFORMS ?= linux/amd64,linux/arm64,darwin/amd64,darwin/arm64
FUZZTIME ?= 30s

# Everything is compiled as the image is, since each other setting compiles every dependency again. Only -race needs cgo.
export CGO_ENABLED := $(if $(filter -race,$(TESTFLAGS)),1,0)
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath
# The linter's cache holds absolute paths, so one shared with another checkout reports that checkout's files.
export GOLANGCI_LINT_CACHE := $(abspath bin/.tools/lint-cache)

.PHONY: build image dist generate test race faults fuzz soak release-test e2e peers systems bench demo cluster lint check-generated tools control-plane

build:
	go build -ldflags='-s -w' -o bin/gitops-ops ./cmd/gitops-ops

image:
	GOOS= GOARCH= go run ./hack/image -name '$(IMAGE)' -o '$(IMAGE_ARCHIVE)' $(if $(GOARCH),-arch '$(GOARCH)')

dist:
	rm -rf bin/dist
	go run ./hack/dist -repository '$(REPOSITORY)' -platforms '$(PLATFORMS)'

release-test: dist control-plane
	go mod download
	go test -vet=off -count=1 -tags release $(TESTFLAGS) ./test/release

generate: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=api/v1alpha1
	go run ./hack/reference

# `make lint` vets, and doing so here would analyse every dependency a second time.
test: control-plane
	go test -vet=off -timeout 25m $(TESTFLAGS) ./...

# The packages that share state between Syncs, then the loop and the controller. `make test TESTFLAGS=-race` is everything.
race: control-plane
	CGO_ENABLED=1 go test -vet=off -race $(TESTFLAGS) ./internal/source/pool ./internal/controller/receiver ./internal/notify/webhook ./internal/prune/neighbors ./internal/reconcile
	CGO_ENABLED=1 go test -vet=off -race -run 'AnswersTheSync.*Same|SyncOfSyncs|DependsOnIsSatisfied|SignedPush|MetricsShow|DeletingASync' -skip '/(429|500|a_hang)' $(TESTFLAGS) ./test/sync ./test/controller

faults: control-plane
	go test -vet=off -count=1 -timeout 30m ./test/sync -run 'Kill|AnswersTheSync' -kill-every 1 $(TESTFLAGS)

# Guided by coverage. `make test` runs the same targets on a fixed set of mutations.
fuzz: control-plane
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ target; do \
		go test -vet=off -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) "./$${file%/*}" || exit; \
	done

soak: control-plane
	go test -C test/controller -vet=off -tags soak -timeout 60m -run Soak $(TESTFLAGS)

# One package at a time, since each runs a node of its own. The rest of internal/testing/testcluster's tests belong to `make test`.
e2e: control-plane
	go test -vet=off -tags e2e -timeout 20m -run '^TestARealNode' $(TESTFLAGS) ./internal/testing/testcluster
	go test -vet=off -tags e2e -timeout 20m $(TESTFLAGS) ./test/e2e

# Rendering and taking over, beside the real helm and kustomize.
peers: $(PEERS)/bin/helm control-plane
	HELM="$(abspath $(PEERS))/bin/helm" KUSTOMIZE="$(abspath $(PEERS))/bin/kustomize" \
		go test -vet=off -tags peers $(TESTFLAGS) ./internal/render/helm ./internal/source/helmrepo ./internal/render
	HELM="$(abspath $(PEERS))/bin/helm" go test -vet=off -tags peers -run '^TestHelm' $(TESTFLAGS) ./test/flux

# The presets on the real products. It installs none of Debian's packages itself, since they start daemons.
systems: control-plane $(OPENSEARCH)/bin/opensearch $(OLDER_OPENSEARCH)/bin/opensearch
	@dpkg -s $(SYSTEMS_PACKAGES) >/dev/null || { echo 'make systems needs these from Debian (see docs/reference/presets.md): $(SYSTEMS_PACKAGES)' >&2; exit 1; }
	OPENSEARCH_PREFIX="$(realpath $(OPENSEARCH))" OLDER_OPENSEARCH_PREFIX="$(realpath $(OLDER_OPENSEARCH))" \
		go test -tags systems -timeout 60m $(TESTFLAGS) ./test/systems

# See docs/performance.md. The build tag keeps Flux's libraries, which only it uses, out of `make test`.
bench: build control-plane $(PEERS)/bin/helm
	go build -tags bench -o bin/.tools/bench ./hack/bench
	bin/.tools/bench --kustomize "$(abspath $(PEERS))/bin/kustomize" $(BENCHFLAGS)

# KEEP=1 leaves it running after the story, until Ctrl-C, which `go run` would report as a failure.
demo: build control-plane
	go build -o bin/.tools/demo ./hack/demo
	bin/.tools/demo $(if $(filter-out 0,$(KEEP)),-keep)

# A local cluster with simulated pods, until Ctrl-C.
cluster:
	go build -o bin/.tools/cluster ./hack/cluster
	bin/.tools/cluster $(CLUSTERFLAGS)

lint: $(GOLANGCI_LINT) $(CUE) check-generated
	$(GOLANGCI_LINT) run ./...
	go vet -tags bench,e2e,peers,release,soak,systems ./...
	$(if $(CUE_FILES),$(CUE) fmt --check --files $(CUE_FILES))

check-generated: $(CONTROLLER_GEN)
	rm -rf bin/.generated
	$(CONTROLLER_GEN) object crd paths=./api/... output:dir=bin/.generated
	@for file in bin/.generated/*; do \
		diff -u "api/v1alpha1/$${file##*/}" "$$file" || { echo 'api/v1alpha1 is out of date: run `make generate`' >&2; exit 1; }; \
	done

tools: control-plane $(GOLANGCI_LINT) $(CUE) $(CONTROLLER_GEN)

# Tests would install it themselves, but a build from source could outlast their timeout.
control-plane:
	@go run ./hack/cluster -install >/dev/null

$(GOLANGCI_LINT):
ifneq ($(CONDA),)
	"$(CONDA)" create --quiet --yes --prefix "$(abspath $(@D)/..)" --override-channels --channel conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION)
else
	GOBIN="$(abspath $(@D))" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
endif

$(PEERS)/bin/helm:
	$(if $(CONDA),,$(error make peers and make bench need micromamba or conda))
	"$(CONDA)" create --quiet --yes --prefix "$(abspath $(PEERS))" --override-channels --channel conda-forge kubernetes-helm=$(HELM_VERSION) kustomize=$(KUSTOMIZE_VERSION)

$(OPENSEARCH)/bin/opensearch:
	$(if $(CONDA),,$(error make systems needs micromamba or conda))
	"$(CONDA)" create --quiet --yes --prefix "$(abspath $(OPENSEARCH))" --override-channels --channel conda-forge opensearch=$(OPENSEARCH_VERSION)

# Version 2 needs Java's security manager, which Java 24 has dropped.
$(OLDER_OPENSEARCH)/bin/opensearch:
	$(if $(CONDA),,$(error make systems needs micromamba or conda))
	"$(CONDA)" create --quiet --yes --prefix "$(abspath $(OLDER_OPENSEARCH))" --override-channels --channel conda-forge opensearch=$(OLDER_OPENSEARCH_VERSION) openjdk=21

# These are tools in go.mod, so that they share most of their compiling with the project.
$(CUE): go.mod
	go build -ldflags=-w -o $@ cuelang.org/go/cmd/cue && touch $@

$(CONTROLLER_GEN): go.mod
	go build -ldflags=-w -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen && touch $@
