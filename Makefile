GOLANGCI_VERSION := v2.12.2
GOLANGCI := $(or $(shell command -v golangci-lint),build/tools/golangci-lint)
# The nRF5 board model needs the Unicorn emulator. The shell asks, so that a fresh install counts.
TAGS = "$$(test -e /usr/include/unicorn/unicorn.h && echo unicorn)"

.PHONY: build firmware demo test lint bench clean

build:
	CGO_ENABLED=0 go build -o build/dipper ./cmd/dipper

firmware:
	$(MAKE) -C firmware-bridge

demo: build
	build/dipper testbed

test:
	@.ci/install .ci/packages
	go test -tags $(TAGS) ./...

lint: $(GOLANGCI) lint-dashboard
	@.ci/install .ci/lint-packages
	go vet -tags $(TAGS) ./...
	$(GOLANGCI) run --build-tags $(TAGS)
	$(MAKE) -C firmware-bridge lint
	shellcheck .ci/run .ci/install

ESLINT := build/tools/node_modules/.bin/eslint
.PHONY: lint-dashboard
lint-dashboard: $(ESLINT)
	NODE_PATH=build/tools/node_modules $(ESLINT) -c trial/dashboard/eslint.config.cjs trial/dashboard/web

$(ESLINT):
	@.ci/install .ci/lint-packages
	npm install --silent --ignore-scripts --prefix build/tools eslint@9.39.5 @eslint/js@9.39.5 globals@16.0.0

build/tools/golangci-lint:
	GOBIN=$(CURDIR)/build/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

bench: bench-trial
.PHONY: bench-trial
bench-trial:
	go test ./trial/store ./trial -p 1 -run '^$$' -bench 'Add|Recorder' -benchtime 50000x
	go test ./trial/store ./trial/locate ./trial/dashboard -p 1 -run '^$$' -bench 'ReadMillion|Holes|Jammers|Panning' -benchtime 1x

bench: bench-detect
.PHONY: bench-detect
bench-detect:
	go run ./sim/bench/detect

bench: bench-agent
.PHONY: bench-agent
bench-agent: build
	go test ./cmd/dipper -run '^$$' -bench Footprint -timeout 20m

clean:
	rm -rf build
