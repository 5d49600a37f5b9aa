/* Reads the running kernel's memory, for what it keeps but does not tell. */
#pragma once

#include "base/common.h"

/* Zeroed, it is ready: it loads its BPF program when first asked. */
struct kernel_memory {
	struct memory_bpf *skeleton;
	bool is_tried;
};

void kernel_memory_deinit(struct kernel_memory *memory);
#define CLEANUP_KERNEL_MEMORY __attribute__((cleanup(kernel_memory_deinit)))

/* At most ABI_READ_SIZE bytes, which hold until the next call; NULL if they cannot be read. */
const uint8_t *kernel_read(struct kernel_memory *memory, uint64_t address, size_t size);
/* A little-endian number of at most 8 bytes. */
bool kernel_read_number(struct kernel_memory *memory, uint64_t address, size_t size,
			uint64_t *number);
/* The address of this thread's task_struct, or 0. */
uint64_t kernel_own_task(struct kernel_memory *memory);
