# `make bench` measures varsnoop beside its peers; see docs/performance.md.
# Some of it: make bench ARGS='-k newest print'

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,load peak by_hand by_hand.bpf.o)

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
	$< $(@D)

TEST_INPUTS += $(BENCH_PROGRAMS)
TEST_PROGRAMS += tests/bench/cliffs

.PHONY: bench
bench: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) $(PARALLEL) -s $(BUILD)/varsnoop $(BENCH_PROGRAMS) $(BUILD)/bench/peer/bpftrace
	@tests/no-probes tests/bench/bench --build $(BUILD) $(ARGS)
