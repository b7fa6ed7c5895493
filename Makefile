VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GO ?= go
# Whatever runs with these settings shares its compiled packages with the release build.
STATIC := CGO_ENABLED=0 GOFLAGS='$(shell $(GO) env GOFLAGS) -trimpath'
BUILD = $(STATIC) $(GO) build -ldflags '-s -w -X flume-agent/cli.version=$(VERSION)'
# The race detector needs a C compiler, and the tests must pass without one.
RACE ?= $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

.PHONY: build run test lint interop torture bench pgo soak docs api host-jar clean help

build: ## Build bin/flume-agent
	$(BUILD) -o bin/flume-agent ./cmd/flume-agent

run: build ## Run an example, with its status page on http://127.0.0.1:41414
	bin/flume-agent agent -f conf/demo.conf -Dflume.monitoring.type=http -Dflume.monitoring.bind=127.0.0.1

# With -pgo=off, test and lint do not compile every package a second time for the one that has a profile.
test: ## Run the tests that need only Go
	$(GO) test -pgo=off $(RACE) ./...

# With -trimpath, a cache shared between checkouts would report the other one's files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/golangci-lint
lint: ## Run go vet and golangci-lint
	$(STATIC) $(GO) vet -pgo=off -tags interop,torture ./...
	$(STATIC) golangci-lint run
	cd examples/custom && $(STATIC) golangci-lint run
	cd test/interop/opentelemetry && $(STATIC) golangci-lint run

interop: ## Test against real peers
	$(STATIC) $(GO) test -tags interop -timeout 20m ./test/interop/...
	cd test/interop/opentelemetry && $(STATIC) $(GO) test -tags interop ./...

torture: ## Crash, reload and stop the agent again and again, and check that nothing is lost
	$(STATIC) $(GO) test -tags torture -count 1 -timeout 0 -v ./test/torture $(ARGS)

BENCH ?= Headline|Container|Java|OTLP|Parse|Parquet
bench: build ## Measure beside Apache Flume; BENCH=. runs every benchmark, and ARGS passes flags
	FLUME_AGENT=$(CURDIR)/bin/flume-agent $(STATIC) $(GO) test -tags interop -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 ./bench $(ARGS)

# The agent runs from a temporary folder, since a profile records its path.
pgo: build ## Profile the benchmarks into cmd/flume-agent/default.pgo, which guides the compiler
	dir=$$(mktemp -d) && trap 'rm -r "$$dir"' EXIT && cp bin/flume-agent "$$dir" && \
	FLUME_AGENT="$$dir/flume-agent" $(STATIC) $(GO) test -tags interop -run '^$$' -bench Profile -benchtime 1x ./bench -profiles "$$dir" && \
	$(GO) tool pprof -proto -output cmd/flume-agent/default.pgo "$$dir"/*.pprof

soak: build ## Run 20 minutes of rotation, reloads and restarts, and check that nothing is lost or leaks
	FLUME_AGENT=$(CURDIR)/bin/flume-agent $(STATIC) $(GO) test -tags interop -run Soak -count 1 -timeout 0 -v ./bench $(ARGS)

docs: ## Regenerate docs/reference
	$(GO) test ./cli -run TestReferenceIsCurrent -update

api: ## Accept a change to the public Go API, and bring the other modules' go.mod up to date
	UPDATE_API=1 $(GO) test -count 1 ./cli -run TestPublicSurfaceIsCurrent
	cd examples/custom && $(GO) mod tidy
	cd test/interop/opentelemetry && $(GO) mod tidy

HOST := internal/java/plugin/jvm
HOST_SOURCE := $(sort $(wildcard $(HOST)/flumeagent/*.java))
host-jar: ## Compile the JVM's side of Java plugins again; it needs JDK 17 and Maven
	rm -rf .cache/host
	javac --release 8 -proc:none -Xlint:all,-path,-options -Werror -cp "$$(test/interop/flume/flume-ng classpath)" -d .cache/host $(HOST_SOURCE)
	cat $(HOST_SOURCE) | sha256sum | cut -c -64 >.cache/host/flumeagent/source.sha256
	cd .cache/host && jar --create --no-manifest --date 2000-01-01T00:00:00Z --file $(CURDIR)/$(HOST)/host.jar $$(LC_ALL=C ls flumeagent/*)

clean: ## Remove what the other targets made
	rm -rf bin dist .cache

help: ## List the targets
	@grep -hE '^[a-z]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 12

include packaging/packaging.mk
