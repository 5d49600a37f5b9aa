/* Where an arm64 kernel has all of memory, and the array of struct page that describes it. */
#pragma once

#include "kernel/addresses.h"

struct linear_map {
	uint64_t first_page, start; /* that struct page is the one of the memory at `start` */
	uint64_t physical_zero;     /* the address of physical address 0; 0 if it is not known */
	uint32_t top_shift;         /* the bits that an entry of the first page table covers */
};

struct error *linear_map_find(struct kernel_addresses *addresses, struct linear_map *map)
	MUST_CHECK;
