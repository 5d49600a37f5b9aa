/* Instruction boundaries. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum boundary_verdict {
	BOUNDARY_YES,
	BOUNDARY_NO,      /* inside the instruction from `before` to `after` */
	BOUNDARY_UNKNOWN, /* the instruction at `before` cannot be decoded */
};

struct boundary {
	enum boundary_verdict verdict;
	size_t before, after;
};

/* Whether an instruction starts `offset` bytes into `code`, which starts with one. */
struct boundary instruction_boundary(const uint8_t *code, size_t size, size_t offset);
/* The size of the branch-target mark (endbr64) that `code` starts with, or 0. */
size_t instruction_landing_pad(const uint8_t *code, size_t size);
/* Whether a kprobe may replace the instruction that `code` starts with; true when in doubt. */
bool instruction_takes_kprobe(const uint8_t *code, size_t size);

enum uprobe_fit {
	UPROBE_FITS,
	UPROBE_IGNORED, /* refused, and silently if no process maps the file yet */
	UPROBE_MISRUN,  /* accepted, and then run as some other instruction */
};

/* What the kernel makes of a uprobe on the instruction that `code` starts with. */
enum uprobe_fit instruction_uprobe_fit(const uint8_t *code, size_t size);

enum {
	LONG_NOP_SIZE = 5
};

/*
 * Whether `code` starts with the no-op that Linux 6.18 and later may turn into a call to serve a
 * uprobe. The call overwrites what a function keeps below its stack pointer.
 */
bool instruction_is_long_nop(const uint8_t *code, size_t size);
/* Whether `code` starts with the trap that BUG() and WARN() compile to. */
bool instruction_is_bug(const uint8_t *code, size_t size);

/* A function that only kernels built with landing pads have. */
#define LANDING_PAD_WITNESS "ibt_save"
/* Whether `offset` is surely inside the first instruction of a function that ftrace can trace. */
bool instruction_is_inside_ftrace_call(uint64_t offset, bool has_landing_pads);

/*
 * Appends what may be the addresses that the code at `address` puts in registers. It goes by byte
 * patterns, so the caller must weed out those that point at nothing.
 */
void instruction_loaded_addresses(const uint8_t *code, size_t size, uint64_t address,
				  struct arena *arena, u64_vector *found);
