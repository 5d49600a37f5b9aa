/*
 * The kernel counts the returns that each kretprobe misses, but before Linux 6.7 tells only those
 * defined in tracefs. This finds the counts of ours in its memory.
 */
#pragma once

#include "btf/btf.h"
#include "kernel/peeker.h"

enum {
	KRETPROBE_OFFSETS = 14
};

/* Zeroed, it finds nothing. */
struct kretprobes {
	struct peeker peeker;
	bool is_ready;
	uint32_t offsets[KRETPROBE_OFFSETS];
};

struct kretprobe {
	uint64_t address;  /* 0 if it was not found */
	uint64_t slotless; /* the kernel keeps only the low 32 bits of this */
};

/* Gives whether this kernel's can be read. `btf` may be NULL. */
bool kretprobes_init(struct kretprobes *kretprobes, struct btf_info *btf);
void kretprobes_deinit(struct kretprobes *kretprobes);

/* `link` is a descriptor of a BPF link to the probe's perf event. It must stay open for reading. */
struct kretprobe kretprobe_find(struct kretprobes *kretprobes, int link);
/* The calls that found no return slot, or found their CPU in another kprobe. */
bool kretprobe_misses(struct kretprobes *kretprobes, struct kretprobe *probe, uint64_t *misses);
