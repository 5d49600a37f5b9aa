# `make lint` checks every C file, script and Python module. Each C file leaves a stamp, so a
# second run checks only what changed.

lint_find = $(sort $(shell find $(wildcard .ci bpf packaging src tests vmlinux) -type f $(1)))
scripts_of = $(shell grep -lE '^\#!.*$(1)' $(call lint_find,-perm -u+x))

LINT_C := $(call lint_find,-name '*.c')
LINT_BPF := $(filter %.bpf.c,$(LINT_C))
# The fixture modules need a kernel's flags; their own builds treat warnings as errors.
LINT_MODULES := $(addprefix tests/fixtures/,module/% livepatch/% shapes/%)
LINT_HOST := $(filter-out $(LINT_BPF) $(LINT_MODULES),$(LINT_C))
LINT_PYTHON = $(sort $(call scripts_of,python3) $(call lint_find,-name '*.py'))
LINT_FLAGS = $(PROJECT_FLAGS) -DBUILD_DIR='"$(BUILD)"' -Werror
LINT_STAMPS := $(patsubst %,$(BUILD)/lint/%.ok,$(LINT_HOST) $(LINT_BPF))

TEST_PROGRAMS += tests/check-folders-test

.PHONY: lint lint-folders lint-format lint-shell lint-python

lint: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) $(PARALLEL) -s -k -Otarget lint-folders lint-format lint-shell lint-python \
		$(LINT_STAMPS)

lint-folders:
	tests/check-folders

lint-format:
	clang-format --dry-run -Werror $(call lint_find,-name '*.[ch]')

lint-shell:
	shellcheck -x $(sort $(call scripts_of,sh$$) $(call lint_find,-name '*.sh' -o -name '*.bash'))

lint-python:
	flake8 $(LINT_PYTHON)
	mypy --strict --scripts-are-modules --no-error-summary --cache-dir $(BUILD)/lint/mypy \
		$(LINT_PYTHON)

# Some of gcc's warnings come from its optimiser; clang-tidy only counts those it hides.
$(BUILD)/lint/%.c.ok: %.c .clang-tidy | $(SKELETONS)
	@mkdir -p $(@D)
	gcc $(LINT_FLAGS) -O2 -MD -MP -MT $@ -MF $(@:.ok=.d) -S -o /dev/null $<
	$(CLANG) $(LINT_FLAGS) -fsyntax-only $<
	clang-tidy --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics
	@touch $@

$(BUILD)/lint/%.bpf.c.ok: %.bpf.c .clang-tidy
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MD -MP -MT $@ -MF $(@:.ok=.d) -fsyntax-only $<
	clang-tidy --quiet $< -- $(BPF_FLAGS) -fno-caret-diagnostics
	@touch $@

-include $(LINT_STAMPS:.ok=.d)
