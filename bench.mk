# The measurements behind the manual's figures. Some need DIPPER_DATA. SEEDS=5 is quicker.
SEEDS = 30
BENCHMARKS := $(addprefix bench-,jamming detect paper vampires speed storm testbed trial report agent)

.PHONY: bench paper $(BENCHMARKS)
bench: $(BENCHMARKS)

# The figures of both papers, in build/paper.
paper:
	go run ./sim/bench/paper -seeds $(SEEDS) -figures build/paper
	go run ./sim/bench/vampires -seeds $(SEEDS) -only paper -figures build/paper

bench-jamming:
	go run ./sim/bench/jamming -seeds $(SEEDS) -figure docs/jamming.svg

bench-detect:
	go run ./sim/bench/detect

bench-paper:
	go run ./sim/bench/paper -seeds $(SEEDS)
	go test ./agent/policy -run '^$$' -bench .

bench-vampires:
	go run ./sim/bench/vampires -seeds $(SEEDS)

NS3 = $(DIPPER_DATA)/../bench/ns3/run.sh
bench-speed: build
	@.ci/install .ci/bench-packages
	go run ./sim/bench/speed -ns3 '$(NS3)'

bench-storm:
	go test ./sim -run Storm -storm 1000 -timeout 1h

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

bench-trial:
	go test ./trial/store ./trial -p 1 -run '^$$' -bench 'Add|Recorder' -benchtime 50000x
	go test ./trial/store ./trial/locate ./trial/dashboard -p 1 -run '^$$' -bench 'ReadMillion|Holes|Jammers|Panning' -benchtime 1x

bench-report:
	go test ./trial/report -run '^$$' -bench . -benchtime 3x -timeout 20m
	go test ./trial/pathloss -count 1 -v -run RealSites | grep exponent
	go test ./trial/report -count 1 -v -run ReplaysASite -sites 10 | grep -e ' seed ' -e FAIL

bench-agent: build
	go test ./cmd/dipper -run '^$$' -bench Footprint -timeout 20m
