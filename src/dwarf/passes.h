/* The passes of a loop that the compiler has unrolled or vectorized, which DWARF does not record.
 */
#pragma once

#include "dwarf/body.h"

/*
 * Whether the code of a line or of a copy seems to do its work more often than it has sites. It
 * `repeats_itself` if it holds all of a loop that was unrolled.
 */
bool has_passes_without_site(struct body *body, const range_vector *code, const u64_vector *sites,
			     bool repeats_itself);
