/* The calling convention: where a function's parameters and result are, given only its type. */
#pragma once

#include "expr/location.h"
#include "type/type.h"

struct call_layout {
	/*
	 * One for each parameter, at the function's entry, built on EXPR_ARGUMENT wherever that can
	 * say it. LOCATION_NONE for a vector register, and after a type that cannot be classified.
	 */
	struct location *parameters;
	struct location result; /* at the return, built on EXPR_RETURN_VALUE and EXPR_REGISTER */
	uint32_t words;         /* the EXPR_ARGUMENT words in use */
	/* The parameters fill words 0 to `words` - 1 in their own order, and are all there is. */
	bool is_sequential;
};

struct error *call_layout_init(struct arena *arena, const struct type *function,
			       struct call_layout *layout) MUST_CHECK;
