/* Turns the returns and jumps of a walk into a site's breakpoints. */
#pragma once

#include "flow/code_image.h"

/*
 * Gives a return site its breakpoints, in `arena`. The result is NULL, or why that cannot be done
 * for sure, and where; the site is then left as it was.
 */
const char *exits_find(struct arena *arena, struct code_address entry, struct plan_site *site);
/*
 * Appends a BREAK_MARK with `mark` for each jump to `target` in the function that holds it. False
 * if some may be missing.
 */
bool exits_mark_jumps(struct arena *arena, struct code_address target, enum jump_mark mark,
		      breakpoint_vector *breakpoints);
