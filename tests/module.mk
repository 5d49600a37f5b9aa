# The kernel module of known values, which can be built three ways for each kernel. The runner
# asks for the builds that its cases load.

MODULE_FIXTURES := $(foreach kernel,$(KERNELS),$(foreach variant,gcc split clang, \
	$(BUILD)/fixtures/module/$(kernel)/$(variant)/vs-fixture.ko))

$(MODULE_FIXTURES): $(wildcard tests/fixtures/module/*)
	tests/fixtures/module/build tests/fixtures/module $(@D)
