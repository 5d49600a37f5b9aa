/*
 * Counts that the kernel keeps of our own probes and programs, found in its memory. Before
 * Linux 6.7 it tells those of a kprobe only if that was defined in tracefs.
 */
#pragma once

#include "btf/btf.h"
#include "kernel/memory.h"

enum {
	PROBE_COUNT_OFFSETS = 18
};

/* Zeroed, it finds nothing. */
struct probe_counts {
	struct kernel_memory *memory;
	uint64_t cpu_offsets; /* the address of __per_cpu_offset, or 0 */
	bool is_known[PROBE_COUNT_OFFSETS];
	uint32_t offsets[PROBE_COUNT_OFFSETS];
};

struct kprobe_counts {
	uint64_t address;  /* of the kernel's trace_kprobe; 0 if it was not found */
	uint64_t slotless; /* the kernel keeps only the low 32 bits of this */
	bool has_doubt;    /* before Linux 5.14: some calls may be missed, and are not counted */
};

/* `btf` may be NULL. */
void probe_counts_init(struct probe_counts *counts, struct kernel_memory *memory,
		       struct btf_info *btf, uint64_t cpu_offsets);
bool probe_counts_know_kprobes(const struct probe_counts *counts);

/* `link` is what link_create_pmu() gave. It must stay open for reading. */
struct kprobe_counts kprobe_find(const struct probe_counts *counts, int link);
/* The calls that found no return slot, or found their CPU in another kprobe. */
bool kprobe_misses(const struct probe_counts *counts, struct kprobe_counts *probe,
		   uint64_t *misses);
/* The times that it fired, whether or not the kernel then ran its program. */
bool kprobe_firings(const struct probe_counts *counts, const struct kprobe_counts *probe,
		    size_t cpu_count, uint64_t *firings);

/* The per-CPU address of the count of times that a program was skipped; 0 if it cannot be found. */
uint64_t program_skips_address(const struct probe_counts *counts, int program);
