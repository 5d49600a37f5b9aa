# The modules of livepatch.cases and shapes.cases: build/fixtures/NAME/KERNEL/gcc/vs-NAME.ko.
# The runner asks for those that its cases load.

define small_module
$(BUILD)/fixtures/$(notdir $(1))/%/gcc/vs-$(notdir $(1)).ko: $(wildcard $(1)/*)
	tests/fixtures/module/build $(1) $$(@D)
endef

$(foreach folder,tests/fixtures/shapes $(addprefix tests/fixtures/livepatch/,target first second), \
	$(eval $(call small_module,$(folder))))
