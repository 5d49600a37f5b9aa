# `make compare` checks varsnoop against perf probe on a real vmlinux. It takes some minutes.

PACKAGES += linux-perf llvm
COMPARE_KERNEL ?= $(firstword $(call full_kernels,dwarf))

.PHONY: compare
compare: $(BUILD)/varsnoop
	tests/compare/compare $< "$$(tests/guest/fetch $(COMPARE_KERNEL) vmlinux)" $(BUILD)/compare $(ARGS)
