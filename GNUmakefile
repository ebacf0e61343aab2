export VERSION ?= 0.1.0
# The CLI that the acceptance tests drive: terraform or tofu.
CLI ?= terraform
# Extra flags for go test, such as TESTFLAGS='-run Drift -v'.
TESTFLAGS ?=

export TOOLS := $(CURDIR)/.tools
PLATFORM := $(shell go env GOOS)_$(shell go env GOARCH)
PACKAGE := terraform.local/local/helm/$(VERSION)/$(PLATFORM)
BINARY := terraform-provider-helm_v$(VERSION)
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins

# The same settings as a release, so that every target shares one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

# The property tests' seed. 0 picks one at random.
export RAPID_SEED ?= 1

# Tests spend most of their time waiting for the cluster, so many run at once.
GOTEST := TEST_CLI=$(CLI) go test -count=1 -parallel 24 -timeout 60m

.PHONY: build install test test-faults test-race demo bench cluster lint docs check-docs dist clean

build:
	rm -rf build/plugins
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o build/plugins/$(PACKAGE)/$(BINARY) .

install: build
	mkdir -p '$(PLUGIN_DIR)/$(PACKAGE)'
	install build/plugins/$(PACKAGE)/$(BINARY) '$(PLUGIN_DIR)/$(PACKAGE)/$(BINARY)'

CLUSTER_TOOLS := .tools/env/ok .tools/bin/kwok
TEST_TOOLS := $(CLUSTER_TOOLS) .tools/helm3/ok .tools/helm4/ok .tools/postgres/ok .tools/peer3/ok .tools/peer2/ok .tools/dev/ok

test: $(TEST_TOOLS) build
	$(GOTEST) $(TESTFLAGS) ./...

test-faults: $(TEST_TOOLS) build
	TEST_EVERY_FAULT=1 $(GOTEST) $(TESTFLAGS) -run '^Test(Fault|Parallel)' ./internal/provider
	$(MAKE) test-race

test-race: $(TEST_TOOLS) build
	CGO_ENABLED=1 $(GOTEST) $(TESTFLAGS) -race -run '^TestParallel' ./internal/provider

demo: $(CLUSTER_TOOLS) build
	@go run ./internal/cmd/demo -cli $(CLI)

bench: $(CLUSTER_TOOLS) .tools/peer3/ok build
	go run ./internal/cmd/bench $(BENCHFLAGS)

cluster: $(CLUSTER_TOOLS)
	go run ./internal/cmd/cluster

lint: .tools/dev/ok
	go build ./...
	go vet ./...
	.tools/dev/bin/golangci-lint run ./...

docs: .tools/env/ok .tools/bin/tfplugindocs build
	scripts/docs.sh docs

check-docs: .tools/env/ok .tools/bin/tfplugindocs build
	scripts/docs.sh build/docs
	@diff -ru docs build/docs || { echo 'docs/ is stale: run make docs'; exit 1; }
	scripts/validate-examples.sh

dist: .tools/dev/ok
	scripts/dist.sh

clean:
	rm -rf build dist .tools

include tools/programs.mk
