/* Where an arm64 kernel has all of memory, and the array of struct page that describes it. */
#pragma once

#include "btf/btf.h"
#include "kernel/memory.h"

/* The struct page at `*first_page` is that of the memory at `*start`. */
struct error *linear_map_find(struct kernel_memory *memory, struct btf_info *btf,
			      uint64_t *first_page, uint64_t *start) MUST_CHECK;
