# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, built with ASan and UBSan.
#
#   make fuzz [FUZZ_SECONDS=600] [FUZZ_TARGETS='spec plan']
#
# `make test` gives each a short run from a fixed seed.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(sort $(wildcard tests/fuzz/*_fuzz.c)))
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(BUILD)/fuzz/%)
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

# Only what the targets fuzz, which saves compiling the whole program once more. The tables of the
# architectures, and what those refer to, are linked as the program has them.
FUZZ_SOURCES := $(wildcard src/base/*.c src/spec/*.c src/expr/*.c src/plan/*.c) \
	$(patsubst %,src/output/%.c,address definition digits escape expr_text kernel_fetch) \
	src/output/notation.c src/output/remarks.c src/output/value.c src/output/leaf.c src/output/compound.c \
	src/arch/registers.c src/dwarf/format.c src/dwarf/scan.c src/collect/record.c \
	tests/unit/plan_checksum.c tests/unit/spec_print.c tests/unit/spec_tree.c
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(BUILD)/fuzz/%.o)

TEST_INPUTS += $(FUZZ_PROGRAMS)
TEST_PROGRAMS += tests/fuzz/run

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(PROJECT_FLAGS) $(FUZZ_FLAGS) -MD -MP -c -o $@ $<

$(BUILD)/fuzz/modules.a: $(FUZZ_OBJECTS) $(filter-out $(FUZZ_SOURCES:%.c=$(BUILD)/%.o) %/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) qcsT $@ $^

$(FUZZ_PROGRAMS): $(BUILD)/fuzz/%: $(BUILD)/fuzz/tests/fuzz/%_fuzz.o $(BUILD)/fuzz/modules.a
	$(CLANG) $(FUZZ_FLAGS) -o $@ $^ $(LIBS)

.PHONY: fuzz
fuzz: $(FUZZ_PROGRAMS)
	BUILD=$(BUILD) tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ_TARGETS)

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_TARGETS:%=$(BUILD)/fuzz/tests/fuzz/%_fuzz.d)
