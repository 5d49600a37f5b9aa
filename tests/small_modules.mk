# The modules of livepatch.cases and shapes.cases: build/fixtures/NAME/KERNEL/gcc/vs-NAME.ko.

define small_module
$(BUILD)/fixtures/$(notdir $(1))/%/gcc/vs-$(notdir $(1)).ko: $(wildcard $(1)/*)
	tests/fixtures/module/build $(1) $$(@D)

TEST_INPUTS += $(foreach kernel,$(call full_kernels,fixture), \
	$(BUILD)/fixtures/$(notdir $(1))/$(kernel)/gcc/vs-$(notdir $(1)).ko)
endef

$(foreach folder,tests/fixtures/shapes $(addprefix tests/fixtures/livepatch/,target first second), \
	$(eval $(call small_module,$(folder))))
