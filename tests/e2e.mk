# `make test` runs the unit tests, the end-to-end cases and any other test programs.
#
# Another makefile can add to:
#   TEST_INPUTS    files that the cases or the test programs need
#   TEST_PROGRAMS  programs or scripts, run from the top folder; each passes by exiting with 0

KERNELS := 6.1 6.12
JOBS ?= $(shell nproc)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) --no-print-directory
E2E = tests/e2e/run --build $(BUILD)

WORKLOAD_SOURCES := $(sort $(wildcard tests/e2e/workloads/*.c))
TEST_INPUTS += $(BUILD)/varsnoop $(BUILD)/e2e/workload
TEST_PROGRAMS += $(UNIT_PROGRAMS)

$(BUILD)/e2e/workload: $(WORKLOAD_SOURCES) tests/e2e/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) -O2 -g -static -pthread -o $@ $(WORKLOAD_SOURCES)

.PHONY: test e2e demo $(KERNELS:%=fetch-%)

$(KERNELS:%=fetch-%): fetch-%:
	@tests/guest/fetch $* >/dev/null

# Each builds through a second make, which uses every core and sees what `make deps` installed.
test: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) $(PARALLEL) -s $(KERNELS:%=fetch-%) $(TEST_INPUTS) $(TEST_PROGRAMS)
	@$(E2E) --programs $(TEST_PROGRAMS)

# Only the cases, or some of them: make e2e ARGS='-k 6.1 strings'
e2e: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) $(PARALLEL) -s $(TEST_INPUTS)
	@$(E2E) $(ARGS)

demo: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) $(PARALLEL) -s all
	@tests/demo $(BUILD)/varsnoop
