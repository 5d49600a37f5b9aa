/* The passes of a loop that the compiler has unrolled or vectorized, which DWARF does not record.
 */
#pragma once

#include "dwarf/body.h"

/*
 * Whether the code of a line or of a copy seems to do its work more often than it has sites. If it
 * `may_repeat_itself`, like work in one block is no sign of that.
 */
bool has_passes_without_site(struct body *body, const range_vector *code, const u64_vector *sites,
			     bool may_repeat_itself);
