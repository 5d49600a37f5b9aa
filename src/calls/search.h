/* Finds the functions that a root may call, the likeliest first. */
#pragma once

#include "calls/code.h"

struct callee_search {
	struct call_code *code;
	u64_vector roots; /* their addresses */
	const string_vector *excluded;
	size_t budget;
	uint32_t depth;    /* 0 for any */
	bool wants_errors; /* only calls whose errors can reach the root count */
	bool may_take_all; /* of the kernel: stop at the first pointer, which can lead anywhere */

	symbol_vector found; /* in the code's memory */
	bool has_pointers;   /* some call goes through one */
	bool is_cut;         /* by the budget */
};

void search_callees(struct callee_search *search);
