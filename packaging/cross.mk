# `make ARCH=aarch64` on x86-64, or the other way round, builds in build/ARCH with Debian's cross
# compiler. The libraries are downloaded and unpacked there, so nothing foreign is installed.

.PHONY: always

ifdef CROSS

CROSS_CC ?= $(ARCH)-linux-gnu-gcc
STRIP ?= $(ARCH)-linux-gnu-strip
SYSROOT := $(abspath $(BUILD))/libraries/root
# -B puts the unpacked libc, which has Debian's later fixes, before the cross compiler's own.
override CC := $(CROSS_CC) --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib/$(ARCH)-linux-gnu
unexport CC BUILD

$(filter %.inc,$(SKELETONS)): $(BUILD)/libraries/fetched

$(BUILD)/libraries/fetched: packaging/fetch-libraries
	@command -v $(firstword $(CROSS_CC)) >/dev/null || { \
		echo "$(CROSS_CC) is missing; install gcc-$(subst _,-,$(ARCH))-linux-gnu, or give CROSS_CC" >&2; false; }
	$< $(@D) $(DEBIAN_ARCH_$(ARCH)) && touch $@

# The manual page takes its options from a program that can run here.
$(NATIVE_BUILD)/varsnoop: always
	$(MAKE) ARCH=$(NATIVE_ARCH) $@

endif
