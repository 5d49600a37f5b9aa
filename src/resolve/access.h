/* From one object to another: members, elements, addresses, casts and per-CPU copies. */
#pragma once

#include "resolve/scope.h"

/* `operand` is that of the fetch. `index` is the number in its brackets, if it has those. */
struct error *scope_access(struct scope *scope, const struct fetch *fetch,
			   const struct object *operand, const struct expr *index,
			   struct object *out) MUST_CHECK;
struct error *scope_member(struct scope *scope, const struct object *whole, const char *name,
			   struct object *out) MUST_CHECK;
/* The size of what a pointer points to, as C's arithmetic on it counts. */
struct error *scope_stride(struct scope *scope, const struct type *pointer, uint64_t *size)
	MUST_CHECK;
