# `make bench` measures varsnoop beside its peers; see docs/performance.md.
# Some of it: make bench ARGS='-k newest print'

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,load peak $(if $(CROSS),,by_hand by_hand.bpf.o))

$(BUILD)/bench/load: BENCH_LIBS := -static -Wl,--eh-frame-hdr
$(BUILD)/bench/by_hand: BENCH_LIBS := -lbpf
$(BUILD)/bench/by_hand $(BUILD)/bench/by_hand.bpf.o: tests/bench/programs/by_hand.h

$(BUILD)/bench/%: tests/bench/programs/%.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) -O2 -g -o $@ $< $(BENCH_LIBS)

$(BUILD)/bench/%.bpf.o: tests/bench/programs/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<

$(BUILD)/bench/peer/bpftrace: tests/bench/fetch-bpftrace
	$< $(@D) $(DEBIAN_ARCH_$(ARCH))

TEST_INPUTS += $(BENCH_PROGRAMS)
TEST_PROGRAMS += tests/bench/cliffs

.PHONY: bench bench-programs
bench-programs: $(BUILD)/varsnoop $(BENCH_PROGRAMS) $(BUILD)/bench/peer/bpftrace

bench: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) $(PARALLEL) -s bench-programs
	@$(if $(findstring arm64,$(ARGS)),$(MAKE) $(PARALLEL) -s ARCH=aarch64 bench-programs)
	@tests/no-probes tests/bench/bench --build $(BUILD) $(ARGS)
