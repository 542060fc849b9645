GOLANGCI_VERSION := v2.12.2
NFPM_VERSION := v2.45.2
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
	luacheck --quiet agent/capture
	shellcheck .ci/run .ci/install

# Every Fuzz function in the tree, one after another. FUZZ is a pattern that picks some by package or name.
FUZZTIME = 10m
.PHONY: fuzz
fuzz:
	@.ci/install .ci/packages
	@grep -rHo --include='*_test.go' '^func Fuzz[[:alnum:]_]*' . | sed 's,/[^/]*:func,,' | grep -e '$(FUZZ)' | sort | { \
		while read -r package target; do \
			echo "$$package $$target"; \
			go test -tags $(TAGS) "$$package" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x $(FUZZFLAGS) </dev/null || \
				failed="$$failed $$package:$$target"; \
		done; \
		test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }; }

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

bench: bench-testbed
.PHONY: bench-testbed
ALIKE := demo --set duration=2m --set deadline=5s
bench-testbed: build
	@echo 'One scenario: simulated, emulated, mixed'
	@build/dipper sim $(ALIKE) | grep -e ' all$$' -e ^delivery
	@build/dipper testbed $(ALIKE) --out "$$(mktemp -d build/run.XXXX)" 2>/dev/null | grep -e ^delivery -e ' late'
	@go test ./trial/rehearsal -count 1 -v -for 2m | grep -e mixed: -e ' late'
	@echo 'Teed nodes with 20 ms of delay each way, in virtual time'
	@go test ./sim/testbed -count 1 -v -run 'Mixed|FiveSeconds' -seeds 10 -parallel 1 | grep -e mixed_test -e CONT -e FAIL
	@echo '500 simulated nodes'
	@bash -c 'time build/dipper testbed speed --set nodes.count=500 --set nodes.disk=361m --set flows.0.random=62 \
		--json --out "$$(mktemp -d build/run.XXXX)" 2>/dev/null' | grep -e frames_sent -e behind_s

.PHONY: dist check-dist lint-dist
dist: firmware build/tools/nfpm
	configs/package/build

# Slow, and as root. CHECKS names some of them.
check-dist: dist
	@.ci/install .ci/dist-packages
	configs/package/check $(CHECKS)

lint: lint-dist
lint-dist:
	@.ci/install .ci/lint-packages
	shellcheck $(addprefix configs/package/,build check check-service postinst prerm postrm)
	ansible-lint --offline configs/ansible/playbook.yaml </dev/null 2>&1

build/tools/nfpm:
	GOBIN=$(CURDIR)/build/tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

# The figures of both papers, in build/paper. SEEDS=5 is quicker.
SEEDS = 30
.PHONY: paper bench-paper policy example
paper:
	go run ./sim/bench/paper -seeds $(SEEDS) -figures build/paper
	go run ./sim/bench/vampires -seeds $(SEEDS) -only paper -figures build/paper

bench: bench-vampires
.PHONY: bench-vampires
bench-vampires:
	go run ./sim/bench/vampires -seeds $(SEEDS)

bench: bench-paper
bench-paper:
	go run ./sim/bench/paper -seeds $(SEEDS)
	go test ./agent/policy -run '^$$' -bench .

policy: build
	rm -f build/policy.table
	build/dipper train paper --seeds 101-110 --set node.methods.q-learning.jamming=false --out build/policy.table
	mv build/policy.table configs/policy.table

test: example
example:
	cd docs/examples/router && go vet ./... && go test ./...

clean:
	rm -rf build

bench: bench-jamming bench-storm
.PHONY: bench-jamming bench-storm
bench-jamming:
	go run ./sim/bench/jamming -figure docs/jamming.svg

bench-storm:
	go test ./sim -run Storm -storm 1000

bench: bench-report
.PHONY: bench-report
bench-report:
	go test ./trial/report -run '^$$' -bench . -benchtime 3x -timeout 20m
	go test ./trial/pathloss -count 1 -v -run RealSites | grep exponent
	go test ./trial/report -count 1 -v -run ReplaysASite -sites 10 | grep -e ' seed ' -e FAIL

NS3 = $(DIPPER_DATA)/../bench/ns3/run.sh
bench: bench-speed
.PHONY: bench-speed
bench-speed: build
	@.ci/install .ci/bench-packages
	go run ./sim/bench/speed -ns3 $(NS3)
