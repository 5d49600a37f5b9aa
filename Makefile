# `make` leaves the program at build/varsnoop. Tests, lint and benchmarks are in tests/*.mk.

VERSION := 0.1.0
BUILD ?= build
NATIVE_ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
ARCH := $(or $(NATIVE_ARCH),$(shell uname -m))

# What Linux and Debian call each architecture.
LINUX_ARCH_x86_64 := x86
LINUX_ARCH_aarch64 := arm64
DEBIAN_ARCH_x86_64 := amd64
DEBIAN_ARCH_aarch64 := arm64
$(if $(LINUX_ARCH_$(ARCH)),,$(error ARCH is $(ARCH); it must be x86_64 or aarch64))

# A build for another architecture than that of CC has a subfolder, and more rules in packaging/cross.mk.
CROSS := $(if $(NATIVE_ARCH),$(filter-out $(NATIVE_ARCH),$(ARCH)))
NATIVE_BUILD := $(BUILD)
override BUILD := $(BUILD)$(CROSS:%=/%)

CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings -Wpointer-arith
PROJECT_FLAGS = -std=gnu11 -D_GNU_SOURCE -DVARSNOOP_VERSION='"$(VERSION)"' -Isrc -I. \
	-isystem $(BUILD)/skeleton $(WARNINGS)
# libbpf goes through the line information at each load, and without columns there is less of it.
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -gno-column-info -Wall -Wextra -Werror \
	-D__TARGET_ARCH_$(LINUX_ARCH_$(ARCH)) -Ivmlinux/$(ARCH)
# Loading the shared Capstone costs 77,000 relocations, nearly all for other architectures. So it is
# linked statically, and defining those architectures' entry points keeps their code out.
CAPSTONE_UNUSED := AArch64 ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore
CAPSTONE_LIBS ?= $(foreach name,$(CAPSTONE_UNUSED:=_global_init) $(CAPSTONE_UNUSED:=_option), \
	-Wl,--defsym=$(name)=0) -l:libcapstone.a
LIBS := -lbpf -ldw -lelf $(CAPSTONE_LIBS) -ljansson -liberty -llz4 -llzma -lzstd -lz

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_SOURCES := $(sort $(wildcard bpf/*.bpf.c))
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/skeleton/%.skel.h) \
	$(BUILD)/skeleton/uapi_constants.inc $(BUILD)/skeleton/socket_constants.inc

# The macros of the user ABI that specs can name, and those among them that are no plain numbers.
# glibc and the kernel disagree on the first real-time signal.
CONSTANTS_uapi := (O|AT|F|PROT|MAP|MADV|CLONE|MS|SA|IPPROTO|SEEK|CAP|RLIMIT|CLOCK|ETH_P|RENAME|FALLOC_FL|PR|FUTEX|PTRACE|EPOLL_CTL|IN)_\w+|S_I[A-Z]+|(SIG|E?POLL)[A-Z0-9]+|FASYNC|CSIGNAL
CONSTANTS_socket := (AF|SOCK|MSG|SO|SOL|SHUT)_\w+
NO_CONSTANTS := SIGRTM..|SIGSTKSZ

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/varsnoop

$(BUILD)/varsnoop: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

$(BUILD)/src/%.o: src/%.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

# Linking drops the object's DWARF, which would otherwise be embedded in the program.
$(BUILD)/skeleton/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(<:.bpf.o=.linked.o) $<
	$(BPFTOOL) gen skeleton $(<:.bpf.o=.linked.o) name $*_bpf > $@

$(BUILD)/skeleton/%_constants.inc: src/kernel/%_headers.h Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(CPPFLAGS) -E -dD -w -o $(@:.inc=.i) $<
	sed -nE '/^#define ($(NO_CONSTANTS)) /d; s/^#define ($(CONSTANTS_$*)) .+/CONSTANT(\1)/p' $(@:.inc=.i) > $@

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard tests/*.mk packaging/*.mk))
-include $(OBJECTS:.o=.d) $(BPF_SOURCES:%.c=$(BUILD)/%.d)
