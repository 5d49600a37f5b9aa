/* The passes of a loop that the compiler has unrolled or vectorized, which DWARF does not record.
 */
#pragma once

#include "dwarf/body.h"

/* Appends where the first work of an inlined copy is done again, as each call of it would. */
void find_repeated_entries(const struct copy *copy, struct arena *arena, u64_vector *entries);
bool copy_has_unrolled_loop(const struct copy *copy);
/*
 * Whether the code of a line or of a copy seems to do its work more often than it has sites. It
 * `repeats_itself` if it holds all of a loop that was unrolled.
 */
bool has_passes_without_site(struct body *body, const range_vector *code, const u64_vector *sites,
			     bool repeats_itself);
