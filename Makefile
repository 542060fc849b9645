GOLANGCI_VERSION := v2.12.2
GOLANGCI := $(or $(shell command -v golangci-lint),build/tools/golangci-lint)

.PHONY: build demo test lint bench clean

build:
	CGO_ENABLED=0 go build -o build/dipper ./cmd/dipper

demo: build
	build/dipper testbed

test:
	@.ci/install .ci/packages
	go test ./...

lint: $(GOLANGCI)
	@.ci/install .ci/lint-packages
	go vet ./...
	$(GOLANGCI) run
	shellcheck .ci/run .ci/install

build/tools/golangci-lint:
	GOBIN=$(CURDIR)/build/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

clean:
	rm -rf build
