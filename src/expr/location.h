/* Where a C object is at one instruction. */
#pragma once

#include "base/vector.h"
#include "expr/expr.h"

/*
 * In a location from DWARF, the leaf for the task stands for the byte at its `number` in the
 * file's thread-local storage in that task. The resolver works that address out.
 */
#define EXPR_THREAD_LOCAL EXPR_CURRENT

enum location_kind {
	LOCATION_NONE,
	LOCATION_VALUE,  /* the object is the low bits of `expr`; the bits above it are arbitrary */
	LOCATION_MEMORY, /* `expr` is its address */
	LOCATION_PIECES,
	/* A pointer with no value of its own, to `offset` bytes into `target`. */
	LOCATION_POINTS_TO,
};

struct location {
	enum location_kind kind;
	const struct expr *expr;
	VECTOR(struct piece) pieces; /* in order; bits that no piece holds have no location */
	const struct location *target;
	uint64_t offset;
	/* The memory is where the compiler finds the value at this statement, and not its home. */
	bool is_tracked;
	bool may_be_flag; /* which LLVM keeps in place of a number that has only two values */
};

struct piece {
	uint64_t first_bit, bits;
	struct location location; /* LOCATION_VALUE, LOCATION_MEMORY or LOCATION_POINTS_TO */
};

static inline bool location_is_thread_local(const struct location *location)
{
	return location->kind == LOCATION_MEMORY && expr_within_limits(location->expr) &&
	       expr_contains(location->expr, EXPR_THREAD_LOCAL);
}
