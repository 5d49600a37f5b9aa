/* The kprobes of all tracers, and the bytes of code that each has replaced. */
#pragma once

#include "base/vector.h"
#include "kernel/addresses.h"

enum {
	KPROBE_JUMP_SIZE = 5 /* of the jump that stands in for an optimized kprobe's breakpoint */
};

struct planted_kprobe {
	uint64_t address;
	uint8_t original[KPROBE_JUMP_SIZE];
	uint8_t size; /* of `original` */
};

typedef VECTOR(struct planted_kprobe) planted_kprobe_vector;

/* False if the kernel's table cannot be read, unless the code itself shows where they are. */
bool kprobes_list(struct kernel_addresses *addresses, struct arena *arena,
		  planted_kprobe_vector *kprobes);
/* Puts the original bytes back into a copy of the code at `address`. */
void kprobes_undo(const planted_kprobe_vector *kprobes, uint8_t *code, uint64_t address,
		  size_t size);
/* The code at `address` as it is without them, lasting as `arena` does; NULL if that cannot be
 * known. */
const uint8_t *kprobes_read_code(struct kernel_addresses *addresses,
				 const planted_kprobe_vector *kprobes, struct arena *arena,
				 uint64_t address, size_t size);
