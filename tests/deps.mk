# `make deps` installs, on Debian 12 and as root, all that the other targets need.

BUILD_PACKAGES := gcc make clang bpftool libc6-dev libbpf-dev libdw-dev libelf-dev libcapstone-dev \
	libjansson-dev libiberty-dev liblz4-dev liblzma-dev libzstd-dev zlib1g-dev libbz2-dev pkg-config \
	scdoc
CROSS_PACKAGES := gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross
GUEST_PACKAGES := qemu-system-x86 qemu-system-arm qemu-system-common busybox-static cpio kmod xz-utils
TEST_PACKAGES := python3 libcmocka-dev libclang-rt-14-dev binutils g++ lld llvm dwarves dwz \
	elfutils debuginfod libc6-dbg strace iproute2 procps util-linux git zstd file jq bsdutils \
	openssl
LINT_PACKAGES := clang-format clang-tidy shellcheck flake8 mypy
BENCH_PACKAGES := linux-perf time
PACKAGES += $(BUILD_PACKAGES) $(CROSS_PACKAGES) $(GUEST_PACKAGES) $(TEST_PACKAGES) \
	$(LINT_PACKAGES) $(BENCH_PACKAGES)

.PHONY: deps
deps:
	apt-get update -qq || echo "Some package lists are stale; going on with those at hand."
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $(PACKAGES)
