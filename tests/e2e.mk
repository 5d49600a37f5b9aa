# `make test` runs the unit tests, the end-to-end cases and any other test programs.
#
# Another makefile can add to:
#   TEST_INPUTS    files that the cases or the test programs need
#   TEST_PROGRAMS  programs or scripts, run from the top folder; each passes by exiting with 0

KERNELS := $(shell tests/guest/kernels)
# $(call full_kernels,FEATURE...): the kernels that have them and get every case in this run.
full_kernels = $(shell TEST_ALL=$(TEST_ALL) tests/guest/kernels --full $(1) $(LINUX_ARCH_$(CROSS)))
FETCHES := $(foreach kernel,$(KERNELS),$(addprefix fetch-$(kernel)-,image debug compiler userland))

JOBS ?= $(shell nproc)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) --no-print-directory
E2E = tests/e2e/run --build $(BUILD)
EVERYWHERE = $(if $(filter 1,$(TEST_ALL)),--all)

WORKLOAD_SOURCES := $(sort $(wildcard tests/e2e/workloads/*.c))
TEST_INPUTS += $(BUILD)/varsnoop $(BUILD)/e2e/workload
TEST_PROGRAMS += $(UNIT_PROGRAMS)

$(BUILD)/e2e/workload: $(WORKLOAD_SOURCES) tests/e2e/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) -O2 -g -static -pthread -o $@ $(WORKLOAD_SOURCES) \
		-Wl,--defsym=_dl_get_origin=own_folder

.PHONY: test test-all fetch e2e demo $(FETCHES)

$(FETCHES): fetch-%:
	@tests/guest/fetch $(subst -, ,$*) >/dev/null

# Each builds through a second make, which uses every core and sees what `make deps` installed.
# The runner knows which files of which kernels its cases need.
test: | $(filter deps,$(MAKECMDGOALS))
	@goals=$$($(E2E) --inputs $(EVERYWHERE)) && \
		$(MAKE) $(PARALLEL) -s $(TEST_INPUTS) $(TEST_PROGRAMS) $$goals
	@$(E2E) $(EVERYWHERE) --programs $(TEST_PROGRAMS)

test-all: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory test TEST_ALL=1

# Just the downloads of `make test`.
fetch:
	@$(MAKE) -s $(filter fetch-%,$(shell $(E2E) --inputs $(EVERYWHERE)))

# Only the cases, or some of them: make e2e ARGS='-k newest strings'
e2e: | $(filter deps,$(MAKECMDGOALS))
	@goals=$$($(E2E) --inputs $(ARGS)) && $(MAKE) $(PARALLEL) -s $$goals $(TEST_INPUTS)
	@$(E2E) $(ARGS)

# On another kernel than the first: make demo KERNEL=newest
demo: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) $(PARALLEL) -s all
	@tests/demo $(BUILD)/varsnoop $(KERNEL)
