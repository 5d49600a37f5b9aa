# The kernel module of known values, built three ways for each kernel.

MODULE_FIXTURES := $(foreach kernel,$(KERNELS),$(foreach variant,gcc split clang, \
	$(BUILD)/fixtures/module/$(kernel)/$(variant)/vs-fixture.ko))
TEST_INPUTS += $(MODULE_FIXTURES)

$(MODULE_FIXTURES): $(wildcard tests/fixtures/module/*)
	tests/fixtures/module/build $(@D)
