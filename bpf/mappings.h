/*
 * Finds a task's mapping on a kernel without bpf_find_vma, where the mappings are in a red-black
 * tree. No lock can be taken, so what is read counts only if no writer was there meanwhile.
 */
#pragma once

#include "maps.h"

enum {
	MAX_TREE_DEPTH = 40, /* enough for a million mappings */
	WRITER_HOLDS_LOCK = 1,
};

INLINE __u64 current_memory(void)
{
	return kernel_word(bpf_get_current_task() + OFFSET(TASK_MEMORY));
}

/* It changes when a mapping is removed, and is 0 while any may be changing. */
INLINE __u64 mappings_stamp(__u64 memory)
{
	if (kernel_word(memory + OFFSET(MEMORY_LOCK)) & WRITER_HOLDS_LOCK)
		return 0;
	return kernel_word(memory + OFFSET(MEMORY_REMOVALS)) + 1;
}

/* The vm_area_struct that holds the address, or 0. */
SEPARATE __u64 search_mappings(__u64 memory, __u64 address)
{
	__u64 node = KNOWS(MAPPING_TREE) ? kernel_word(memory + OFFSET(MEMORY_TREE)) : 0;

#pragma nounroll
	for (int i = 0; i < MAX_TREE_DEPTH && node; i++) {
		const __u64 mapping = node - OFFSET(MAPPING_NODE);

		if (address < kernel_word(mapping + OFFSET(CACHED_START)))
			node = kernel_word(node + OFFSET(TREE_LEFT));
		else if (address >= kernel_word(mapping + OFFSET(MAPPING_END)))
			node = kernel_word(node + OFFSET(TREE_RIGHT));
		else
			return mapping;
	}
	return 0;
}
