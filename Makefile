GOLANGCI_VERSION := v2.16.0
NFPM_VERSION := v2.49.1
ESLINT_PACKAGES := eslint@10.18.0 @eslint/js@10.0.1 globals@17.16.0

GOLANGCI := build/tools/golangci-lint
ESLINT := build/tools/node_modules/.bin/eslint
NFPM := build/tools/nfpm
# The nRF5 board model needs the Unicorn emulator. The shell asks, so that a fresh install counts.
TAGS = "$$(test -e /usr/include/unicorn/unicorn.h && echo unicorn)"

.PHONY: build demo firmware policy dist check-dist test fuzz lint clean

build:
	CGO_ENABLED=0 go build -o build/dipper ./cmd/dipper

demo: build
	build/dipper testbed

firmware:
	$(MAKE) -C firmware-bridge

policy: build
	rm -f build/policy.table
	build/dipper train paper --seeds 101-110 --set node.methods.q-learning.jamming=false --out build/policy.table
	mv build/policy.table configs/policy.table

dist: firmware $(NFPM)
	configs/package/build

# Slow, and as root. CHECKS names some of them.
check-dist: dist
	@.ci/install .ci/dist-packages
	configs/package/check $(CHECKS)

test:
	@.ci/install .ci/packages
	go test -tags $(TAGS) ./...
	cd docs/examples/router && go test ./...

# Every Fuzz function in the tree, one after another. FUZZ is a pattern that picks some by package or name.
FUZZTIME = 10m
fuzz:
	@.ci/install .ci/packages
	@grep -rHo --include='*_test.go' '^func Fuzz[[:alnum:]_]*' . | sed 's,/[^/]*:func,,' | grep -e '$(FUZZ)' | sort | { \
		while read -r package target; do \
			echo "$$package $$target"; \
			go test -tags $(TAGS) "$$package" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x $(FUZZFLAGS) </dev/null || \
				failed="$$failed $$package:$$target"; \
		done; \
		test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }; }

lint: $(GOLANGCI) $(ESLINT)
	@.ci/install .ci/lint-packages
	go vet -tags $(TAGS) ./...
	$(GOLANGCI) run --build-tags $(TAGS)
	cd docs/examples/router && go vet ./... && $(CURDIR)/$(GOLANGCI) run
	$(MAKE) -C firmware-bridge lint
	NODE_PATH=build/tools/node_modules $(ESLINT) -c trial/dashboard/eslint.config.cjs trial/dashboard/web
	luacheck --quiet agent/capture
	shellcheck .ci/run .ci/install $(addprefix configs/package/,build check check-service postinst prerm postrm)
	ansible-lint --offline configs/ansible/playbook.yaml </dev/null 2>&1

clean:
	rm -rf build

$(GOLANGCI):
	GOBIN=$(CURDIR)/build/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(NFPM):
	GOBIN=$(CURDIR)/build/tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

# The dashboard's linter needs Node.js 26. Nothing else does.
$(ESLINT):
	npm install --silent --ignore-scripts --prefix build/tools $(ESLINT_PACKAGES)

include bench.mk
