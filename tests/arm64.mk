# The programs for an arm64 guest, in build/aarch64. The runner asks for arm64/START for each
# $BUILD/START that a case names, and gets the test inputs whose paths start so.

# These hold x86-64 code, or need a library or a tool that is not at hand for arm64.
X86_64_ONLY := user/calls_ia32 user/calls_x32 user/vector user/awkward/handwritten \
	user/awkward/gcc_Os_guarded/% user/awkward/clang_O2_sections/% \
	%.gdb cloned/% newer/% fuzz/%

ifdef CROSS

$(BUILD)/user/% $(BUILD)/calls/% $(BUILD)/stacks/% $(BUILD)/particular/signed $(BUILD)/e2e/against_gcc_%: export PATH := $(abspath tests/arm64):$(PATH)
$(BUILD)/e2e/workload $(BUILD)/bench/load $(BUILD)/bench/peak: | $(BUILD)/libraries/fetched

TEST_INPUTS += $(addprefix $(BUILD)/stacks/,gcc_O2 go) $(BUILD)/particular/signed $(BUILD)/particular/aarch32

$(BUILD)/particular/signed: tests/fixtures/arm64/particular.c
	@mkdir -p $(@D)
	gcc -O2 -g -mbranch-protection=standard -o $@ $<

$(BUILD)/particular/aarch32: tests/fixtures/arm64/aarch32.s
	@mkdir -p $(@D)
	$(CLANG) --target=armv7-linux-gnueabi -fuse-ld=lld -nostdlib -static -o $@ $<

.PHONY: guest-inputs
.SECONDEXPANSION:
guest-inputs: $(BUILD)/varsnoop $$(filter-out $$(addprefix $(BUILD)/,$(X86_64_ONLY)), \
	$$(filter $$(addprefix $(BUILD)/,$(addsuffix %,$(STARTS))),$$(TEST_INPUTS)))

else

# One make builds them all, after the others that would write the same objects.
.PHONY: arm64-inputs
arm64-inputs: | $(BUILD)/varsnoop $(OTHER_STATIC)
	@$(MAKE) ARCH=aarch64 guest-inputs STARTS='$(patsubst arm64/%,%,$(filter arm64/%,$(MAKECMDGOALS)))'

arm64/%: arm64-inputs ;

endif
