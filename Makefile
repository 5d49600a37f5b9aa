# `make` leaves the program at build/varsnoop. Tests, lint and benchmarks are in tests/*.mk.

VERSION := 0.1.0
BUILD ?= build
ARCH := x86_64

CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings -Wpointer-arith
PROJECT_FLAGS = -std=gnu11 -D_GNU_SOURCE -DVARSNOOP_VERSION='"$(VERSION)"' -Isrc -I. \
	-isystem $(BUILD)/skeleton $(WARNINGS)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra -Werror -D__TARGET_ARCH_x86 \
	-Ivmlinux/$(ARCH)
# Loading the shared Capstone costs 77,000 relocations, nearly all for other architectures. So it is
# linked statically, and defining those architectures' entry points keeps their code out.
CAPSTONE_UNUSED := AArch64 ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore
CAPSTONE_LIBS ?= $(foreach name,$(CAPSTONE_UNUSED:=_global_init) $(CAPSTONE_UNUSED:=_option), \
	-Wl,--defsym=$(name)=0) -l:libcapstone.a
LIBS := -lbpf -ldw -lelf $(CAPSTONE_LIBS) -ljansson -liberty -llz4 -llzma -lzstd -lz

SOURCES := $(sort $(wildcard src/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_SOURCES := $(sort $(wildcard bpf/*.bpf.c))
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/skeleton/%.skel.h)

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

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard tests/*.mk packaging/*.mk))
-include $(OBJECTS:.o=.d) $(BPF_SOURCES:%.c=$(BUILD)/%.d)
