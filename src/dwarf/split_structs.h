/* Local structs that LLVM keeps member by member, and not in one place in the frame. */
#pragma once

#include "dwarf/expression.h"

/* Sets `may_be_set_later` in those of a point's variables that may have another line's member. */
void split_structs_check(const struct eval_context *context, struct variable *variables,
			 size_t count);
/* Whether some word of an object of `size` bytes is in none of the pieces. */
bool split_struct_lacks_word(const struct location *location, uint64_t size);
