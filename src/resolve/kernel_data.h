/* The kernel's own tables: from a vmlinux that has its data, or from the running kernel. */
#pragma once

#include "resolve/image.h"

struct kernel_data {
	struct binary *file; /* or NULL, for `memory` */
	struct kernel_memory *memory;
};

/* Where a symbol of vmlinux is in the running kernel. */
struct error *kernel_data_running(struct resolver *resolver, const char *symbol,
				  struct kernel_data *data, uint64_t *address) MUST_CHECK;
/* A little-endian number of at most 8 bytes; 0 if it cannot be read, and then false. */
bool kernel_data_number(const struct kernel_data *data, uint64_t address, size_t size,
			uint64_t *number);
/* 0 if it cannot be read. */
uint64_t kernel_data_pointer(const struct kernel_data *data, uint64_t address);
/* The text that the pointer at `address` points to; NULL if there is none, or it is no name. */
const char *kernel_data_name(const struct kernel_data *data, struct arena *arena, uint64_t address);
