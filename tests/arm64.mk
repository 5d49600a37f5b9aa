# The programs for an arm64 guest, in build/aarch64. The runner asks for arm64/START for each
# $BUILD/START that a case names, and gets the test inputs whose paths start so.

# These hold x86-64 code, or need a library or a tool that is not at hand for arm64.
X86_64_ONLY := user/calls_ia32 user/calls_x32 user/vector user/awkward/handwritten \
	user/awkward/gcc_Os_guarded/% user/awkward/clang_O2_sections/% \
	%.gdb cloned/% newer/% fuzz/%

ifdef CROSS

$(BUILD)/user/% $(BUILD)/calls/% $(BUILD)/stacks/% $(BUILD)/particular/signed $(BUILD)/particular/edges_% $(BUILD)/e2e/against_gcc_%: export PATH := $(abspath tests/arm64):$(PATH)
$(BUILD)/e2e/workload $(BUILD)/bench/load $(BUILD)/bench/peak: | $(BUILD)/libraries/fetched

TEST_INPUTS += $(addprefix $(BUILD)/stacks/,gcc_O2 go) $(addprefix $(BUILD)/particular/,signed aarch32 edges_omit edges_no-omit \
	edges_outlined_body edges_outlined_frame)

$(BUILD)/particular/signed: tests/fixtures/arm64/particular.c
	@mkdir -p $(@D)
	gcc -O2 -g -mbranch-protection=standard -o $@ $<

# Beside each program is a spec for every instruction of its edge_ functions.
$(BUILD)/particular/edges_%: tests/fixtures/arm64/edges.c
	@mkdir -p $(@D)
	clang -O2 -g -f$*-frame-pointer -o $@ $<
	nm -S -t d $@ | awk '$$4 ~ /^edge_/ { for (at = 0; at < $$2; at += 4) print $$4 "+" at }' > $@.specs

$(BUILD)/particular/edges_outlined_%: tests/fixtures/arm64/outlined.c
	@mkdir -p $(@D)
	clang -Oz -g $(if $(filter body,$*),-fomit-frame-pointer,-mllvm -homogeneous-prolog-epilog -fno-unwind-tables \
		-fno-asynchronous-unwind-tables) -o $@ $<
	nm -S -t d $@ | awk '$$4 ~ /^(link_|twin_|OUTLINED_)/ { for (at = 0; at < $$2; at += 4) print $$4 "+" at }' > $@.specs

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
