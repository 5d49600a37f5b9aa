/* Reads the running kernel's memory, for what it keeps but does not tell. */
#pragma once

#include "base/common.h"

/* Zeroed, it is ready: it loads its BPF program when first asked. */
struct peeker {
	struct peek_bpf *skeleton;
	bool is_tried;
};

void peeker_deinit(struct peeker *peeker);
#define CLEANUP_PEEKER __attribute__((cleanup(peeker_deinit)))

/* At most ABI_PEEK_SIZE bytes, which hold until the next call; NULL if they cannot be read. */
const uint8_t *peek_bytes(struct peeker *peeker, uint64_t address, size_t size);
/* A little-endian number of at most 8 bytes. */
bool peek_number(struct peeker *peeker, uint64_t address, size_t size, uint64_t *number);
/* The address of this thread's task_struct, or 0. */
uint64_t peek_own_task(struct peeker *peeker);
